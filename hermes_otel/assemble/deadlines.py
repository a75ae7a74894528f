"""When a turn has waited long enough, and what becomes of one that never ended."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.finishing import Finisher
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.placing import Placer
from hermes_otel.assemble.times import NEVER
from hermes_otel.assemble.work import Conversation, TurnWork

# Without the log, a session that ended this soon after a turn is all that shows the turn failed.
_SESSION_END_S = 600.0


class Deadlines:
    def __init__(
        self, conversations: Conversations, placer: Placer, finisher: Finisher, context: JoinContext
    ) -> None:
        self._conversations, self._placer = conversations, placer
        self._finisher, self._context = finisher, context

    def finish_due(self, now: float) -> bool:
        """Returns whether any turn was finished."""
        due = [pair for pair in self._conversations.open_turns() if due_time(pair[1]) <= now]
        finished = False
        for conversation, turn in due:
            if turn.closed_at is None and not _ends_by_its_rows(turn):
                if now < NEVER and self._has_live_subagent(turn, now):
                    continue
                self._give_up(turn, now)
            out_of_time = now >= turn.last + grace.SILENCE_S and not self._has_due_parent(turn, due)
            if self._placer.place(turn) or (out_of_time and self._placer.place(turn, now=True)):
                self._finisher.finish_turn(conversation, turn)
                finished = True
        return finished

    def _give_up(self, turn: TurnWork, now: float) -> None:
        info = None if turn.logged else self._context.lookup.session(turn.session_id)
        if (
            info
            and info.ended_ts
            and 0 <= info.ended_ts - turn.last < _SESSION_END_S
            and info.end_reason != "compression"
        ):
            turn.close(turn.last, "session_end")
        turn.close(now, "silence")

    def _has_live_subagent(self, turn: TurnWork, now: float) -> bool:
        lookup = self._context.lookup
        return any(
            (info := lookup.session(other.session_id)) and info.parent_id == turn.session_id
            for _, other in self._conversations.open_turns()
            if other.closed_at is None and due_time(other) > now
        )

    def _has_due_parent(self, turn: TurnWork, due: list[tuple[Conversation, TurnWork]]) -> bool:
        info = self._context.lookup.session(turn.session_id)
        return any(
            info
            and info.parent_id in conversation.sessions
            and other is not turn
            and any(other is still_open for still_open in conversation.turns)
            and other.origin != "subagent"
            for conversation, other in due
        )


def _ends_by_its_rows(turn: TurnWork) -> bool:
    """Hermes logs no end when it gives up on a reply that keeps being cut off."""
    reply = final_reply(turn.raw.rows)
    return reply is not None and (not turn.logged or reply.finish_reason == "length")


def due_time(turn: TurnWork) -> float:
    if turn.closed_at is None:
        return turn.last + (grace.OTHER_SOURCE_S if _ends_by_its_rows(turn) else grace.SILENCE_S)
    reply = final_reply(turn.raw.rows)
    if turn.closed_by == "turn_end" and reply is not None and len(reply.text) == turn.reply_chars:
        return -NEVER  # both sources have told all
    return turn.closed_at + (
        0 if turn.closed_by in ("silence", "input_end") else grace.OTHER_SOURCE_S
    )
