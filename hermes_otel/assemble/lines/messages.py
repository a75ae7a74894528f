"""Gateway messages, from received to answered. Their lines name a chat, never a session."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import Containers, Handlers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.work import Container, Conversation, TurnWork
from hermes_otel.hermes.wording import unquote
from hermes_otel.model import attributes as names
from hermes_otel.model.events import LogEvent
from hermes_otel.model.reasons import Reason

_UNDER_WAY = ("attempted", "retrying")


class Messages:
    def __init__(self, containers: Containers, context: JoinContext) -> None:
        self._containers, self._context = containers, context
        self._injected_for = ""
        self.handlers: Handlers = {
            "message_injected": self._injected,
            "message_in": self._received,
            "message_ready": self._ready,
            "send_attempt": self._send_attempt,
            "send_suppressed": self._suppressed,
            "send_retry": self._send_retry,
            "send_recovered": self._recovered,
            "send_failed": self._send_failed,
            "message_withdrawn": self._withdrawn,
            "message_error": self._error,
            "agent_idle": self._error,
        }

    def served_by(self, turn: TurnWork, conversation: Conversation) -> Container | None:
        unanswered = [one for one in self._on(turn.platform) if one.due is None]
        if not unanswered:
            return None
        waiting = [one for one in unanswered if not one.turns]
        info = self._context.lookup.session(turn.session_id)
        chat = self._chat(turn.platform, info.chat_id) if info and info.chat_id else None
        alike = [one for one in waiting if one.fingerprint == turn.fingerprint]
        own_chat = [one for one in alike or waiting if one.match == chat]
        # A message that came while the agent was busy is answered under the one before it.
        carried_on = [one for one in unanswered if one.key == conversation.message]
        for candidates in (own_chat[-1:], alike, carried_on):
            if candidates:
                return candidates[0]
        # The gateway may have rewritten the text: a voice note, a reply, a group's sender prefix.
        return waiting[-1] if len(waiting) == 1 or (waiting and chat is None) else None

    def _injected(self, event: LogEvent) -> None:
        self._injected_for = self._chat(event.fields["platform"], event.fields["chat"])

    def _received(self, event: LogEvent) -> Container:
        platform, chat = event.fields["platform"], event.fields["chat"]
        own = {names.PLATFORM: platform, **self._context.identities(chat)}
        match = self._chat(platform, chat)
        message = self._containers.begin(event, "message", f"message {platform}", match, own)
        message.fingerprint = self._context.fingerprint(unquote(event.fields["preview"]))
        message.injected, self._injected_for = self._injected_for == match, ""
        return message

    def _ready(self, event: LogEvent) -> Container | None:
        match = self._chat(event.fields["platform"], event.fields["chat"])
        chat = [one for one in self._containers.of_kind("message") if one.match == match]
        began = event.ts - float(event.fields["seconds"])
        unanswered = [one for one in chat if names.RESPONSE_CHARS not in one.attributes]
        message = min(unanswered, key=lambda one: abs(one.start - began), default=None)
        if message is None:
            return None
        message.attributes[names.RESPONSE_CHARS] = int(event.fields["chars"][:12])
        if message.attributes.get(names.DELIVERY) == "suppressed":
            return self._containers.end(message, event.ts, 0)
        return self._containers.end(message, event.ts, grace.DELIVERY_S)

    def _send_attempt(self, event: LogEvent) -> Container | None:
        chat = self._context.pseudonyms.of(event.fields["chat"].strip())
        answered = [one for one in self._by_adapter(event) if one.match.endswith(chat)]
        message = next(
            (one for one in answered[::-1] if names.DELIVERY not in one.attributes), None
        )
        return self._delivery(message, event, "attempted", grace.DELIVERY_S)

    def _suppressed(self, event: LogEvent) -> Container | None:
        """One form of this line comes before `response ready`, the other after it."""
        in_chat = self._by_session_key(event.fields["key"])
        message = next((one for one in in_chat[::-1] if names.DELIVERY not in one.attributes), None)
        if message is None or message.due is not None:
            return self._delivery(message, event, "suppressed", 0)
        message.attributes[names.DELIVERY] = "suppressed"
        return self._containers.touch(message)

    def _send_retry(self, event: LogEvent) -> Container | None:
        # The fallback to plain text logs nothing when it works.
        wait = grace.DELIVERY_S if "plain-text fallback" in event.message else grace.RESEND_S
        first = "(attempt 1/" in event.message or "(attempt" not in event.message
        message = self._being_sent(event, "attempted" if first else "retrying")
        return self._delivery(message, event, "retrying", wait)

    def _recovered(self, event: LogEvent) -> Container | None:
        return self._delivery(self._being_sent(event, "retrying"), event, "delivered", 0)

    def _send_failed(self, event: LogEvent) -> Container | None:
        message = self._being_sent(event, "retrying") or next(
            (one for one in self._by_adapter(event)[::-1] if names.DELIVERY not in one.attributes),
            None,
        )
        if self._delivery(message, event, "failed", 0) is None or message is None:
            return None
        return self._containers.fail(message, event.ts, 0, "delivery_failed", event.fields["error"])

    def _withdrawn(self, event: LogEvent) -> Container | None:
        """After /stop or /new, no reply is logged for the message in hand."""
        in_chat = self._by_session_key(event.fields.get("key", ""))
        message = next((one for one in in_chat[::-1] if one.due is None), None)
        return message and self._containers.end(message, event.ts, 0, "cancelled")

    def _error(self, event: LogEvent) -> Container | None:
        key = event.fields.get("key")
        named = self._by_session_key(key) if key else self._on(event.fields["adapter"])
        unanswered = [one for one in named if one.due is None]
        if not unanswered or (len(unanswered) > 1 and not key):
            return None
        message = unanswered[0]
        reason: Reason = "timeout" if event.kind == "agent_idle" else "agent_error"
        return self._containers.fail(message, event.ts, grace.DELIVERY_S, reason, event.message)

    def _delivery(
        self, message: Container | None, event: LogEvent, state: str, wait: float
    ) -> Container | None:
        if message is None:
            return None
        message.attributes[names.DELIVERY] = state
        return self._containers.end(message, event.ts, wait)

    def _being_sent(self, event: LogEvent, state: str) -> Container | None:
        """These lines name no chat. A first failure follows its send; retries keep their order."""
        sending = [
            m for m in self._by_adapter(event) if m.attributes.get(names.DELIVERY) in _UNDER_WAY
        ]
        fitting = [one for one in sending if one.attributes[names.DELIVERY] == state]
        if state == "retrying" and fitting:
            return min(fitting, key=lambda one: one.last)
        return max(fitting or sending, key=lambda one: one.last, default=None)

    def _by_adapter(self, event: LogEvent) -> list[Container]:
        answered = [one for one in self._containers.of_kind("message") if one.due is not None]
        platform = event.fields["adapter"].lower()
        named = [one for one in answered if one.attributes[names.PLATFORM] == platform]
        # A plugin's adapter need not be named after its platform.
        return named or ([] if self._on(platform) else answered if "chat" in event.fields else [])

    def _by_session_key(self, key: str) -> list[Container]:
        """A key reads `agent:main:<platform>:<chat type>:<chat id>`, perhaps with more after it."""
        parts = key.split(":")
        if len(parts) < 5:
            return []
        chats = {self._chat(parts[2], ":".join(parts[4:end])) for end in range(5, len(parts) + 1)}
        return [one for one in self._on(parts[2]) if one.match in chats]

    def _on(self, platform: str) -> list[Container]:
        messages = self._containers.of_kind("message")
        return [one for one in messages if one.attributes[names.PLATFORM] == platform.lower()]

    def _chat(self, platform: str, chat_id: str) -> str:
        return f"{platform} {self._context.pseudonyms.of(chat_id)}"
