"""Log bytes to events. Their times are the stamps read as UTC: the zone is applied later."""

import re
from collections import Counter
from datetime import datetime

from hermes_otel.hermes.catalogue import read_line
from hermes_otel.hermes.drift import resembles
from hermes_otel.hermes.lines.routine import ROUTINE_LOGGERS, ROUTINE_OPENINGS
from hermes_otel.hermes.lines.tools import ToolFailure
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import LEVELS, Level, LogEvent
from hermes_otel.sources.shortening import spliced

STAMP_WIDTH = 23
_STAMP = r"\d\d\d\d-\d\d-\d\d \d\d:\d\d:\d\d,\d\d\d"
_ADDED = r"(?> [\w.-]++=\S++)*+"  # pairs that a later release may put in the header
_HEADER = rf"{_STAMP} [A-Z]+{_ADDED}(?: \[[^\]\n]*\])?{_ADDED} [^\s:]+:"
_NEXT_RECORD = r"\d\d\d\d-\d\d-\d\d \d\d:\d\d:\d\d,"

_ANY_HEADER = re.compile(rf"(?:^|\n|\xbb\xbf){_HEADER}".encode())
_STAMP_OF_RECORD = re.compile(rf"\n({_STAMP}) ".encode())
_RECORD_START = re.compile(_NEXT_RECORD.encode())
# It begins with a literal, which lets the regex engine skip ahead instead of trying each byte.
_HEADER_IN_MID_LINE = re.compile(rb",\d\d\d [IWE](?<!\n.{25})(?:NFO|ARNING|RROR) ")
_FOREIGN_RECORD = re.compile(rf"\n(?!{_HEADER})(?:\{{\"|\[?\d\d\d\d-\d\d-\d\d[T ])".encode())
_WHOLE_HEADER = re.compile(_HEADER.encode())
_COLOUR = re.compile(rb"\x1b\[[\d;]*+[mK]")
_NO_BREAK_SPACES = ("\u00a0".encode(), "\u202f".encode())
_NO_BREAK_SPACE = re.compile(b"|".join(_NO_BREAK_SPACES))
_DECORATION = re.compile(_COLOUR.pattern + b"|" + _NO_BREAK_SPACE.pattern)
_QUOTING_BEGINS = re.compile(rb"""[ =]['"]|s\): """)

_LONGEST_MESSAGE = 64 << 10  # in bytes. Many events are held at once
_PREVIEW_CHARS = 200
_DISORDER_S = 5.0


class LogParser:
    def __init__(
        self, counts: Counter[str], routine_from: Level | None = None, skipped: str = ""
    ) -> None:
        """Routine lines are passed over, unless their level is `routine_from` or higher.

        So are those in which the pattern `skipped` follows the stamp.
        """
        self._counts = counts
        self._records = re.compile(_record_pattern(routine_from, skipped), re.ASCII).finditer

    def parse(self, data: bytes, offset: int, place: str) -> list[LogEvent]:
        """`data` is whole records, found at `offset` of the file that `place` names."""
        # With a newline in front, a match starts at the offset that its record has in `data`.
        data = self._repaired(b"\n" + data, place)
        # `count` looks at each byte, and takes several times as long.
        self._counts["log_lines"] += len(data) - len(data.replace(b"\n", b"")) - 1
        events: list[LogEvent] = []
        quoting, crlf = [], b"\r" in data
        # Latin-1 keeps the offsets. Few records hold anything but ASCII, and those are read again.
        for record in list(self._records(data.decode("latin-1"))):
            stamp, level, tag, logger, message = record.groups("")
            try:
                ts = datetime.fromisoformat(stamp + "Z").timestamp()
            except ValueError:
                warn_and_count(self._counts, "torn_lines", f"{place}: skipped a torn line")
                continue
            if len(message) > _LONGEST_MESSAGE:
                message = self._ends_of(message.encode("latin-1"))
            elif not message.isascii():
                message = _as_utf8(message)
            if not (tag.isascii() and logger.isascii()):
                tag, logger = _as_utf8(tag), _as_utf8(logger)
            if crlf:
                message = message.replace("\r\n", "\n")
            position = offset + record.start()
            event = read_line(message.rstrip(), ts, stamp, level, tag, logger, position)
            if not event.kind:
                self._count_unknown(event, place)
            elif isinstance(event, ToolFailure) and len(event.preview) < _PREVIEW_CHARS:
                quoting.append(len(events))
            events.append(event)
        return _without_imitations(events, quoting)

    def _ends_of(self, text: bytes) -> str:
        self._counts["huge_messages_shortened"] += 1
        half = _LONGEST_MESSAGE // 2
        head, tail = (part.decode(errors="ignore") for part in (text[:half], text[-half:]))
        return spliced(head, tail)

    def _count_unknown(self, event: LogEvent, place: str) -> None:
        if is_routine(event):
            return
        self._counts["unknown_lines"] += 1
        if resembles(event):
            problem = "is torn, or in a wording that this version does not know"
            warn_and_count(
                self._counts, "torn_lines", f"{place}: the line at {event.stamp} {problem}"
            )

    def _repaired(self, data: bytes, place: str) -> bytes:
        """Give each record a line of its own. Bytes are only replaced, so offsets hold."""
        if data.startswith(b"\n\xef\xbb\xbf"):
            data = b"\n\n\n\n" + data[4:]
        if b"\0" in data:  # what truncation under a writer, or a power cut, leaves behind
            data = data.replace(b"\0", b"\n")
        if b"\x1b" in data:
            data = _undecorated(data)
        if not data.isascii():
            # One byte is found many times faster than two.
            if any(space[-1:] in data and space in data for space in _NO_BREAK_SPACES):
                data = _undecorated(data)
            try:
                data.decode()
            except UnicodeDecodeError:
                warn_and_count(
                    self._counts, "bad_bytes", f"{place}: replaced bytes that are not UTF-8"
                )
        for found in _HEADER_IN_MID_LINE.finditer(data):
            start = found.start() + 4 - STAMP_WIDTH
            if _follows_torn_line(data, start):
                data = data[: start - 1] + b"\n" + data[start:]
                warn_and_count(self._counts, "torn_lines", f"{place}: skipped a torn line")
        return data


def is_routine(event: LogEvent) -> bool:
    quiet_logger = event.logger in ROUTINE_LOGGERS and event.level in ("INFO", "DEBUG")
    return not event.kind and (quiet_logger or event.message.startswith(ROUTINE_OPENINGS))


def looks_like_log(opening: bytes) -> bool:
    return _ANY_HEADER.search(opening) is not None


def foreign_records(data: bytes) -> int:
    """How many lines after the last record look like records too, but of some other format."""
    tail = b"\n" + data[last_record_start(data, _WHOLE_HEADER) :]
    return len(_FOREIGN_RECORD.findall(tail))


def first_record(data: bytes) -> tuple[int, str] | None:
    """The offset and stamp of the first record that follows a newline."""
    found = _STAMP_OF_RECORD.search(data)
    return None if found is None else (found.start(1), found[1].decode())


def last_record_start(data: bytes, opening: re.Pattern[bytes] = _RECORD_START) -> int:
    """Where the last record begins, or 0 if there is at most one."""
    end = len(data)
    while (end := data.rfind(b"\n2", 0, end)) >= 0:
        if opening.match(data, end + 1):
            return end + 1
    return 0


def may_continue(record: bytes) -> bool:
    """Whether this is the sort of record that can have more lines to come."""
    one_line = record[STAMP_WIDTH : STAMP_WIDTH + 6] == b" INFO " and b" failed (" not in record
    return not one_line and _RECORD_START.match(record) is not None


def is_whole(line: bytes) -> bool:
    """Whether a line with no newline can be seen to have nothing missing."""
    tag = line.partition(b"[")[2].partition(b"]")[0]
    return line.endswith((b"chars)", b"%)", b"message(s)", b" session=" + tag))


def _record_pattern(routine_from: Level | None, skipped: str) -> str:
    """Matches a record that is not routine; or, with no groups, a header that is torn.

    Most lines are routine, so they are turned away first, without leaving the regex engine.
    """
    loggers = "|".join(map(re.escape, ROUTINE_LOGGERS))
    openings = "|".join(map(re.escape, ROUTINE_OPENINGS))
    routine = rf"INFO (?:\[[^\]\n]*+\] )?(?:{loggers}):|[^:]{{0,300}}+: (?:{openings})"
    if routine_from is not None:
        routine = rf"(?!{'|'.join(LEVELS[LEVELS.index(routine_from) :])})(?:{routine})"
    if skipped:
        routine = f"{skipped}|{routine}"
    header = rf"({_STAMP}) ([A-Z]++){_ADDED}(?: \[([^\]\n]*+)\])?{_ADDED} ([^\s:]++): ?"
    message = rf"(.*+(?:\n(?!{_NEXT_RECORD}).*+)*)"
    return rf"\n(?!.{{{STAMP_WIDTH + 1}}}(?:{routine}))(?:{header}{message}|{_NEXT_RECORD})"


def _as_utf8(misread: str) -> str:
    return misread.encode("latin-1").decode(errors="replace")


def _undecorated(data: bytes) -> bytes:
    """Without the colours and no-break spaces that a terminal or a paste put in Hermes' wording.

    Those in the text that a line quotes are part of that text. Each line keeps its length.
    """
    plain, end = bytearray(data), 0
    while found := _DECORATION.search(data, end):
        start, end = data.rfind(b"\n", 0, found.start()) + 1, data.find(b"\n", found.end())
        end = len(data) if end < 0 else end
        if not _QUOTING_BEGINS.search(data, start, found.start()):
            line = _NO_BREAK_SPACE.sub(b" ", _COLOUR.sub(b"", data[start:end]))
            if _RECORD_START.match(line):
                plain[start:end] = line.ljust(end - start)
    return bytes(plain)


def _follows_torn_line(data: bytes, start: int) -> bool:
    """A writer died in mid-line and the next one carried on; as against a log being quoted."""
    if start < 1 or not _WHOLE_HEADER.match(data, start):
        return False
    line_start = data.rfind(b"\n", 0, start) + 1
    host, stamp = data[line_start:start], data[start : start + STAMP_WIDTH]
    if not host.startswith(b"2") or stamp < host[:STAMP_WIDTH]:
        return False
    return not read_line(host.partition(b": ")[2].decode(errors="replace")).kind


def _without_imitations(events: list[LogEvent], quoting: list[int]) -> list[LogEvent]:
    """Drop what only looks like a record: a line of a tool's output, inside its preview.

    `quoting` are the indexes of the failures whose previews have room for one.
    """
    dropped: set[int] = set()
    for first in quoting:
        host = events[first]
        assert isinstance(host, ToolFailure)
        room = _PREVIEW_CHARS - len(host.preview)
        for index in () if first in dropped else range(first + 1, len(events)):
            event = events[index]
            adjacent = event.position - host.position < len(host.message) + _PREVIEW_CHARS + room
            later = events[index + 1].ts if index + 1 < len(events) else float("inf")
            out_of_order = later >= host.ts and not (
                host.ts - _DISORDER_S <= event.ts <= later + _DISORDER_S
            )
            if not (adjacent and out_of_order and STAMP_WIDTH + len(event.message) < room):
                break
            dropped.add(index)
    return [event for n, event in enumerate(events) if n not in dropped] if dropped else events
