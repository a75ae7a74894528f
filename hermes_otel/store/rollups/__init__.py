"""The tables that let the page answer quickly, however many spans are stored."""

import sqlite3
from collections.abc import Sequence

from hermes_otel.model.prices import Prices
from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.redact.safe import SafeSpan, SafeUsage
from hermes_otel.store.rollups import blocks, entries, prices, session_search, traces
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.store.rollups.update import Update

_REPRICED_AT_ONCE = 2000


def add(db: sqlite3.Connection, spans: list[SafeSpan], first_seq: int) -> dict[str, TimeSplit]:
    """Count newly stored spans, whose seqs are consecutive, inside the caller's transaction.

    Returns each turn's time split, by its span id.
    """
    if not spans:
        return {}
    update = Update(db, {span.session_id for span in spans})
    entries.add(update, spans, first_seq)
    update.save()
    traces.add(db, spans, first_seq)
    session_search.add(db, spans, first_seq)
    return update.splits


def add_usage(db: sqlite3.Connection, totals: Sequence[SafeUsage]) -> None:
    """Note Hermes' totals. They enter the figures when they are settled."""
    if not totals:
        return
    update = Update(db, {usage.session_id for usage in totals})
    (last_seq,) = db.execute("SELECT coalesce(max(seq), 0) FROM spans").fetchone()
    for usage in totals:
        key = (usage.session_id, usage.instance, usage.profile)
        if key not in update.sessions:
            update.sessions[key] = Session(*key, usage.first_ts, usage.ts, last_seq)
        update.ledgers[key].note(usage)
    update.save()


def apply_prices(db: sqlite3.Connection, current: Prices) -> None:
    for model in prices.update(db, current):
        query = "SELECT session_id FROM ledgers WHERE instr(body, CAST(json_quote(?) AS BLOB))"
        ids = [session_id for (session_id,) in db.execute(query, (model,))]
        for start in range(0, len(ids), _REPRICED_AT_ONCE):
            Update(db, ids[start : start + _REPRICED_AT_ONCE]).save()


def forget(db: sqlite3.Connection, through_seq: int) -> None:
    """Follow the deletion of every span up to a seq. A session keeps its totals to the last."""
    blocks.forget(db, through_seq)
    session_search.forget(db, through_seq)
    db.execute(
        "DELETE FROM ledgers WHERE (session_id, instance, profile) IN"
        " (SELECT id, instance, profile FROM sessions WHERE last_seq <= ?)",
        (through_seq,),
    )
    db.execute("DELETE FROM turn_steps WHERE last_seq <= ?", (through_seq,))
    db.execute("DELETE FROM sessions WHERE last_seq <= ?", (through_seq,))
    db.execute("DELETE FROM trace_parts WHERE last_seq <= ?", (through_seq,))
