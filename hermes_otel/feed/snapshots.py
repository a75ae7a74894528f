"""How things stand in a home: its status files, and the tables that hold present state."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import structs

from hermes_otel.feed.status import StatusReader
from hermes_otel.hermes.layout import Layout, root_of
from hermes_otel.hermes.moved import moved_sources
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.hermes.tables import kanban
from hermes_otel.hermes.tables.table import MissingColumnsError
from hermes_otel.model.health import SourceHealth
from hermes_otel.model.status import HomeStatus, Job, TaskQueue, TurnLease
from hermes_otel.sources.database import Database, DatabaseBusyError, DatabaseError

T = TypeVar("T")

_SEARCH_EVERY_S = 60.0


class Snapshots:
    def __init__(self, layout: Layout, open_database: Callable[[Path], Database]) -> None:
        self._layout, self._open = layout, open_database
        self._files = StatusReader(layout.home) if layout.home else None
        self._status: HomeStatus | None = None
        self._known: dict[Path, tuple[object, Any]] = {}
        self._board_error: DatabaseError | None = None
        self._moved: tuple[str, ...] = ()
        self._search_due = 0.0

    def job(self, job_id: str) -> Job | None:
        return self._files.job(job_id) if self._files else None

    def files(self) -> HomeStatus:
        """What the status files say. They are looked at again only after `forget`."""
        if self._status is None:
            self._status = self._files.read() if self._files else HomeStatus()
        return self._status

    def forget(self) -> None:
        self._status = None

    def leases(self, db: HermesDb) -> tuple[TurnLease, ...] | None:
        """May raise DatabaseError."""
        assert self._layout.database is not None
        return self._unless_unchanged(self._layout.database, db.leases)

    def read(self, db: HermesDb | None) -> HomeStatus:
        try:
            leases = None if db is None else self.leases(db)
        except DatabaseError:
            leases = None  # reported where its messages are read
        if self._layout.home is not None and time.monotonic() >= self._search_due:
            self._moved = moved_sources(self._layout.home)
            self._search_due = time.monotonic() + _SEARCH_EVERY_S
        return structs.replace(self.files(), leases=leases, queue=self._queue(), moved=self._moved)

    def report(self, boards: SourceHealth) -> None:
        if self._board_error is not None:
            boards.present, boards.problem = True, boards.problem or str(self._board_error)
        if isinstance(self._board_error, MissingColumnsError):
            boards.missing_columns += self._board_error.columns

    def _queue(self) -> TaskQueue | None:
        """None unless every board can be read: a card may be waiting for workers on another."""
        home, self._board_error = self._layout.home, None
        if home is None or root_of(home) != home:
            return None
        try:
            queues = [
                self._unless_unchanged(path, partial(kanban.queue, home, board, path, one.query))
                for board, path in kanban.boards(home).items()
                if (one := self._open(path)).exists()
            ]
        except DatabaseError as error:
            self._board_error = None if isinstance(error, DatabaseBusyError) else error
            return None
        if not queues:
            return None
        return TaskQueue(
            tasks=tuple(task for queue in queues for task in queue.tasks),
            last_start_ts=max(queue.last_start_ts or 0.0 for queue in queues) or None,
            last_end_ts=max(queue.last_end_ts or 0.0 for queue in queues) or None,
        )

    def _unless_unchanged(self, path: Path, read: Callable[[], T]) -> T:
        version = self._open(path).version()
        if path not in self._known or self._known[path][0] != version:
            self._known[path] = version, read()
        known: T = self._known[path][1]
        return known
