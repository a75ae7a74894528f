"""What each model did, or each release of Hermes, with the size of each sample."""

import sqlite3
from collections import Counter, defaultdict
from itertools import chain
from typing import Any, Literal, TypeAlias

from hermes_otel.model.finding import LAYERS
from hermes_otel.store.queries import findings, series
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.queries.series import Block
from hermes_otel.store.rollups import prices
from hermes_otel.store.rollups.blocks import Measure
from hermes_otel.store.rollups.prices import Quotes
from hermes_otel.views.sums import SPEND, Calls, Spend, TurnTime

Compared: TypeAlias = Literal["model", "version"]

_TURNS: dict[Compared, Measure] = {"model": "model_turn", "version": "turn"}
_COUNTED = {
    "call": {"answers_with_tool_call": "with_call", "text_with_tool_call": "with_text"},
    "model_turn": {"tool_calls": "tool_calls", "redundant_calls": "redundant"},
}


class _Side:
    def __init__(self, quotes: Quotes, turn_measure: Measure) -> None:
        self._turn_measure = turn_measure
        self.calls, self.turns, self.time, self.spend = Calls(), Calls(), TurnTime(), Spend(quotes)
        self.counts = {name: 0 for columns in _COUNTED.values() for name in columns}
        self.findings: dict[str, Counter[str]] = {layer: Counter() for layer in LAYERS}

    def add(self, block: Block) -> None:
        measure = block.series.measure
        for name, column in _COUNTED.get(measure, {}).items():
            self.counts[name] += block.total(column)
        if measure == "call":
            self.calls.add(block)
        elif measure in SPEND:
            self.spend.add(block)
        elif measure == self._turn_measure:
            self.turns.add(block)
        if measure == "turn":
            self.time.add(block)

    def public(self) -> dict[str, Any]:
        figures = {"calls": self.calls.public(), "turns": self.turns.public()}
        if self._turn_measure == "turn":
            figures["time"] = self.time.public()
        return figures | self.spend.public() | self.counts | {"findings": self.findings}


def compare(
    db: sqlite3.Connection, scope: Scope, by: Compared, only: str | None = None
) -> tuple[list[dict[str, Any]], int]:
    """A row for each, the busiest first; and how many findings belong to none.

    A turn counts for every model that was called in it. `only` names a single model.
    """
    quotes = prices.load(db)
    sides: defaultdict[str, _Side] = defaultdict(lambda: _Side(quotes, _TURNS[by]))
    summed: tuple[Measure, ...] = SPEND if by == "model" else (*SPEND, "model_turn")
    for block in chain(
        series.read(db, scope, "call", _TURNS[by], name=only),
        series.read(db, scope, *summed, name=only, summed=True),
    ):
        sides[block.series.name if by == "model" else block.series.version].add(block)
    unattributed = 0
    for row in (findings.count_by_model if by == "model" else findings.count_by_version)(db, scope):
        if row.name and row.name in sides:
            sides[row.name].findings[row.layer][row.kind] += row.findings
        else:
            unattributed += row.findings
    names = sorted(sides, key=lambda name: (-sides[name].calls.count, name))
    return [{by: name, **sides[name].public()} for name in names], unattributed
