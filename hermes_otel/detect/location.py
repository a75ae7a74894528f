"""Where and when a finding was seen."""

from msgspec import Struct

from hermes_otel.model import attributes
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.span import Span


class Location(Struct):
    key: str  # with the kind, this makes the finding's id: take it from the input, never the clock
    ts: float
    session_id: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    platform: str | None = None
    model: str | None = None
    job_id: str | None = None
    job_name: str | None = None
    chat: str | None = None


def at_line(event: LogEvent, place: Place | None, platform: str | None = None) -> Location:
    """Keyed by the line's span, so that the line and that span make one finding."""
    place = place or Place(event.tag or None, None, None)
    key = place.span_id or f"{event.stamp} {platform or ''}"
    return Location(key, event.ts, place.session_id, place.trace_id, place.span_id, platform)


def in_trace(where: Location) -> Location:
    """The same location, keyed so that its whole trace makes one finding."""
    where.key = where.trace_id or where.key
    return where


def at_span(span: Span) -> Location:
    return Location(
        span.span_id,
        span.end_ts,
        span.session_id,
        span.trace_id,
        span.span_id,
        text_of(span, attributes.PLATFORM),
        text_of(span, attributes.MODEL),
        text_of(span, attributes.JOB_ID),
        text_of(span, attributes.JOB_NAME),
        text_of(span, attributes.CHAT),
    )


def text_of(span: Span, attribute: str) -> str | None:
    value = span.attributes.get(attribute)
    return None if value is None else str(value)
