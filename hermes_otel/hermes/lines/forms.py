"""How a kind of log line is declared, and how its fields are read.

A form is a regular expression, or a `Keyed` for a line of `key=value` pairs. It is matched at the
start of the message and may leave a tail, since Hermes appends fields from one release to the next.
Its named groups fill the fields of the same name; a `bool` field says whether its group matched.
Logger names move between releases, so they are no part of a form. An error can be empty, as many
timeouts are, and the space before it is then gone too.
"""

import re
from collections.abc import Callable
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from msgspec.structs import FieldInfo
from msgspec.structs import fields as declared_fields

from hermes_otel.model.events import LogEvent

Event = TypeVar("Event", bound=LogEvent)

# No field lies further into a message than this, and the bound keeps every match quick.
MATCHED_CHARS = 2000
_MOST_DIGITS = 15

NUMBER = r"\d{1,9}(?:\.\d+)?"
SECONDS = rf"(?P<seconds>{NUMBER})s\b"
ADAPTER = r"\[(?P<adapter>[^\]]+)\] "
_KEY = r"[A-Za-z_][\w.-]*+"
_LITERAL = r"""(?:'(?>[^'\\]++|\\.)*+'|"(?>[^"\\]++|\\.)*+")(?= |$)"""
_UP_TO_NEXT_KEY = rf"[^ ]*+(?> (?!{_KEY}=)[^ ]*+)*+"
VALUE = rf"(?:{_LITERAL}|{_UP_TO_NEXT_KEY})"
# Masking a secret can take the closing quote with it. The rest of the line is then the text.
QUOTED = rf"(?:{_LITERAL}|.*)"
_HEADER_FIELDS = frozenset(LogEvent.__struct_fields__)


class Form:
    """A line that one regular expression reads."""

    def __init__(self, pattern: str) -> None:
        self.source = pattern
        self.wording = pattern  # by which a person knows it
        self.required: tuple[str, ...] = ()  # groups without which a match does not count


class Keyed(Form):
    """A line of `key=value` pairs, which may come in any order and among any others.

    A pair is given as `"key"`, whose value fills the field of that name, or as `"key=pattern"`.
    A pattern names the unit where there is one, so that a change of unit is not misread. Of two
    pairs with one key, the later counts.
    """

    def __init__(self, opening: str, *required: str, optional: tuple[str, ...] = ()) -> None:
        pairs = [p if "=" in p else f"{p}=(?P<{p}>{VALUE})" for p in (*required, *optional)]
        pair_or_word = "|".join((*pairs, f"{_KEY}={_LITERAL}", ""))
        super().__init__(f"{opening}[^ ]*+(?: (?:{pair_or_word})[^ ]*+)*")
        self.wording = opening
        self.required = tuple(re.findall(r"<(\w+)>", pair)[0] for pair in pairs[: len(required)])


def _whole_number(text: str) -> int | None:
    digits = text.replace(",", "")
    return int(digits[:_MOST_DIGITS]) if digits.isdecimal() else None


class CatalogueEntry:
    """One form of one kind of line. It is compiled when first needed, as most never are."""

    def __init__(self, kind: type[LogEvent], form: Form) -> None:
        self.kind, self.form = kind, form

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.form.source, re.DOTALL)

    @cached_property
    def fields_in(self) -> Callable[[re.Match[str]], list[Any] | None]:
        """Gives the kind's own fields in order, or None if a required pair is missing."""
        pattern, groups = self.pattern, self.pattern.groupindex
        own = _own_fields(self.kind, set(groups))
        required = [groups[name] for name in self.form.required]
        defaults = tuple(field.default for field in own)  # these follow the groups' texts
        places = [groups.get(one.name, pattern.groups + 1 + n) - 1 for n, one in enumerate(own)]
        pick = itemgetter(*places) if len(places) > 1 else lambda of: [of[n] for n in places]
        whole_numbers, decimals, flags = (
            [n for n, one in enumerate(own) if one.name in groups and one.type in (it, it | None)]
            for it in (int, float, bool)
        )

        def fields_in(found: re.Match[str]) -> list[Any] | None:
            if required and None in found.group(0, *required):
                return None
            values = list(pick(found.groups("") + defaults))
            for n in whole_numbers:
                if (text := values[n]).isdecimal():
                    values[n] = int(text[:_MOST_DIGITS])
                else:
                    values[n] = _whole_number(text) if text else None
            for n in decimals:
                values[n] = float(values[n]) if values[n] else None
            for n in flags:
                values[n] = bool(values[n])
            return values

        return fields_in


def _own_fields(kind: type[LogEvent], groups: set[str]) -> list[FieldInfo]:
    own = [field for field in declared_fields(kind) if field.name not in _HEADER_FIELDS]
    undeclared = groups - {field.name for field in own}
    unfilled = {field.name for field in own if field.required} - groups
    if undeclared or unfilled:
        raise TypeError(f"{kind.__name__} and its form differ in {undeclared | unfilled}")
    return own


ENTRIES: dict[str, list[CatalogueEntry]] = {}  # by the module that declares them


def line(*forms: str | Keyed) -> Callable[[type[Event]], type[Event]]:
    """Declare a kind of line. Its name in output is the class's name in snake case."""

    def declare(kind: type[Event]) -> type[Event]:
        kind.kind = re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower()
        ENTRIES.setdefault(kind.__module__, []).extend(
            CatalogueEntry(kind, Form(form) if isinstance(form, str) else form) for form in forms
        )
        return kind

    return declare
