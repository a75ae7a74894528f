"""What a period cost, and what was waited for in it."""

import sqlite3
from collections import defaultdict
from typing import Any

from hermes_otel.store.queries import series
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.rollups import prices
from hermes_otel.views.sums import SPEND, Calls, Spend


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
