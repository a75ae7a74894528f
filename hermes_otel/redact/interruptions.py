"""Secrets that something stands in the middle of: line numbers, or invisible characters."""

import re
from bisect import bisect_right
from collections.abc import Callable

from msgspec.structs import replace

from hermes_otel.redact.masks import HIDDEN, Hit

# As `read_file`, `cat -n` and `grep -n` number lines, also where the text is escaped as JSON.
_LINE_NUMBER = re.compile(r"(?:\n|\\n)( {0,8}\d{1,7}(?:[|:\t-]|\\{1,4}t))")
_INVISIBLE = re.compile(
    r"([\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b-\u200f\u2028-\u202f\u2060\ufeff]"
    r"|\\{1,4}u(?:00[01][0-9a-f]|200[b-f]|2060|feff))+"
)

FindHits = Callable[[str], list[Hit]]


def interrupted_hits(text: str, found: list[Hit], find: FindHits) -> list[Hit]:
    """What `find` sees, beyond `found`, once the interruptions are taken out."""
    escaped = "\\" in text
    if not escaped and text.isprintable():
        return []
    hits = _hits_without([number.span(1) for number in _LINE_NUMBER.finditer(text)], text, find)
    hits += _hits_without([run.span() for run in _INVISIBLE.finditer(text)], text, find)
    known = {(hit.start, hit.end) for hit in found} if hits else ()
    return [hit for hit in hits if (hit.start, hit.end) not in known]


def _hits_without(gaps: list[tuple[int, int]], text: str, find: FindHits) -> list[Hit]:
    if not gaps:
        return []
    pieces, starts, shifts = (
        [],
        [],
        [],
    )  # each piece's start in the shorter text, and how far it moved
    copied = length = 0
    for start, end in (*gaps, (len(text), len(text))):
        pieces.append(text[copied:start])
        starts.append(length)
        shifts.append(copied - length)
        length, copied = length + start - copied, end

    def original(position: int) -> int:
        return position + shifts[bisect_right(starts, position) - 1]

    return [
        replace(hit, start=original(hit.start), end=original(hit.end - 1) + 1, mask=HIDDEN)
        for hit in find("".join(pieces))
    ]
