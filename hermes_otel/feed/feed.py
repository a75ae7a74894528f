"""One profile's log events and rows, merged by time."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from hermes_otel.feed.buffer import NEVER, merged
from hermes_otel.feed.database import DatabaseSource
from hermes_otel.feed.logfile import Writer
from hermes_otel.feed.logs import HOLD_S, Logs, LogsState
from hermes_otel.feed.lookup import HomeLookup
from hermes_otel.feed.periods import Focus, Period, last_id_before, period_of
from hermes_otel.feed.rows import RowsState
from hermes_otel.feed.transcripts import TranscriptsState, TranscriptStore
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Level, LogEvent, Row
from hermes_otel.model.health import Health, SourceHealth
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.sources.database import DatabaseError
from hermes_otel.sources.layout import Layout, unreadable

S = TypeVar("S", bound=Struct)
TimedEvents = list[tuple[float, LogEvent | Row]]

_TRANSCRIPT_SCAN_S = 60.0  # beside a database, transcripts are old or repeat it
# A snapshot is written in mid-turn, and the database may only get that turn when it ends.
_TRANSCRIPT_QUIET_S = 6 * 3600.0
_TAKEN = "transcript:"


class FeedOptions(Struct, frozen=True, kw_only=True):
    zone: tzinfo | None = None
    access: DatabaseAccess = "direct"
    copies: Path | None = None  # where a copy of the database may be kept
    routine_from: Level | None = None  # from this level up, routine lines are events too
    trust_file_times: bool = True


class Feed:
    def __init__(
        self,
        layout: Layout,
        options: FeedOptions,
        saved: Mapping[str, bytes],
        health: Health,
        fingerprint: Callable[[str], str],
    ) -> None:
        self._counts = counts = health.counts
        self.logs = Logs(
            layout.logs,
            _restore(saved, "logs", LogsState),
            counts,
            zone=options.zone,
            routine_from=options.routine_from,
            trust_file_times=options.trust_file_times,
        )
        self.database = DatabaseSource(
            layout.database,
            options.access,
            options.copies,
            _restore(saved, "rows", RowsState),
            counts,
        )
        self.rows = self.database.rows
        taken = dict(msgspec.json.decode(saved[key]) for key in saved if key.startswith(_TAKEN))
        transcripts_state = _restore(saved, "transcripts", TranscriptsState)
        self.transcripts = TranscriptStore(
            layout.transcripts, transcripts_state, taken, counts, fingerprint
        )
        self.lookup = HomeLookup(self.transcripts, counts)
        self.health = {
            name: SourceHealth(profile=layout.profile, source=name, present=False)
            for name in ("logs", "database", "transcripts")
        }
        self.more = True  # whether another `read` would get further at once
        self._period = Period()
        self._transcripts_due = -NEVER
        self._grew_at: dict[str, float] = {}
        self._awaits_database = self._moved = False

    @property
    def holding(self) -> bool:
        """Whether events were read, or could not be, and wait for another source."""
        waiting = self.logs.events or self.rows.events
        return bool(waiting) or self.logs.holding or self._awaits_database

    @property
    def moved(self) -> bool:
        """Whether `state` may differ from when it was last called."""
        return self._moved or bool(self.transcripts.changed)

    def read(self, wall: float, writer: Writer) -> TimedEvents:
        """A bounded step. `wall` is any clock that runs steadily."""
        logs_more, rows_more = self._fill(wall, writer)
        horizon = min(
            self._limit("logs", self.logs.reached, logs_more, wall, writer),
            self._limit("database", self.rows.reached, rows_more, wall, writer),
            -NEVER if self._awaits_database or self.logs.awaits_zone else NEVER,
        )
        runs: list[TimedEvents] = [list(self.logs.take(horizon)), list(self.rows.take(horizon))]
        self._report(runs, wall)
        timeline = merged(runs)
        self._moved |= bool(timeline)
        self.more = (logs_more and not self.logs.events) or (rows_more and not self.rows.events)
        if self._awaits_database or (timeline and timeline[0][0] > self._period.end):
            self.more = False
        return [] if timeline and timeline[-1][0] < self._period.start else timeline

    def transcripts_due(
        self, now: float, writer: Writer, is_open: Callable[[str], bool]
    ) -> Iterator[tuple[str, list[Row], str]]:
        """Each session that only a transcript has, with its rows and the error that ended it."""
        for session_id, modified in self.transcripts.waiting():
            finished = writer is not Writer.ACTIVE or now - modified > _TRANSCRIPT_QUIET_S
            if self.lookup.has_rows(session_id):
                self.transcripts.dismiss(session_id)
            elif is_open(session_id):
                continue
            elif self.lookup.was_compressed(session_id):  # its turn is saved where it ended
                self.transcripts.dismiss(session_id)
            elif finished or not self.lookup.knows(session_id):
                yield session_id, *self.transcripts.take(session_id, finished=finished)

    def skip_history(self, keep_bytes: int, keep_rows: int) -> None:
        """May raise OSError or DatabaseError."""
        self._transcripts_due = NEVER
        with suppress(FileNotFoundError):
            self.logs.scan()
            self.logs.skip_to_end(keep_bytes)
        if self.database.exists():
            self.rows.skip_to(self.database.db.last_id() - keep_rows)

    def narrow(self, focus: Focus) -> None:
        """Read only the period that `focus` is about. If that cannot be told, all is read."""
        db = self.database.db
        with suppress(DatabaseError):
            period = period_of(focus, db) if self.database.exists() else Period()
            if period.start > -NEVER:
                self.rows.skip_to(last_id_before(period.start, db))
            self._period = period
        self.release()

    def state(self) -> dict[str, object]:
        """The cursors, as of the last event that `read` gave."""
        taken = {
            _TAKEN + _hashed(session_id): (session_id, self.transcripts.taken[session_id])
            for session_id in self.transcripts.changed
        }
        self.transcripts.changed.clear()
        self._moved = False
        cursors = {"logs": self.logs.state(), "rows": self.rows.state()}
        return {**cursors, "transcripts": self.transcripts.state, **taken}

    def release(self) -> None:
        """Call after each step, once the join has made its look-ups."""
        self.database.release()

    def close(self) -> None:
        self.logs.close()
        self.database.close()
        self.transcripts.close()

    def _fill(self, wall: float, writer: Writer) -> tuple[bool, bool]:
        """Returns whether the logs, and the database, have more to give at once."""
        database, lookup = self.database, self.lookup
        present = self.health["database"].present = database.exists()
        lookup.has_had_database |= present
        given_up = database.error is not None and not self._awaits_database
        lookup.database = database.db if present and not given_up else None
        logs_more = False
        try:
            # The logs first: Hermes saves a turn's rows before it logs the turn's end.
            logs_more = self._fill_logs(wall, writer)
            if present:
                self._fill_rows(wall)
                lookup.database = database.db
            self._fill_transcripts(wall)
            database.error = None
        except DatabaseError as error:
            database.fail(error, wall, report=writer is Writer.ACTIVE)
            lookup.database = None
        # Whoever does not follow the home is told of the error, and decides whether to try again.
        self._awaits_database = database.error is not None and (
            writer is not Writer.ACTIVE or database.worth_waiting_for(wall)
        )
        return logs_more, present and database.error is None and self.rows.more

    def _fill_logs(self, wall: float, writer: Writer) -> bool:
        health = self.health["logs"]
        try:
            idle = not self.logs.unread
            self._moved |= self.logs.scan() or not idle
            if not self.logs.events:
                self.logs.fill(wall, writer, self.lookup.database)
                if idle and self.logs.events:
                    self._grew_at["logs"] = wall
        except (FileNotFoundError, NotADirectoryError):
            health.present, health.problem = False, None
            return False
        except OSError as error:
            problem = unreadable("a log", error)
            if problem != health.problem:
                warn_and_count(self._counts, "unreadable_files", problem)
            health.present, health.problem = True, problem
            return False
        health.present, health.problem = self.logs.present, self.logs.problem
        return self.logs.more

    def _fill_rows(self, wall: float) -> None:
        idle = not self.rows.more
        if self.database.fill():
            self._moved = True
            if idle and self.rows.events:
                self._grew_at["database"] = wall

    def _fill_transcripts(self, wall: float) -> None:
        database, began = self.lookup.database, time.monotonic()
        if wall < self._transcripts_due or (self.logs.awaits_zone and database):
            return
        try:
            self.transcripts.scan(
                database.has_rows if database else _never, self.logs.zone.to_epoch
            )
        except OSError as error:
            self.health["transcripts"].problem = unreadable("a transcript", error)
            return
        self.health["transcripts"].problem = None
        self._transcripts_due = wall + (_TRANSCRIPT_SCAN_S if database else 0.0)
        if (cost := time.monotonic() - began) > 0.01:  # a huge folder is not worth a busy core
            self._transcripts_due += 20 * cost

    def _limit(self, name: str, reached: float, more: bool, wall: float, writer: Writer) -> float:
        """How far the other source may go before this one has been heard from again."""
        if more:
            return reached
        # In real time this never holds anything: a source that far behind has been idle that long.
        if writer is Writer.ACTIVE and wall - self._grew_at.get(name, -NEVER) < HOLD_S:
            return reached + HOLD_S if reached > -NEVER else NEVER
        return NEVER

    def _report(self, runs: list[TimedEvents], wall: float) -> None:
        backlogs = (self.logs.backlog, self.rows.backlog)
        for name, run, backlog in zip(("logs", "database"), runs, backlogs, strict=True):
            health = self.health[name]
            health.backlog = backlog if health.present else 0
            last = health.last_event_ts = run[-1][0] if run else health.last_event_ts
            health.lag_s = max(0.0, time.time() - last) if last and health.backlog else 0.0
        self.health["database"].problem = self.database.problem(wall)
        self.health["transcripts"].present = self.transcripts.present
        self.health["transcripts"].backlog = self.transcripts.backlog


def _restore(saved: Mapping[str, bytes], key: str, kind: type[S]) -> S:
    return msgspec.json.decode(saved[key], type=kind) if key in saved else kind()


def _hashed(session_id: str) -> str:
    return hashlib.blake2b(session_id.encode(errors="replace"), digest_size=8).hexdigest()


def _never(session_id: str) -> bool:
    return False
