"""The search for sessions."""

from typing import get_args

from hermes_otel.store.queries import findings, series, spans
from hermes_otel.store.queries.sessions import Flag, Order, Search, SessionFilter
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.web.api.prompts import prompt_preview
from hermes_otel.web.api.request import PAGING, SCOPE, ApiRequest, ApiRoute, JsonObject


def search(request: ApiRequest) -> JsonObject:
    page, text = request.page(), request.text("q")
    only = SessionFilter(
        text=text,
        chat=text and request.context.pseudonyms.of(text),
        platform=request.text("platform"),
        job=request.text("job"),
        having=request.choice("has", get_args(Flag)),
    )
    order: Order = request.choice("sort", get_args(Order)) or "recent"
    found = matching(request, only)
    listed = found.page(order, page.limit, page.offset)
    is_all = not page.offset and len(listed) < page.limit
    return {
        **page.envelope(len(listed) if is_all else found.count()),
        "sessions": public(request, found, listed),
        "platforms": series.platforms(request.db),
    }


def matching(request: ApiRequest, only: SessionFilter) -> Search:
    # Work that is still open was also under way in a range that has ended since it began.
    in_flight = spans.still_open(request.db, request.scope, "metadata")
    return Search(request.db, request.scope, only, in_flight, request.now)


def public(request: ApiRequest, found: Search, listed: list[Session]) -> list[JsonObject]:
    raised = findings.count_by_session(request.db, (session.id for session in listed))
    prompts = _first_prompts(request, listed)
    return [
        {
            "session_id": session.id,
            "instance": session.instance,
            "profile": session.profile,
            "parent_id": session.parent_id,
            "platform": session.platform or None,
            "job": session.job or None,
            "chat": session.chat or None,
            "model": session.model or None,
            "prompt": prompts.get(session.id),
            "start_ts": session.start_ts,
            "end_ts": session.end_ts,
            **_within_range(found, session),
            "running": session.id in found.running,
            "turns": session.turns,
            "tool_calls": session.tool_calls,
            "errors": session.errors,
            "findings": raised.get(session.id, 0),
            "input_tokens": session.input_tokens or None,
            "output_tokens": session.output_tokens if session.input_tokens else None,
            "cost_usd": session.cost_usd,
        }
        for session in listed
    ]


def _within_range(found: Search, session: Session) -> JsonObject:
    last_ts, turn = found.activity(session)
    slowest = turn and {
        "trace_id": turn.trace_id,
        "span_id": turn.span_id,
        "start_ts": turn.start_ts,
        "end_ts": turn.end_ts,
        "duration_ms": turn.duration_ms,
        "timing": turn.timing,
        "running": turn.status == "unfinished" and session.id in found.running,
    }
    return {"active_ts": last_ts, "slowest_turn": slowest}


def _first_prompts(request: ApiRequest, listed: list[Session]) -> dict[str | None, str | None]:
    if request.context.capture != "content":
        return {}
    seqs = [session.first_turn_seq for session in listed if session.first_turn_seq]
    in_flight = [span for span in request.open_spans() if span.kind == "turn"]
    turns = [*in_flight, *spans.by_seq(request.db, seqs, "content").values()]
    return {turn.session_id: prompt_preview(turn) for turn in turns}


ROUTES = (
    ApiRoute("/api/v1/sessions", search, (*SCOPE, *PAGING, "q", "platform", "job", "has", "sort")),
)
