"""Which stored spans make up each trace."""

import sqlite3
from collections import defaultdict

from hermes_otel.redact.safe import SafeSpan
from hermes_otel.store.sql import as_json

# Live work arrives a span at a time. Joining it to a recent row keeps about one row to a trace.
_RECENT = "SELECT trace_id, session_id, last_seq FROM trace_parts ORDER BY last_seq DESC LIMIT 16"
_EXTEND = """
UPDATE trace_parts SET last_seq = ?, seqs = rtrim(seqs, ']') || ',' || ltrim(?, '[')
WHERE last_seq = ?
"""


def add(db: sqlite3.Connection, spans: list[SafeSpan], first_seq: int) -> None:
    parts: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
    for seq, span in enumerate(spans, first_seq):
        parts[span.trace_id, span.session_id].append(seq)
    for trace, session, last_seq in db.execute(_RECENT).fetchall():
        if seqs := parts.pop((trace, session), None):
            db.execute(_EXTEND, (seqs[-1], as_json(seqs), last_seq))
    db.executemany(
        "INSERT INTO trace_parts VALUES (?, ?, ?, ?, ?)",
        [
            (seqs[-1], trace, session, spans[seqs[0] - first_seq].start_ts, as_json(seqs))
            for (trace, session), seqs in parts.items()
        ],
    )
