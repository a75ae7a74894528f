"""A side call to a model keeps failing, while conversations go on."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import auxiliary, compression, tools, turns
from hermes_otel.hermes.lines.auxiliary import COMPRESSION, JUDGE, REVIEW, SPEECH, TITLE, VISION
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.hermes.platforms import UNTITLED_PLATFORMS
from hermes_otel.hermes.tool_faults import VISION_TOOLS, is_bad_image, vision_error
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Fact, ModelUsage
from hermes_otel.model.moment import Place

KIND = Kind(
    name="auxiliary_failure",
    severity="alert",
    layer="environment",
    next_step="Check the provider and the model of that task, under `auxiliary` in config.yaml.",
)
# The tasks whose successes are logged, so that a streak of failures is known to be unbroken.
_SUMMARIES = {
    VISION: "The agent cannot see images: the vision model keeps failing.",
    SPEECH: "The agent cannot hear voice messages: transcription keeps failing.",
    COMPRESSION: "Long conversations are not summarised: the compression model keeps failing.",
    REVIEW: "The agent learns nothing from its conversations: background reviews keep failing.",
    JUDGE: "Goals go unchecked: the model that judges them keeps failing.",
}
_CHECK_SPEECH = "Check the provider under `stt` in config.yaml, and its key."
_FAILURES = 3
_ONE_CALL_S = 20  # one failure can leave several lines, and be retried at once
_ONE_COMPRESSION_S = 60
_DAY_S = 86_400
_TITLED_SESSIONS = 3


class State(SavedState):
    failures: dict[str, Streak] = {}  # by task
    new_sessions: int = 0  # since a title last failed


class AuxiliaryFailure(Rule):
    name = "auxiliary_failure"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._task_failed, auxiliary.AuxiliaryFailed),
            **on(self._task_failed, auxiliary.AuxiliaryExhausted),
            **on(self._task_done, auxiliary.AuxiliaryDone),
            **on(self._tool_ended, tools.ToolEnded),
            **on(self._summary_failed, compression.SummaryFailed),
            **on(self._compressed, compression.CompressionDone),
            **on(self._reviewed, turns.ReviewDone),
            **on(self._reviewed, turns.ReviewFailed),
            **on(self._turn_started, turns.TurnStart),
        }

    def on_fact(self, fact: Fact) -> None:
        # A review that fails has used tokens too.
        if isinstance(fact, ModelUsage) and fact.output_tokens and fact.task != REVIEW:
            self._worked(fact.task, fact.ts - _ONE_CALL_S)

    def _task_failed(
        self, event: auxiliary.AuxiliaryFailed | auxiliary.AuxiliaryExhausted, place: Place | None
    ) -> None:
        self._failed(event.task, event, event.error)

    def _task_done(self, event: auxiliary.AuxiliaryDone, place: Place | None) -> None:
        self._worked(event.task, event.ts)

    def _tool_ended(self, event: tools.ToolEnded, place: Place | None) -> None:
        if event.tool not in VISION_TOOLS:
            return
        if isinstance(event, tools.ToolCompleted):
            self._worked(VISION, event.ts)
        elif isinstance(event, tools.ToolFailure) and (error := vision_error(event.preview)):
            self._failed(VISION, event, error)

    def _summary_failed(self, event: compression.SummaryFailed, place: Place | None) -> None:
        self._failed(COMPRESSION, event, event.error)

    def _compressed(self, event: LogEvent, place: Place | None) -> None:
        """Hermes also calls it done when it has dropped the history for want of a summary."""
        streak = self.state.failures.get(COMPRESSION)
        if streak and event.ts - streak.last_ts > _ONE_COMPRESSION_S:
            self._worked(COMPRESSION, event.ts)

    def _reviewed(self, event: turns.ReviewDone | turns.ReviewFailed, place: Place | None) -> None:
        if isinstance(event, turns.ReviewFailed):
            self._failed(REVIEW, event, event.message)
        elif event.result != "error":
            self._worked(REVIEW, event.ts)

    def _turn_started(self, event: turns.TurnStart, place: Place | None) -> None:
        """Each new session asks for a title, so a few that pass in silence show that it works."""
        asks = not event.history and not event.origin and event.platform not in UNTITLED_PLATFORMS
        if asks and TITLE in self.state.failures:
            self.state.new_sessions += 1
            if self.state.new_sessions >= _TITLED_SESSIONS:
                self._worked(TITLE, event.ts)

    def _failed(self, task: str, event: LogEvent, error: str) -> None:
        last = self.state.failures.get(task)
        repeated = last is not None and event.ts - last.last_ts < _ONE_CALL_S
        if repeated or (task == VISION and is_bad_image(error)):
            return
        if task == TITLE:
            self.state.new_sessions = 0
        memory_s = 7 * _DAY_S if task in _SUMMARIES or task == TITLE else _DAY_S
        streak = extend(self.state.failures, task, event, memory_s)
        if streak.count < _FAILURES:
            return
        draft = Draft(
            KIND,
            _SUMMARIES.get(task, f"A side call to a model keeps failing: {task}."),
            [
                f"{streak.count} failures in {format_duration(streak.seconds)}, with no success",
                f"reason: {provider_reason(error)}",
            ],
            severity="alert" if task in _SUMMARIES else "suspect",
            next_step=_CHECK_SPEECH if task == SPEECH else None,
            quotes=[f"log: {event.message}"],
            subject=task,
        )
        self.findings.begin(task, draft, Location(f"{task} {streak.first_stamp}", streak.first_ts))
        self.findings.expire(KIND, task, event.ts + memory_s)

    def _worked(self, task: str, ts: float) -> None:
        streak = self.state.failures.get(task)
        if streak and ts >= streak.last_ts:
            del self.state.failures[task]
            self.findings.end(KIND, task, ts)
