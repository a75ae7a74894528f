"""One pass finds each rule's literal anchors; a rule then reads only where its anchor stands.

Time is linear in the text as long as every rule keeps one promise: it looks at a bounded stretch,
or at one that no other of its anchors can start in, or it reports all that it read as a hit.

A group that is repeated possessively must be atomic, `(?>...)*+`: before 3.11.5, Python loses its
place in the text when the last repeat of a plain group fails part-way.
"""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from ahocorasick_rs import BytesAhoCorasick, Implementation

from hermes_otel.redact.masks import Hit, hide
from hermes_otel.redact.values import is_stand_in

# The start of a word, where the last letter of `\n`, `%20` or a colour code does not count.
WORD_START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrtbf])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    r"|(?<=\[m)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
)

# Anchors ignore case, and a `0` in one stands for any digit.
_FOLD = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)
_WINDOW = 1 << 16
_LONGEST_ANCHOR = 64


class SecretRule(Protocol):
    @property
    def anchors(self) -> Sequence[str]: ...

    def read(self, text: str, at: int) -> Hit | None:
        """The secret, if any, that belongs to the anchor which starts at `at`."""


@dataclass(frozen=True)
class Shape:
    """A rule that is a pattern. It masks the group called `secret`, else all that it matches."""

    family: str
    anchors: Sequence[str]
    pattern: str
    mask: Callable[[str], str] = hide
    certain: Callable[[re.Match[str]], bool] | None = None
    shortened_by_hermes: bool = False
    only_if: Callable[[re.Match[str]], bool] | None = None
    lead: str = ""  # the pattern starts before the anchor, at a run of these characters

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def read(self, text: str, at: int) -> Hit | None:
        if self.lead:
            at = run_start(text, at, self.lead)
        match = self._compiled.match(text, at)
        if match is None:
            return None
        start, end = secret_span(match)
        value = text[start:end]
        if is_stand_in(value) or (self.only_if and not self.only_if(match)):
            return None
        certain = self.certain is not None and self.certain(match)
        return Hit(start, end, self.family, self.mask(value), self.shortened_by_hermes, certain)


class Scanner:
    def __init__(self, rules: Sequence[SecretRule]) -> None:
        readers = defaultdict(list)
        for number, rule in enumerate(rules):
            for anchor in {narrow(anchor).translate(_FOLD) for anchor in rule.anchors}:
                readers[anchor].append((number, rule.read))
        self._automaton = BytesAhoCorasick(list(readers), implementation=Implementation.DFA)
        self._readers = list(readers.values())

    def hits(self, text: str, narrowed: bytes) -> list[Hit]:
        hits = []
        read_to: dict[int, int] = {}
        for anchor, at, _ in occurrences(self._automaton, narrowed.translate(_FOLD)):
            for rule, read in self._readers[anchor]:
                if at >= read_to.get(rule, 0) and (hit := read(text, at)):
                    hits.append(hit)
                    read_to[rule] = hit.end
        return hits


def narrow(text: str) -> bytes:
    """One byte for each character, so that a position in either is a position in both."""
    return text.encode("ascii", "replace")


def occurrences(automaton: BytesAhoCorasick, data: bytes) -> Iterable[tuple[int, int, int]]:
    """Which literal stands where: its number, start and end."""
    if len(data) <= _WINDOW:
        return automaton.find_matches_as_indexes(data, True)
    return _by_window(automaton, data)


def _by_window(automaton: BytesAhoCorasick, data: bytes) -> Iterator[tuple[int, int, int]]:
    # A text made of anchors would otherwise cost thirty times its size in tuples.
    for offset in range(0, len(data), _WINDOW):
        window = data[offset : offset + _WINDOW + _LONGEST_ANCHOR]
        for number, start, end in automaton.find_matches_as_indexes(window, True):
            if start < _WINDOW:
                yield number, offset + start, offset + end


def run_start(text: str, end: int, characters: str) -> int:
    """Where the run of `characters` that ends at `end` starts, looking 64 back at most."""
    floor = max(0, end - 64)
    start = floor + len(text[floor:end].rstrip(characters))
    after_escape = 0 < start < end and text.startswith(("\\n", "\\r", "\\t"), start - 1)
    return start + after_escape


def secret_span(match: re.Match[str]) -> tuple[int, int]:
    return match.span("secret" if "secret" in match.re.groupindex else 0)
