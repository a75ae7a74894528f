"""How a finding describes a failed call, without quoting it."""

from hermes_otel.model.finding import Layer
from hermes_otel.model.turn import ToolUse

_LAYERS: dict[str | None, Layer] = {
    "write_denied": "environment",
    "permission_denied": "environment",
    "connection": "environment",
    "timeout": "environment",
    "blocked": "harness",
    "approval_timeout": "harness",
}


def layer_of(tool: ToolUse) -> Layer:
    """Where to look first: a refusal or an outage is not the model's doing."""
    return _LAYERS.get(tool.reason, "model")


def failure_of(tool: ToolUse) -> str:
    if tool.status == "ok":
        return "tool result: its text shows a failure, though the call itself succeeded"
    code = f", exit code {tool.exit_code}" if tool.exit_code else ""
    return f"tool result: {tool.reason or tool.status}{code}"
