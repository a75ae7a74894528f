"""Work in flight, as the local views and the detectors that watch the clock see it."""

from msgspec import Struct, structs

from hermes_otel.assemble.containers import Containers, queue_span
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.finishing import Finisher
from hermes_otel.assemble.ids import own_span_id
from hermes_otel.assemble.join.joined import JoinedTurn
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.work import RawText, TurnWork
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.model import attributes as names
from hermes_otel.model.span import Span
from hermes_otel.model.turn import OpenTurn

_DEEPEST_SUBAGENT = 10


class OpenWork(Struct):
    turns: list[OpenTurn]
    containers: list[Span]
    spans: list[Span]  # all that has not been emitted yet, the two above included


def open_work(
    conversations: Conversations, containers: Containers, finisher: Finisher, context: JoinContext
) -> OpenWork:
    work = OpenWork([], [], [])
    latest: dict[str, float] = {}  # by trace, and by the session of a subagent's parent
    compressing = {one.turn for one in containers.of_kind("compression") if one.due is None}
    for _, turn in conversations.open_turns():
        joined = JoinedTurn(_without_partial_rows(turn, context), context, provisional=True)
        span = joined.span()
        spans = [d.span for d in joined.drafts if turn.emitted.isdisjoint(d.positions)] + [span]
        _show_under_parent(spans, turn, conversations, context)
        if not _awaits_start_line(turn):
            work.spans += spans
        if turn.closed_at is None and span.status == "unfinished":
            work.turns.append(joined.open(span))
            if turn.key in compressing:
                work.turns[-1].waiting_for = "compression"
        info = context.lookup.session(turn.session_id)
        for key in (span.trace_id, info.parent_id if info else None):
            if key is not None:
                latest[key] = max(latest.get(key, 0.0), span.end_ts)
    parents = {open_turn.span.parent_id for open_turn in work.turns}
    for open_turn in work.turns:  # a turn is alive while its subagents are
        span = open_turn.span
        if open_turn.origin != "subagent":
            span.end_ts = max(span.end_ts, latest[span.trace_id])
        span.end_ts = max(span.end_ts, latest.get(span.session_id or "", 0.0))
        if span.span_id in parents:
            open_turn.waiting_for = "subagent"
        if open_turn.waiting_for is not None:
            span.attributes[names.WAITING_FOR] = open_turn.waiting_for
    for container in containers.open.values():
        if container.kind == "wait":
            continue
        span = finisher.container_span(container)
        if container.queued_until is not None:
            work.spans.append(queue_span(span, container.queued_until))
        work.spans.append(span)
        if container.due is None and container.kind != "compression":
            span.end_ts = max(span.end_ts, latest.get(span.trace_id, 0.0))
            work.containers.append(span)
    return work


def _awaits_start_line(turn: TurnWork) -> bool:
    """A gateway's prompt can be read first, and its line then gives the turn other ids."""
    return not turn.logged and len(turn.raw.rows) == 1 and turn.platform not in LOCAL_PLATFORMS


def _without_partial_rows(turn: TurnWork, context: JoinContext) -> TurnWork:
    """Before Hermes 0.19, rows come when a turn ends. Half of them would be matched wrongly."""
    rows = turn.raw.rows
    if not (rows and turn.logged) or context.lookup.saves_promptly or final_reply(rows):
        return turn
    raw = RawText()
    raw.rows, raw.errors = rows[:1], turn.raw.errors
    return structs.replace(turn, raw=raw)


def _show_under_parent(
    spans: list[Span], turn: TurnWork, conversations: Conversations, context: JoinContext
) -> None:
    """Before Hermes 0.19, the call that started a subagent is not known until its turn ends.

    Its trace is, so the subagent is shown there already, under the turn. `spans` end with its own.
    """
    ancestors = [turn]
    while not ancestors[-1].trace_id and len(ancestors) <= _DEEPEST_SUBAGENT:
        child = ancestors[-1]
        info = context.lookup.session(child.session_id)
        if info is None or info.relation != "subagent" or child.history:
            break
        parent = conversations.find(info.parent_id or "")
        earlier = [one for one in parent.turns if one.start <= child.start] if parent else []
        if not (earlier := [one for one in earlier if one.origin != "background_review"]):
            break
        ancestors.append(earlier[-1])
    if len(ancestors) > 1:
        spans[-1].parent_id = own_span_id(ancestors[1].key)
        spans[-1].attributes[names.ORIGIN] = "subagent"
        for span in spans:
            span.trace_id = ancestors[-1].trace_id or ancestors[-1].key
