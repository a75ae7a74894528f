"""What leaves the store, and in which order. Each step is a small transaction of its own."""

import logging
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial

from hermes_otel.model.health import Health
from hermes_otel.store import out_of_order, rollups
from hermes_otel.store.incidents import IncidentWriter
from hermes_otel.store.outbox import oldest_undelivered
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.transactions import transaction

STEP_ROWS = 2000
STEP_BYTES = 2 << 20
# Age can wait for the next call, so a long history that expires at once never stalls reading.
AGE_STEPS = 5
_DAY_S = 86_400
_ANY = sys.maxsize

_OLDEST = {
    "spans": "SELECT seq, stored_ts, length(body) + coalesce(length(content), 0) FROM spans",
    "log_records": "SELECT seq, 0, length(body) FROM log_records",
}
_CLOSED_CHANGES = """
SELECT seq, finding_id FROM finding_changes JOIN findings ON id = finding_id
WHERE stored_ts < ? AND +seq < ? AND NOT (condition AND resolved_ts IS NULL)
ORDER BY stored_ts LIMIT 200
"""
_DROP_FINDING = """
DELETE FROM findings WHERE id = ?
AND NOT EXISTS (SELECT 1 FROM finding_changes WHERE finding_id = id)
"""

log = logging.getLogger(__name__)


class Retention:
    def __init__(self, db: sqlite3.Connection, settings: StoreSettings, health: Health) -> None:
        self._db = db
        self._settings = settings
        self._health = health

    def apply(self, now: float, history_ts: float) -> None:
        """What was stored up to `history_ts` is the history that this start had to read."""
        spans, changes, records = (
            oldest_undelivered(self._db, table) or _ANY
            for table in ("spans", "finding_changes", "log_records")
        )
        while self._drop_oldest("log_records", records):
            pass
        expired_ts = now - self._settings.keep_days * _DAY_S
        for _ in range(AGE_STEPS):
            self._drop_oldest("spans", spans, expired_ts)
            self._drop_findings(changes, expired_ts)
        if not self._health.catching_up:  # else the failures before them may be still to come
            self._db.execute("DELETE FROM successes WHERE end_ts < ?", (now - 2 * _DAY_S,))

        # A day's findings always stay, since a notifier may still be waiting to send them.
        self._shrink("spans_pruned_for_size", partial(self._drop_older_history, spans))
        self._shrink("spans_pruned_for_size", partial(self._drop_excess, "spans", spans))
        self._shrink(
            "findings_pruned_for_size", partial(self._drop_findings, changes, now - _DAY_S)
        )
        if not self._is_backfilling(spans, history_ts):
            self._drop_undelivered("log_records", partial(self._drop_excess, "log_records", _ANY))
            self._drop_undelivered("spans", partial(self._drop_excess, "spans", _ANY))
            self._drop_undelivered("findings", partial(self._drop_findings, _ANY, now - _DAY_S))
        self._release_free_pages()

    def share_used(self) -> float:
        return 1 + self._excess_bytes() / (self._settings.max_mb << 20)

    def _is_backfilling(self, undelivered_seq: int, history_ts: float) -> bool:
        """History is read faster than it is sent. That backlog has an end, so it is spared."""
        failing = any(status.problem for status in list(self._health.destinations.values()))
        query = "SELECT 1 FROM spans WHERE seq = ? AND stored_ts <= ?"
        in_history = self._db.execute(query, (undelivered_seq, history_ts)).fetchone() is not None
        return (in_history or self._health.catching_up) and not failing

    def _shrink(self, counter: str, step: Callable[[], int]) -> int:
        total = 0
        while self._excess_bytes() > 0 and (dropped := step()):
            self._health.counts[counter] += dropped
            total += dropped
        return total

    def _drop_undelivered(self, what: str, step: Callable[[], int]) -> None:
        if dropped := self._shrink(f"undelivered_{what}_dropped", step):
            log.error(
                "The store is at its limit of %d MB, so %d %s were dropped before every "
                "destination had them. Fix the destination, or raise store.max_mb.",
                self._settings.max_mb,
                dropped,
                what.replace("_", " "),
            )

    def _drop_older_history(self, below_seq: int) -> int:
        return out_of_order.drop_oldest(self._db, below_seq, min(STEP_BYTES, self._excess_bytes()))

    def _drop_excess(self, table: str, below_seq: int) -> int:
        return self._drop_oldest(table, below_seq, size=min(STEP_BYTES, self._excess_bytes()))

    def _drop_oldest(
        self, table: str, below_seq: int, before_ts: float = _ANY, size: int = STEP_BYTES
    ) -> int:
        """From the start of the table."""
        query = f"{_OLDEST[table]} WHERE seq < ? ORDER BY seq LIMIT {STEP_ROWS}"
        through_seq = 0
        with closing(self._db.execute(query, (below_seq,))) as rows:
            for seq, stored_ts, row_size in rows:
                if stored_ts >= before_ts or size <= 0:
                    break
                through_seq, size = seq, size - row_size
        if not through_seq:
            return 0
        with transaction(self._db):
            if table == "spans":
                rollups.forget(self._db, through_seq)
            return self._db.execute(f"DELETE FROM {table} WHERE seq <= ?", (through_seq,)).rowcount

    def _drop_findings(self, below_seq: int, before_ts: float) -> int:
        """A finding goes with its last change. An open condition never goes."""
        changes = self._db.execute(_CLOSED_CHANGES, (before_ts, below_seq)).fetchall()
        if changes:
            with transaction(self._db):
                self._db.executemany(
                    "DELETE FROM finding_changes WHERE seq = ?", [(seq,) for seq, _ in changes]
                )
                incidents = IncidentWriter(self._db)
                for _, finding_id in changes:
                    if self._db.execute(_DROP_FINDING, (finding_id,)).rowcount:
                        incidents.remove_finding(finding_id)
                incidents.finish()
        return len(changes)

    def _excess_bytes(self) -> int:
        used_pages = self._pragma("page_count") - self._pragma("freelist_count")
        return used_pages * self._pragma("page_size") - (self._settings.max_mb << 20)

    def _release_free_pages(self) -> None:
        pages = STEP_BYTES // self._pragma("page_size")
        for _ in range(0, self._pragma("freelist_count"), pages):
            # Only a script runs this pragma to its end: `execute` would free a single page.
            self._db.executescript(f"PRAGMA incremental_vacuum({pages})")

    def _pragma(self, name: str) -> int:
        value: int = self._db.execute(f"PRAGMA {name}").fetchone()[0]
        return value
