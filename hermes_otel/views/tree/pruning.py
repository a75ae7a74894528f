"""The part of a long session that is worth showing where there is little room."""

from collections.abc import Iterable, Sequence

from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.views.tree.choice import Story


def of_turn(story: Story, turn_id: str) -> Sequence[Span]:
    """The whole trace in which that turn ran."""
    traces = {span.trace_id for span in story.spans if span.span_id == turn_id}
    if not traces:
        raise InputError("This session has no such turn. Give its whole id, or leave it out.")
    return [span for span in story.spans if span.trace_id in traces]


def most_telling(spans: Sequence[Span], findings: Iterable[Finding], most: int) -> set[str]:
    """The ids of about so many spans, each with its parents. Up to half go to what failed."""
    by_id: dict[str | None, Span] = {span.span_id: span for span in spans}
    blamed = {finding.span_id for finding in findings}
    failed = [span for span in spans if span.status == "error" or span.span_id in blamed]
    failed.sort(key=lambda span: (span.span_id in blamed, span.end_ts), reverse=True)
    longest = sorted(spans, key=lambda span: (span.duration_ms or 0, span.end_ts), reverse=True)
    kept: set[str] = set()
    for candidates, room in ((failed, most // 2), (longest, most)):
        for candidate in candidates:
            span = candidate if len(kept) < room else None
            while span is not None and span.span_id not in kept:
                kept.add(span.span_id)
                span = by_id.get(span.parent_id)
    return kept
