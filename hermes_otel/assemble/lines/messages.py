"""Gateway messages, from received to answered. Their lines name a chat, never a session."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import ContainerHandlers, Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.lines.queued import QueuedMessages
from hermes_otel.assemble.work import Container, Conversation, TurnWork
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import messages as lines
from hermes_otel.hermes.origins import chats_in_key
from hermes_otel.hermes.previews import unquote
from hermes_otel.model import attributes as names
from hermes_otel.model.events import LogEvent
from hermes_otel.model.reasons import Reason


class Messages:
    def __init__(self, containers: Containers, context: JoinContext) -> None:
        self._containers, self._context = containers, context
        self._queued = QueuedMessages(containers)
        self._injected_for = ""
        self.handlers: ContainerHandlers = {
            **on(self._injected, lines.MessageInjected),
            **on(self._batched, lines.MessageBatched),
            **on(self._held, lines.MessageHeld),
            **on(self._received, lines.MessageIn),
            **on(self._follow_up, lines.FollowUpQueued),
            **on(self._ready, lines.MessageReady),
            **on(self._withdrawn, lines.MessageWithdrawn),
            **on(self._error, lines.MessageError),
            **on(self._error, lines.AgentIdle),
        }

    def served_by(
        self, turn: TurnWork, conversation: Conversation, start: LogEvent
    ) -> Container | None:
        unanswered = [one for one in self.on_platform(turn.platform) if one.due is None]
        waiting = [one for one in unanswered if not one.turns]
        info = self._context.lookup.session(turn.session_id)
        chat = self.chat(turn.platform, info.chat_id) if info and info.chat_id else None
        alike = [one for one in waiting if one.fingerprint == turn.fingerprint]
        own_chat = [one for one in alike or waiting if one.match == chat]
        if own_chat or alike:
            return own_chat[-1] if own_chat else alike[0]
        previous = self._containers.open.get(conversation.message)
        if queued := self._queued.take_oldest(previous.match if previous else chat or ""):
            return self._dequeue(queued, previous, start)
        if previous is not None and previous.kind == "message" and previous.due is None:
            return previous  # a follow-up of which no line tells
        # The gateway may have rewritten the text: a voice note, a reply, a group's sender prefix.
        return waiting[-1] if len(waiting) == 1 or (waiting and chat is None) else None

    def steered(self, turn: TurnWork) -> None:
        """The newest message of the turn's chat has joined it, and waits no longer."""
        if message := self._containers.open.get(turn.container):
            self._queued.take_newest(message.match)

    def chat(self, platform: str, chat_id: str) -> str:
        """What a chat's messages are matched by."""
        return f"{platform} {self._context.pseudonyms.of(chat_id)}"

    def on_platform(self, platform: str) -> list[Container]:
        messages = self._containers.of_kind("message")
        return [one for one in messages if one.attributes[names.PLATFORM] == platform.lower()]

    def in_chat(self, *chats: str) -> list[Container]:
        return [one for one in self._containers.of_kind("message") if one.match in chats]

    def by_session_key(self, key: str) -> list[Container]:
        return self.in_chat(*self._chats(key))

    def _chats(self, key: str) -> list[str]:
        return [self.chat(platform, chat_id) for platform, chat_id in chats_in_key(key)]

    def _in_hand(self, key: str) -> Container | None:
        return next((one for one in self.by_session_key(key)[::-1] if one.due is None), None)

    def _injected(self, event: lines.MessageInjected) -> None:
        self._injected_for = self.chat(event.platform, event.chat)

    def _batched(self, event: lines.MessageBatched) -> None:
        if busy_with := self._in_hand(event.key):
            self._queued.add(event, busy_with.match, busy_with.attributes)
        else:
            for chat in self._chats(event.key):
                self._queued.clear(chat)

    def _held(self, event: lines.MessageHeld) -> None:
        own = {names.PLATFORM: event.platform, **self._context.identities(event.chat)}
        self._queued.add(event, self.chat(event.platform, event.chat), own)

    def _received(self, event: lines.MessageIn) -> Container:
        own = {names.PLATFORM: event.platform, **self._context.identities(event.chat)}
        chat = self.chat(event.platform, event.chat)
        name = f"message {event.platform}"
        message = self._containers.begin(event, "message", name, chat, own, chat_id=event.chat)
        message.fingerprint = self._context.fingerprint(unquote(event.preview))
        message.injected, self._injected_for = self._injected_for == chat, ""
        if not message.injected and (arrived := self._queued.take_received(chat, event.ts)):
            message.start, message.queued_until = arrived, event.ts
        return message

    def _follow_up(self, event: lines.FollowUpQueued) -> Container | None:
        answered = [one for one in self.by_session_key(event.key) if one.due is None and one.turns]
        message = min(answered, key=lambda one: one.open_turns, default=None)
        if message is None:
            return None
        if not self._queued.of(message.match):  # `/queue` logs nothing
            self._queued.add(event, message.match, message.attributes, arrival_known=False)
        if event.silent:
            message.attributes[names.DELIVERY] = "suppressed"
        message.followed = True
        return self._containers.end(message, event.ts, grace.DELIVERY_S)

    def _dequeue(self, queued: Container, previous: Container | None, start: LogEvent) -> Container:
        """The message of a turn that follows another without a line of its own."""
        if previous is not None and previous.due is None:  # the new message interrupted it
            previous.followed = True
            self._containers.end(previous, start.ts, grace.DELIVERY_S, "cancelled")
        own = queued.attributes
        name = f"message {own[names.PLATFORM]}"
        message = self._containers.begin(
            start, "message", name, queued.match, own, session_id=start.tag
        )
        if queued.measured:
            message.start, message.queued_until = min(queued.start, start.ts), start.ts
        message.start_known, self._injected_for = queued.measured, ""
        return message

    def _ready(self, event: lines.MessageReady) -> Container | None:
        chat, began = self.chat(event.platform, event.chat), event.ts - event.seconds
        self._queued.expire(chat, event.ts)
        unanswered = [
            one
            for one in self.in_chat(chat)
            if names.RESPONSE_CHARS not in one.attributes and not one.followed
        ]
        message = min(
            unanswered, key=lambda one: abs((one.queued_until or one.start) - began), default=None
        )
        if message is None:
            return None
        message.attributes[names.RESPONSE_CHARS] = event.chars
        suppressed = message.attributes.get(names.DELIVERY) == "suppressed"
        return self._containers.end(message, event.ts, 0 if suppressed else grace.DELIVERY_S)

    def _withdrawn(self, event: lines.MessageWithdrawn) -> Container | None:
        """After /stop or /new, no reply is logged for the message in hand."""
        for chat in self._chats(event.key):
            self._queued.clear(chat)
        message = self._in_hand(event.key)
        return message and self._containers.end(message, event.ts, 0, "cancelled")

    def _error(self, event: lines.MessageError | lines.AgentIdle) -> Container | None:
        if isinstance(event, lines.MessageError) and not event.key:
            named = self.on_platform(event.adapter)
        else:
            named = self.by_session_key(event.key)
        unanswered = [one for one in named if one.due is None]
        if not unanswered or (len(unanswered) > 1 and not event.key):
            return None
        reason: Reason = "timeout" if isinstance(event, lines.AgentIdle) else "agent_error"
        return self._containers.fail(
            unanswered[0], event.ts, grace.DELIVERY_S, reason, event.message
        )
