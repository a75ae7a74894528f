"""The conversations that are open or lately were, found by any of their session ids."""

from collections.abc import Iterator

from hermes_otel.assemble import grace
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.work import Conversation, TurnWork

_LONGEST_GAP = 100


class Conversations:
    def __init__(self, context: JoinContext, saved: list[Conversation]) -> None:
        self._context = context
        self._by_session = {session: one for one in saved for session in one.sessions}
        # These three are keyed by a conversation's first session.
        self.active = {one.sessions[0]: one for one in saved if one.turns}
        by_age = sorted(saved, key=lambda one: one.last)
        self._idle = {one.sessions[0]: one for one in by_age if not one.turns}
        self.changed: dict[str, Conversation | None] = {}  # since last saved; None if forgotten

    def find(self, session_id: str) -> Conversation | None:
        return self._by_session.get(session_id)

    def of(self, session_id: str) -> Conversation:
        """The caller is about to change it."""
        conversation = self._by_session.get(session_id)
        if conversation is None:
            conversation = self._continued_by(session_id) or Conversation(sessions=[])
            self.add_session(conversation, session_id)
            if not conversation.turns:
                self.rest(conversation)
        self.changed[conversation.sessions[0]] = conversation
        return conversation

    def add_session(self, conversation: Conversation, session_id: str) -> None:
        if session_id not in self._by_session:
            conversation.sessions.append(session_id)
            self._by_session[session_id] = conversation

    def touch(self, conversation: Conversation) -> None:
        self.changed[conversation.sessions[0]] = conversation

    def open_turns(self) -> Iterator[tuple[Conversation, TurnWork]]:
        for conversation in self.active.values():
            for turn in conversation.turns:
                yield conversation, turn

    def last_seen(self) -> float:
        times = [turn.last for _, turn in self.open_turns()]
        return max([0.0, *times, *(one.last for one in self._idle.values())])

    def begin(self, conversation: Conversation, turn: TurnWork) -> None:
        conversation.turns.append(turn)
        if turn.session_id not in conversation.began_in:
            conversation.began_in = [*conversation.began_in[-1:], turn.session_id]
        if turn.session_id != conversation.began_in[0]:
            turn.parent_session = conversation.began_in[0]
        self._idle.pop(conversation.sessions[0], None)
        self.active[conversation.sessions[0]] = conversation

    def remove(self, conversation: Conversation, turn: TurnWork) -> None:
        conversation.turns = [other for other in conversation.turns if other is not turn]
        conversation.last = max(conversation.last, turn.last)
        self.touch(conversation)
        if not conversation.turns:
            self.rest(conversation)

    def rest(self, conversation: Conversation) -> None:
        self.active.pop(conversation.sessions[0], None)
        self._idle[conversation.sessions[0]] = conversation
        if len(self._idle) > grace.MAX_IDLE_CONVERSATIONS:
            oldest = self._idle.pop(next(iter(self._idle)))
            self.changed[oldest.sessions[0]] = None
            for session_id in oldest.sessions:
                del self._by_session[session_id]

    def _continued_by(self, session_id: str) -> Conversation | None:
        """A turn that compresses twice passes through a session that may have no rows."""
        for _ in range(_LONGEST_GAP):
            info = self._context.lookup.session(session_id)
            if info is None or info.relation != "continuation" or info.parent_id is None:
                break
            session_id = info.parent_id
            if session_id in self._by_session:
                return self._by_session[session_id]
        return None
