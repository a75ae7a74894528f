"""A profile's logs as a source, and how they are faring."""

from collections import Counter

from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.logs import Logs, LogsState
from hermes_otel.feed.lookup import HomeLookup
from hermes_otel.feed.source import Pace, TimedEvents, Writer
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.health import SourceHealth, SourceName
from hermes_otel.sources.database import DatabaseError
from hermes_otel.sources.errors import unreadable

_BULK_SCAN_S = 0.25  # nobody waits for a new line, and there may be hundreds of backups to list


class LogSource:
    key = "logs"
    name: SourceName = "logs"
    blocked_by: DatabaseError | None = None

    def __init__(self, logs: Logs, lookup: HomeLookup, counts: Counter[str]) -> None:
        self._logs, self._lookup, self._counts = logs, lookup, counts
        self._present = self._has_unread = False
        self._problem: str | None = None
        self._pace = Pace()
        self._scan_due = -NEVER

    @property
    def more(self) -> bool:
        return self._has_unread and not self._logs.events

    @property
    def holding(self) -> bool:
        return bool(self._logs.events) or self._logs.holding

    def fill(self, wall: float, writer: Writer) -> bool:
        """May raise DatabaseError, since the zone is found with the database's help."""
        logs, self._has_unread = self._logs, False
        try:
            idle = not logs.unread
            moved = not idle
            if idle or writer is Writer.ACTIVE or wall >= self._scan_due:
                self._scan_due = wall + _BULK_SCAN_S
                moved |= logs.scan()
            if not logs.events:
                logs.fill(wall, writer, self._lookup.database)
                if idle and logs.events:
                    self._pace.grew_at = wall
        except (FileNotFoundError, NotADirectoryError):
            self._present, self._problem = False, None
            return False
        except OSError as error:
            problem = unreadable("a log", error)
            if problem != self._problem:
                warn_and_count(self._counts, "unreadable_files", problem)
            self._present, self._problem = True, problem
            return False
        self._present, self._problem, self._has_unread = logs.present, logs.problem, logs.more
        return moved

    def horizon(self, wall: float, writer: Writer) -> float:
        if self._logs.awaits_zone:
            return -NEVER
        reached = self._logs.reached
        return reached if self._has_unread else self._pace.horizon(reached, wall, writer)

    def take(self, until: float) -> TimedEvents:
        return list(self._logs.take(until))

    def state(self) -> LogsState:
        return self._logs.state()

    def report(self, health: SourceHealth, wall: float) -> None:
        health.present, health.problem = self._present, self._problem
        health.backlog = self._logs.backlog if self._present else 0
