"""One log file, as a stream of events. Its cursor never falls inside a record."""

from collections import Counter
from collections.abc import Callable

from hermes_otel.feed.buffer import EventBuffer
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.logs import (
    LogParser,
    foreign_records,
    is_whole,
    last_record_start,
    looks_like_log,
    may_continue,
)
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import LogEvent
from hermes_otel.sources.logfiles import LogFile

MAX_RECORD_BYTES = 4 << 20
# Every backup is open to the merge at once, so each is sampled before it is read in earnest.
_FIRST_READ, _FULL_READ, _QUICK_READ = 2 << 10, 1 << 20, 4 << 20
_MOST_KEPT = 64 << 10  # of the next record, while this file waits for its turn
# Hermes writes a record in one call, so the rest of one is there within moments or never.
_CONTINUATION_WAIT_S = 0.1
_FOREIGN_LINES = 8  # more than an error or a preview is likely to quote


class LogFileReader(EventBuffer[LogEvent]):
    def __init__(
        self,
        file: LogFile,
        parser: LogParser,
        quick_parser: Callable[[], LogParser],
        counts: Counter[str],
    ) -> None:
        super().__init__()
        self.file, self._parser, self._counts = file, parser, counts
        self._quick_parser = quick_parser
        self.conditions_only_until = 0  # before this offset, lines about turns are not wanted
        self.filled_at = 0.0
        self._carry = b""  # read, but not known to be a whole record
        self._grew_at = 0.0
        self._read_size = _FIRST_READ
        self._foreign_lines = 0  # since the last record that had Hermes' header

    @property
    def problem(self) -> str | None:
        if self._foreign_lines < _FOREIGN_LINES or not self.file.cursor.active:
            return None
        return (
            f"{self.file.path} is not in a log format that this version knows."
            " Restore Hermes' own format, or upgrade hermes-otel."
        )

    @property
    def parsed_to(self) -> int:
        return self.file.position - len(self._carry)

    @property
    def awaits_continuation(self) -> bool:
        return self._carry.endswith(b"\n")

    def fill(self, wall: float, writer: Writer) -> None:
        """Only when it is empty. May raise OSError."""
        if not (self._carry or self.file.unread):
            return
        data, end = self._read_records(wall, writer)
        start = self.file.position - len(data)
        if end == 0 and len(data) > MAX_RECORD_BYTES:
            warn_and_count(
                self._counts, "oversized_records", f"{self.file.path}: skipped a record over 4 MiB"
            )
            data = b""
        self._carry = data[end:]
        if len(self._carry) > _MOST_KEPT and self.file.unread and end and self.file.is_plain:
            self.file.position, self._carry = self.parsed_to, b""  # it will be read again
        if end:
            early = start + end <= self.conditions_only_until
            parser = self._quick_parser() if early else self._parser
            whole = data[:end]
            self.put(parser.parse(whole, start, str(self.file.path)))
            self.filled_at = wall
            before = 0 if looks_like_log(whole) else self._foreign_lines
            self._foreign_lines = before + foreign_records(whole)

    def holds(self, stamp: str, within_bytes: int) -> bool:
        """Whether a record with this stamp is still to come."""
        return any(event.stamp == stamp for event in self.events) or stamp.encode() in (
            self._carry + self.file.peek(within_bytes)
        )

    def _read_records(self, wall: float, writer: Writer) -> tuple[bytes, int]:
        """What has not been parsed, and how much of it is whole records.

        A long record is read to its end at once, or every backup could hold a part of one.
        """
        while self.file.unread:
            early = min(_QUICK_READ, self.conditions_only_until - self.file.position)
            if not (piece := self.file.read(max(self._read_size, len(self._carry), early))):
                break
            self._carry += piece
            self._read_size, self._grew_at = min(self._read_size * 4, _FULL_READ), wall
            if len(self._carry) > MAX_RECORD_BYTES or last_record_start(self._carry):
                break
        return self._carry, self._whole_records(self._carry, wall, writer)

    def _whole_records(self, data: bytes, wall: float, writer: Writer) -> int:
        if self.file.unread:
            return last_record_start(data)
        if writer is Writer.GONE:
            return len(data)
        end = data.rfind(b"\n") + 1
        left_alone = writer is Writer.PAUSED or not self.file.cursor.active
        if left_alone and is_whole(data[end:].rstrip()):
            return len(data)
        last = last_record_start(data[:end])
        torn = end < len(data) and not data[end:].startswith(b"2")
        waiting = not left_alone and wall - self._grew_at < _CONTINUATION_WAIT_S
        return last if (torn or waiting) and may_continue(data[last:end]) else end
