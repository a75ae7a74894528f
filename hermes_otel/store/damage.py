"""Check the store for damage. The writer never reads old rows, but a bad one stops a reader."""

import sqlite3
from collections import Counter, deque
from pathlib import Path

import msgspec

from hermes_otel.store.errors import StoreCorrupt
from hermes_otel.store.outbox import oldest_undelivered

# A reader that meets one of these failures adds to the counter in `Health.counts`.
READ_FAILURES = (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError)
READ_ERRORS = "store_read_errors"
_BETWEEN_CHECKS_S = 600  # a full check reads the whole file


class DamageCheck:
    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._errors_seen = counts[READ_ERRORS]
        self._checked_ts = 0.0

    def inspect(self, db: sqlite3.Connection, now: float) -> None:
        """Read what destinations will need next, and everything if a reader has complained."""
        for table in ("spans", "finding_changes", "log_records"):
            if (seq := oldest_undelivered(db, table)) is not None:
                deque(db.execute(f"SELECT * FROM {table} WHERE seq >= ? LIMIT 2000", (seq,)), 0)
        errors = self._counts[READ_ERRORS]
        if errors == self._errors_seen or 0 <= now - self._checked_ts < _BETWEEN_CHECKS_S:
            return
        self._errors_seen, self._checked_ts = errors, now
        if db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise StoreCorrupt
        for table in ("spans", "findings", "log_records"):
            garbled = f"SELECT 1 FROM {table} WHERE NOT json_valid(CAST(body AS TEXT)) LIMIT 1"
            if db.execute(garbled).fetchall():
                raise StoreCorrupt


def move_aside(database: Path) -> Path:
    """Only the latest is kept, for whoever wants to salvage it: each can be large."""
    for suffix in ("-wal", "-shm", ""):
        kept = database.with_name(f"damaged.db{suffix}")
        kept.unlink(missing_ok=True)
        if (path := database.with_name(database.name + suffix)).exists():
            path.rename(kept)
    return kept
