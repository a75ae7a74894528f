"""The list of commands. It imports nothing, so that `--help` is instant."""

# Each name has a module in this package, with a click command called `command`.
COMMANDS = {
    "run": "Follow a Hermes home: store, serve, export and alert",
    "demo": "Run on a bundled sample, replayed live",
    "doctor": "Check the set-up and say how to fix it",
    "status": "Say whether everything is healthy now",
    "digest": "Sum up a period, beside the one before",
    "attach": "Watch running sessions live",
    "tree": "Show a session as a tree, with durations and findings",
    "stats": "Show counts, error rates, percentiles, tokens and cost",
    "findings": "List silent failures",
    "incidents": "List incidents; acknowledge, resolve or dismiss one",
    "spans": "Print spans as JSON Lines",
    "report": "Write Markdown about a session, for a bug report",
    "redact": "Mask the secrets in text",
    "ignore": "Ignore matching findings for good",
    "mute": "Silence matching alerts for a while",
    "test-alert": "Send a test alert to each notifier",
    "mcp": "Let Hermes ask about its own health, as an MCP server",
    "service": "Install the sidecar as a systemd user unit or a launchd agent",
    "provision": "Create or update a backend's dashboards and alert rules",
}


def overview() -> str:
    commands = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    return f"""\
Usage: hermes-otel COMMAND [ARGS]...

  Traces, per-tool latency and silent-failure alerts for an unmodified Hermes
  Agent. 'hermes-otel COMMAND --help' describes one command.

Options:
  --version   Show the version and exit.
  -h, --help  Show this message and exit.

Commands:
{commands}"""
