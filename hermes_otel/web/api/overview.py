"""How things stand, and where the tokens went."""

from hermes_otel.redact.safe import span_metadata
from hermes_otel.store.queries import findings, series
from hermes_otel.store.queries import sessions as session_queries
from hermes_otel.views import period
from hermes_otel.views.sums import Calls, TurnTime
from hermes_otel.web.api import sessions, spending, timeline, tools
from hermes_otel.web.api.marks import Marks
from hermes_otel.web.api.request import SCOPE, ApiRequest, ApiRoute, JsonObject

_MOST_RUNNING = 200


def activity(request: ApiRequest) -> JsonObject:
    edges = timeline.for_chart(request)
    by_tool, every_tool = tools.by_name(request), Calls()
    for calls in by_tool.values():
        every_tool.merge(calls)
    return {
        "edges": edges,
        "tool_calls": every_tool.public(),
        "tools": [{"tool": name, **calls.public()} for name, calls in by_tool.items()],
        "sessions": _sessions(request),
        **_turns(request, edges),
        **spending.summary(request, edges),
        **_running(request),
    }


def _turns(request: ApiRequest, edges: list[float]) -> JsonObject:
    turns, marks, replies, time = timeline.Counts(edges), Marks(), Calls(), TurnTime()
    for block in series.read(request.db, request.scope, "turn", summed=True):
        time.add(block)
    for block in series.read(request.db, request.scope, "turn"):
        for index, part in timeline.split(block, edges):
            turns.add(index, part)
            marks.add(part)
    for block in series.read(request.db, request.scope, "reply"):
        replies.add(block)
    return {
        "turns": turns.public(),
        "marks": marks.public(),
        "time": time.public(),
        "waits": period.waits(request.db, request.scope),
        "replies": replies.public(),
    }


def _sessions(request: ApiRequest) -> int:
    return sessions.matching(request, session_queries.SessionFilter()).count()


def _running(request: ApiRequest) -> JsonObject:
    spans = [span for span in request.open_spans() if span.status == "unfinished"][:_MOST_RUNNING]
    raised = findings.of_traces(request.db, {span.trace_id for span in spans}, "metadata")
    return {
        "running": [span_metadata(span).public() for span in spans],
        "running_findings": [one.public() for one in raised if one.resolved_ts is None],
    }


ROUTES = (ApiRoute("/api/page/overview", activity, (*SCOPE, "tz", "by")),)
