"""The end of a profile's logs, parsed. However long the history, this is all that is read."""

from collections import Counter
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from hermes_otel.hermes.layout import LOG_NAMES, MAIN_LOG
from hermes_otel.hermes.logs import LogParser
from hermes_otel.model.events import LogEvent
from hermes_otel.sources.errors import unreadable
from hermes_otel.sources.logfiles import LogFile, LogFolder

_MAIN_BYTES, _OTHER_BYTES = 1 << 20, 32 << 10


class Tail(Struct):
    """Its times are the stamps read as UTC."""

    files: int = 0
    events: list[LogEvent] = []  # of agent.log, routine ones too
    written_ts: float | None = None  # when agent.log last changed
    other_ends: dict[str, float] = {}  # the last stamp in each other log
    problem: str | None = None


def read_tail(logs: Path) -> Tail:
    counts: Counter[str] = Counter()
    folder, tail = LogFolder(logs, LOG_NAMES, [], counts), Tail()
    parser = LogParser(counts, routine_from="DEBUG")
    try:
        folder.scan()
        tail.files, tail.problem = len(folder.files), folder.problem
        left = _MAIN_BYTES
        for file in reversed(folder.files):
            is_main = file.cursor.family == MAIN_LOG or file.path == logs
            if is_main and left > 0:
                tail.events[:0] = _last_events(file, left, parser)
                tail.written_ts = tail.written_ts or file.stat.modified
                left -= file.stat.size
            elif not is_main and file.cursor.active:
                for event in _last_events(file, _OTHER_BYTES, parser)[-1:]:
                    tail.other_ends[file.cursor.family] = event.ts
    except FileNotFoundError:
        return tail
    except OSError as error:
        tail.problem = unreadable(logs, error)
    return tail


def _last_events(file: LogFile, limit: int, parser: LogParser) -> list[LogEvent]:
    start = file.position = max(0, file.stat.size - limit)
    with closing(file):
        data = file.read(limit)
    first = data.find(b"\n") + 1 if start else 0
    return parser.parse(data[first : data.rfind(b"\n") + 1], 0, str(file.path))
