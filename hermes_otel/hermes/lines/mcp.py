"""MCP servers."""

import re

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent

_MCP = r"MCP server '(?P<server>[^']*)'"
_BROKEN_PIPE = re.compile(r"closed|broken|connect|terminated|^\s*$", re.IGNORECASE)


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
    + r": (?P<error>\d+ consecutive reconnects without a healthy session).*?(?P<parked>parking)",
    _MCP
    + r" failed (?:initial connection after|after \d+ reconnection|initial OAuth)[^,]*(?P<parked>, parking)?[^:]*:? ?(?P<error>.*)",
)
class McpGaveUp(McpEvent):
    """From 0.20 on, repeats are logged at DEBUG, so silence is no recovery."""

    parked: bool = False  # Hermes will probe it now and then

    @property
    def until_revived(self) -> bool:
        """Whether this release logs the recovery."""
        return "→ parked)" in self.message


@line(_MCP + r": (?:revived — |parked entry is disabled or gone)")
class McpUnparked(McpEvent):
    """It works again, or has been taken out of the settings."""

    @property
    def removed(self) -> bool:
        return "disabled or gone" in self.message


@line(_MCP + r": attempting revival")
class McpReviving(McpEvent):
    pass


@line(
    r"Failed to connect to " + _MCP + r"(?P<error>.*)",
    r"(?:Lazy MCP connect|MCP OAuth setup) failed for '(?P<server>[^']*)': ?(?P<error>.*)",
)
class McpConnectFailed(McpEvent):
    pass


@line(
    r"MCP tool (?P<server>[^/\s]+)/(?P<tool>\S+) call failed: ?(?P<error>.*)",
    _MCP + r": (?P<error>(?:reconnect did not ready|lazy reconnect after stdio recycle failed).*)",
)
class McpCallFailed(McpEvent):
    tool: str = ""

    @property
    def disconnected(self) -> bool:
        return _BROKEN_PIPE.search(self.error.partition("\n")[0]) is not None
