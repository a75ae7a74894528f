"""Secrets that something stands in the middle of: line numbers, or invisible characters."""

import re
from bisect import bisect_right
from collections.abc import Callable

from msgspec.structs import replace

from hermes_otel.redact.masks import HIDDEN, Hit

# Each pattern's second group is the interruption.
# As `read_file`, `cat -n` and `grep -n` number lines, also where the text is escaped as JSON.
_LINE_NUMBER = re.compile(r"(\n|\\n)( {0,8}+\d{1,7}+(?:[|:\t-]|\\{1,4}t))")
_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b-\u200f\u2028-\u202f\u2060\ufeff]"
_ESCAPE = r"u(?:00[01][0-9a-f]|200[b-f]|2060|feff)"
_INVISIBLE = re.compile(rf"()((?:{_CHARACTER}|\\{{1,4}}{_ESCAPE})+)")
# Few texts have any, and these two tell in a tenth of the time.
_ANY_CHARACTER, _ANY_ESCAPE = re.compile(_CHARACTER), re.compile(rf"\\{_ESCAPE}")

FindHits = Callable[[str], list[Hit]]


def interrupted_hits(text: str, found: list[Hit], find: FindHits) -> list[Hit]:
    """What `find` sees, beyond `found`, once the interruptions are taken out."""
    printable = text.isprintable()
    if printable and "\\" not in text:
        return []
    hits = _hits_without(_LINE_NUMBER, text, find)
    if _ANY_ESCAPE.search(text) or (not printable and _ANY_CHARACTER.search(text)):
        hits += _hits_without(_INVISIBLE, text, find)
    known = {(hit.start, hit.end) for hit in found} if hits else ()
    return [hit for hit in hits if (hit.start, hit.end) not in known]


def _hits_without(gaps: re.Pattern[str], text: str, find: FindHits) -> list[Hit]:
    pieces = gaps.split(text)
    del pieces[2::3]
    if len(pieces) == 1 or not (hits := find("".join(pieces))):
        return []
    starts, shifts = [0], [0]  # each piece's start in the shorter text, and how far it moved
    for start, end in (gap.span(2) for gap in gaps.finditer(text)):
        starts.append(start - shifts[-1])
        shifts.append(shifts[-1] + end - start)

    def original(position: int) -> int:
        return position + shifts[bisect_right(starts, position) - 1]

    return [
        replace(hit, start=original(hit.start), end=original(hit.end - 1) + 1, mask=HIDDEN)
        for hit in hits
    ]
