"""Where a turn starts and ends in the log, and which turn any other line belongs to."""

from collections.abc import Callable

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.ids import work_key
from hermes_otel.assemble.join.steps import prompt_of
from hermes_otel.assemble.times import QUEUE_S, ROUNDING_S, SAME_MOMENT_S
from hermes_otel.assemble.work import Conversation, TurnWork
from hermes_otel.hermes.authorship import prompt_kind
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.endings import END_REASONS, hidden_failure
from hermes_otel.hermes.lines.models import StreamDropped, StreamRetry, StreamStale
from hermes_otel.hermes.lines.turns import CliExit, TurnEnd, TurnStart
from hermes_otel.hermes.origins import is_review, origin_of
from hermes_otel.hermes.previews import unquote
from hermes_otel.hermes.values import known
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import LogEvent

TurnHandlers = dict[str, Callable[[LogEvent], TurnWork | None]]

_MAX_MARKS = 200
# These come from a streaming worker, which has no session tag.
_UNTAGGED_MARKS = frozenset((StreamDropped.kind, StreamStale.kind, StreamRetry.kind))


class TurnLines:
    def __init__(self, conversations: Conversations, context: JoinContext) -> None:
        self._conversations, self._context = conversations, context
        self.handlers: TurnHandlers = {
            **on(self._end, TurnEnd),
            **on(self._exit, CliExit),
        }

    def start(self, event: TurnStart) -> TurnWork:
        session_id, context = event.session, self._context
        conversation = self._conversations.of(session_id)
        prompt = unquote(event.preview)
        origin = origin_of(
            "review" if is_review(event.origin) else prompt_kind(prompt), prompt, event.platform
        )
        key = work_key(context.id_scope, "turn", session_id, event.stamp)
        for other in conversation.turns:
            if other.key == key and not other.start_unseen:  # the line was written twice
                return other
        fingerprint = context.fingerprint(prompt)
        turn = None
        if origin != "background_review":
            turn = _awaiting_start(conversation, event.ts, fingerprint)
        if turn is not None and origin == "user":  # its row may be marked, where the line is not
            origin = turn.origin
        for other in conversation.turns:
            # A review runs beside the turn that follows it.
            if other is not turn and (origin == "background_review") == (
                other.origin == "background_review"
            ):
                other.close(event.ts, "next_turn")
        if turn is None:
            turn = TurnWork(key=key, session_id=session_id, start=event.ts, last=event.ts)
            turn.fingerprint = fingerprint
            self._conversations.begin(conversation, turn)
        turn.key, turn.session_id, turn.trace_id, turn.logged = key, session_id, "", True
        turn.start, turn.last, turn.origin = event.ts, max(event.ts, turn.last), origin
        turn.history = event.history
        turn.model, turn.provider, turn.platform = map(
            known, (event.model, event.provider, event.platform)
        )
        return turn

    def mark(self, event: LogEvent) -> TurnWork | None:
        """Any other line. It is a sign of life only if its tag can be trusted."""
        turn = self.running(event.tag) if event.tag else None
        if turn is None and event.kind in _UNTAGGED_MARKS:
            running = [one for _, one in self._conversations.open_turns() if one.running]
            turn = running[0] if len(running) == 1 else None
            if turn is not None:
                self._conversations.of(turn.session_id)
                turn.last = max(turn.last, event.ts)
        if turn is not None and event.kind and len(turn.marks) < _MAX_MARKS:
            turn.marks.append(event.kind)
        return turn

    def running(
        self, session_id: str, began: float | None = None, number: int = 0
    ) -> TurnWork | None:
        """The session's running turn. `began` and `number` are of the call being logged."""
        conversation = self._conversations.find(session_id)
        if conversation is None or not conversation.turns:
            return None
        self._conversations.touch(conversation)
        if len(conversation.turns) == 1:
            return conversation.turns[0] if conversation.turns[0].running else None
        turns = [turn for turn in conversation.turns if turn.running]
        # A review shares its tag with the next turn. A call begins when its turn's last one ended.
        if began is not None and (
            idle := [t for t in turns if t.last_call_end() <= began + ROUNDING_S]
        ):
            turns = idle
        turns = [turn for turn in turns if _could_count_to(turn, number)] or turns
        return max(turns, key=TurnWork.last_call_end, default=None)

    def turn_of(
        self, event: LogEvent, began: float | None = None, number: int = 0, session_id: str = ""
    ) -> TurnWork | None:
        """As `running`, but a line from the middle of a turn is enough to open one."""
        session_id = session_id or event.tag
        if not session_id:
            self._context.counts["unplaced_lines"] += 1
            return None
        turn = self.running(session_id, began, number) or self.running(event.tag, began)
        if turn is None:
            conversation = self._conversations.of(session_id)
            turn = self.running(session_id, began) or _saved_only(conversation)
            if turn is None:
                key = work_key(self._context.id_scope, "turn", session_id, event.stamp)
                start = event.ts if began is None else began
                turn = TurnWork(key=key, session_id=session_id, start=start, last=start)
                self._conversations.begin(conversation, turn)
            if not turn.logged:
                turn.logged = turn.start_unseen = True
        return turn

    def _end(self, event: TurnEnd) -> TurnWork | None:
        turn = self._review_ended_by(event) or self.turn_of(event, session_id=event.session)
        if turn is None:
            return None
        conversation = self._conversations.of(turn.session_id)
        self._conversations.add_session(conversation, event.session)
        turn.end_reason = event.reason
        turn.failure = hidden_failure(event) or turn.failure
        if event.reason not in END_REASONS:
            problem = f"a turn of session {turn.session_id} ended for a reason that is not known"
            warn_and_count(self._context.counts, "unknown_end_reasons", problem)
        if turn.start_unseen and not turn.raw.rows and is_review(event.origin, event.limit):
            turn.origin = "background_review"
        turn.reply_chars = event.length
        turn.model = turn.model or known(event.model)
        turn.last = max(turn.last, event.ts)
        turn.close(event.ts, event.kind)
        return turn

    def _review_ended_by(self, event: TurnEnd) -> TurnWork | None:
        """A review can run beside the next turn, under the same tag."""
        conversation = self._conversations.find(event.session)
        if conversation is None or not is_review(event.origin, event.limit):
            return None
        reviews = (turn for turn in conversation.turns if turn.origin == "background_review")
        return next((turn for turn in reviews if turn.running and turn.attempts), None)

    def _exit(self, event: CliExit) -> TurnWork | None:
        conversation = self._conversations.find(event.session)
        for turn in conversation.turns if conversation else ():
            if turn.logged:
                turn.close(event.ts, event.kind)
                self._conversations.of(turn.session_id)
        return None


def _could_count_to(turn: TurnWork, number: int) -> bool:
    """A review counts its model calls from one. Another turn may go on from the one before it."""
    if not number or not (turn.call_number or turn.origin == "background_review"):
        return True
    return number == turn.call_number + 1


def _awaiting_start(conversation: Conversation, ts: float, fingerprint: str) -> TurnWork | None:
    """A turn whose first rows were read before its start line."""
    for turn in reversed(conversation.turns):
        rows = turn.raw.rows
        later = len(rows) == 1 or (len(rows) > 1 and rows[1].ts >= ts - SAME_MOMENT_S)
        prompt = prompt_of(rows)
        if turn.logged or turn.emitted or prompt is None or not later:
            continue
        # A preview can be masked, so a mismatch rules out only a prompt that was left unanswered.
        if turn.fingerprint == fingerprint or (ts - prompt.ts < QUEUE_S and not prompt.reinserted):
            return turn
    return None


def _saved_only(conversation: Conversation) -> TurnWork | None:
    turn = conversation.turns[-1] if conversation.turns else None
    return turn if turn is not None and not turn.logged and turn.closed_at is None else None
