"""Where a turn's time went."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Span


class TimeSplit(NamedTuple):
    """The four add up to the turn's duration."""

    model_ms: int
    tool_ms: int
    wait_ms: int
    overhead_ms: int  # Hermes' own work between calls, compression included


class TimedStep(Struct, array_like=True, gc=False):
    """As much of a turn's child as the turn's figures need."""

    kind: str
    start_ts: float
    end_ts: float
    timed: bool
    wait_ms: float
    model: str
    answered: bool
    redundant: bool


def wait_ms(span: Span) -> float:
    waited = span.attributes.get(a.WAIT_MS, 0)
    return waited if isinstance(waited, int | float) else 0


def latency_ms(span: Span) -> float | None:
    """What enters latency figures: a measured duration, less the waits within it."""
    if span.timing != "measured":
        return None
    ms = (span.end_ts - span.start_ts) * 1000
    return float(round(max(0, ms - wait_ms(span)) if a.WAIT_MS in span.attributes else ms))


def as_step(span: Span) -> TimedStep | None:
    """None unless it is a kind of span that lies directly under a turn and takes its time."""
    facts: dict[str, Any] = span.attributes
    if span.kind not in ("llm", "tool") and facts.get(a.WAIT_REASON) != "backoff":
        return None
    return TimedStep(
        span.kind,
        span.start_ts,
        span.end_ts,
        span.timing != "unknown",
        facts.get(a.WAIT_MS, 0),
        facts.get(a.MODEL, ""),
        span.status == "ok",
        a.REDUNDANT in facts,
    )


def split_of(turn: Span, spans: Iterable[Span]) -> TimeSplit | None:
    """`spans` may hold more than the turn's children."""
    children = (span for span in spans if span.parent_id == turn.span_id)
    return split(turn, filter(None, map(as_step, children)))


def split(turn: Span, steps: Iterable[TimedStep]) -> TimeSplit | None:
    """Each moment counts once: for a tool if one runs, else for a wait, else for the model.

    None where a model call's time is unknown, since it would pass for overhead.
    """
    if turn.timing == "unknown":
        return None
    tools, waits, calls = [], [], []
    for step in steps:
        if step.kind == "tool":
            approved_ts = step.start_ts + step.wait_ms / 1000
            tools.append((approved_ts, step.end_ts))
            if step.wait_ms:
                waits.append((step.start_ts, approved_ts))
        elif step.kind == "wait":
            waits.append((step.start_ts, step.end_ts))
        elif step.timed:
            calls.append((step.start_ts, step.end_ts))
        else:
            return None
    in_tools = _covered_ms(turn, tools)
    with_waits = _covered_ms(turn, tools + waits) if waits else in_tools
    with_calls = _covered_ms(turn, tools + waits + calls)
    whole = round((turn.end_ts - turn.start_ts) * 1000)
    return TimeSplit(with_calls - with_waits, in_tools, with_waits - in_tools, whole - with_calls)


def _covered_ms(turn: Span, intervals: list[tuple[float, float]]) -> int:
    covered, reached, limit = 0.0, turn.start_ts, turn.end_ts
    for start, end in sorted(intervals):
        if end > reached and start < limit and start < end:
            stop = end if end < limit else limit
            covered += stop - (start if start > reached else reached)
            reached = stop
    return round(covered * 1000)
