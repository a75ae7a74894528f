"""Secrets that something stands in the middle of: a margin, colours or invisible characters."""

import re
from bisect import bisect_right
from collections.abc import Callable

from msgspec.structs import replace

from hermes_otel.redact.masks import HIDDEN, Hit

# What programs put before each line of a file that they show.
_MARGINS = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.,+Z-]{5,24}+",  # a log's time
    r"[A-Z][a-z]{2} [ \d]\d [\d:]{8} [\w.-]{1,64}+ [^\s:]{1,64}+:",  # journalctl
    r"\^?[0-9a-f]{7,40}+ [^\n\\)]{1,160}+\)",  # git blame
    r" {0,8}+\d{1,7}+(?: ?[|│→]|[:\t-]| (?= )|\\{1,4}t)",  # read_file, cat -n, grep -n, bat
    r"[\w./-]{1,200}?[:-]\d{1,7}+[:-]",  # grep -rn
    r"[\w./-]{1,200}\.[a-z]{1,10}+[:-]",  # grep -r
    r"[\w.-]{1,64}+ {1,24}+\|",  # docker compose logs
    r"[-+<>#]|//",  # a diff, a quotation or a comment
)
# Each pattern's second group is the interruption. The text may be escaped as JSON.
_MARGIN = re.compile(rf"(\n|\\n)((?>{'|'.join(_MARGINS)})(?: ?[-+>#](?=[ \t]))?)")
_REPLACED_LINES = re.compile(r"(\n)((?:-[^\n]{0,300}+\n){1,8}\+)")  # in a diff
_SHOWN_LINE_END = re.compile(r"()((?:\^M)?\$)(?=\n|\\n|\"|\Z)")  # cat -A
_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b-\u200f\u2028-\u202f\u2060\ufeff]"
_ESCAPE = r"u(?:00[01][0-9a-f]|200[b-f]|2060|feff)"
_COLOUR = r"(?:\x1b|\\{1,4}u001b)\[[\d;]{0,20}+[mK]"
_INVISIBLE = re.compile(rf"()((?:{_COLOUR}|{_CHARACTER}|\\{{1,4}}{_ESCAPE})+)")
# Few texts have any, and these two tell in a tenth of the time.
_ANY_CHARACTER, _ANY_ESCAPE = re.compile(_CHARACTER), re.compile(rf"\\{_ESCAPE}")

FindHits = Callable[[str], list[Hit]]


def interrupted_hits(text: str, found: list[Hit], find: FindHits) -> list[Hit]:
    """What `find` sees, beyond `found`, once the interruptions are taken out."""
    printable = text.isprintable()
    if printable and "\\" not in text:
        return []

    def without_margins(text: str) -> list[Hit]:
        hits = _hits_without(_MARGIN, text, find)
        return hits + _hits_without(_REPLACED_LINES, text, find) if "\n+" in text else hits

    def in_plain(plain: str) -> list[Hit]:
        return find(plain) + without_margins(plain)

    hits = without_margins(text)
    if "$\n" in text or "$\\n" in text:
        hits += _hits_without(_SHOWN_LINE_END, text, in_plain)
    if _ANY_ESCAPE.search(text) or (not printable and _ANY_CHARACTER.search(text)):
        hits += _hits_without(_INVISIBLE, text, in_plain)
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
