"""A span for each time that a turn stood still: in a back-off, or until a person answered."""

from hermes_otel.assemble.join.calls import DraftSpan, TurnCalls
from hermes_otel.assemble.times import NEVER
from hermes_otel.hermes.results import approval_shown
from hermes_otel.hermes.tools import MAY_ASK_APPROVAL
from hermes_otel.model import attributes as names
from hermes_otel.model.span import Span, Status, Timing, WaitReason


def backoff_spans(calls: TurnCalls) -> list[DraftSpan]:
    turn, drafts = calls.turn, []
    last_attempt = turn.attempts[-1].end if turn.attempts else 0.0
    for index, backoff in enumerate(turn.backoffs):
        over = last_attempt > backoff.start
        status: Status = "ok"
        end = min(backoff.end, turn.last)
        if over:
            end = min(end, next(one.end for one in turn.attempts if one.end > backoff.start))
        elif end < backoff.end:
            status = "cancelled" if turn.end_reason else "unfinished"
        position = f"backoff/{index}"
        timing: Timing = "inferred" if status == "unfinished" else "measured"
        span = _wait(calls, "backoff", position, backoff.start, end, timing, status)
        drafts.append(DraftSpan(span, (position,), 0 if over else NEVER))
    return drafts


def approval_spans(calls: TurnCalls, tools: list[DraftSpan]) -> list[DraftSpan]:
    """Also notes each wait on its tool. Hermes asks as a tool begins, and logs only the answer."""
    drafts = []
    for draft in tools:
        tool, use = draft.span, draft.use
        if use is None or use.name not in MAY_ASK_APPROVAL or tool.timing == "unknown":
            continue
        shown = approval_shown(use.result or "")
        answers = [
            answer.ts
            for answer in calls.turn.approvals
            if tool.start_ts < answer.ts <= tool.end_ts and (answer.certain or shown == "granted")
        ]
        if shown == "refused":  # the tool never ran
            end = tool.end_ts
        elif answers:
            end = answers[-1]
        else:
            if shown == "granted":  # at a terminal: the duration holds a wait of unknown length
                tool.timing = "inferred"
            continue
        # It is emitted with its tool, and its id follows the tool's.
        position = f"approval/{tool.span_id}"
        span = _wait(calls, "approval", position, tool.start_ts, end, tool.timing, "ok")
        span.parent_id = tool.span_id
        tool.attributes[names.WAIT_MS] = span.duration_ms or 0.0
        drafts.append(DraftSpan(span, draft.positions, draft.settles_after))
    return drafts


def _wait(
    calls: TurnCalls,
    reason: WaitReason,
    position: str,
    start: float,
    end: float,
    timing: Timing,
    status: Status,
) -> Span:
    own = {**calls.shared, names.WAIT_REASON: reason}
    return calls.span("wait", f"wait {reason}", position, start, end, timing, status, own)
