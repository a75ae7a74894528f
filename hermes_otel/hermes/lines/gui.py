"""The connections of the dashboard and the desktop app."""

from hermes_otel.hermes.lines.forms import Keyed, line
from hermes_otel.model.events import LogEvent


class WsEvent(LogEvent):
    peer: str


@line(Keyed("ws accepted", r"peer=(?P<peer>\S+)"))
class WsOpen(WsEvent):
    pass


@line(
    Keyed(
        "ws closed",
        r"peer=(?P<peer>\S+)",
        r"reason=(?P<reason>\w+)",
        r"messages=(?P<messages>\d+)",
    )
)
class WsClose(WsEvent):
    reason: str
    messages: int

    @property
    def failed(self) -> bool:
        return "failed" in self.reason


@line(r"ws [a-z ]+?(?: \([^)]*\))? peer=(?P<peer>\S+)")
class WsTrouble(WsEvent):
    pass
