"""Compression of a session's history. From 0.20 on its lines are untagged."""

from hermes_otel.hermes.lines.forms import Keyed, line
from hermes_otel.model.events import LogEvent

_SESSION = r"session=(?P<session>\S+)"


@line(r"Preflight compression: ")
class CompressionPreflight(LogEvent):
    pass


@line(
    Keyed(
        "context compression started:",
        _SESSION,
        r"messages=(?P<messages>\d+)",
        optional=(r"tokens=~(?P<tokens>[\d,]+)",),
    )
)
class CompressionStart(LogEvent):
    session: str
    messages: int
    tokens: int | None


@line(
    Keyed(
        "context compression done:",
        _SESSION,
        r"messages=(?P<before>\d+)->(?P<after>\d+)",
        r"rough_tokens=~(?P<tokens>[\d,]*)",
    ),
    Keyed(
        "context compression done:",
        _SESSION,
        r"messages=(?P<before>\d+)->(?P<after>\d+)",
        optional=(r"tokens=~(?P<tokens>[\d,]+)",),
    ),
)
class CompressionDone(LogEvent):
    session: str
    before: int
    after: int
    tokens: int | None


@line(r"context compression attempt telemetry: (?P<report>.*)")
class CompressionTelemetry(LogEvent):
    report: str  # a JSON object


class CompressionDropped(LogEvent):
    """A compression that changed nothing."""

    session: str


@line(r"compression skipped: another path is compressing session=(?P<session>\S+)")
class CompressionSkipped(CompressionDropped):
    pass


@line(r"Compression made no progress \(.*?session=(?P<session>[^\s,)]+)")
class CompressionStuck(CompressionDropped):
    pass


@line(r"Session DB compression split failed")
class CompressionUnsaved(LogEvent):
    pass


@line(
    r"Failed to generate context summary: ?(?P<error>.*)",
    r"Summary generation failed(?P<error>(?P<kept>.*?aborting compression)?.*)",
    r"Context compression: (?P<error>no provider available for summary)",
    r"context compression (?P<error>returned an empty transcript(?P<kept>; refusing)?)",
    r"(?:Context compression|Session hygiene compression for session \S+) (?P<error>(?:made no progress|reached its total ceiling)[^;]*); (?P<kept>continuing)",
    r"Session hygiene compression (?P<kept>aborted): ?(?P<error>.*)",
    r"Context compression committed (?P<error>a deterministic fallback summary)",
    r"Compression: (?P<error>\d+ fallback summaries in a row)",
    r"Compaction completed with (?P<error>a deterministic fallback summary)",
)
class SummaryFailed(LogEvent):
    error: str
    kept: bool = False  # the history was left as it was


@line(
    r"Compression skipped — (?:last \d+ compressions saved|repeated compaction attempts)",
    r"Context is over the compression threshold .{0,80}but reclamation did not run",
    r"Session hygiene(?: auto-compress failed|: still ~)",
)
class CompressionGaveUp(LogEvent):
    pass


@line(r"Auto-resetting session (?P<session>\S+) after compression exhaustion")
class SessionWiped(LogEvent):
    session: str


@line(r"Session split detected: (?P<old>\S+) → (?P<session>\S+)")
class SessionSplit(LogEvent):
    old: str
    session: str


@line(r"Session hygiene: ")
class SessionHygiene(LogEvent):
    pass
