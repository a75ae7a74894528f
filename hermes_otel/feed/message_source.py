"""The messages of `state.db` as a source, and how that database is faring."""

import time
from collections import Counter
from collections.abc import Sequence

from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.rows import Rows, RowsState
from hermes_otel.feed.source import DATABASE_WAIT_S, STALLED_AFTER_S, Pace, TimedEvents, Writer
from hermes_otel.hermes.column_values import changed_columns
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.hermes.tables.table import MissingColumnsError
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Row
from hermes_otel.model.health import SourceHealth, SourceName
from hermes_otel.sources.database import Database, DatabaseBusyError, DatabaseError

_SLOW_CHECK_S = 0.1


class MessageSource:
    key = "rows"
    name: SourceName = "database"

    def __init__(self, database: Database, state: RowsState, counts: Counter[str]) -> None:
        self._database, self._counts = database, counts
        self.db = HermesDb(database, str(database.path))
        self.rows = Rows(self.db, database, state, counts)
        self.present = False
        self.error: DatabaseError | None = None
        self.blocked_by: DatabaseError | None = None
        self._failing_since = -NEVER
        self._followed = False  # at the last error, so that it will be tried again
        self._version: object = None
        self._pace = Pace()
        self._values_check_due = -NEVER
        self._checked_to = -1  # the last row id at which the newest rows made sense

    @property
    def more(self) -> bool:
        return self._has_unread and not self.rows.events

    @property
    def holding(self) -> bool:
        return bool(self.rows.events)

    def exists(self) -> bool:
        self.present = self._database.exists()
        return self.present

    def fill(self, wall: float, writer: Writer) -> bool:
        try:
            moved = self.present and self._read(wall)
        except DatabaseError as error:
            self.fail(error, wall, writer)
            return False
        self.error = self.blocked_by = None
        return moved

    def fail(self, error: DatabaseError, wall: float, writer: Writer) -> None:
        if self.error is None:
            self._failing_since = wall
        changed = isinstance(error, MissingColumnsError)  # waiting will not bring them back
        news = str(error) != str(self.error) and not isinstance(error, DatabaseBusyError)
        if news and (changed or writer is Writer.ACTIVE):
            warn_and_count(self._counts, "database_errors", str(error))
        # Whoever does not follow the home is told of the error, and decides whether to try again.
        waiting = writer is not Writer.ACTIVE or wall - self._failing_since < DATABASE_WAIT_S
        self.error, self.blocked_by = error, error if waiting and not changed else None
        self._followed = writer is Writer.ACTIVE

    def horizon(self, wall: float, writer: Writer) -> float:
        reached = self.rows.reached
        return reached if self._has_unread else self._pace.horizon(reached, wall, writer)

    def take(self, until: float) -> TimedEvents:
        return list(self.rows.take(until))

    def state(self) -> RowsState:
        return self.rows.state()

    def report(self, health: SourceHealth, wall: float) -> None:
        health.present = self.present
        health.backlog = self.rows.backlog if self.present else 0
        error = self.error
        young = error is not None and wall - self._failing_since < STALLED_AFTER_S
        health.may_pass = young and self._followed
        if error is None and self.present and (missing := self.db.missing_columns):
            error = MissingColumnsError(self._database.path, missing)
        if isinstance(error, MissingColumnsError):
            health.missing_columns = error.columns
        passing = isinstance(error, DatabaseBusyError) and self.blocked_by is not None
        stalled = self.error is not None and wall - self._failing_since >= STALLED_AFTER_S
        health.stalled_s = wall - self._failing_since if stalled else 0.0
        health.problem = None if error is None or passing else str(error)

    def rows_by_id(self, ids: Sequence[int]) -> list[Row]:
        """May raise DatabaseError."""
        if not ids or not self._database.wanted:
            return []
        if not self.exists():
            raise DatabaseError(f"{self._database.path} is not there. Check --home, or the mount.")
        return self.db.rows_by_id(ids)

    @property
    def _has_unread(self) -> bool:
        return self.present and self.error is None and self.rows.more

    def _read(self, wall: float) -> bool:
        if self.rows.events:
            if self.error is not None:
                self._check()
            return False
        if self.rows.more:
            self._database.rest()
        version, idle = self._database.version(), not self.rows.more
        if idle and self.error is None and version == self._version:
            return False
        if idle or self.error is not None:
            self._check()
        self.rows.fill()
        self._version = version
        if idle and self.rows.events:
            self._pace.grew_at = wall
        return True

    def _check(self) -> None:
        self.db.check()
        began = time.monotonic()
        if began < self._values_check_due or (last_id := self.db.last_id()) == self._checked_to:
            return
        if changed := changed_columns(self.db):
            raise MissingColumnsError(self._database.path, changed)
        self._checked_to = last_id
        if (cost := time.monotonic() - began) > _SLOW_CHECK_S:  # the newest rows are huge
            self._values_check_due = began + 100 * cost
