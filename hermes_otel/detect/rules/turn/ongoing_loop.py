"""repeated_failure, in a turn that has not ended. A finished turn is judged from its transcript."""

from collections.abc import Mapping
from zlib import crc32

from msgspec import Struct

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_span
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import tools
from hermes_otel.hermes.results import LOOP_WARNING, SAME_ARGUMENTS
from hermes_otel.hermes.tools import TERMINAL
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="repeated_failure",
    severity="suspect",
    layer="model",
    next_step="Stop the turn with /stop, and fix what the call fails on.",
    caused_by=("write_denied", "approval_timeout", "argument_markup", "mcp_down"),
)
_REPLAYS = 4
_COMMAND_REPLAYS = 6  # a command is often tried a few times while a service comes up


class RepeatedError(Struct, array_like=True):
    tool: str
    error_sum: int
    count: int = 0
    same_arguments: bool = False  # Hermes' own guard says so


class State(SavedState):
    runs: dict[str, RepeatedError] = {}  # by turn: failures alike, with no success between them


class OngoingLoop(Rule):
    name = "ongoing_loop"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._failed, tools.ToolError),
            **on(self._worked, tools.ToolCompleted),
        }

    def on_turn(self, turn: Turn) -> None:
        self.state.runs.pop(turn.span.span_id, None)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        for turn in moment.open_turns:
            run = self.state.runs.get(turn.span.span_id)
            if turn.origin == "background_review":
                continue
            if run and run.count >= (_COMMAND_REPLAYS if run.tool == TERMINAL else _REPLAYS):
                alike = "arguments" if run.same_arguments else "logged errors"
                draft = Draft(
                    KIND,
                    f"A running turn keeps making the same failing call of {run.tool}.",
                    [f"failures in a row: {run.count}", f"the {alike} were identical"],
                    severity="alert" if run.same_arguments else "suspect",
                    subject=run.tool,
                )
                self.findings.report(draft, at_span(turn.span))

    def _failed(self, event: tools.ToolError, place: Place | None) -> None:
        if place is None or place.span_id is None:
            return
        error, _, warning = event.preview.partition(LOOP_WARNING)
        fresh = RepeatedError(event.tool, crc32(error.encode(errors="replace")) & 0xFFFF)
        run = self.state.runs.get(place.span_id)
        if run is None or (run.tool, run.error_sum) != (fresh.tool, fresh.error_sum):
            remember(self.state.runs, place.span_id, run := fresh)
        run.count += 1
        run.same_arguments = SAME_ARGUMENTS in warning

    def _worked(self, event: LogEvent, place: Place | None) -> None:
        if self.state.runs and place is not None:
            self.state.runs.pop(place.span_id or "", None)
