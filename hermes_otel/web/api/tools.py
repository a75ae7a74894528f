"""Latency and errors for each tool, over time, and the calls behind them."""

import heapq
from collections import defaultdict
from itertools import compress

from hermes_otel.model.timesplit import latency_ms
from hermes_otel.store.queries import series, spans
from hermes_otel.store.queries.series import Block
from hermes_otel.store.rollups.blocks import UNMEASURED
from hermes_otel.views.sums import Calls
from hermes_otel.web.api import timeline
from hermes_otel.web.api.marks import Marks
from hermes_otel.web.api.request import PAGING, SCOPE, ApiRequest, ApiRoute, JsonObject

_LISTED_CALLS = 10


def table(request: ApiRequest) -> JsonObject:
    """The busiest first."""
    page, tools = request.page(), by_name(request)
    names = sorted(tools, key=lambda name: (-tools[name].count, name))
    return {
        **page.envelope(len(names)),
        "tools": [{"tool": name, **tools[name].public()} for name in names[page.slice]],
    }


def by_name(request: ApiRequest) -> dict[str, Calls]:
    tools: defaultdict[str, Calls] = defaultdict(Calls)
    for block in series.read(request.db, request.scope, "tool"):
        tools[block.series.name].add(block)
    return tools


def detail(request: ApiRequest) -> JsonObject:
    """Latency over time for one tool, or for all together; and each tool's calls over time."""
    edges = timeline.for_chart(request)
    tool, command = request.text("tool"), request.text("command")
    trends: defaultdict[str, timeline.Counts] = defaultdict(lambda: timeline.Counts(edges))
    commands: defaultdict[tuple[str, str], Calls] = defaultdict(Calls)
    intervals = [Calls() for _ in edges[1:]]
    slowest: list[tuple[float, float]] = []
    failed: list[tuple[float, float]] = []
    for block in series.read(request.db, request.scope, "tool"):
        name, program = block.series.name, block.series.detail
        chosen = tool in (None, name) and command in (None, program)
        for index, part in timeline.split(block, edges):
            trends[name].add(index, part)
            if chosen:
                intervals[index].add(part)
        if program and tool in (None, name):
            commands[name, program].add(block)
        if chosen:
            _keep_slowest(slowest, block)
            _keep_latest_failures(failed, block)
    whole = Calls()
    for interval in intervals:
        whole.merge(interval)
    return {
        **whole.public(),
        "edges": edges,
        "marks": _marks(request, edges),
        "intervals": [interval.public() for interval in intervals],
        "trends": [{"tool": name, **trend.public()} for name, trend in trends.items()],
        "commands": [
            {"tool": name, "command": program, **calls.public()}
            for (name, program), calls in commands.items()
        ],
        "slowest": _calls(request, slowest),
        "failed": _calls(request, failed),
    }


def _marks(request: ApiRequest, edges: list[float]) -> list[JsonObject]:
    marks = Marks()
    for block in series.read(request.db, request.scope, "turn"):
        for _, part in timeline.split(block, edges):
            marks.add(part)
    return marks.public()


def _keep_slowest(kept: list[tuple[float, float]], block: Block) -> None:
    ms, seqs = block.column("ms"), block.column("seq")
    floor = kept[-1][0] if len(kept) == _LISTED_CALLS else UNMEASURED
    if max(ms) > floor:
        slower = (call for call in zip(ms, seqs, strict=True) if call[0] > floor)
        kept[:] = heapq.nlargest(_LISTED_CALLS, [*kept, *slower])


def _keep_latest_failures(kept: list[tuple[float, float]], block: Block) -> None:
    times, seqs, failed = map(block.column, ("ts", "seq", "failed"))
    if len(kept) < _LISTED_CALLS or times[-1] > kept[-1][0]:
        failures = zip(compress(times, failed), compress(seqs, failed), strict=True)
        kept[:] = sorted([*kept, *failures], reverse=True)[:_LISTED_CALLS]


def _calls(request: ApiRequest, ranked: list[tuple[float, float]]) -> list[JsonObject]:
    seqs = [int(seq) for _, seq in ranked]
    found = spans.by_seq(request.db, seqs, "metadata")
    return [found[n].public() | {"latency_ms": latency_ms(found[n])} for n in seqs if n in found]


ROUTES = (
    ApiRoute("/api/v1/tools", table, (*SCOPE, *PAGING)),
    ApiRoute("/api/page/tool", detail, (*SCOPE, "tz", "tool", "command")),
)
