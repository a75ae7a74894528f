"""Find the `delegate_task` call that started a subagent. No line and no row names it."""

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.join.calls import DraftSpan
from hermes_otel.assemble.join.joined import JoinedTurn
from hermes_otel.assemble.work import Conversation, Delegation, TurnWork
from hermes_otel.hermes.results import runs_in_background
from hermes_otel.hermes.tools import DELEGATE, goals_of

_REMEMBERED = 32
# A background call returns at once, and its subagents start just after.
_START_SLACK_S = 2.0
_ROUNDING_S = 0.1


class Delegations:
    def __init__(self, conversations: Conversations, context: JoinContext) -> None:
        self._conversations, self._context = conversations, context
        self._recent: list[Conversation] = []  # those that last delegated

    def remember(self, conversation: Conversation, turn: TurnWork, joined: JoinedTurn) -> None:
        if made := self._made_by(turn, joined):
            conversation.delegations = [*conversation.delegations, *made][-_REMEMBERED:]
            self._recent = [*self._recent[1 - _REMEMBERED :], conversation]

    def parent_of(self, child: TurnWork, session_id: str | None) -> Delegation | None:
        """`session_id` is the parent's. Without it, the times must leave no choice."""
        covering = [
            delegation
            for conversation in self._candidates(session_id)
            for delegation in self._known(conversation, child)
            if delegation.earliest <= child.start <= (delegation.latest or child.start)
        ]
        if session_id is None and len({one.span_id for one in covering}) > 1:
            return None
        covering = [one for one in covering if child.fingerprint in one.goals] or covering
        return min(covering, key=lambda one: abs(one.start - child.start), default=None)

    def may_yet_appear(self, child: TurnWork, session_id: str | None) -> bool:
        """Whether a call that could have started the subagent has still to be logged or saved."""
        for conversation in self._candidates(session_id):
            for turn in conversation.turns:
                # A later model call shows that the turn's tools had all returned by then.
                moved_on = bool(turn.attempts) and turn.attempts[-1].end > child.start
                if session_id is None and (moved_on or turn.platform == "subagent"):
                    continue
                if turn is not child and (turn.start <= child.start or not turn.logged):
                    return True
        if session_id is None or self._context.lookup.saves_promptly:
            return False
        parent = self._conversations.find(session_id)
        return parent is None or parent.finished_until < child.start

    def _candidates(self, session_id: str | None) -> list[Conversation]:
        if session_id is None:
            every = (*self._conversations.active.values(), *self._recent)
            return list({id(conversation): conversation for conversation in every}.values())
        parent = self._conversations.find(session_id)
        return [parent] if parent else []

    def _known(self, conversation: Conversation, child: TurnWork) -> list[Delegation]:
        known = list(conversation.delegations)
        for turn in conversation.turns:
            if turn is not child and turn.trace_id and _delegates(turn):
                joined = JoinedTurn(turn, self._context)
                # Until a turn has its rows, the ids of its calls are not settled.
                if joined.calls.timed or not self._context.lookup.rows_expected:
                    known += self._made_by(turn, joined, saved_only=joined.calls.timed)
        return known

    def _made_by(
        self, turn: TurnWork, joined: JoinedTurn, *, saved_only: bool = False
    ) -> list[Delegation]:
        return [
            self._delegation(turn, draft)
            for draft in joined.tools
            if draft.use is not None
            and draft.use.name == DELEGATE
            and not (saved_only and draft.use.arguments is None)
        ]

    def _delegation(self, turn: TurnWork, draft: DraftSpan) -> Delegation:
        span, use = draft.span, draft.use
        assert use is not None
        goals = [self._context.fingerprint(goal) for goal in goals_of(use.arguments or "")]
        # A row saved when its turn ended says nothing of when in the turn the call was made.
        unplaced = span.timing == "unknown" and span.status != "unfinished"
        background = runs_in_background(use.result or "")
        open_ended = background or span.status == "unfinished" or not _has_stamps(turn)
        return Delegation(
            span.trace_id,
            span.span_id,
            span.start_ts,
            0.0 if unplaced else span.start_ts - _ROUNDING_S,
            None if open_ended else span.end_ts + _START_SLACK_S,
            goals,
            turn.inherited,
            turn.session_id,
        )


def _delegates(turn: TurnWork) -> bool:
    return any(line.name == DELEGATE for line in turn.lines) or any(
        call.name == DELEGATE for row in turn.raw.rows for call in row.calls
    )


def _has_stamps(turn: TurnWork) -> bool:
    return turn.logged or all(row.timed for row in turn.raw.rows)
