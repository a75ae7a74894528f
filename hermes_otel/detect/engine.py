"""Shows one profile's work to the rules, and gathers what they find."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import cache, partial
from typing import Any, get_type_hints

from hermes_otel.assemble.grace import SILENCE_S
from hermes_otel.detect.examiner import Drafts, examine_all
from hermes_otel.detect.history import HomeHistory
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import Rule, RuleContext
from hermes_otel.detect.rules import RULES
from hermes_otel.detect.saving import SavedParts
from hermes_otel.detect.settings import DetectSettings, Limits
from hermes_otel.detect.tracker import MIGRATIONS, FindingTracker, TrackerState
from hermes_otel.model.anomalies import ErrorBoundary
from hermes_otel.model.errors import InputError
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Fact, ModelUsage
from hermes_otel.model.finding import Finding
from hermes_otel.model.lookup import CannotTellError
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn
from hermes_otel.redact.redactor import Redactor

_LONG_SILENCE_S = 600  # twice the longest pause between Hermes' reconnection attempts
_GIVEN_UP_S = SILENCE_S - 60  # the clock may tick just before silent work is given up

_annotations = cache(get_type_hints)
_Handlers = list[tuple[str, Callable[..., Any]]]  # each with the name of its rule


class Detectors:
    """A rule's error is counted and logged, and costs only that rule the input at hand."""

    def __init__(
        self,
        settings: DetectSettings,
        *,
        instance: str,
        profile: str,
        redactor: Redactor,
        counts: Counter[str],
        saved: bytes | None = None,
        id_scope: str | None = None,
        rules: Sequence[type[Rule]] = RULES,
        outside_cause: Callable[[Finding, str | None], Finding | None] = lambda *_: None,
    ) -> None:
        self._parts, self._counts = SavedParts(saved, counts), counts
        self._history = self._parts.restore("history", HomeHistory, ())
        self._findings = FindingTracker(
            self._parts.restore("tracker", TrackerState, MIGRATIONS),
            {kind.name: kind for rule in rules for kind in rule.kinds},
            settings.severity,
            self._is_silenced,
            instance=instance,
            profile=profile,
            id_scope=id_scope or profile,
            outside_cause=outside_cause,
        )
        context = RuleContext(
            self._findings, settings, Limits(settings), self._history, redactor.find
        )
        self._rules: dict[str, Rule] = {}
        self._on_line: dict[str, _Handlers] = {}
        for rule in rules:
            try:
                self._start(rule, context)
            except InputError:
                raise
            except Exception as error:
                self._failed(rule.name, error)
        self._on_turn, self._on_span = self._handlers("on_turn"), self._handlers("on_span")
        self._on_fact, self._on_clock = self._handlers("on_fact"), self._handlers("on_clock")
        self._examine = self._handlers("examine")
        self._under_way: Container[str] = ()  # spans open at the clock, until the next line

    def on_line(self, event: LogEvent, place: Place | None) -> None:
        ts, findings, history = event.ts, self._findings, self._history
        if ts - history.last_ts > _LONG_SILENCE_S:
            self._end_silence(event)
        history.last_ts = findings.now = ts
        self._under_way = ()
        if ts >= findings.next_ts:
            findings.pass_time(ts)
        for name, handler in self._on_line.get(event.kind, ()):  # as `_run`, for two arguments
            findings.rule = name
            try:
                handler(event, place)
            except Exception as error:
                self._failed(name, error)

    def examine(self, turns: Sequence[Turn]) -> list[Drafts]:
        """What `on_turn` would work out for each, which is quicker done for many at once."""
        return examine_all(turns, self._examine, self._failed)

    def on_turn(self, turn: Turn, examined: Drafts | None = None) -> None:
        findings = self._findings
        drafts = self.examine([turn])[0] if examined is None else examined
        findings.note_chat(turn.span)
        findings.hold_events()
        self._run(self._on_turn, turn)
        for name, draft in drafts:
            findings.rule = name
            findings.report(draft, at_span(turn.span))
        findings.release_events()

    def on_span(self, span: Span) -> None:
        self._findings.note_chat(span)
        # If it was open at the clock, only the input has ended, and the clock has judged it.
        if span.status != "unfinished" or span.span_id not in self._under_way:
            self._run(self._on_span, span)

    def on_fact(self, fact: Fact) -> None:
        if self._on_fact and not isinstance(fact, ModelUsage):  # whose totals may be from later
            self._findings.now = max(self._findings.now, fact.ts)
        self._run(self._on_fact, fact)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        self._findings.now = moment.now
        alive_since = moment.now - _GIVEN_UP_S
        self._under_way = {one.span_id for one in moment.open_spans if one.end_ts > alive_since}
        if moment.woke_ts is not None and moment.woke_ts > self._history.woke_ts:
            self._history.woke_ts = moment.woke_ts
            self._findings.wake(moment.woke_ts, surely=True)
        for name, handler in self._on_clock:
            self._run([(name, partial(handler, moment))], status)
            if moment.now >= self._findings.next_ts:
                self._findings.pass_time(moment.now)

    def take(self) -> list[Finding]:
        """Findings that are new or have changed since the last call."""
        return self._findings.take()

    def rule(self, name: str) -> Rule | None:
        """None if it could not start."""
        return self._rules.get(name)

    def state(self) -> object | None:
        """What to give back as `saved` after a restart, or None if that has not changed."""
        return self._parts.take_changes()

    def _start(self, make: type[Rule], context: RuleContext) -> None:
        rule, shape = make(context), _annotations(make)["state"]
        if shape is not Any:
            rule.state = self._parts.restore(rule.name, shape, rule.migrations)
        for kind, handler in rule.lines().items():
            self._on_line.setdefault(kind, []).append((rule.name, handler))
        self._rules[rule.name] = rule

    def _handlers(self, method: str) -> _Handlers:
        return [
            (name, getattr(rule, method))
            for name, rule in self._rules.items()
            if getattr(type(rule), method) is not getattr(Rule, method)
        ]

    def _run(self, handlers: _Handlers, given: object) -> None:
        findings = self._findings
        for name, handler in handlers:
            findings.rule = name
            try:
                handler(given)
            except Exception as error:
                self._failed(name, error)

    def _failed(self, name: str, error: Exception) -> None:
        if not isinstance(error, CannotTellError):  # which is counted where the look-up failed
            ErrorBoundary(self._counts, f"running the rule {name}").report(error)

    def _is_silenced(self, name: str) -> bool:
        changed, rule = self._history.changed, self._rules.get(name)
        needed = rule.depends_on if changed and rule else ()
        return any((one if isinstance(one, str) else one.kind) in changed for one in needed)

    def _end_silence(self, event: LogEvent) -> None:
        history = self._history
        history.first_ts = history.first_ts or event.ts
        history.quiet_from, history.quiet_until = history.last_ts, event.ts
        # A silence that ends with someone restarting the gateway was a hang, not sleep.
        if not event.kind.startswith("gateway_"):
            self._findings.wake(event.ts, surely=False)
