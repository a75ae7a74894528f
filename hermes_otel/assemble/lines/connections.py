"""WebSocket connections of the dashboard and the desktop app."""

from hermes_otel.assemble.containers import ContainerHandlers, Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.work import Container
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.gui import WsClose, WsEvent, WsOpen, WsTrouble
from hermes_otel.model import attributes as names


class Connections:
    def __init__(self, containers: Containers, context: JoinContext) -> None:
        self._containers, self._context = containers, context
        self.handlers: ContainerHandlers = {
            **on(self._opened, WsOpen),
            **on(self._closed, WsClose),
            **on(self._of, WsTrouble),
        }

    def _opened(self, event: WsOpen) -> Container:
        if earlier := self._of(event):  # the port is in use again, so that one died unlogged
            self._containers.give_up(earlier, event.ts)
        peer = self._context.pseudonyms.of(event.peer)
        return self._containers.begin(
            event, "connection", "gui_connection", peer, {}, peer=event.peer
        )

    def _closed(self, event: WsClose) -> Container | None:
        connection = self._of(event)
        if connection is None:
            return None
        connection.attributes[names.CLOSE_REASON] = event.reason
        connection.attributes[names.CONNECTION_MESSAGES] = event.messages
        if event.failed:
            return self._containers.fail(connection, event.ts, 0, "connection", event.message)
        return self._containers.end(connection, event.ts, 0)

    def _of(self, event: WsEvent) -> Container | None:
        peer = self._context.pseudonyms.of(event.peer)
        connections = self._containers.of_kind("connection")
        return next((one for one in connections if one.match == peer and one.due is None), None)
