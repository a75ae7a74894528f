"""Work in flight, as the local views and the detectors that watch the clock see it."""

from msgspec import Struct

from hermes_otel.assemble.containers import Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.finishing import Finisher
from hermes_otel.assemble.join.joined import JoinedTurn
from hermes_otel.model.span import Span
from hermes_otel.model.turn import OpenTurn


class OpenWork(Struct):
    turns: list[OpenTurn]
    containers: list[Span]
    spans: list[Span]  # all that has not left yet, the two above included


def open_work(
    conversations: Conversations, containers: Containers, finisher: Finisher, context: JoinContext
) -> OpenWork:
    work = OpenWork([], [], [])
    latest: dict[str, float] = {}
    for _, turn in conversations.open_turns():
        joined = JoinedTurn(turn, context)
        span = joined.span()
        work.spans += [d.span for d in joined.drafts if turn.emitted.isdisjoint(d.positions)]
        work.spans.append(span)
        if turn.closed_at is None and span.status == "unfinished":
            work.turns.append(joined.open(span))
        info = context.lookup.session(turn.session_id)
        for key in (span.trace_id, info.parent_id if info else None):
            if key is not None:
                latest[key] = max(latest.get(key, 0.0), span.end_ts)
    for open_turn in work.turns:  # a turn is alive while its subagents are
        span = open_turn.span
        if open_turn.origin != "subagent":
            span.end_ts = max(span.end_ts, latest[span.trace_id])
        span.end_ts = max(span.end_ts, latest.get(span.session_id or "", 0.0))
    for container in containers.open.values():
        span = finisher.container_span(container)
        work.spans.append(span)
        if container.due is None and container.kind != "compression":
            span.end_ts = max(span.end_ts, latest.get(span.trace_id, 0.0))
            work.containers.append(span)
    return work
