"""A request for approval was never answered."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line, at_span, in_trace
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.hermes.outcomes import preview_outcome
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="approval_timeout",
    severity="alert",
    layer="environment",
    next_step="Check that approval prompts reach the user, then ask for the action again.",
    caused_during=("platform_down",),
)
_PROMPT_TIMEOUTS_S = (60, 300)  # Hermes' defaults
_LEFT_WAITING = ('"status": "pending_approval"', '"status": "approval_required"')
_TIMED_OUT = "it timed out, and the action was blocked"
_UNSENT = "Hermes could not send the request"


class ApprovalTimeout(Rule):
    name = "approval_timeout"
    kinds = (KIND,)

    def lines(self) -> Mapping[str, LineHandler]:
        return {"tool_error": self._tool_failed, "approval_notify_failed": self._unsent}

    def on_turn(self, turn: Turn) -> None:
        for tool in turn.tools:
            if tool.reason == KIND.name:
                draft = _draft(tool.name, _TIMED_OUT)
                draft.span_id = tool.span_id
                self.findings.report(draft, in_trace(at_span(turn.span)))

    def _tool_failed(self, event: LogEvent, place: Place | None) -> None:
        tool, preview = event.fields["tool"], event.fields["preview"]
        if "BLOCKED" not in preview and "approval" not in preview:
            return
        waited_s = float(event.fields["seconds"])
        if preview_outcome(tool, preview).reason == KIND.name:
            draft = _draft(tool, _TIMED_OUT)
        elif "Failed to send" in preview:
            draft = _draft(tool, _UNSENT)
        elif any(state in preview for state in _LEFT_WAITING):
            draft = _draft(tool, "it was left pending, with nobody to ask", "suspect")
        elif "User denied" in preview and any(0 <= waited_s - s < 1.5 for s in _PROMPT_TIMEOUTS_S):
            # At a terminal, a prompt that times out is recorded as a refusal.
            draft = _draft(tool, "it was refused just as its time ran out", "suspect")
        else:
            return
        self.findings.report(draft, in_trace(at_line(event, place)))

    def _unsent(self, event: LogEvent, place: Place | None) -> None:
        self.findings.report(_draft(None, _UNSENT), in_trace(at_line(event, place)))


def _draft(tool: str | None, evidence: str, severity: Severity = "alert") -> Draft:
    return Draft(
        KIND,
        f"Nobody answered a request to approve a call of {tool or 'a tool'}.",
        [evidence],
        severity=severity,
        subject=tool,
    )
