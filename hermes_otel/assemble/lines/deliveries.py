"""The sending of a gateway's reply. Most of its lines name only the platform's adapter."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import ContainerHandlers, Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.lines.messages import Messages
from hermes_otel.assemble.work import Container
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import messages as lines
from hermes_otel.model import attributes as names
from hermes_otel.model.facts import Delivery

_UNDER_WAY = ("attempted", "retrying")


class Deliveries:
    def __init__(self, containers: Containers, messages: Messages, context: JoinContext) -> None:
        self._containers, self._messages, self._context = containers, messages, context
        self.handlers: ContainerHandlers = {
            **on(self._attempt, lines.SendAttempt),
            **on(self._suppressed, lines.SendSuppressed),
            **on(self._retry, lines.SendRetry),
            **on(self._recovered, lines.SendRecovered),
            **on(self._failed, lines.SendFailed),
        }

    def recorded(self, fact: Delivery) -> Container | None:
        """Hermes' record also has the sends that worked, which no line tells of."""
        message = self._containers.by_record("message", fact.id)
        if message is None and fact.state == "sending":
            message = self._answered_just_before(fact)
        if message is None:
            return None
        self._containers.touch(message).record = fact.id
        if fact.state == "delivered":
            return self._set(message, fact.ts, "delivered", grace.OTHER_SOURCE_S)
        if fact.state in ("failed", "abandoned"):
            return self._fail(message, fact.ts, fact.error)
        return message

    def _answered_just_before(self, fact: Delivery) -> Container | None:
        answered = [
            one
            for one in self._messages.in_chat(self._messages.chat(fact.platform, fact.chat_id))
            if one.due is not None
            and not one.record
            and one.start <= fact.created_ts
            and one.attributes.get(names.DELIVERY, "attempted") in _UNDER_WAY
        ]
        return max(answered, key=lambda one: one.last, default=None)

    def _attempt(self, event: lines.SendAttempt) -> Container | None:
        chat = self._context.pseudonyms.of(event.chat.strip())
        answered = self._answered(event.adapter, names_chat=True)
        message = _newest_unsent([one for one in answered if one.match.endswith(chat)])
        return self._set(message, event.ts, "attempted", grace.DELIVERY_S)

    def _suppressed(self, event: lines.SendSuppressed) -> Container | None:
        """One form of this line comes before `response ready`, the other after it."""
        message = _newest_unsent(self._messages.by_session_key(event.key))
        if message is None or message.due is not None:
            return self._set(message, event.ts, "suppressed", 0)
        message.attributes[names.DELIVERY] = "suppressed"
        return self._containers.touch(message)

    def _retry(self, event: lines.SendRetry) -> Container | None:
        # The fallback to plain text logs nothing when it works.
        wait = grace.DELIVERY_S if event.as_plain_text else grace.RESEND_S
        message = self._being_sent(event.adapter, "attempted" if event.first else "retrying")
        return self._set(message, event.ts, "retrying", wait)

    def _recovered(self, event: lines.SendRecovered) -> Container | None:
        return self._set(self._being_sent(event.adapter, "retrying"), event.ts, "delivered", 0)

    def _failed(self, event: lines.SendFailed) -> Container | None:
        message = self._being_sent(event.adapter, "retrying") or _newest_unsent(
            self._answered(event.adapter, names_chat=bool(event.chat))
        )
        return message and self._fail(message, event.ts, event.error)

    def _fail(self, message: Container, ts: float, error: str) -> Container:
        message.attributes[names.DELIVERY] = "failed"
        return self._containers.fail(message, ts, 0, "delivery_failed", error)

    def _set(
        self, message: Container | None, ts: float, state: str, wait: float
    ) -> Container | None:
        if message is None:
            return None
        message.attributes[names.DELIVERY] = state
        return self._containers.end(message, ts, wait)

    def _being_sent(self, adapter: str, state: str) -> Container | None:
        """These lines name no chat. A first failure follows its send; retries keep their order."""
        answered = self._answered(adapter)
        sending = [one for one in answered if one.attributes.get(names.DELIVERY) in _UNDER_WAY]
        fitting = [one for one in sending if one.attributes[names.DELIVERY] == state]
        if state == "retrying" and fitting:
            return min(fitting, key=lambda one: one.last)
        return max(fitting or sending, key=lambda one: one.last, default=None)

    def _answered(self, adapter: str, *, names_chat: bool = False) -> list[Container]:
        messages = self._messages.on_platform(adapter)
        # A plugin's adapter need not be named after its platform.
        if not messages and names_chat:
            messages = list(self._containers.of_kind("message"))
        return [one for one in messages if one.due is not None]


def _newest_unsent(messages: list[Container]) -> Container | None:
    return next((one for one in messages[::-1] if names.DELIVERY not in one.attributes), None)
