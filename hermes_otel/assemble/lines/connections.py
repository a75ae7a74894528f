"""WebSocket connections of the dashboard and the desktop app."""

from hermes_otel.assemble.containers import Containers, Handlers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.work import Container
from hermes_otel.model import attributes as names
from hermes_otel.model.events import LogEvent


class Connections:
    def __init__(self, containers: Containers, context: JoinContext) -> None:
        self._containers, self._context = containers, context
        self.handlers: Handlers = {
            "ws_open": self._opened,
            "ws_close": self._closed,
            "ws_trouble": self._of,
        }

    def _opened(self, event: LogEvent) -> Container:
        if earlier := self._of(event):  # the port is in use again, so that one died unlogged
            self._containers.give_up(earlier, event.ts)
        peer = self._context.pseudonyms.of(event.fields["peer"])
        return self._containers.begin(event, "connection", "gui_connection", peer, {})

    def _closed(self, event: LogEvent) -> Container | None:
        connection = self._of(event)
        if connection is None:
            return None
        reason = event.fields["reason"]
        connection.attributes[names.CLOSE_REASON] = reason
        connection.attributes[names.CONNECTION_MESSAGES] = int(event.fields["messages"][:12])
        if "failed" in reason:
            return self._containers.fail(connection, event.ts, 0, "connection", event.message)
        return self._containers.end(connection, event.ts, 0)

    def _of(self, event: LogEvent) -> Container | None:
        peer = self._context.pseudonyms.of(event.fields["peer"])
        connections = self._containers.of_kind("connection")
        return next((one for one in connections if one.match == peer and one.due is None), None)
