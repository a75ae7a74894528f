"""Lines that say nothing about Hermes' work."""

from hermes_otel.hermes.lines.forms import ADAPTER, line
from hermes_otel.model.events import LogEvent


@line(
    r"HTTP Request: ",
    r"kanban dispatcher: ",
    r"Sent shutdown notification to ",
    r"delegate_task: async delivery unsupported",
    ADAPTER
    + r"(?:set_my_commands|Using custom|API server|extract_local_files|Telegram (?:menu|fallback-IP)|Connecting to Telegram)",
)
class Chatter(LogEvent):
    """Of no use for spans. Unlike the routine lines below, it is searched for secrets."""

    adapter: str = ""


# Routine lines are most of a log, and are passed over unread.
# A warning from one of these loggers is read all the same.
ROUTINE_LOGGERS = (
    "hermes_cli.plugins",
    "hermes_cli.plugin_capabilities",
    "hermes_cli.web_server",
    "gateway.control_socket",
    "tools.tool_search",
    "agent.credential_pool",
    "hermes.security_audit",
    "agent.auxiliary_client",
    "agent.model_metadata",
    "telegram.ext.Application",
    "tools.environments.base",
    "tools.environments.local",
    "tools.file_tools",
    "tools.tirith_security",
)
ROUTINE_OPENINGS = (
    "OpenAI client ",
    "check_fn ",
    "No .env file found",
    "Loaded environment variables",
    "Streaming failed before delivery",
    "Shutdown phase: ",
    "Session storage: ",
    "Agent budget: ",
    "Channel directory built",
    "Press Ctrl+C to stop",
    "Gateway housekeeping ",
    "Cron ticker ",
    "In-process cron scheduler ",
    "Shutdown context: ",
    "Agent cache idle",
    "Creating new local environment",
    "local environment ready",
    "Cleaned up inactive environment",
    "Manually cleaned up environment",
    "Cleaned ",
    "memory trim: reason=agent",
    "memory trim: reason=post-",
    "memory trim: reason=tui",
    "Shutting down ",
    "Background MCP discovery previously exited",
)
