"""Where a turn starts and ends in the log, and which turn any other line belongs to."""

from collections.abc import Callable

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.ids import work_key
from hermes_otel.assemble.join.steps import prompt_of
from hermes_otel.assemble.times import QUEUE_S, ROUNDING_S, SAME_MOMENT_S
from hermes_otel.assemble.work import Conversation, TurnWork
from hermes_otel.hermes.wording import known, origin_of, unquote
from hermes_otel.model.events import LogEvent

Handlers = dict[str, Callable[[LogEvent], TurnWork | None]]

_MAX_MARKS = 200
# These come from a streaming worker, which has no session tag.
_UNTAGGED_MARKS = frozenset(("stream_dropped", "stream_stale", "stream_retry"))


class TurnLines:
    def __init__(self, conversations: Conversations, context: JoinContext) -> None:
        self._conversations, self._context = conversations, context
        self.handlers: Handlers = {
            "turn_end": self._end,
            "cli_exit": self._exit,
        }

    def start(self, event: LogEvent) -> TurnWork:
        fields, context = event.fields, self._context
        session_id = fields["session"]
        conversation = self._conversations.of(session_id)
        prompt = unquote(fields["preview"])
        origin = origin_of(prompt, fields["platform"])
        key = work_key(context.profile, "turn", session_id, event.stamp)
        for other in conversation.turns:
            if other.key == key and not other.headless:  # the line was written twice
                return other
        fingerprint = context.fingerprint(prompt)
        turn = None
        if origin != "background_review":
            turn = _awaiting_start(conversation, event.ts, fingerprint)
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
        turn.history = int(fields["history"][:9])
        turn.model, turn.provider, turn.platform = (
            known(fields[name]) for name in ("model", "provider", "platform")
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
        # A review shares its tag with the next turn. A call begins when its own turn last spoke.
        if began is not None and (
            idle := [t for t in turns if t.last_call_end() <= began + ROUNDING_S]
        ):
            turns = idle
        turns = [turn for turn in turns if _could_count_to(turn, number)] or turns
        return max(turns, key=TurnWork.last_call_end, default=None)

    def turn_of(
        self, event: LogEvent, began: float | None = None, number: int = 0
    ) -> TurnWork | None:
        """As `running`, but a line from the middle of a turn is enough to open one."""
        session_id = event.fields.get("session") or event.tag
        if not session_id:
            self._context.counts["unplaced_lines"] += 1
            return None
        turn = self.running(session_id, began, number) or self.running(event.tag, began)
        if turn is None:
            conversation = self._conversations.of(session_id)
            turn = self.running(session_id, began) or _saved_only(conversation)
            if turn is None:
                key = work_key(self._context.profile, "turn", session_id, event.stamp)
                start = event.ts if began is None else began
                turn = TurnWork(key=key, session_id=session_id, start=start, last=start)
                self._conversations.begin(conversation, turn)
            if not turn.logged:
                turn.logged = turn.headless = True
        return turn

    def _end(self, event: LogEvent) -> TurnWork | None:
        fields = event.fields
        turn = self.turn_of(event)
        if turn is None:
            return None
        conversation = self._conversations.of(turn.session_id)
        self._conversations.add_session(conversation, fields["session"])
        turn.end_reason = fields["reason"]
        if fields["detail"] == "(finish_reason=length)":
            turn.failure = "truncated_response"
        elif fields["reason"] == "unknown" and fields["calls"] == fields["limit"]:
            turn.failure = "iteration_limit"  # Hermes does not always set a reason for it
        turn.reply_chars = int(fields["length"][:12])
        turn.model = turn.model or known(fields["model"])
        turn.last = max(turn.last, event.ts)
        turn.close(event.ts, "turn_end")
        return turn

    def _exit(self, event: LogEvent) -> TurnWork | None:
        conversation = self._conversations.find(event.fields["session"])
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
