"""Finds the kind of a log message among all that `lines/` declares."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Concatenate, ParamSpec, TypeVar

from hermes_otel.hermes.lines import (
    auxiliary,
    compression,
    config,
    cron,
    delegation,
    gateway,
    gui,
    mcp,
    messages,
    models,
    platforms,
    resources,
    routine,
    storage,
    tasks,
    tools,
    turns,
)
from hermes_otel.hermes.lines.forms import ENTRIES, MATCHED_CHARS, CatalogueEntry, Event
from hermes_otel.model.events import LogEvent

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_Reading = tuple[type[LogEvent], list[Any]]  # a kind, and its own fields
_UNLISTED: _Reading = (LogEvent, [])

# The first form that matches wins, so the subjects that end in a catch-all come last.
_SUBJECTS = (
    turns,
    models,
    tools,
    compression,
    delegation,
    messages,
    gateway,
    mcp,
    storage,
    gui,
    tasks,
    auxiliary,
    config,
    resources,
    platforms,
    cron,
    routine,
)
CATALOGUE = [entry for subject in _SUBJECTS for entry in ENTRIES[subject.__name__]]
LINE_KINDS = tuple(dict.fromkeys(entry.kind for entry in CATALOGUE))

_KEY_LENGTH = 4
_GROUP_NAME = re.compile(r"\(\?P<\w+>")
_LITERAL_OPENING = re.compile(r"(?:\(\?P<\w+>)?([^\\(\[.?*+|]*)")


def _index() -> tuple[dict[str, list[CatalogueEntry]], list[CatalogueEntry]]:
    """Forms by their first letters, so that a line meets two or three of them, not all."""
    by_opening: dict[str, list[CatalogueEntry]] = {}
    others: list[CatalogueEntry] = []
    for entry in CATALOGUE:
        found = _LITERAL_OPENING.match(entry.form.wording)
        opening = found[1][:_KEY_LENGTH] if found else ""
        group = by_opening.setdefault(opening, []) if len(opening) == _KEY_LENGTH else others
        group.append(entry)
    return by_opening, others


_BY_OPENING, _OTHERS = _index()


@cache
def _any_other() -> re.Pattern[str]:
    """All forms that have no fixed opening, as one pattern. `lastgroup` ends in a form's number."""
    sources = (_GROUP_NAME.sub("(?:", entry.form.source) for entry in _OTHERS)
    return re.compile("|".join(f"(?:{one})(?P<_{n}>)" for n, one in enumerate(sources)), re.DOTALL)


def _others_for(message: str) -> list[CatalogueEntry]:
    """Those forms, from the first that matches. One search is quicker than sixty."""
    if message.startswith(routine.ROUTINE_OPENINGS):
        return []
    found = _any_other().match(message, 0, MATCHED_CHARS)
    return _OTHERS[int(str(found.lastgroup)[1:]) :] if found else []


def read_line(
    message: str,
    ts: float = 0.0,
    stamp: str = "",
    level: str = "INFO",
    tag: str = "",
    logger: str = "",
    position: int = 0,
) -> LogEvent:
    """An event of the message's kind, or a bare `LogEvent` if the catalogue does not list it."""
    indexed = _BY_OPENING.get(message[:_KEY_LENGTH], ())
    kind, fields = _read(message, indexed) or _read(message, _others_for(message)) or _UNLISTED
    return kind(ts, stamp, level, tag, logger, message, position, *fields)


def _read(message: str, entries: Iterable[CatalogueEntry]) -> _Reading | None:
    for entry in entries:
        found = entry.pattern.match(message, 0, MATCHED_CHARS)
        if found and (fields := entry.fields_in(found)) is not None:
            return entry.kind, fields
    return None


@cache
def _kinds_by_base() -> dict[type, list[type[LogEvent]]]:
    by_base: dict[type, list[type[LogEvent]]] = {}
    for kind in LINE_KINDS:
        for base in kind.__mro__:
            by_base.setdefault(base, []).append(kind)
    return by_base


def on(
    handler: Callable[Concatenate[Event, Arguments], Result], *kinds: type[Event]
) -> dict[str, Callable[Concatenate[LogEvent, Arguments], Result]]:
    """Part of a table of handlers by `event.kind`, checked to take the kinds that it is given.

    A base class such as `ToolEnded` stands for all of its kinds.
    """
    return {kind.kind: handler for base in kinds for kind in _kinds_by_base()[base]}  # type: ignore[misc]
