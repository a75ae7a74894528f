"""The lines that tell of conditions which outlast a turn: all that matters in an old log."""

from hermes_otel.hermes.lines import cron, gateway, mcp, messages, platforms
from hermes_otel.hermes.lines.tools import ToolEnded
from hermes_otel.hermes.tools import is_mcp_tool
from hermes_otel.model.events import LogEvent

# What follows the stamp in most other lines, so that they can be passed over unparsed.
ABOUT_A_TURN = r"[A-Z]++ (?:\[[^\]\n]*+\] )?(?:agent\.|run_agent)[^\s:]*+: (?![Tt]ool mcp)"

_SERVICES = frozenset(module.__name__ for module in (gateway, mcp, platforms))
_SIGNS_OF_LIFE = (
    messages.MessageIn,
    messages.MessageReady,
    messages.MessageWithdrawn,
    cron.CronStart,
    cron.CronDone,
    cron.CronFailed,
)


def tells_of_a_condition(event: LogEvent) -> bool:
    """Whether it says how the gateway, a platform or an MCP server is, or shows that one works."""
    if isinstance(event, ToolEnded):
        return is_mcp_tool(event.tool)
    return type(event).__module__ in _SERVICES or isinstance(event, _SIGNS_OF_LIFE)
