"""Runs the detectors of `detect/conversation` as one rule."""

from hermes_otel.detect.causes import CUT_SHORT, NOT_DONE
from hermes_otel.detect.conversation import ConversationDetectors
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import Rule, RuleContext
from hermes_otel.detect.rules.turn import ongoing_loop
from hermes_otel.model.turn import Turn

_CAUSED_BY = {
    "unverified_claim": (*NOT_DONE, "argument_markup"),
    "contradicted_claim": (*NOT_DONE, "argument_markup", "repeated_failure"),
    "missing_file": (*NOT_DONE, "fence_bypass"),
    "fence_bypass": ("write_denied",),
    "narration_only": (*CUT_SHORT, "tool_call_as_text"),
    "tool_call_as_text": ("truncated_response",),
    "empty_response": (*CUT_SHORT, "tool_call_as_text"),
    "argument_markup": (),
    "garbled_text": (),
    "write_denied": (),
}
_KINDS = {
    name: Kind(name=name, severity="alert", layer="model", next_step="", caused_by=causes)
    for name, causes in _CAUSED_BY.items()
} | {"repeated_failure": ongoing_loop.KIND}


class Conversation(Rule):
    name = "conversation"
    kinds = tuple(_KINDS.values())

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._detectors = ConversationDetectors(self.settings.workspaces)

    def on_turn(self, turn: Turn) -> None:
        for one in self._detectors.examine(turn):
            draft = Draft(_KINDS[one.kind], one.summary, one.evidence, one.severity, one.layer)
            draft.next_step, draft.quotes = one.next_step, one.quotes
            draft.span_id, draft.subject = one.span_id, one.subject
            if one.kind == "empty_response" and one.severity == "suspect":
                draft.unless = (*CUT_SHORT, "cron_failed")
            self.findings.report(draft, at_span(turn.span))
