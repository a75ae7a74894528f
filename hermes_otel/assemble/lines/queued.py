"""Chat messages that came while the agent was busy. Hermes logs no `inbound message` for these.

Each is kept as a container of kind `wait`, which never becomes a span itself. It may yet steer the
running turn, or be dropped. If it gets a turn, the wait becomes part of that turn's message.
"""

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import Containers
from hermes_otel.assemble.work import Container
from hermes_otel.model import attributes as names
from hermes_otel.model.events import LogEvent
from hermes_otel.model.span import Attributes

# Between an adapter passing a message on and the gateway logging it, when nothing holds it up.
_PASSING_ON_S = 2.0


class QueuedMessages:
    def __init__(self, containers: Containers) -> None:
        self._containers = containers

    def add(
        self, event: LogEvent, chat: str, own: Attributes, *, arrival_known: bool = True
    ) -> None:
        """`own` holds the attributes of another message in that chat."""
        shared: Attributes = {
            name: own[name] for name in (names.PLATFORM, names.CHAT) if name in own
        }
        queued = self._containers.begin(event, "wait", "", chat, shared)
        queued.measured = arrival_known

    def of(self, chat: str) -> list[Container]:
        """Oldest first."""
        return [one for one in self._containers.of_kind("wait") if one.match == chat]

    def take_oldest(self, chat: str) -> Container | None:
        return self._take(self.of(chat)[:1])

    def take_newest(self, chat: str) -> Container | None:
        return self._take(self.of(chat)[-1:])

    def take_received(self, chat: str, ts: float) -> float | None:
        """When the message that the gateway logs at `ts` arrived, if it had to wait."""
        if any(ts - one.start < _PASSING_ON_S for one in self.of(chat)):
            self.take_newest(chat)
            return None
        queued = self.take_oldest(chat)
        return queued.start if queued and queued.measured else None

    def clear(self, chat: str) -> None:
        for queued in self.of(chat):
            self._containers.remove(queued)

    def expire(self, chat: str, ts: float) -> None:
        """The chat has had its reply, so whatever still waits must be taken up soon."""
        for queued in self.of(chat):
            self._containers.touch(queued).due = ts + grace.DELIVERY_S

    def _take(self, found: list[Container]) -> Container | None:
        if not found:
            return None
        self._containers.remove(found[0])
        return found[0]
