"""The turn ran out of iterations."""

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import Rule
from hermes_otel.model.attributes import ERROR_TYPE
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="iteration_limit",
    severity="alert",
    layer="harness",
    next_step="Check what was left undone. If the work was sound, raise agent.max_turns.",
    caused_by=("repeated_failure",),
)


class IterationLimit(Rule):
    name = "iteration_limit"
    kinds = (KIND,)

    def on_turn(self, turn: Turn) -> None:
        # A background review is given few iterations on purpose, and nobody waits for it.
        if turn.span.attributes.get(ERROR_TYPE) != "iteration_limit":
            return
        if turn.origin == "background_review":
            return
        failed = sum(tool.status == "error" for tool in turn.tools)
        setting = "delegation.max_iterations" if turn.origin == "subagent" else "agent.max_turns"
        draft = Draft(
            KIND,
            "The turn ran out of iterations, so its work may be unfinished.",
            [f"tool calls: {len(turn.tools)}, of which {failed} failed"],
            next_step=f"Check what was left undone. If the work was sound, raise {setting}.",
        )
        self.findings.report(draft, at_span(turn.span))
