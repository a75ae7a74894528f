"""The rows of `stats` and of /api/v1/stats."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import Any, Literal, NamedTuple, TypeAlias

from hermes_otel.model.span import SCHEMA, Kind
from hermes_otel.store.queries import series
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.queries.series import Block
from hermes_otel.store.rollups import prices
from hermes_otel.store.rollups.blocks import Measure
from hermes_otel.store.rollups.prices import Quotes
from hermes_otel.store.rollups.sessions import number_of
from hermes_otel.views.days import day_at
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
Row: TypeAlias = dict[str, Any]


class Grouping(NamedTuple):
    kind: Kind  # what is counted and timed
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
_MEASURES: dict[Kind, tuple[Measure, ...]] = {
    "tool": ("tool",),
    "llm": ("call", *SPEND),
    "cron": ("run", *SPEND),
    "turn": ("turn", *SPEND),
}


class _Group:
    def __init__(self, quotes: Quotes) -> None:
        self.calls, self.time, self.spend = Calls(), TurnTime(), Spend(quotes)
        self.last_ts = 0.0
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
        self.last_ts = max(self.last_ts, block.column("ts")[-1])
        if measure == "turn":
            self.time.add(block)

    def public(self, kind: Kind) -> Row:
        row = {"kind": kind, **self.calls.public()}
        if kind != "tool":
            row |= self.spend.public()
            row["unpriced_sessions"] = len(self._unpriced["tokens"] - self._unpriced["recorded"])
        return row | self.time.public() if kind == "turn" else row


def rows(db: sqlite3.Connection, scope: Scope, by: By, zone: tzinfo | None = None) -> list[Row]:
    """Days and sessions in the order of time; the rest with the busiest first."""
    grouping, quotes, split = GROUPINGS[by], prices.load(db), _splitter(db, by, zone)
    groups: defaultdict[str, _Group] = defaultdict(lambda: _Group(quotes))
    for block in series.read(db, scope, *_MEASURES[grouping.kind]):
        for name, part in split(block):
            if name or not grouping.only_named:
                groups[name].add(part)
    names = sorted(groups)
    if by == "session":
        names.sort(key=lambda name: groups[name].last_ts)
    elif by != "day":
        names.sort(key=lambda name: -groups[name].calls.count)
    return [
        {"schema": SCHEMA, by: name or None, **groups.pop(name).public(grouping.kind)}
        for name in names
    ]


def _splitter(
    db: sqlite3.Connection, by: By, zone: tzinfo | None
) -> Callable[[Block], Iterable[tuple[str, Block]]]:
    if field := GROUPINGS[by].field:
        return lambda block: [(getattr(block.series, field), block)]
    if by == "day":
        return lambda block: block.by_time(lambda ts: day_at(ts, zone))
    query = f"SELECT id, instance, profile, {'chat' if by == 'chat' else 'id'} FROM sessions"
    names = {number_of(row[:3]): row[3] for row in db.execute(query)}
    return lambda block: ((names.get(number, ""), part) for number, part in block.by_session())
