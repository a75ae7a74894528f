"""A trace: its stored spans, its open ones, and its findings."""

from collections import defaultdict
from typing import NamedTuple

from starlette.exceptions import HTTPException

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Capture, Span
from hermes_otel.model.timesplit import split_of
from hermes_otel.redact.safe import SafeSpan, span_metadata
from hermes_otel.store.queries import findings, spans
from hermes_otel.store.queries.scope import Scope
from hermes_otel.web.api.prompts import prompt_preview
from hermes_otel.web.api.request import PAGING, ApiRequest, ApiRoute, JsonObject

_SPANS_PER_PAGE = 1000
_SPANS_IN_OUTLINE = 200


class _TraceSpan(NamedTuple):
    span: SafeSpan
    seq: int | None  # None until it is stored


def detail(request: ApiRequest) -> JsonObject:
    trace_id, page = (request.text("trace_id") or "").lower(), request.page(_SPANS_PER_PAGE)
    found = _gather(request, [trace_id])[trace_id]
    if not found and (joined := spans.trace_joined_by(request.db, trace_id)):
        trace_id, found = joined, _gather(request, [joined])[joined]
    if not found:
        raise HTTPException(404, "no such trace. It may be older than store.keep_days.")
    position, times = None, _time_splits([one.span for one in found])
    if span_id := request.text("span"):
        position = _position(found, span_id)
        found = [] if position is None else [found[position]]
    levels: tuple[Capture, ...] = ("metadata", "content")
    capture = request.context.capture
    if request.choice("capture", levels) == "metadata":
        capture = "metadata"
    raised = findings.of_traces(request.db, [trace_id], request.context.capture)
    return {
        **page.envelope(len(found)),
        "trace_id": trace_id,
        "span_offset": position,
        "spans": _public(request, found[page.slice], capture),
        "time_by_turn": times,
        "findings": [finding.public() for finding in raised],
    }


def _time_splits(trace: list[SafeSpan]) -> dict[str, JsonObject]:
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in trace:
        children[span.parent_id].append(span)
    return {
        turn.span_id: {**parts._asdict()}
        for turn in trace
        if turn.kind == "turn" and (parts := split_of(turn, children[turn.span_id]))
    }


def outlines(request: ApiRequest, trace_ids: list[str], session_id: str) -> list[JsonObject]:
    """Several traces as a session's page shows them: without content, and cut if long."""
    raised = findings.of_traces(request.db, trace_ids, request.context.capture)
    return [
        {
            "trace_id": trace_id,
            "total": len(found),
            "prompt": _prompt(request, [one for one in found if one.span.session_id == session_id]),
            "spans": _public(
                request, _outline(found, session_id, request.text("span")), "metadata"
            ),
            "findings": [finding.public() for finding in raised if finding.trace_id == trace_id],
        }
        for trace_id, found in _gather(request, trace_ids).items()
        if found
    ]


def _position(found: list[_TraceSpan], span_id: str | None) -> int | None:
    """Of the span that has this id; or that had it while it ran, as can be before Hermes 0.19."""
    former = {str(one.span.attributes.get(a.FORMER_ID, "")): at for at, one in enumerate(found)}
    current = {one.span.span_id: at for at, one in enumerate(found)}
    return current.get(span_id, former.get(span_id)) if span_id else None


def _outline(found: list[_TraceSpan], session_id: str, chosen: str | None) -> list[_TraceSpan]:
    """The session's own spans come before others. The chosen span and all parents are kept."""
    by_id: dict[str | None, Span] = {one.span.span_id: one.span for one in found}
    own_first = sorted(by_id, key=lambda span_id: by_id[span_id].session_id != session_id)
    if (position := _position(found, chosen)) is not None:
        chosen = found[position].span.span_id
    kept: set[str | None] = set()
    for start in (*own_first[:_SPANS_IN_OUTLINE], chosen):
        span_id = start
        while span_id in by_id and span_id not in kept:
            kept.add(span_id)
            span_id = by_id[span_id].parent_id
    return [one for one in found if one.span.span_id in kept]


def _gather(request: ApiRequest, trace_ids: list[str]) -> dict[str, list[_TraceSpan]]:
    """Each trace's spans by their start, a parent before its children."""
    traces: dict[str, dict[str, _TraceSpan]] = {trace_id: {} for trace_id in trace_ids}
    for span in spans.still_open(request.db, Scope(), request.context.capture):
        if span.trace_id in traces:
            traces[span.trace_id][span.span_id] = _TraceSpan(span, None)
    for seq, span in spans.of_traces(request.db, trace_ids).items():
        traces[span.trace_id][span.span_id] = _TraceSpan(span, seq)
    return {trace_id: sorted(found.values(), key=_sort_key) for trace_id, found in traces.items()}


def _sort_key(one: _TraceSpan) -> tuple[float, int, float]:
    depth = {"message": 0, "cron": 0, "task": 0, "connection": 0, "turn": 1}.get(one.span.kind, 2)
    return one.span.start_ts, depth, one.seq or float("inf")


def _public(request: ApiRequest, found: list[_TraceSpan], capture: Capture) -> list[JsonObject]:
    return [
        {**span.public(), "running": one.seq is None and span.status == "unfinished"}
        for one, span in zip(found, _at_level(request, found, capture), strict=True)
    ]


def _at_level(request: ApiRequest, found: list[_TraceSpan], capture: Capture) -> list[SafeSpan]:
    if capture == "metadata":
        return [span_metadata(one.span) for one in found]
    whole = spans.by_seq(request.db, [one.seq for one in found if one.seq], capture)
    return [whole[one.seq] if one.seq else one.span for one in found]


def _prompt(request: ApiRequest, found: list[_TraceSpan]) -> str | None:
    first_turn = [one for one in found if one.span.kind == "turn"][:1]
    turns = _at_level(request, first_turn, request.context.capture)
    return prompt_preview(turns[0]) if turns else None


ROUTES = (ApiRoute("/api/v1/traces/{trace_id}", detail, (*PAGING, "span", "capture")),)
