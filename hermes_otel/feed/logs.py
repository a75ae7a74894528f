"""All of a profile's log files, as one stream of events: each record once, in epoch time."""

import zlib
from collections import Counter
from datetime import UTC, datetime, tzinfo
from functools import cache
from pathlib import Path

from msgspec import Struct, field

from hermes_otel.feed import seeking
from hermes_otel.feed.buffer import NEVER, RewindingBuffer, merged
from hermes_otel.feed.logfile import LogFileReader
from hermes_otel.feed.source import HOLD_S, Writer
from hermes_otel.feed.zone import Zone, ZoneState
from hermes_otel.hermes.lasting import ABOUT_A_TURN
from hermes_otel.hermes.layout import LOG_NAMES, LOGGERS_IN_OTHER_LOGS, MAIN_LOG
from hermes_otel.hermes.logs import LogParser
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.events import Level, LogEvent
from hermes_otel.sources.logfiles import Cursor, LogFolder

_ZONE_WAIT_S = 3.0
_ZONE_LOOKAHEAD = 10_000
_TWINS_KEPT_S = 120.0
_REPEATED_HOUR_S = 3700.0
_ANY_ZONE_S = 14 * 3600.0
_ZONE_PROBE_BYTES = 256 << 10
_SEARCHED_BYTES = 8 << 20

TimedLines = list[tuple[float, LogEvent]]


class LogsState(Struct):
    cursors: list[Cursor] = []
    zone: ZoneState = field(default_factory=ZoneState)
    twins: dict[str, tuple[str, float]] = {}  # of a recent record: the log that gave it, and when
    ends: dict[str, float] = {}  # by family: its last stamp, read as UTC
    main_start: float | None = None


class Logs(RewindingBuffer[LogEvent]):
    def __init__(
        self,
        path: Path | None,
        state: LogsState,
        counts: Counter[str],
        *,
        zone: tzinfo | None,
        routine_from: Level | None,
        trust_file_times: bool,
    ) -> None:
        super().__init__()
        self.zone = Zone(zone, state.zone)
        self._state, self._counts, self._trust_file_times = state, counts, trust_file_times
        self._folder = LogFolder(path, LOG_NAMES, state.cursors, counts)
        self._parser = LogParser(counts, routine_from)
        self._quick_parser = cache(lambda: LogParser(Counter(), skipped=ABOUT_A_TURN))
        self._readers: list[LogFileReader] = []
        self._unzoned: list[LogEvent] = []
        self._unzoned_since = 0.0
        self._origins: dict[int, LogFileReader] = {}  # by id() of each event not yet used

    @property
    def unread(self) -> bool:
        return any(reader.file.unread for reader in self._readers)

    @property
    def more(self) -> bool:
        """Whether another `fill` would get further at once."""
        return any(reader.file.unread and not reader.events for reader in self._readers)

    @property
    def awaits_zone(self) -> bool:
        return bool(self._unzoned)

    @property
    def holding(self) -> bool:
        """Whether something was read that only the passing of time will let through."""
        return self.awaits_zone or any(
            reader.events or reader.awaits_continuation for reader in self._readers
        )

    @property
    def backlog(self) -> int:
        files = (reader.file for reader in self._readers if reader.file.unread)
        return sum(max(0, file.stat.size - file.position) for file in files)

    @property
    def present(self) -> bool:
        return bool(self._readers)

    @property
    def problem(self) -> str | None:
        formats = (reader.problem for reader in self._readers if _is_main(reader))
        return self._folder.problem or next(filter(None, formats), None)

    @property
    def ends(self) -> dict[str, float]:
        return {family: self.zone.to_epoch(end) for family, end in self._state.ends.items()}

    def scan(self) -> bool:
        """Look for new bytes. May raise OSError."""
        if not self._folder.scan():
            return False
        known = {id(reader.file): reader for reader in self._readers}
        self._readers = [
            known.pop(id(file))
            if id(file) in known
            else LogFileReader(file, self._parser, self._quick_parser, self._counts)
            for file in self._folder.files
        ] + [reader for reader in known.values() if reader.events]
        return True

    def skip_to_end(self, keep_bytes: int) -> None:
        for file in self._folder.files:
            main = file.cursor.active and file.cursor.family == MAIN_LOG
            file.position = max(0, file.stat.size - keep_bytes) if main else file.stat.size
            file.drained_size = -1 if main else file.stat.size

    def skip_to(self, ts: float, db: HermesDb | None) -> None:
        """Pass over most of what precedes `ts`. May raise OSError or DatabaseError."""
        self.scan()
        files = [reader.file for reader in self._readers if _is_main(reader)]
        for file in files[:-3:-1]:
            if not self.zone.settled and file.is_plain:
                end = file.read_at(max(0, file.stat.size - _ZONE_PROBE_BYTES), _ZONE_PROBE_BYTES)
                self.zone.learn(LogParser(Counter()).parse(end, 0, ""), db, None)
        offset = ts - self.zone.to_epoch(ts)
        local = ts + offset - _REPEATED_HOUR_S if self.zone.settled else ts - _ANY_ZONE_S
        stamp = datetime.fromtimestamp(max(0.0, local), UTC).strftime("%Y-%m-%d %H:%M:%S")
        seeking.skip_to(self._readers, stamp)

    def fill(self, wall: float, writer: Writer, db: HermesDb | None) -> None:
        """Only when it is empty. May raise OSError or DatabaseError, and loses nothing then."""
        for reader in self._readers:
            if not reader.events:
                reader.fill(wall, writer)
        if not self._unzoned:
            self._unzoned_since = wall
            self._origins.clear()
        self._unzoned += self._next_in_order(wall, writer)
        if not self._unzoned:
            return
        written = self._written_at()
        if not self.zone.settled:
            self.zone.learn(self._unzoned, db, written)
        if not self.zone.settled and self._may_yet_settle(wall, writer, db):
            return
        if self.more and len(self._unzoned) < _ZONE_LOOKAHEAD and self.zone.in_doubt(self._unzoned):
            return
        self.zone.apply(self._unzoned, db, written)
        self.put(self._unzoned)
        self._unzoned = []

    def state(self) -> LogsState:
        """As of the last event that was taken."""
        waiting = [*self.events, *self._unzoned]
        for reader in self._readers:
            reader.file.cursor.offset = (
                reader.events[0].position if reader.events else reader.parsed_to
            )
        for event in reversed(waiting):
            self._origins[id(event)].file.cursor.offset = event.position
        for reader in self._readers:
            finished = reader.file.cursor.offset == reader.file.position and not reader.file.unread
            reader.file.cursor.finished_size = reader.file.stat.size if finished else -1
        self._state.cursors = self._folder.cursors
        self._state.zone = (
            self.zone.state_before(self.events[0]) if self.events else self.zone.state
        )
        return self._state

    def close(self) -> None:
        for reader in self._readers:
            reader.file.close()

    def _next_in_order(self, wall: float, writer: Writer) -> list[LogEvent]:
        horizon = min(
            (reader.reached for reader in self._readers if reader.file.unread), default=NEVER
        )
        main = [reader for reader in self._readers if _is_main(reader)]
        main_reached = max((reader.reached for reader in main), default=-NEVER)
        main_busy_at = max((reader.filled_at for reader in main), default=-NEVER)
        runs: dict[LogFileReader, TimedLines] = {}
        for reader in self._readers:
            until = horizon
            # A record goes to agent.log too, where it has its true place among the others.
            recent = wall - max(reader.filled_at, main_busy_at) < HOLD_S
            if writer is Writer.ACTIVE and main and not _is_main(reader) and recent:
                until = min(horizon, main_reached)
            runs[reader] = run = reader.take(until)
            self._origins |= {id(event): reader for _, event in run}
        # agent.log is asked first, whichever of two twins the merge happened to put first.
        repeats = self._repeats_in_main(merged([runs[reader] for reader in main]))
        others = merged([run for reader, run in runs.items() if not _is_main(reader)])
        repeats |= {id(event) for _, event in others if not self._sighted(event)}
        self._forget_twins()
        events = [event for _, event in merged(list(runs.values()))]
        return [event for event in events if id(event) not in repeats] if repeats else events

    def _repeats_in_main(self, lines: TimedLines) -> set[int]:
        """By id(), the records of agent.log that another log has given already."""
        shared = [
            event
            for _, event in lines
            if event.level != "INFO" or event.logger.startswith(LOGGERS_IN_OTHER_LOGS)
        ]
        repeats = {id(event) for event in shared if not self._sighted(event)}
        if lines:
            self._state.ends[MAIN_LOG] = lines[-1][1].ts
            if self._state.main_start is None:
                self._state.main_start = lines[0][1].ts
        return repeats

    def _sighted(self, event: LogEvent) -> bool:
        """Whether it is new. Equal lines are one record if in different logs, two if in one."""
        state, family = self._state, self._origins[id(event)].file.cursor.family
        state.ends[family] = event.ts
        key = f"{event.stamp} {zlib.crc32(event.message[:60].encode(errors='replace')):x}"
        if key in state.twins:
            return state.twins[key][0] == family
        if family != MAIN_LOG and self._is_in_main_log(event):
            return False
        state.twins[key] = family, event.ts
        return True

    def _is_in_main_log(self, event: LogEvent) -> bool:
        start, end = self._state.main_start, self._state.ends.get(MAIN_LOG)
        if start is not None and end is not None and start <= event.ts < end - _TWINS_KEPT_S:
            return True  # it came late, and that stretch of agent.log has been read
        # Still to come: stamps run backwards between processes, and when the clocks go back.
        return any(
            reader.holds(event.stamp, _SEARCHED_BYTES)
            for reader in self._readers
            if _is_main(reader)
            and (reader.times or [reader.reached])[0] < event.ts + _REPEATED_HOUR_S
        )

    def _forget_twins(self) -> None:
        # The slowest log that is still being read decides, or it would meet its twins forgotten.
        reading = [reader.times[0] for reader in self._readers if reader.times]
        newest = max(self._state.ends.values(), default=0.0)
        oldest = min([newest, *reading]) - _TWINS_KEPT_S
        self._state.twins = {k: twin for k, twin in self._state.twins.items() if twin[1] >= oldest}

    def _written_at(self) -> float | None:
        reader = self._origins[id(self._unzoned[-1])]
        at_end = not reader.events and not reader.file.unread
        return reader.file.stat.modified if at_end and self._trust_file_times else None

    def _may_yet_settle(self, wall: float, writer: Writer, db: HermesDb | None) -> bool:
        if self.more:
            return len(self._unzoned) < _ZONE_LOOKAHEAD and self.zone.state.last is None
        waiting = wall - self._unzoned_since < _ZONE_WAIT_S
        return db is not None and writer is Writer.ACTIVE and waiting


def _is_main(reader: LogFileReader) -> bool:
    return reader.file.cursor.family == MAIN_LOG
