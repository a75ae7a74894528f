"""What a rule found, and the text that takes its place."""

import re
from collections.abc import Iterator

from msgspec import Struct

HIDDEN = "***"
PRIVATE_KEY = "[REDACTED PRIVATE KEY]"

_SHORTEST_WITH_ENDS = 18
_LINE_END = re.compile(r"\r?\n")


class Hit(Struct, gc=False):
    """A secret that was found in a text, and what is to replace it."""

    start: int
    end: int
    family: str
    mask: str = HIDDEN
    # Hermes runs its rules in turn, so a value that two of them shorten ends as `***`.
    shortened_by_hermes: bool = False
    certain: bool = False  # a real credential, beyond reasonable doubt


def hide(_: str) -> str:
    return HIDDEN


def keep_ends(value: str) -> str:
    """Hermes' usual mask."""
    mask = f"{value[:6]}...{value[-4:]}"
    # Half of an escape sequence would break the JSON or the string literal around it.
    return HIDDEN if len(value) < _SHORTEST_WITH_ENDS or "\\" in mask else mask


def apply(text: str, hits: list[Hit], *, strict: bool, keep_lines: bool) -> str:
    pieces = []
    copied = 0
    for start, end, group in _overlapping(hits):
        mask = _choose(group, start, end)
        if strict and mask != PRIVATE_KEY:
            mask = HIDDEN
        pieces += [text[copied:start], mask]
        if keep_lines:
            pieces += _LINE_END.findall(text, start, end)
        copied = end
    return "".join([*pieces, text[copied:]])


def _overlapping(hits: list[Hit]) -> Iterator[tuple[int, int, list[Hit]]]:
    first, *rest = sorted(hits, key=lambda hit: hit.start)
    start, end, group = first.start, first.end, [first]
    for hit in rest:
        if hit.start >= end:
            yield start, end, group
            start, group = hit.start, []
        end = max(end, hit.end)
        group.append(hit)
    yield start, end, group


def _choose(group: list[Hit], start: int, end: int) -> str:
    if len(group) == 1:
        return group[0].mask
    whole = [hit for hit in group if (hit.start, hit.end) == (start, end)]
    if not whole or sum(hit.shortened_by_hermes for hit in group) > 1:
        return HIDDEN
    return max(whole, key=lambda hit: (hit.shortened_by_hermes, hit.mask != HIDDEN)).mask
