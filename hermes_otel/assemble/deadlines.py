"""When a turn has waited long enough, and what becomes of one that never ended."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.finishing import Finisher
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.placing import Placer
from hermes_otel.assemble.times import NEVER
from hermes_otel.assemble.work import Conversation, TurnWork
from hermes_otel.hermes.endings import SESSION_COMPRESSED
from hermes_otel.hermes.lines.turns import TurnEnd

# Without the log, a session that ended this soon after a turn is all that shows the turn failed.
_SESSION_END_S = 600.0
# Hermes renews a running turn's lease well before these are up.
_LEASE_S, _LEASE_SLACK_S = 300.0, 30.0


class Deadlines:
    def __init__(
        self, conversations: Conversations, placer: Placer, finisher: Finisher, context: JoinContext
    ) -> None:
        self._conversations, self._placer = conversations, placer
        self._finisher, self._context = finisher, context
        self._woke_ts = 0.0

    def finish_due(self, now: float) -> list[float]:
        """Returns when each of the other turns is due."""
        while True:  # a subagent may have been waiting for a turn that has just finished
            due, waits = [], []
            for conversation in self._conversations.active.values():
                for turn in conversation.turns:
                    if (ts := due_time(turn)) > now:
                        waits.append(ts)
                    else:
                        due.append((conversation, turn))
            if not due:
                return waits
            if not self._finish(due, now):
                return waits + [due_time(turn) for _, turn in due]

    def _finish(self, due: list[tuple[Conversation, TurnWork]], now: float) -> bool:
        """Returns whether any of them could be finished."""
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

    def allow_for_sleep(self, woke_ts: float, *, certain: bool) -> None:
        """Time asleep is no silence. A jump of the clock shows it; a gap in the input may."""
        self._woke_ts = woke_ts if certain else self._woke_ts
        for conversation, turn in self._conversations.open_turns():
            if turn.closed_at is not None or _ends_by_its_rows(turn):
                continue
            if certain:
                turn.alive_until = woke_ts + grace.SILENCE_S
            elif turn.alive_until < turn.last + grace.SILENCE_S and not self._session_ended(turn):
                turn.alive_until = woke_ts + grace.SLEEP_S
            self._conversations.touch(conversation)

    def close_by_lease(self, now: float) -> bool:
        """A quiet turn lives as long as its lease does. Returns whether any was closed."""
        closed = False
        for conversation, turn in self._conversations.open_turns():
            quiet = now - max(turn.last, self._woke_ts) >= _LEASE_S + _LEASE_SLACK_S
            if turn.closed_at is not None or not quiet or turn.origin == "background_review":
                continue
            expiry = self._context.lookup.lease_expiry(turn.session_id)
            if expiry is None or expiry < turn.last:  # none, or one that another turn left behind
                continue
            if expiry + _LEASE_SLACK_S < now:
                turn.close(now, "process_gone")
                closed = True
            elif due_time(turn) < expiry + grace.SILENCE_S / 2:  # so that it is seldom saved again
                turn.alive_until = expiry + grace.SILENCE_S
            else:
                continue
            self._conversations.touch(conversation)
        return closed

    def _give_up(self, turn: TurnWork, now: float) -> None:
        if self._session_ended(turn):
            turn.close(turn.last, "session_end")
        turn.close(now, "silence")

    def _session_ended(self, turn: TurnWork) -> bool:
        info = None if turn.logged else self._context.lookup.session(turn.session_id)
        if info is None or not info.ended_ts or info.end_reason == SESSION_COMPRESSED:
            return False
        return 0 <= info.ended_ts - turn.last < _SESSION_END_S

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
    """Hermes logs no end for some failures, such as a reply that keeps being cut off."""
    reply = final_reply(turn.raw.rows)
    if reply is None:
        return False
    return not turn.logged or reply.finish_reason == "length" or reply.kind == "failure"


def due_time(turn: TurnWork) -> float:
    if turn.closed_at is None:
        if _ends_by_its_rows(turn):
            return turn.last + grace.OTHER_SOURCE_S
        return max(turn.last + grace.SILENCE_S, turn.alive_until)
    reply = final_reply(turn.raw.rows)
    if turn.closed_by == TurnEnd.kind and reply is not None and reply.chars == turn.reply_chars:
        return -NEVER  # both sources have told all
    return turn.closed_at + (
        0 if turn.closed_by in ("silence", "input_end", "process_gone") else grace.OTHER_SOURCE_S
    )
