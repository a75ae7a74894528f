"""How things stand at one time: what the detectors that are driven by the clock look at."""

from msgspec import Struct

from hermes_otel.model.health import SourceHealth
from hermes_otel.model.span import Span
from hermes_otel.model.turn import OpenTurn


class Place(Struct, frozen=True, gc=False):
    """The turn, message or run that a log line belongs to."""

    session_id: str | None
    trace_id: str | None
    span_id: str | None


class Moment(Struct, kw_only=True):
    now: float
    open_turns: list[OpenTurn]
    open_spans: list[Span]  # messages, cron runs and connections that have not ended
    sources: list[SourceHealth]
    log_ends: dict[str, float]  # by file, such as "gateway.log": the time of its last record
    woke_ts: float | None = None  # when this machine last came back from sleep, if it did
