"""The rows of `stats` and of /api/v1/stats."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import Any, Literal, NamedTuple, TypeAlias

from hermes_otel.model.span import SCHEMA, SpanKind
from hermes_otel.store.queries import series
from hermes_otel.store.queries.scope import Scope, owners
from hermes_otel.store.queries.series import Block
from hermes_otel.store.rollups import prices
from hermes_otel.store.rollups.blocks import Measure
from hermes_otel.store.rollups.prices import Quotes
from hermes_otel.store.rollups.sessions import number_of
from hermes_otel.views.days import Days
from hermes_otel.views.sums import SPEND, Calls, Spend, TurnTime

By: TypeAlias = Literal[
    "tool",
    "command",
    "model",
    "platform",
    "job",
    "session",
    "chat",
    "day",
    "instance",
    "profile",
    "version",
]
StatsRow: TypeAlias = dict[str, Any]
_Splitter: TypeAlias = Callable[[Block], Iterable[tuple[str, Block]]]


class Grouping(NamedTuple):
    kind: SpanKind  # what is counted and timed
    field: str = ""  # of the series, where that names the group
    only_named: bool = False  # whether what has no such name is left out


GROUPINGS: dict[By, Grouping] = {
    "tool": Grouping("tool", "name"),
    "command": Grouping("tool", "detail", only_named=True),
    "model": Grouping("llm", "name"),
    "platform": Grouping("turn", "platform"),
    "job": Grouping("cron", "job", only_named=True),
    "session": Grouping("turn"),
    "chat": Grouping("turn"),
    "day": Grouping("turn"),
    "instance": Grouping("turn", "instance"),
    "profile": Grouping("turn", "profile"),
    "version": Grouping("turn", "version"),
}
_MEASURES: dict[SpanKind, tuple[Measure, ...]] = {
    "tool": ("tool",),
    "llm": ("call", *SPEND),
    "cron": ("run", *SPEND),
    "turn": ("turn", *SPEND),
}


class _Group:
    def __init__(self, quotes: Quotes) -> None:
        self.calls, self.time, self.spend = Calls(), TurnTime(), Spend(quotes)
        # By session: entries of tokens that have no price, and those of them that Hermes priced.
        self._unpriced: dict[Measure, Counter[float]] = defaultdict(Counter)

    def add(self, block: Block) -> None:
        measure = block.series.measure
        if measure in SPEND:
            self.spend.add(block)
            if self.spend.quote_for(block) is None:
                self._unpriced[measure].update(block.column("session"))
            return
        self.calls.add(block)
        if measure == "turn":
            self.time.add(block)

    def public(self, kind: SpanKind) -> StatsRow:
        row = {"kind": kind, **self.calls.public()}
        if kind != "tool":
            row |= self.spend.public()
            row["unpriced_sessions"] = len(self._unpriced["tokens"] - self._unpriced["recorded"])
        return row | self.time.public() if kind == "turn" else row


def rows(
    db: sqlite3.Connection, scope: Scope, by: By, zone: tzinfo | None = None
) -> list[StatsRow]:
    return page(db, scope, by, zone, slice(None))[0]


def page(
    db: sqlite3.Connection, scope: Scope, by: By, zone: tzinfo | None, part: slice
) -> tuple[list[StatsRow], int]:
    """Some rows, and how many there are in all.

    Days and sessions are in the order of time; the rest have the busiest first.
    """
    if by == "session":  # they can be very many, so only those asked for are summed
        sessions = _session_names(db, "id")
        names = _sessions_in_order(db, scope, sessions)
        wanted = set(names[part])
        chosen = {number: name for number, name in sessions.items() if name in wanted}
        groups = _sum(db, scope, by, lambda block: block.by_session(chosen))
    else:
        groups = _sum(db, scope, by, _splitter(db, by, zone))
        names = sorted(groups)
        if by != "day":
            names.sort(key=lambda name: -groups[name].calls.count)
    kind = GROUPINGS[by].kind
    found = [{"schema": SCHEMA, by: n or None, **groups.pop(n).public(kind)} for n in names[part]]
    return found, len(names)


def _sum(db: sqlite3.Connection, scope: Scope, by: By, split: _Splitter) -> dict[str, _Group]:
    grouping, quotes = GROUPINGS[by], prices.load(db)
    groups: defaultdict[str, _Group] = defaultdict(lambda: _Group(quotes))
    for block in series.read(db, scope, *_MEASURES[grouping.kind]):
        for name, entries in split(block):
            if name or not grouping.only_named:
                groups[name].add(entries)
    return groups


def _splitter(db: sqlite3.Connection, by: By, zone: tzinfo | None) -> _Splitter:
    if by == "day":
        days = Days(zone)
        return lambda block: block.by_time(days.at)
    if by == "chat":
        chats = _session_names(db, "chat")
        return lambda block: block.by_session(chats)
    return lambda block: [(getattr(block.series, GROUPINGS[by].field), block)]


def _session_names(db: sqlite3.Connection, column: str) -> dict[float, str]:
    """By session number. Work of no session has no row, and no name."""
    names = {number_of(("", *owner)): "" for owner in owners(db)}
    for row in db.execute(f"SELECT id, instance, profile, {column} FROM sessions"):
        names[number_of(row[:3])] = row[3]
    return {float(number): name for number, name in names.items()}


def _sessions_in_order(db: sqlite3.Connection, scope: Scope, names: dict[float, str]) -> list[str]:
    """Those with a turn or with tokens in the range, by the end of their last turn."""
    spenders: set[float] = set()
    for block in series.read(db, scope, *SPEND):
        spenders.update(block.column("session"))
    last_ts = {names[number]: -math.inf for number in spenders & names.keys()}
    for block in series.read(db, scope, "turn"):
        for number, ts in zip(block.column("session"), block.column("ts"), strict=True):
            if (name := names.get(number)) is not None and ts > last_ts.get(name, -math.inf):
                last_ts[name] = ts
    return sorted(sorted(last_ts), key=last_ts.__getitem__)
