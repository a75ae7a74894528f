"""Finds the kind of a log message among all that `lines/` declares."""

import re
from collections.abc import Callable
from functools import cache
from typing import Concatenate, ParamSpec, TypeVar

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
    return {opening: group + others for opening, group in by_opening.items()}, others


_BY_OPENING, _OTHERS = _index()
_WITHOUT_BRACKET = [entry for entry in _OTHERS if not re.match(r"\\\[[^?]", entry.form.source)]


def _unindexed(message: str) -> list[CatalogueEntry]:
    if message.startswith(routine.ROUTINE_OPENINGS):
        return []
    return _OTHERS if message.startswith("[") else _WITHOUT_BRACKET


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
    for entry in _BY_OPENING.get(message[:_KEY_LENGTH]) or _unindexed(message):
        found = entry.pattern.match(message, 0, MATCHED_CHARS)
        if found and (fields := entry.fields_in(found)) is not None:
            return entry.kind(ts, stamp, level, tag, logger, message, position, *fields)
    return LogEvent(ts, stamp, level, tag, logger, message, position)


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
