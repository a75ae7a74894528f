"""One session, and a page of its traces."""

from collections.abc import Sequence

from starlette.exceptions import HTTPException

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Span
from hermes_otel.store.queries import spans
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.queries.sessions import Search, SessionFilter, by_other_id, open_turns
from hermes_otel.store.queries.spans import TraceTimes
from hermes_otel.web.api import sessions, traces
from hermes_otel.web.api.request import PAGING, SCOPE, ApiRequest, ApiRoute, JsonObject, Page

_TRACES_PER_PAGE = 10
_LONGEST_PAGE = 50  # that one can grow to while it is watched


def detail(request: ApiRequest) -> JsonObject:
    """Lists the traces of the range; or all, if it has none, or not the one that holds `span`."""
    db, asked = request.db, request.text("session_id") or ""
    all_time = Scope(instance=request.scope.instance, profile=request.scope.profile)
    in_flight = spans.still_open(db, all_time, "metadata")

    def search(session_id: str) -> Search:
        return Search(db, all_time, SessionFilter(id=session_id), in_flight, request.now)

    found = search(asked)
    if not found.count():
        found = search(by_other_id(db, asked) or asked)
    listed = found.page("recent", 1) if asked else []
    if not listed:
        raise HTTPException(404, "no such session. It may be older than store.keep_days.")
    session = listed[0]
    times = _trace_times(request, session.id, in_flight)
    holder = _trace_holding(request, times, in_flight)
    ordered = _in_order(request, times, holder)
    page = _page(request, ordered, holder)
    return {
        **page.envelope(len(ordered)),
        "offset": page.offset,
        "span_trace_id": holder,
        "all_traces": len(times),
        "session": sessions.public(request, found, listed)[0],
        "traces": traces.outlines(request, ordered[page.slice], session.id),
    }


def _trace_times(
    request: ApiRequest, session_id: str, in_flight: Sequence[Span]
) -> dict[str, TraceTimes]:
    times = spans.traces_of_session(request.db, session_id)
    own = [span for span in in_flight if span.session_id == session_id]
    for span in own:
        times.setdefault(span.trace_id, TraceTimes(span.start_ts, span.end_ts, -1))
    for turn in open_turns(own, request.now):
        start, end, slowest_ms = times[turn.trace_id]
        length_ms = (turn.end_ts - turn.start_ts) * 1000
        times[turn.trace_id] = TraceTimes(
            min(start, turn.start_ts), max(end, turn.end_ts), max(slowest_ms, length_ms)
        )
    return times


def _trace_holding(
    request: ApiRequest, times: dict[str, TraceTimes], in_flight: Sequence[Span]
) -> str | None:
    span_id = request.text("span")
    if span_id is None:
        return None
    for span in in_flight:
        if span_id in (span.span_id, span.attributes.get(a.FORMER_ID)) and span.trace_id in times:
            return span.trace_id
    return spans.trace_holding(request.db, span_id, times)


def _in_order(request: ApiRequest, times: dict[str, TraceTimes], holder: str | None) -> list[str]:
    since, until = request.scope.since, request.scope.until
    listed = [key for key, one in times.items() if one.end_ts >= since and one.start_ts < until]
    if not listed or (holder and holder not in listed):
        listed = list(times)
    listed.sort(key=lambda key: times[key].start_ts, reverse=True)
    if request.choice("sort", ("recent", "slowest")) == "slowest":
        listed.sort(key=lambda key: times[key].slowest_ms, reverse=True)
    return listed


def _page(request: ApiRequest, ordered: list[str], holder: str | None) -> Page:
    """From `first` through `last`, which an open page sends so that new traces push none out."""
    asked = request.page(_TRACES_PER_PAGE)
    position: dict[str | None, int] = {trace_id: index for index, trace_id in enumerate(ordered)}
    offset = position.get(request.text("first"), asked.offset)
    through = position.get(request.text("last"), 0) + 1
    page = Page(max(asked.limit, min(through - offset, _LONGEST_PAGE)), offset)
    if holder and holder not in ordered[page.slice]:
        return Page(asked.limit, position[holder] // asked.limit * asked.limit)
    return page


ROUTES = (
    ApiRoute(
        "/api/page/session",
        detail,
        (*SCOPE, *PAGING, "session_id", "sort", "span", "first", "last"),
    ),
)
