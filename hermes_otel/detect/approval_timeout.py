"""A request for approval was never answered."""

from collections.abc import Mapping

from hermes_otel.detect.scene import at_line, at_span, in_trace
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Watcher
from hermes_otel.hermes.outcomes import preview_outcome
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = "approval_timeout"
_PROMPT_TIMEOUTS_S = (60, 300)  # Hermes' defaults
_LEFT_WAITING = ('"status": "pending_approval"', '"status": "approval_required"')
_TIMED_OUT = "it timed out, and the action was blocked"
_UNSENT = "Hermes could not send the request"


class ApprovalTimeout(Watcher):
    def lines(self) -> Mapping[str, LineHandler]:
        return {"tool_error": self._tool_failed, "approval_notify_failed": self._unsent}

    def on_turn(self, turn: Turn, context: Context) -> None:
        for tool in turn.tools:
            if tool.reason == KIND:
                symptom = _symptom(tool.name, _TIMED_OUT)
                symptom.span_id = tool.span_id
                context.book.report(symptom, in_trace(at_span(turn.span)))

    def _tool_failed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        tool, preview = event.fields["tool"], event.fields["preview"]
        if "BLOCKED" not in preview and "approval" not in preview:
            return
        waited_s = float(event.fields["seconds"])
        if preview_outcome(tool, preview).reason == KIND:
            symptom = _symptom(tool, _TIMED_OUT)
        elif "Failed to send" in preview:
            symptom = _symptom(tool, _UNSENT)
        elif any(state in preview for state in _LEFT_WAITING):
            symptom = _symptom(tool, "it was left pending, with nobody to ask", "suspect")
        elif "User denied" in preview and any(0 <= waited_s - s < 1.5 for s in _PROMPT_TIMEOUTS_S):
            # At a terminal, a prompt that times out is recorded as a refusal.
            symptom = _symptom(tool, "it was refused just as its time ran out", "suspect")
        else:
            return
        context.book.report(symptom, in_trace(at_line(event, place)))

    def _unsent(self, event: LogEvent, place: Place | None, context: Context) -> None:
        context.book.report(_symptom(None, _UNSENT), in_trace(at_line(event, place)))


def _symptom(tool: str | None, evidence: str, severity: Severity = "alert") -> Symptom:
    return Symptom(
        kind=KIND,
        severity=severity,
        layer="environment",
        summary=f"Nobody answered a request to approve a call of {tool or 'a tool'}.",
        evidence=[evidence],
        next_step="Check that approval prompts reach the user, then ask for the action again.",
        subject=tool,
    )
