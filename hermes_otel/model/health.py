"""What the sidecar knows of its own condition. Each entry has one writer, and no content."""

from collections import Counter
from typing import Literal, TypeAlias

from msgspec import Struct, field

from hermes_otel.model.check import Check

SourceName: TypeAlias = Literal[
    "home", "logs", "database", "transcripts", "cron", "kanban", "history"
]


class SourceHealth(Struct, kw_only=True):
    instance: str = ""  # "" for the sidecar's own
    profile: str
    source: SourceName
    present: bool = True
    problem: str | None = None  # why it cannot be read, and the remedy
    missing_columns: tuple[str, ...] = ()  # essential ones that are gone, as "table.column"
    may_pass: bool = False  # the problem is seconds old, as while Hermes makes its tables
    backlog: int = 0  # bytes of log, rows of the database, or transcript files still to read
    lag_s: float = 0.0  # age of the newest event read while more are waiting, else 0
    stalled_s: float = 0.0  # how long every read has failed, once that is more than a moment
    last_event_ts: float | None = None


class DestinationHealth(Struct, kw_only=True):
    """A backend or a notifier."""

    name: str
    backlog: int = 0
    last_success_ts: float | None = None
    problem: str | None = None  # why data is held, and the remedy


class Health(Struct):
    started_ts: float = 0.0
    last_pass_ts: float = 0.0
    catching_up: bool = True  # still reading what was written before this start
    knows_present: bool = False  # though catching up: only the older history is left
    paused: str | None = None  # why nothing is being read, such as a full disk
    sample: bool = False  # the data is the bundled demo
    sources: dict[str, SourceHealth] = {}
    checks: dict[str, list[Check]] = {}  # by profile, as its pipeline last observed them
    destinations: dict[str, DestinationHealth] = {}
    # Every anomaly by name, such as "unknown_lines": whatever is skipped or dropped is counted.
    counts: Counter[str] = field(default_factory=Counter)
