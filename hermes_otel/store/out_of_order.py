"""Spans that were stored after newer ones, as a history is that is read newest first."""

import json
import sqlite3

from hermes_otel.store import rollups
from hermes_otel.store.sql import as_json
from hermes_otel.store.transactions import transaction

_OLDEST_PARTS = """
WITH front AS (SELECT end_ts AS ts FROM spans ORDER BY seq LIMIT 1)
SELECT seqs FROM (
    SELECT last_seq, seqs, start_ts FROM trace_parts
    WHERE start_ts < (SELECT ts FROM front) AND +last_seq < ? ORDER BY start_ts LIMIT 500
) JOIN spans ON seq = last_seq WHERE end_ts < (SELECT ts FROM front) ORDER BY start_ts
"""
_LISTED = "seq IN (SELECT value FROM json_each(?))"
_EXTENT = f"""
SELECT sum(length(body) + coalesce(length(content), 0)), max(end_ts) FROM spans WHERE {_LISTED}
"""


def drop_oldest(db: sqlite3.Connection, below_seq: int, size: int) -> int:
    """Delete about `size` bytes of those that are older than the table's first. Gives how many."""
    seqs: list[int] = []
    until_ts = 0.0
    for (part,) in db.execute(_OLDEST_PARTS, (below_seq,)).fetchall():
        if size <= 0:
            break
        part_size, end_ts = db.execute(_EXTENT, (part,)).fetchone()
        seqs += json.loads(part)
        size, until_ts = size - part_size, max(until_ts, end_ts)
    if not seqs:
        return 0
    with transaction(db):
        rollups.forget_listed(db, seqs, until_ts)
        return db.execute(f"DELETE FROM spans WHERE {_LISTED}", (as_json(seqs),)).rowcount
