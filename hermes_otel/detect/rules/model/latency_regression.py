"""A model or a tool is far slower than it used to be, at work of the same size."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import field

from hermes_otel.detect.baseline import BadRun, Baseline, Setup, model_key, setup_of
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import recall, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.models import LlmCall
from hermes_otel.hermes.lines.tools import ToolCompleted
from hermes_otel.hermes.origins import job_of
from hermes_otel.hermes.tool_faults import TIMED_BY_INPUT
from hermes_otel.hermes.tools import TERMINAL, current_name
from hermes_otel.model.attributes import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS
from hermes_otel.model.durations import format_duration
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="latency_regression",
    severity="suspect",
    layer="environment",
    next_step="Undo what changed, or check the load on its server. `hermes-otel stats` has more.",
)
_SLOW_CALLS, _SLOW_COMMANDS = 6, 8
_EVEN = 1.5
_ONE_PIECE_OF_WORK_S = 2 * 3600
_LEAST_S = 600  # providers have slow minutes
_ALERT_FACTOR = 8
_WEEK_S = 7 * 86_400
# Added to each size, so that a small one does not pass for many times a smaller.
_BASE_TOKENS, _BASE_PROMPT, _BASE_CHARS = 50, 2000, 2000


class Slow(NamedTuple):
    """How much slower than usual a call must be to count as slow."""

    factor: float  # times the usual
    added_s: float  # and this much longer, for a person to notice


_SLOW_MODEL, _SLOW_TOOL = Slow(3, 8), Slow(5, 3)


class State(SavedState):
    models: dict[str, Baseline] = {}
    tools: dict[str, Baseline] = {}
    slow_sessions: dict[str, str] = {}  # by tool: the session in which its run began
    setup: Setup = field(default_factory=Setup)  # of the last turn


class LatencyRegression(Rule):
    name = "latency_regression"
    kinds = (KIND,)
    depends_on = (LlmCall, ToolCompleted)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return on(self._tool_completed, ToolCompleted)

    def on_turn(self, turn: Turn) -> None:
        if not turn.logged:
            return
        self.state.setup = setup_of(turn.span, self.history.started_ts)
        for call in turn.model_calls:
            facts: dict[str, Any] = call.attributes
            if call.status != "ok" or call.timing != "measured" or OUTPUT_TOKENS not in facts:
                continue
            setup, tokens = setup_of(call, self.history.started_ts), facts[INPUT_TOKENS]
            values = [
                call.end_ts - call.start_ts,
                facts[OUTPUT_TOKENS] + _BASE_TOKENS,
                max(tokens - facts.get(CACHED_TOKENS, 0), 0) + _BASE_PROMPT,
                tokens + _BASE_PROMPT,
            ]
            name = model_key(setup.model)
            baseline = recall(self.state.models, name, Baseline)
            slow = _is_slow(baseline, values, _SLOW_MODEL)
            baseline.add(values, setup, call.start_ts, call.span_id, bad=slow)
            if run := self._lasting_run(f"model {name}", baseline, call.end_ts, slow=slow):
                draft = _draft(f"The model {setup.model}", setup.model, baseline, run)
                if run.mean >= _ALERT_FACTOR * baseline.means[0]:
                    draft.severity = "alert"
                self._begin(f"model {name}", draft, run, call.end_ts, setup.model)

    def _tool_completed(self, event: ToolCompleted, place: Place | None) -> None:
        name, state = current_name(event.tool), self.state
        # A job runs the same slow command every time.
        if name in TIMED_BY_INPUT or (name == TERMINAL and job_of(event.tag)):
            return
        baseline = recall(state.tools, name, Baseline)
        values = [event.seconds, event.chars + _BASE_CHARS]
        slow = _is_slow(baseline, values, _SLOW_TOOL)
        if slow and baseline.run is None:
            remember(state.slow_sessions, name, event.tag)
        setup = Setup("", "", state.setup.version, self.history.started_ts)
        baseline.add(values, setup, event.ts, f"{name} {event.stamp}", bad=slow)
        run = self._lasting_run(f"tool {name}", baseline, event.ts, slow=slow)
        if run and _beyond_input(name, run, event, state.slow_sessions.get(name)):
            draft = _draft(f"The tool {name}", name, baseline, run)
            self._begin(f"tool {name}", draft, run, event.ts, None)

    def _lasting_run(
        self, name: str, baseline: Baseline, ts: float, *, slow: bool
    ) -> BadRun | None:
        run = baseline.run
        if run is None:
            self.findings.end(KIND, name, ts)
            return None
        lasting = run.bad_calls >= _SLOW_CALLS and ts - run.first_ts >= _LEAST_S
        return run if slow and lasting and baseline.shifted else None

    def _begin(self, name: str, draft: Draft, run: BadRun, ts: float, model: str | None) -> None:
        self.findings.begin(name, draft, Location(run.key, run.first_ts, model=model))
        self.findings.expire(KIND, name, ts + _WEEK_S)


def _is_slow(baseline: Baseline, values: list[float], slow: Slow) -> bool:
    """Time grows at most in step with the size that has grown most, so that much is allowed."""
    if not baseline.means or values[0] < baseline.means[0] + slow.added_s or not baseline.known:
        return False
    growth = max(size / usual for size, usual in zip(values[1:], baseline.means[1:], strict=True))
    return values[0] > slow.factor * baseline.means[0] * max(growth, 1)


def _beyond_input(name: str, run: BadRun, event: ToolCompleted, first_session: str | None) -> bool:
    """A huge folder or a slow site makes a tool slow too, but only for one piece of work."""
    elsewhere = event.tag != first_session
    if name == TERMINAL:  # commands differ, so the same time for all is a delay added to each
        return elsewhere and run.calls >= _SLOW_COMMANDS and run.highest <= _EVEN * run.lowest
    return elsewhere or event.ts - run.first_ts >= _ONE_PIECE_OF_WORK_S


def _draft(what: str, subject: str, baseline: Baseline, run: BadRun) -> Draft:
    usual_s = max(baseline.means[0], 0.01)  # the log's resolution
    return Draft(
        KIND,
        f"{what} takes {run.mean / usual_s:.0f} times as long as it used to.",
        [
            f"a mean call: {format_duration(usual_s)} before, {format_duration(run.mean)} now",
            f"slow for their size: {run.bad_calls} of {run.calls} calls",
            *baseline.since(),
        ],
        subject=subject,
    )
