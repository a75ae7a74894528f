"""MCP servers."""

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent

_MCP = r"MCP server '(?P<server>[^']*)'"


class McpEvent(LogEvent):
    server: str
    error: str = ""


@line(_MCP + r" \([^)]*\): registered")
class McpRegistered(McpEvent):
    pass


@line(
    _MCP
    + r" (?:initial connection failed|connection lost|keepalive failed|stdio child exited before)",
    _MCP + r": \S+ (?:\S+ )?found the stdio subprocess dead",
)
class McpRetrying(McpEvent):
    pass


@line(
    _MCP
    + r" (?:failed (?:initial|after \d+ reconnection)|hit a permanent error).*?(?P<parked>parking).*?\(state: \w+ → parked\):? ?(?P<error>.*)",
    _MCP
    + r" failed (?:initial connection after|after \d+ reconnection|initial OAuth)[^,]*(?P<parked>, parking)?[^:]*:? ?(?P<error>.*)",
)
class McpGaveUp(McpEvent):
    """From 0.20 on, repeats are logged at DEBUG, so silence is no recovery."""

    parked: bool = False  # Hermes will probe it now and then


@line(_MCP + r": attempting revival")
class McpReviving(McpEvent):
    pass


@line(r"Failed to connect to " + _MCP + r"(?P<error>.*)")
class McpConnectFailed(McpEvent):
    pass


@line(
    r"MCP tool (?P<server>[^/\s]+)/(?P<tool>\S+) call failed: ?(?P<error>.*)",
    _MCP + r": (?P<error>(?:reconnect did not ready|lazy reconnect after stdio recycle failed).*)",
)
class McpCallFailed(McpEvent):
    tool: str = ""
