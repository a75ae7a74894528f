"""How a kind of log line is declared, and how its fields are read.

A form is a regular expression, or a `Keyed` for a line of `key=value` pairs. It is matched at the
start of the message and may leave a tail, since Hermes appends fields from one release to the next.
Its named groups fill the fields of the same name; a `bool` field says whether its group matched.
Logger names move between releases, so they are no part of a form. An error can be empty, as many
timeouts are, and the space before it is then gone too.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import fields as declared_fields

from hermes_otel.model.events import LogEvent

Event = TypeVar("Event", bound=LogEvent)

# No field lies further into a message than this, and the bound keeps every match quick.
MATCHED_CHARS = 2000

NUMBER = r"\d{1,9}(?:\.\d+)?"
SECONDS = rf"(?P<seconds>{NUMBER})s\b"
ADAPTER = r"\[(?P<adapter>[^\]]+)\] "
_LITERAL = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(?= |$)"""
# Masking a secret can take the closing quote with it. The rest of the line is then the text.
QUOTED = rf"{_LITERAL}|.*"
_KEY = r"[A-Za-z_][\w.-]*+"
_UP_TO_NEXT_KEY = rf"(?:[^ ]++| (?!{_KEY}=))*+"
_HEADER_FIELDS = frozenset(LogEvent.__struct_fields__)


class Plain:
    """A line that one regular expression reads."""

    def __init__(self, pattern: str) -> None:
        self.opening = re.compile(pattern, re.DOTALL)
        self.groups = set(self.opening.groupindex)

    def read(self, found: re.Match[str]) -> dict[str, Any] | None:
        """The fields of a message whose opening has matched, or None if some are missing."""
        return found.groupdict("")


class Keyed(Plain):
    """A line of `key=value` pairs, which may come in any order and among any others.

    A pair is given as `"key"`, whose value fills the field of that name, or as `"key=pattern"`.
    A pattern names the unit where there is one, so that a change of unit is not misread.
    `free_text` gives the extent of each value that may itself hold what looks like a pair.
    """

    def __init__(
        self,
        opening: str,
        *required: str,
        optional: tuple[str, ...] = (),
        free_text: dict[str, str] | None = None,
    ) -> None:
        super().__init__(opening)
        self.keys = [pair.partition("=")[0] for pair in (*required, *optional)]
        self.required = frozenset(self.keys[: len(required)])
        special = [f"(?<= {key}=)(?:{extent})" for key, extent in (free_text or {}).items()]
        value = "|".join((*special, _LITERAL, _UP_TO_NEXT_KEY))
        self._pairs = re.compile(f" ({_KEY})=({value})", re.DOTALL).findall
        # The values are put in the declared order, so that one match reads them all.
        patterns = [*map(_value_pattern, required), *(f"{_value_pattern(p)}?" for p in optional)]
        self._values = re.compile("\0".join(f"{one}[^\0]*+" for one in patterns), re.DOTALL)
        self.groups |= set(self._values.groupindex)

    def read(self, found: re.Match[str]) -> dict[str, Any] | None:
        pairs = dict(self._pairs(found.string, found.end(), MATCHED_CHARS))
        if not self.required <= pairs.keys():
            return None
        values = self._values.match("\0".join([pairs.get(key, "") for key in self.keys]))
        return values and found.groupdict("") | values.groupdict("")


def _value_pattern(pair: str) -> str:
    """The pattern of a pair's value, kept from running past the NUL that ends the value."""
    key, _, pattern = pair.partition("=")
    pattern = pattern or f"(?P<{key}>.*)"
    return "(?:" + pattern.replace(".*", "[^\0]*+").replace(r"\S", r"[^\s\0]") + ")"


def _whole_number(text: str) -> int | None:
    digits = text.replace(",", "")[:15]
    return int(digits) if digits.isdecimal() else None


def _decimal(text: str) -> float | None:
    return float(text) if text else None


_CONVERSIONS: dict[object, Callable[[str], object]] = {
    int: _whole_number,
    int | None: _whole_number,
    float: _decimal,
    float | None: _decimal,
    bool: bool,
}


class Entry:
    """One form of one kind of line."""

    def __init__(self, kind: type[LogEvent], form: Plain) -> None:
        self.kind, self.form = kind, form
        own = [field for field in declared_fields(kind) if field.name not in _HEADER_FIELDS]
        undeclared = form.groups - {field.name for field in own}
        unfilled = {field.name for field in own if field.required} - form.groups
        if undeclared or unfilled:
            raise TypeError(f"{kind.__name__} and its form differ in {undeclared | unfilled}")
        self.conversions = [
            (field.name, _CONVERSIONS[field.type])
            for field in own
            if field.name in form.groups and field.type is not str
        ]


ENTRIES: dict[str, list[Entry]] = {}  # by the module that declares them


def line(*forms: str | Keyed) -> Callable[[type[Event]], type[Event]]:
    """Declare a kind of line. Its name in output is the class's name in snake case."""

    def declare(kind: type[Event]) -> type[Event]:
        kind.kind = re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower()
        ENTRIES.setdefault(kind.__module__, []).extend(
            Entry(kind, Plain(form) if isinstance(form, str) else form) for form in forms
        )
        return kind

    return declare
