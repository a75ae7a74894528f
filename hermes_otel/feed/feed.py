"""One profile's sources, merged by time."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, structs

from hermes_otel.feed.buffer import NEVER, merged
from hermes_otel.feed.log_source import LogSource
from hermes_otel.feed.logs import Logs, LogsState
from hermes_otel.feed.lookup import HomeLookup
from hermes_otel.feed.message_source import MessageSource
from hermes_otel.feed.periods import LONGEST_MARGIN_S, Focus, Period, period_of
from hermes_otel.feed.rows import RowsState
from hermes_otel.feed.seeking import EARLIER_BYTES
from hermes_otel.feed.setbacks import Setbacks
from hermes_otel.feed.snapshots import Snapshots
from hermes_otel.feed.source import Event, Source, TimedEvents, Writer
from hermes_otel.feed.tables import TableCursor, TableSource
from hermes_otel.feed.transcripts import TranscriptsState, TranscriptStore
from hermes_otel.hermes.documents import MAX_DOCUMENT_BYTES
from hermes_otel.hermes.job_names import JobNames
from hermes_otel.hermes.lasting import tells_of_a_condition
from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.tables import deliveries, job_runs, tables_of
from hermes_otel.hermes.tables.table import MissingColumnsError
from hermes_otel.model.events import Level, LogEvent, Row
from hermes_otel.model.health import Health, SourceHealth, SourceName
from hermes_otel.model.saved import SavedFormat
from hermes_otel.model.status import HomeStatus
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.sources.database import Database, DatabaseError
from hermes_otel.sources.errors import unreadable

S = TypeVar("S")

_TRANSCRIPT_SCAN_S = 60.0  # beside a database, transcripts are old or repeat it
# A snapshot is written in mid-turn, and the database may only get that turn when it ends.
_TRANSCRIPT_QUIET_S = 6 * 3600.0
_TABLE_SCAN_S = 5.0  # a new board is a new database
_TAKEN = "transcript:"
_TAKEN_FORMAT = SavedFormat.of("turns of a transcript", tuple[str, list[str]])
_REPORTED: tuple[SourceName, ...] = ("logs", "database", "cron", "kanban")


class FeedOptions(Struct, frozen=True, kw_only=True):
    zone: tzinfo | None = None
    access: DatabaseAccess = "direct"
    routine_from: Level | None = None  # from this level up, routine lines are events too
    trust_file_times: bool = True
    largest_document: int = MAX_DOCUMENT_BYTES


class Feed:
    def __init__(
        self,
        layout: Layout,
        options: FeedOptions,
        saved: Mapping[str, bytes],
        health: Health,
        fingerprint: Callable[[str], str],
    ) -> None:
        self._layout, self._options, self._counts = layout, options, health.counts
        self._saved = {key: value for key, value in saved.items() if not key.startswith(_TAKEN)}
        self._databases: dict[Path | None, Database] = {}
        self.logs = Logs(
            layout.logs,
            self._restore(LogSource.key, LogsState),
            health.counts,
            zone=options.zone,
            routine_from=options.routine_from,
            trust_file_times=options.trust_file_times,
        )
        rows_state = self._restore(MessageSource.key, RowsState)
        self.database = MessageSource(self._open(layout.database), rows_state, health.counts)
        taken = dict(
            filter(
                None,
                (
                    _TAKEN_FORMAT.load(saved[key], health.counts)
                    for key in saved
                    if key.startswith(_TAKEN)
                ),
            )
        )
        transcripts_state = self._restore("transcripts", TranscriptsState)
        self.transcripts = TranscriptStore(
            layout.transcripts,
            transcripts_state,
            taken,
            health.counts,
            fingerprint,
            options.largest_document,
        )
        self._snapshots = Snapshots(layout, self._open)
        self.facts_from = -NEVER  # earlier rows of Hermes' other tables are of no use
        self.job_names = JobNames(lambda: self._snapshots.files().jobs)
        self.lookup = HomeLookup(
            self.transcripts, self._snapshots, self._close_files, health.counts
        )
        # The logs first: Hermes saves a turn's rows before it logs the turn's end.
        self._sources: list[Source] = [
            LogSource(self.logs, self.lookup, health.counts),
            self.database,
        ]
        self._setbacks = Setbacks(self.logs, self.database.rows)
        self._tables: dict[str, TableSource] = {}
        self.health: dict[str, SourceHealth] = {
            name: SourceHealth(profile=layout.profile, source=name, present=False)
            for name in (*_REPORTED, "transcripts")
        }
        self.more = True  # whether another `read` would get further at once
        self.blocked_by: DatabaseError | None = None  # what all sources are waiting out
        self.period = Period()
        self._transcripts_due = self._tables_due = -NEVER
        self._moved: set[str] = set()  # the sources whose cursors may differ from those saved

    @property
    def holding(self) -> bool:
        """Whether events were read, or could not be, and wait for another source."""
        return self.blocked_by is not None or any(source.holding for source in self._sources)

    @property
    def moved(self) -> bool:
        """Whether `state` may differ from when it was last called."""
        return bool(self._moved or self.transcripts.changed)

    def read(self, wall: float, writer: Writer) -> TimedEvents:
        """A bounded step. `wall` is any clock that runs steadily."""
        sources = self._sources
        self._fill(wall, writer)
        self.blocked_by = next(filter(None, (source.blocked_by for source in sources)), None)
        runs = self._take(wall, writer)
        self._moved.update(source.key for source, run in zip(sources, runs, strict=True) if run)
        self._report(runs, wall)
        events = merged(runs)
        if events and events[0][0] < self.period.start:
            events = [one for one in events if one[0] >= self.period.start or _is_lasting(one[1])]
        if events and events[0][0] < self.facts_from:
            events = [
                (ts, event)
                for ts, event in events
                if ts >= self.facts_from or isinstance(event, LogEvent | Row)
            ]
        self.lookup.prepare(events)
        self.lookup.add_sessions(events)
        self._close_files()
        rewinding = self._setbacks.reached or (self._setbacks.ahead and any(runs))
        self.more = self.blocked_by is None and (rewinding or any(one.more for one in sources))
        if events and events[0][0] > self.period.end:
            self.more = False
        return events

    def status(self) -> HomeStatus:
        """How things stand now, by the status files and the tables that hold present state."""
        status = self._snapshots.read(self.lookup.database)
        self._close_files()
        return structs.replace(
            status,
            records_deliveries=self.lookup.records_deliveries,
            records_job_runs=self.lookup.records_job_runs,
        )

    def transcripts_due(
        self, now: float, writer: Writer, is_open: Callable[[str], bool]
    ) -> Iterator[tuple[str, list[Row]]]:
        """Each session that only a transcript has, with its rows."""
        for session_id, modified in self.transcripts.waiting():
            finished = writer is not Writer.ACTIVE or now - modified > _TRANSCRIPT_QUIET_S
            if (in_database := self.lookup.has_rows(session_id)) is None:
                return  # were it taken now, the database might give the same turns later
            if in_database:
                self.transcripts.dismiss(session_id)
            elif is_open(session_id):
                continue
            elif self.lookup.was_compressed(session_id):  # its turn is saved where it ended
                self.transcripts.dismiss(session_id)
            elif finished or not self.lookup.knows(session_id):
                yield session_id, self.transcripts.take(session_id, finished=finished)

    def skip_history(self, keep_bytes: int, keep_rows: int) -> None:
        """May raise OSError or DatabaseError."""
        self._transcripts_due = NEVER
        with suppress(FileNotFoundError):
            self.logs.scan()
            self.logs.skip_to_end(keep_bytes)
        if self.database.exists():
            self.database.rows.skip_to(self.database.db.last_id() - keep_rows)

    def period_of(self, focus: Focus) -> Period:
        """What must be read to answer a question. If that cannot be told, all."""
        try:
            if self.database.exists():
                return period_of(focus, self.database.db)
            if focus.since_ts is not None and self._has_long_logs():
                return Period(focus.since_ts - LONGEST_MARGIN_S)
        except (DatabaseError, OSError):
            pass  # it will be met again in reading, and reported then
        finally:
            self.release()
        return Period()

    def narrow(self, period: Period) -> None:
        """Give only that period, and of the time before it the lines about lasting conditions."""
        self.period = period
        self.transcripts.period = Period(period.start)
        if period.start > -NEVER:
            db = self.database.db if self.database.exists() else None
            with suppress(DatabaseError, OSError):  # then more is read, and dropped
                if db is not None:
                    self.database.rows.skip_to(db.last_id_before(period.start))
                self.logs.skip_to(period.start, db)
            self._moved.update(source.key for source in self._sources)
            self.release()

    def state(self) -> dict[str, object]:
        """The cursors that have moved, as of the last event that `read` gave."""
        taken = {
            _TAKEN + _hashed(session_id): _TAKEN_FORMAT.dump(
                (session_id, self.transcripts.taken[session_id])
            )
            for session_id in self.transcripts.changed
        }
        cursors = {
            source.key: source.state() for source in self._sources if source.key in self._moved
        }
        self.transcripts.changed.clear()
        self._moved.clear()
        cursors["transcripts"] = self.transcripts.state
        return {key: _format(key, type(one)).dump(one) for key, one in cursors.items()} | taken

    def release(self) -> None:
        """Call after each step, once the join has made its look-ups."""
        self._close_files()
        self.database.db.forget()
        self._snapshots.forget()

    def close(self) -> None:
        self.logs.close()
        self._close_files()
        self.transcripts.close()

    def _take(self, wall: float, writer: Writer) -> list[TimedEvents]:
        """From each source, all that no other can still come before."""
        sources, setbacks = self._sources, self._setbacks
        if self.blocked_by is not None:
            return [[] for _ in sources]
        setbacks.go_on(more_logs=sources[0].more, more_rows=self.database.more)
        of_logs, of_rows, *others = (source.horizon(wall, writer) for source in sources)
        horizon = min(*setbacks.horizons(of_logs, of_rows), *others)
        for_rows = min(horizon, setbacks.rows_until())
        return [one.take(for_rows if one is self.database else horizon) for one in sources]

    def _restore(self, key: str, kind: type[S]) -> S:
        return _format(key, kind).load(self._saved.get(key), self._counts) or kind()

    def _has_long_logs(self) -> bool:
        self.logs.scan()
        return self.logs.backlog > EARLIER_BYTES

    def _close_files(self) -> None:
        for database in self._databases.values():
            database.release()

    def _open(self, path: Path | None) -> Database:
        """One connection a file: closing a second would drop the first one's locks."""
        if path not in self._databases:
            access = self._options.access if path else "off"
            self._databases[path] = Database(path or Path(), access)
        return self._databases[path]

    def _fill(self, wall: float, writer: Writer) -> None:
        messages, lookup = self.database, self.lookup
        messages.exists()
        lookup.has_database = messages.present and not isinstance(
            messages.error, MissingColumnsError
        )
        lookup.has_had_database |= messages.present
        given_up = messages.error is not None and messages.blocked_by is None
        lookup.database = messages.db if messages.present and not given_up else None
        if wall >= self._tables_due:
            self._tables_due = wall + _TABLE_SCAN_S
            self._find_tables()
        try:
            for source in self._sources:
                if source.fill(wall, writer):
                    self._moved.add(source.key)
                if source.blocked_by is not None:
                    break
                if source.name == "logs":
                    self._close_files()
            lookup.database = messages.db if messages.present and not messages.error else None
            if messages.blocked_by is None:
                self._fill_transcripts(wall)
        except DatabaseError as error:  # the logs and the transcripts also consult the database
            self._moved.add(LogSource.key)
            messages.fail(error, wall, writer)
            lookup.database = None
        recorded = {source.table.name for source in self._tables.values() if source.present}
        lookup.records_deliveries = deliveries.NAME in recorded
        lookup.records_job_runs = job_runs.NAME in recorded

    def _find_tables(self) -> None:
        for table in tables_of(self._layout, self._snapshots.job):
            if table.key not in self._tables:
                cursor = self._restore(table.key, TableCursor)
                source = TableSource(
                    table, self._open(table.path), cursor, self._counts, lambda: self.logs.reached
                )
                if source.name != "cron":  # a short table, with each job's last success
                    source.skip_to(self.period.start)
                self._tables[table.key] = source
                self._sources.append(source)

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

    def _report(self, runs: list[TimedEvents], wall: float) -> None:
        """Other threads read `health`, so each entry is worked out apart and then copied."""
        fresh = {name: SourceHealth(profile="", source=name, present=False) for name in _REPORTED}
        for source, run in zip(self._sources, runs, strict=True):
            source.report(fresh[source.name], wall)
            if run and not (source.name == "database" and source is not self.database):
                self.health[source.name].last_event_ts = run[-1][0]
        self._snapshots.report(fresh["kanban"])
        for name, new in fresh.items():
            health = self.health[name]
            health.present, health.problem, health.backlog = new.present, new.problem, new.backlog
            health.stalled_s, health.may_pass = new.stalled_s, new.may_pass
            health.missing_columns = tuple(dict.fromkeys(new.missing_columns))
            last = health.last_event_ts
            health.lag_s = max(0.0, time.time() - last) if last and health.backlog else 0.0
        self.health["transcripts"].present = self.transcripts.present
        self.health["transcripts"].backlog = self.transcripts.backlog


def _is_lasting(event: Event) -> bool:
    """A table has already left out the facts that were over before the period, but for runs."""
    return tells_of_a_condition(event) if isinstance(event, LogEvent) else type(event) is not Row


def _format(key: str, kind: type[S]) -> SavedFormat[S]:
    return SavedFormat.of(f"position in the {key.partition(':')[0]}", kind)


def _hashed(session_id: str) -> str:
    return hashlib.blake2b(session_id.encode(errors="replace"), digest_size=8).hexdigest()


def _never(session_id: str) -> bool:
    return False
