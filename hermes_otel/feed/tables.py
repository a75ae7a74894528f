"""A table of facts as a source. New rows are read once, and unfinished ones until they finish."""

import heapq
import zlib
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from msgspec import Struct, structs

from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.source import DATABASE_WAIT_S, HOLD_S, STALLED_AFTER_S, TimedEvents, Writer
from hermes_otel.hermes.jsontext import to_text
from hermes_otel.hermes.tables.table import (
    Fields,
    MissingColumnsError,
    Table,
    changed_values,
    columns_of,
    is_renamed,
    select,
)
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.facts import Fact, ModelUsage
from hermes_otel.model.health import SourceHealth
from hermes_otel.sources.database import Database, DatabaseBusyError, DatabaseError

_ROWS_PER_READ = 500
_ROWS_PER_SWEEP = 10_000
_SWEEP_EVERY_S = 3.0
_BUSY_WAIT_S = 3.0
# Hermes writes its log through a queue, so a line can reach the disk after the row that follows it.
_LOG_DELAY_S = 0.25
_MOST_UNFINISHED = 1000


class TableCursor(Struct):
    rowid: int = 0
    mark: int | None = None  # a hash of that row's key, by which a different database is told
    newest_ts: float = 0.0
    swept_ts: float = 0.0  # every revision up to this time has been read
    # Each row's rowid, how many events it has given, and the time of the last.
    unfinished: list[tuple[int, int, float]] = []
    sweep: tuple[int, float] | None = None  # under way: its position, and the time that it covers


class _Pending(NamedTuple):
    time: float
    order: int
    rowid: int
    fact: Fact
    given: int | None  # how many events its row has given with this one; None if that is all


class TableSource:
    def __init__(
        self,
        table: Table,
        database: Database,
        cursor: TableCursor,
        counts: Counter[str],
        log_reached: Callable[[], float],
    ) -> None:
        self.table, self._database, self._cursor, self._counts = table, database, cursor, counts
        self.key, self.name, self._log_reached = table.key, table.source, log_reached
        self.present = False
        self.blocked_by: DatabaseError | None = None
        self._error: DatabaseError | None = None
        self._failing_since = -NEVER
        self._columns: set[str] = set()
        self._changed: list[str] = []  # columns with new values; the other rows are still read
        self._version: object = None  # of the database, when all of it had been read
        self._pending: list[_Pending] = []  # a heap
        self._order = count()
        self._unbegun: dict[int, None] = {}  # rows that were read, but have given no event yet
        self._reached = -NEVER
        self._backlog = 0
        self._wanted_from = -NEVER
        self._held = False
        self._outdated = False  # the table may have changed since its pending facts were read
        self._held_until = -NEVER
        self._unfinished = {rowid: (given, ts) for rowid, given, ts in cursor.unfinished}
        self._swept_version: object = None
        self._sweep_due = -NEVER

    @property
    def more(self) -> bool:
        drained = not self._pending or self._pending[0].time > self._reached
        unread = self._backlog or self._cursor.sweep or (self._outdated and not self._pending)
        return self._error is None and drained and bool(unread)

    @property
    def holding(self) -> bool:
        return bool(self._pending)

    def skip_to(self, ts: float) -> None:
        self._wanted_from = ts

    def fill(self, wall: float, writer: Writer) -> bool:
        moved, was_empty, self._outdated = False, not self._pending, False
        try:
            moved = self._read(wall, writer)
            self._error = None
        except DatabaseError as error:
            self._fail(error, wall)
        waiting = isinstance(self._error, DatabaseBusyError)
        waiting &= wall - self._failing_since < _BUSY_WAIT_S
        self.blocked_by = self._error if waiting else None
        if was_empty and self._pending:
            self._held_until = wall + _LOG_DELAY_S
        self._held = writer is Writer.ACTIVE and wall < self._held_until and not self._backlog
        return moved

    def horizon(self, wall: float, writer: Writer) -> float:
        if self._outdated and self._pending:
            return max(max(one.time, one.fact.ts) for one in self._pending) + HOLD_S
        return self._reached if self._backlog and self._error is None else NEVER

    def take(self, until: float) -> TimedEvents:
        taken: TimedEvents = []
        cursor = self._cursor
        # After a stall the log may be far ahead, and would leave a waiting fact behind.
        held_from = self._log_reached() - HOLD_S if self._held else NEVER
        while self._pending and self._pending[0].time <= until:
            if self._pending[0].fact.ts >= held_from:
                break
            time, _, rowid, fact, given = heapq.heappop(self._pending)
            self._unbegun.pop(rowid, None)
            cursor.newest_ts = max(cursor.newest_ts, fact.ts)
            if given is None:
                self._unfinished.pop(rowid, None)
            else:
                self._keep_reading(rowid, given, fact.ts)
            taken.append((time, fact))
        return taken

    def state(self) -> TableCursor:
        cursor = self._cursor
        rowid = next(iter(self._unbegun), cursor.rowid + 1) - 1
        unfinished = [(key, *value) for key, value in self._unfinished.items() if key <= rowid]
        if not self._pending:
            return structs.replace(cursor, unfinished=unfinished)
        swept_ts = min(cursor.swept_ts, min(one.fact.ts for one in self._pending) - 1e-3)
        return TableCursor(rowid, None, cursor.newest_ts, swept_ts, unfinished)

    def report(self, health: SourceHealth, wall: float) -> None:
        if self.name != "database":  # whose presence and backlog are those of its messages
            health.present |= self.present or self._error is not None
            health.backlog += self._backlog
        failing_s = 0.0 if self._error is None else wall - self._failing_since
        if failing_s >= STALLED_AFTER_S:
            health.stalled_s = max(health.stalled_s, failing_s)
        passing = isinstance(self._error, DatabaseBusyError) and failing_s < DATABASE_WAIT_S
        if self._error is not None and not passing:
            health.problem = health.problem or str(self._error)
        if isinstance(self._error, MissingColumnsError):
            health.missing_columns += self._error.columns
        elif self._changed and self.present:
            error = MissingColumnsError(self.table.path, self._changed)
            health.problem = health.problem or str(error)
            health.missing_columns += error.columns

    def _read(self, wall: float, writer: Writer) -> bool:
        if self._pending and not (self._backlog and self._pending[0].time > self._reached):
            self._outdated = not self._backlog and self._database.version() != self._version
            return False
        if not self._database.exists():
            self.present, self._backlog, self._cursor.sweep = False, 0, None
            return False
        version = self._database.version()
        changed = version != self._version
        if changed:
            self._read_rows()
            self._version = None if self._backlog else version
        if not (self.present and self.table.revised) or self._backlog:
            return changed and self.present
        due = wall >= self._sweep_due or writer is not Writer.ACTIVE
        if self._cursor.sweep or (due and version != self._swept_version):
            self._read_revisions(version)
            self._sweep_due = wall + _SWEEP_EVERY_S
            return True
        return changed

    def _read_rows(self) -> None:
        cursor, query = self._cursor, self._database.query
        self._columns = columns_of(query, self.table.name)
        self.present = bool(self._columns)
        if not self.present:
            self._backlog = 0
            if is_renamed(query, self.table):
                raise MissingColumnsError(self.table.path, [f"{self.table.name}.*"])
            return
        self._changed = changed_values(query, self.table, self._columns)
        last = query(f"SELECT max(rowid) FROM {self.table.name}", ())[0][0] or 0
        self._notice_replacement(last)
        # Those with an event still pending are read again once it has been taken.
        watched = list(self._unfinished.keys() - {one.rowid for one in self._pending})
        sql = "rowid IN (SELECT value FROM json_each(?))"
        again = self._select(sql, to_text(watched)) if watched else []
        sql = "rowid > ? AND rowid <= ? ORDER BY rowid LIMIT ?"
        new = self._select(sql, cursor.rowid, last, _ROWS_PER_READ) if last > cursor.rowid else []
        for rowid in set(watched) - {row["rowid"] for row in again}:
            del self._unfinished[rowid]
        for row in again:
            self._add(row, *self._unfinished[row["rowid"]])
        for row in new:
            self._add_new(row)
        self._backlog = last - cursor.rowid if new else 0

    def _add_new(self, row: Fields) -> None:
        cursor = self._cursor
        cursor.rowid, cursor.mark = row["rowid"], self._mark(row)
        if added := self._add(row, 0, 0.0, floor=self._reached):
            self._unbegun[row["rowid"]] = None
            self._reached = added[0].time

    def _add(
        self, row: Fields, given: int, last_ts: float, floor: float = -NEVER
    ) -> list[_Pending]:
        """Queue the events of a row that has given `given` so far, the last at `last_ts`."""
        facts, unfinished = self.table.events(row)
        rowid = row["rowid"]
        if unfinished and not facts:
            self._keep_reading(rowid, 0, 0.0)
            return []
        if not facts or (not unfinished and facts[-1].ts <= self._wanted_from):
            self._unfinished.pop(rowid, None)
            return []
        if given >= len(facts) and facts[-1].ts != last_ts:
            given = len(facts) - 1  # its latest state has changed
        added = [
            _Pending(
                max(floor, fact.first_ts if isinstance(fact, ModelUsage) else fact.ts),
                next(self._order),
                rowid,
                fact,
                number if unfinished or number < len(facts) else None,
            )
            for number, fact in enumerate(facts[given:], given + 1)
        ]
        for one in added:
            heapq.heappush(self._pending, one)
        return added

    def _read_revisions(self, version: object) -> None:
        """One stretch of a sweep through the whole table, which has no index for this."""
        cursor = self._cursor
        start, newest = self._cursor.sweep or (0, cursor.newest_ts)
        end = min(cursor.rowid, start + _ROWS_PER_SWEEP)
        sql = f"rowid > ? AND rowid <= ? AND {self.table.revised} > ?"
        rows = self._select(sql, start, end, cursor.swept_ts) if cursor.swept_ts else []
        queued = {one.rowid for one in self._pending}
        for row in rows:
            if row["rowid"] not in queued:
                self._add(row, 0, 0.0)
        if start == 0:
            self._swept_version = version
        self._cursor.sweep = (end, newest) if end < cursor.rowid and cursor.swept_ts else None
        if cursor.sweep is None:
            # A row revised during a sweep of several reads may lie behind it, for the next one.
            read = [one.fact.ts for one in self._pending] if start == 0 else []
            cursor.swept_ts = max([newest, *read])

    def _keep_reading(self, rowid: int, given: int, ts: float) -> None:
        unfinished = self._unfinished
        unfinished[rowid] = given, ts
        if len(unfinished) > _MOST_UNFINISHED:
            del unfinished[min(unfinished)]
            problem = f"{self.table.path}: too many rows of {self.table.name} never finish"
            warn_and_count(self._counts, "open_work_dropped", problem)

    def _notice_replacement(self, last_rowid: int) -> None:
        cursor = self._cursor
        rows = self._select("rowid = ?", cursor.rowid)
        altered = cursor.mark is not None and any(self._mark(row) != cursor.mark for row in rows)
        if altered or last_rowid < cursor.rowid:
            self._wanted_from = max(self._wanted_from, cursor.newest_ts)
            self._reached = -NEVER
            cursor.rowid, cursor.mark = 0, None
            self._unfinished.clear()

    def _mark(self, row: Fields) -> int:
        return zlib.crc32(str(row[self.table.essential[0]]).encode(errors="replace"))

    def _select(self, condition: str, *values: object) -> list[Fields]:
        return select(self._database.query, self.table, self._columns, condition, values)

    def _fail(self, error: DatabaseError, wall: float) -> None:
        if self._error is None:
            self._failing_since = wall
        # A fault of state.db as a whole is reported where its messages are read.
        own = self.name != "database" or isinstance(error, MissingColumnsError)
        if own and str(error) != str(self._error) and not isinstance(error, DatabaseBusyError):
            warn_and_count(self._counts, "database_errors", str(error))
        self._error = error
