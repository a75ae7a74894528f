"""How things stand, and where the tokens went."""

from bisect import bisect_right
from collections import Counter, defaultdict

from hermes_otel.model.finding import SEVERITIES
from hermes_otel.redact.safe import span_metadata
from hermes_otel.store.queries import findings, series
from hermes_otel.store.queries import sessions as session_queries
from hermes_otel.views.sums import Calls, Counts, Spend
from hermes_otel.web.api import sessions, timeline, tools
from hermes_otel.web.api.request import SCOPE, ApiRequest, ApiRoute, JsonObject

_FINDINGS = 5
_SESSIONS = 12
_DAYS = 31
_MOST_RUNNING = 200


def activity(request: ApiRequest) -> JsonObject:
    edges = timeline.for_chart(request)
    turns = Counts(edges)
    for block in series.read(request.db, "turn", request.scope):
        turns.add(block)
    by_tool, every_tool = tools.by_name(request), Calls()
    for calls in by_tool.values():
        every_tool.merge(calls)
    return {
        "edges": edges,
        "turns": turns.public(),
        "tool_calls": every_tool.public(),
        "tools": [{"tool": name, **calls.public()} for name, calls in by_tool.items()],
        **_spending(request, edges),
        **_sessions(request),
        **_findings(request),
        **_running(request),
    }


def _running(request: ApiRequest) -> JsonObject:
    spans = [span for span in request.open_spans() if span.status == "unfinished"][:_MOST_RUNNING]
    raised = findings.of_traces(request.db, {span.trace_id for span in spans}, "metadata")
    return {
        "running": [span_metadata(span).public() for span in spans],
        "running_findings": [one.public() for one in raised if one.resolved_ts is None],
    }


def _spending(request: ApiRequest, edges: list[float]) -> JsonObject:
    start, end = timeline.bounds(request)
    start = max(start, end - (_DAYS - 1) * timeline.DAY_S)
    days = timeline.edges(start, end, timeline.DAY_S, request.zone())
    # Each entry is summed once, into a piece that lies within one interval and one day.
    cuts = sorted({*edges, *days})
    pieces: defaultdict[tuple[str, str, int], Spend] = defaultdict(Spend)
    for block in series.read(request.db, "spend", request.scope):
        for index, part in block.split(cuts):
            pieces[block.job, "" if block.job else block.platform, index].add(block, part)
    whole, intervals = Spend(), [Spend() for _ in edges[1:]]
    by_day: defaultdict[float, Spend] = defaultdict(Spend)
    by_job: defaultdict[tuple[str, str], Spend] = defaultdict(Spend)
    for (job, platform, index), piece in pieces.items():
        whole.merge(piece)
        by_job[job, platform].merge(piece)
        intervals[bisect_right(edges, cuts[index]) - 1].merge(piece)
        if cuts[index] >= days[0]:
            by_day[days[bisect_right(days, cuts[index]) - 1]].merge(piece)
    return {
        "spend": whole.public(),
        "spend_over_time": [interval.public() for interval in intervals],
        "by_day": [{"ts": ts, **by_day[ts].public()} for ts in sorted(by_day, reverse=True)],
        "by_job": [
            {"job": job or None, "platform": platform or None, **spend.public()}
            for (job, platform), spend in by_job.items()
        ],
    }


def _sessions(request: ApiRequest) -> JsonObject:
    found = sessions.matching(request, session_queries.Filter())
    count = found.count()
    return {
        "sessions": count.sessions,
        "unpriced_sessions": count.unpriced,
        "by_session": sessions.public(request, found, found.page("cost", _SESSIONS)),
    }


def _findings(request: ApiRequest) -> JsonObject:
    """The open ones, the most severe first."""
    db, scope = request.db, request.scope
    counts: Counter[str] = Counter()
    for _, severity, count in findings.count_by_kind(db, scope, findings.Filter(resolved=False)):
        counts[severity] += count
    listed: list[JsonObject] = []
    for severity in reversed(SEVERITIES):
        if counts[severity] and (room := _FINDINGS - len(listed)):
            only = findings.Filter(severity=severity, resolved=False)
            listed += (
                one.public() for one in findings.search(db, scope, only, "metadata", room, 0)
            )
    return {"open_findings": {name: counts[name] for name in SEVERITIES}, "findings": listed}


ROUTES = (ApiRoute("/api/page/overview", activity, (*SCOPE, "tz")),)
