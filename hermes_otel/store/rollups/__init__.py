"""The tables that let the page answer quickly, however many spans are stored."""

import sqlite3

from hermes_otel.redact.safe import SafeSpan
from hermes_otel.store.rollups import blocks, session_search, sessions, traces
from hermes_otel.store.rollups.tally import Tally


def add(db: sqlite3.Connection, spans: list[SafeSpan], first_seq: int) -> None:
    """Count newly stored spans, whose seqs are consecutive, inside the caller's transaction."""
    if not spans:
        return
    tally = Tally(sessions.load(db, {span.session_id for span in spans}))
    tally.count(spans, first_seq)
    for series, entries in tally.entries.items():
        blocks.append(db, series, entries)
    sessions.save(db, tally.sessions.values())
    traces.add(db, spans, first_seq)
    session_search.add(db, spans, first_seq)


def forget(db: sqlite3.Connection, through_seq: int) -> None:
    """Follow the deletion of every span up to a seq. A session keeps its totals to the last."""
    blocks.forget(db, through_seq)
    session_search.forget(db, through_seq)
    db.execute("DELETE FROM sessions WHERE last_seq <= ?", (through_seq,))
    db.execute("DELETE FROM trace_parts WHERE last_seq <= ?", (through_seq,))
