"""`state.db` as a source: its rows, and how it is faring."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.rows import Rows, RowsState
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Row
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.sources.database import Database, DatabaseBusyError, DatabaseError

# How long the logs wait for a database that is locked or unreadable, before going on without it.
DATABASE_WAIT_S = 120.0


class DatabaseSource:
    def __init__(
        self,
        path: Path | None,
        access: DatabaseAccess,
        copies: Path | None,
        state: RowsState,
        counts: Counter[str],
    ) -> None:
        self._wanted = path is not None and access != "off"
        self._database = Database(path or Path(), access, copies)
        self._counts = counts
        self.db = HermesDb(self._database.query, str(path))
        self.rows = Rows(self.db, state, counts, str(path))
        self.error: DatabaseError | None = None
        self._failing_since = -NEVER

    def exists(self) -> bool:
        return self._wanted and self._database.exists()

    def worth_waiting_for(self, wall: float) -> bool:
        return self.error is not None and wall - self._failing_since < DATABASE_WAIT_S

    def fill(self) -> bool:
        """Returns whether it was read. Raises DatabaseError, which is for `fail`."""
        if self.rows.events:
            if self.error is not None:
                self.db.check()
            return False
        if not (self.rows.more or self.error or self._database.may_have_changed()):
            return False
        self.rows.fill()
        return True

    def fail(self, error: DatabaseError, wall: float, *, report: bool) -> None:
        if self.error is None:
            self._failing_since = wall
        if report and str(error) != str(self.error) and not isinstance(error, DatabaseBusyError):
            warn_and_count(self._counts, "database_errors", str(error))
        self.error = error

    def problem(self, wall: float) -> str | None:
        passing = isinstance(self.error, DatabaseBusyError) and self.worth_waiting_for(wall)
        return None if self.error is None or passing else str(self.error)

    def rows_by_id(self, ids: Sequence[int]) -> list[Row]:
        """May raise DatabaseError."""
        if not ids or not self._wanted:
            return []
        if not self.exists():
            raise DatabaseError(f"{self._database.path} is not there. Check --home, or the mount.")
        return self.db.rows_by_id(ids)

    def release(self) -> None:
        self._database.release()
        self.db.forget()

    def close(self) -> None:
        self._database.close()
