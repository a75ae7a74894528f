"""A period's figures in one object.

Give it `store.open_readonly(state_dir)`, or with no sidecar `store.scratch.scratch_store(batches)`.
"""

import sqlite3
from collections import defaultdict
from typing import Any

from hermes_otel.store.queries import series
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.rollups import prices
from hermes_otel.store.rollups.blocks import Measure
from hermes_otel.views.sums import SPEND, Calls, Spend, TurnTime

_COUNTED: dict[Measure, str] = {
    "turn": "turns",
    "call": "model_calls",
    "tool": "tool_calls",
    "run": "job_runs",
    "reply": "replies",
}


def figures(db: sqlite3.Connection, scope: Scope) -> dict[str, Any]:
    calls, time = {measure: Calls() for measure in _COUNTED}, TurnTime()
    for block in series.read(db, scope, *_COUNTED):
        calls[block.series.measure].add(block)
        if block.series.measure == "turn":
            time.add(block)
    return {
        **{name: calls[measure].public() for measure, name in _COUNTED.items()},
        "time": time.public(),
        "waits": waits(db, scope),
        "spend": spend(db, scope),
    }


def spend(db: sqlite3.Connection, scope: Scope) -> dict[str, Any]:
    whole = Spend(prices.load(db))
    for block in series.read(db, scope, *SPEND, summed=True):
        whole.add(block)
    return whole.public()


def waits(db: sqlite3.Connection, scope: Scope) -> list[dict[str, Any]]:
    reasons: defaultdict[str, Calls] = defaultdict(Calls)
    for block in series.read(db, scope, "wait"):
        reasons[block.series.name].add(block)
    return [
        {"reason": reason, "waits": one.count, "total_ms": one.total_ms}
        for reason, one in sorted(reasons.items())
    ]
