"""The tables that let the page answer quickly, however many spans are stored."""

import sqlite3
from collections.abc import Sequence

from hermes_otel.model.prices import Prices
from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.redact.safe import SafeSpan, SafeUsage
from hermes_otel.store.rollups import blocks, entries, prices, session_search, traces
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.store.rollups.update import Update
from hermes_otel.store.sql import as_json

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
    _forget_rows(db, "<= ?", through_seq)
    _forget_sessions(db, "last_seq <= ?", through_seq)


def forget_listed(db: sqlite3.Connection, seqs: list[int], until_ts: float) -> None:
    """As `forget`, for whole rows of `trace_parts` whose spans had all ended by `until_ts`."""
    blocks.forget_listed(db, set(seqs), until_ts)
    _forget_rows(db, "IN (SELECT value FROM json_each(?))", as_json(seqs))
    with_spans = "SELECT session_id FROM trace_parts WHERE session_id NOT NULL"
    _forget_sessions(db, f"end_ts <= ? AND id NOT IN ({with_spans})", until_ts)


def _forget_rows(db: sqlite3.Connection, seq_is: str, value: object) -> None:
    for table in ("subagent_turns", "session_turns"):
        db.execute(f"DELETE FROM {table} WHERE seq {seq_is}", (value,))
    for table in ("turn_steps", "trace_parts"):
        db.execute(f"DELETE FROM {table} WHERE last_seq {seq_is}", (value,))


def _forget_sessions(db: sqlite3.Connection, condition: str, value: object) -> None:
    sessions = f"FROM sessions WHERE {condition}"
    keys = f"(session_id, instance, profile) IN (SELECT id, instance, profile {sessions})"
    db.execute(f"DELETE FROM session_terms WHERE session_id IN (SELECT id {sessions})", (value,))
    db.execute(f"DELETE FROM ledgers WHERE {keys}", (value,))
    db.execute(f"DELETE {sessions}", (value,))
