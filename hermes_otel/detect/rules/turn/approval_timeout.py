"""A request for approval was never answered."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line, at_span, in_trace
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import tools
from hermes_otel.hermes.results import Unanswered, unanswered_approval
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
_WAYS: dict[Unanswered, tuple[str, Severity]] = {
    "timed_out": ("it timed out, and the action was blocked", "alert"),
    "unsent": ("Hermes could not send the request", "alert"),
    "left_pending": ("it was left pending, with nobody to ask", "suspect"),
    "denied_at_timeout": ("it was refused just as its time ran out", "suspect"),
}


class ApprovalTimeout(Rule):
    name = "approval_timeout"
    kinds = (KIND,)

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._tool_failed, tools.ToolError),
            **on(self._unsent, tools.ApprovalNotifyFailed),
        }

    def on_turn(self, turn: Turn) -> None:
        for tool in turn.tools:
            if tool.reason == KIND.name:
                draft = _draft(tool.name, "timed_out")
                draft.span_id = tool.span_id
                self.findings.report(draft, in_trace(at_span(turn.span)))

    def _tool_failed(self, event: tools.ToolError, place: Place | None) -> None:
        if how := unanswered_approval(event.preview, event.seconds):
            self.findings.report(_draft(event.tool, how), in_trace(at_line(event, place)))

    def _unsent(self, event: LogEvent, place: Place | None) -> None:
        self.findings.report(_draft(None, "unsent"), in_trace(at_line(event, place)))


def _draft(tool: str | None, how: Unanswered) -> Draft:
    evidence, severity = _WAYS[how]
    return Draft(
        KIND,
        f"Nobody answered a request to approve a call of {tool or 'a tool'}.",
        [evidence],
        severity=severity,
        subject=tool,
    )
