"""Where a turn starts and ends, and what happens to it as a whole."""

from hermes_otel.hermes.lines.forms import QUOTED, SECONDS, Keyed, line
from hermes_otel.model.events import LogEvent


@line(
    Keyed(
        "conversation turn:",
        r"session=(?P<session>\S+)",
        "model",
        "provider",
        "platform",
        r"history=(?P<history>\d+)",
        f"msg=(?P<preview>{QUOTED})",
        optional=("origin",),
    )
)
class TurnStart(LogEvent):
    session: str
    model: str
    provider: str
    platform: str
    history: int
    preview: str  # a Python string literal, which `unquote` reads
    origin: str = ""  # only a fork of the agent has one, such as "background_review"


@line(
    Keyed(
        "Turn ended(?: with pending tool result.*?Turn ended)?:",
        # The parentheses may hold an error's text, and with it what looks like a pair.
        r"reason=(?P<reason>\w+)(?P<detail>\(.*?\)(?= [\w.-]+=|$))?",
        "model",
        r"api_calls=(?P<calls>\d+)/(?P<limit>\d+)",
        r"response_len=(?P<length>\d+)",
        r"session=(?P<session>\S+)",
        optional=("origin",),
    )
)
class TurnEnd(LogEvent):
    reason: str
    detail: str  # what follows the reason, with its parentheses
    model: str
    calls: int
    limit: int
    length: int  # of the reply
    session: str
    origin: str = ""


@line(r"Outer loop error in API call")
class LoopError(LogEvent):
    pass


@line(r"CLI cleanup calling memory shutdown for session (?P<session>\S+)")
class CliExit(LogEvent):
    session: str


@line(r"Delivered /steer to agent")
class SteerDelivered(LogEvent):
    """A message joined a running turn."""


@line(
    r"Turn liveness watchdog (?:fired|(?P<aborted>aborted turn)) for session (?P<session>\S+): no progress for "
    + SECONDS
)
class TurnHung(LogEvent):
    """Hermes' own watchdog saw no progress for `seconds`."""

    session: str
    seconds: float
    aborted: bool = False


@line(
    Keyed(
        "Background review complete:",
        r"calls=(?P<calls>\d+)",
        r"in=(?P<input>\d+)",
        r"out=(?P<output>\d+)",
        optional=(r"cache_read=(?P<cached>\d+)", "result"),
    )
)
class ReviewDone(LogEvent):
    """The background review's usage and outcome."""

    calls: int
    input: int
    output: int
    cached: int | None = None
    result: str = ""


@line(r"Background memory/skill review failed")
class ReviewFailed(LogEvent):
    pass
