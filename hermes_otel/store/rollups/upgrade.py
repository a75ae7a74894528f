"""Fill the rollups of a store of format 1 again, from its spans."""

import logging
import sqlite3
from contextlib import suppress
from itertools import groupby

import msgspec

from hermes_otel.model.usage import MAIN
from hermes_otel.redact.safe import stored_span
from hermes_otel.store import rollups
from hermes_otel.store.rollups.ledgers import Account
from hermes_otel.store.rollups.settling import settle
from hermes_otel.store.rollups.update import Update
from hermes_otel.store.transactions import transaction

_AT_ONCE = 2000
_NEXT_SPANS = f"SELECT seq, body FROM spans WHERE seq > ? ORDER BY seq LIMIT {_AT_ONCE}"
# A session whose oldest spans have expired: its totals are more than its spans now give.
_CUT_SHORT = """
SELECT old.* FROM old_sessions AS old JOIN sessions AS new USING (id, instance, profile)
WHERE old.start_ts < new.start_ts OR old.turns > new.turns OR old.tool_calls > new.tool_calls
    OR old.calls_input_tokens > new.input_tokens
"""
_KEPT = ("start_ts", "first_turn_seq", "tools", "turns", "tool_calls", "errors")

log = logging.getLogger(__name__)


def refill(db: sqlite3.Connection) -> None:
    """Does nothing unless the migration has left this to do. A crash leaves it to do again."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'old_sessions'").fetchone():
        return
    with transaction(db):
        if db.execute("SELECT 1 FROM spans").fetchone():
            log.info("Upgrading the store: counting its spans again.")
        _replay_spans(db)
        _restore_totals(db)
        settle(db, owner=None, running=())
        db.execute("DROP TABLE old_sessions")


def _replay_spans(db: sqlite3.Connection) -> None:
    after = 0
    while rows := db.execute(_NEXT_SPANS, (after,)).fetchall():
        after, spans = rows[-1][0], {}
        for seq, body in rows:
            with suppress(msgspec.DecodeError):  # one damaged span must not cost the whole store
                spans[seq] = stored_span(body)
        for _, run in groupby(enumerate(spans), lambda pair: pair[1] - pair[0]):
            seqs = [seq for _, seq in run]
            rollups.add(db, [spans[seq] for seq in seqs], seqs[0])


def _restore_totals(db: sqlite3.Connection) -> None:
    cursor = db.cursor()
    cursor.row_factory = sqlite3.Row
    for old in cursor.execute(_CUT_SHORT).fetchall():
        update = Update(db, [old["id"]])
        session = update.sessions[old["id"], old["instance"], old["profile"]]
        for name in _KEPT:
            setattr(session, name, old[name])
        used = (
            max(0, old["calls_input_tokens"] - session.input_tokens),
            0,
            max(0, old["calls_output_tokens"] - session.output_tokens),
        )
        ledger = update.ledgers[session.key]
        provider = next((one.provider for one in ledger.accounts), "")
        expired = Account(session.model, provider, MAIN, used)
        if old["hermes_cost_usd"] is not None and old["calls_input_tokens"]:
            share = used[0] / old["calls_input_tokens"]
            expired.recorded_tokens, expired.recorded_usd = used, old["hermes_cost_usd"] * share
        ledger.accounts.append(expired)
        update.save()
