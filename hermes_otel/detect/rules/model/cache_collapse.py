"""A model's prompt cache has stopped hitting, where it used to."""

from msgspec import Struct

from hermes_otel.detect.baseline import BadRun, Baseline, Setup, model_key, setup_of
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import recall, remember
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.lines.models import LlmCall
from hermes_otel.model.attributes import CACHED_TOKENS, INPUT_TOKENS
from hermes_otel.model.span import Span
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="cache_collapse",
    severity="alert",
    layer="harness",
    next_step="Undo what changed, or look for a plugin or a proxy that rewrites the prompt.",
)
_WARM_S = 270  # the shortest-lived caches last five minutes
_LEAST_TOKENS = 4096  # some providers cache nothing shorter
_HIT_SHARE = 0.6  # of the last call's prompt; a system prompt that alone is cached falls short
_LEAST_MISSES, _SURE_MISSES = 8, 16
_OPENINGS = " at the start of a turn"
_HOUR_S, _WEEK_S = 3600, 7 * 86_400


class LastCall(Struct, array_like=True, gc=False):
    start_ts: float
    route: str
    tokens: int


class State(SavedState):
    models: dict[str, Baseline] = {}
    last_calls: dict[str, LastCall] = {}  # by session, while its cache may be warm


class CacheCollapse(Rule):
    """Only a call that should hit counts: the same route, soon after, with no shorter a prompt."""

    name = "cache_collapse"
    kinds = (KIND,)
    depends_on = (LlmCall,)
    state: State

    def on_turn(self, turn: Turn) -> None:
        if not turn.logged or turn.origin == "background_review":
            return
        session, last_calls = turn.span.session_id or "", self.state.last_calls
        last = last_calls.pop(session, None)
        opening = True
        for call in turn.model_calls:
            tokens = call.count(INPUT_TOKENS)
            if not tokens or call.status != "ok":
                continue
            setup = setup_of(call, self.history.started_ts)
            this = LastCall(call.start_ts, f"{setup.provider} {setup.model}", tokens)
            if last and _should_hit(last, this):
                name, cached = model_key(setup.model), call.count(CACHED_TOKENS)
                share, missed = cached / tokens, cached < _HIT_SHARE * last.tokens
                self._judge(name, call, setup, share, missed=missed)
                # A prompt that is rebuilt for each turn costs one miss among many hits.
                if opening and not self.findings.has(KIND, name):
                    self._judge(name + _OPENINGS, call, setup, share, missed=missed)
            last, opening = this, False
        if last:
            remember(last_calls, session, last)
            while last_calls[stalest := next(iter(last_calls))].start_ts < last.start_ts - _HOUR_S:
                del last_calls[stalest]

    def _judge(self, name: str, call: Span, setup: Setup, share: float, *, missed: bool) -> None:
        baseline = recall(self.state.models, name, Baseline)
        baseline.add([share], setup, call.start_ts, call.span_id, bad=missed)
        run = baseline.run
        if run is None:
            self.findings.end(KIND, name, call.end_ts)
        elif missed and baseline.shifted and run.bad_calls >= _LEAST_MISSES:
            draft = _draft(baseline, run)
            if name.endswith(_OPENINGS):
                draft.evidence.append("only the first call of each turn is counted")
            where = Location(f"{name} {run.key}", run.first_ts, model=setup.model)
            self.findings.begin(name, draft, where)
            self.findings.expire(KIND, name, call.end_ts + _WEEK_S)


def _should_hit(last: LastCall, this: LastCall) -> bool:
    warm = this.route == last.route and 0 <= this.start_ts - last.start_ts <= _WARM_S
    return warm and _LEAST_TOKENS <= last.tokens <= this.tokens


def _draft(baseline: Baseline, run: BadRun) -> Draft:
    # Hermes logs no hit and no figure alike, and another provider may just not report them.
    unreported = run.setup.provider != baseline.setup.provider and not run.total
    return Draft(
        KIND,
        f"The prompt cache of {run.setup.model} has stopped hitting, so each call costs more.",
        [
            f"cached: {baseline.means[0]:.0%} of each prompt before, {run.mean:.0%} now",
            f"misses: {run.bad_calls} of {run.calls} calls that should have hit",
            *baseline.since(),
            *["the new provider may cache without saying so"] * unreported,
        ],
        severity="alert" if run.bad_calls >= _SURE_MISSES and not unreported else "suspect",
        subject=run.setup.model,
    )
