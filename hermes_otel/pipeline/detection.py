"""Shows the detectors what one profile's pipeline sees."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from hermes_otel.assemble.open_work import OpenWork
from hermes_otel.feed.feed import Feed
from hermes_otel.feed.status import StatusReader
from hermes_otel.hermes.layout import DEFAULT_PROFILE, Layout, has_data, home_layouts, root_of
from hermes_otel.hermes.logs import is_routine
from hermes_otel.model.anomalies import ErrorBoundary
from hermes_otel.model.check import Check
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Fact, JobRun
from hermes_otel.model.finding import Finding
from hermes_otel.model.health import SourceHealth
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn
from hermes_otel.pipeline.config import PipelineConfig

if TYPE_CHECKING:
    from hermes_otel.detect.examiner import Drafts

_TURNS_AT_ONCE = 64  # each holds its text until it has been judged


class Detection:
    """Input is queued: many turns are joined, then judged, which is kinder to the CPU's caches."""

    def __init__(self, layout: Layout, config: PipelineConfig, saved: bytes | None) -> None:
        # Imported here: `spans` runs no detectors, and should not pay for loading them.
        from hermes_otel.detect.engine import Detectors
        from hermes_otel.detect.rules.gateway.gateway_down import GatewayDown
        from hermes_otel.detect.shared_gateway import SharedGateway
        from hermes_otel.status.evidence import RULES_WITH_EVIDENCE, Evidence

        self._layout = layout
        outages = config.outages.setdefault(root_of(layout.home), {}) if layout.home else {}
        self._shared = SharedGateway(outages, self._has_shared_gateway)
        self._detectors = Detectors(
            config.settings.detect,
            instance=config.instance_of(layout),
            id_scope=config.id_scope(layout),
            profile=layout.profile,
            redactor=config.gate.redactor,
            counts=config.health.counts,
            saved=saved,
            rules=RULES_WITH_EVIDENCE,
            outside_cause=self._shared.cause_of,
        )
        evidence = self._detectors.rule(Evidence.name)
        self._evidence = evidence if isinstance(evidence, Evidence) else None
        self._gateway = self._detectors.rule(GatewayDown.name)
        self._status = HomeStatus()
        self._queue: deque[tuple[Callable[..., None], tuple[object, ...]]] = deque()
        self._turns: list[Turn] = []  # those among the queued
        self._examined: deque[tuple[Turn, Drafts]] = deque()
        self._boundary = ErrorBoundary(config.health.counts, "judging Hermes' work")

    def line(self, event: LogEvent, place: Place | None) -> None:
        if event.kind or not is_routine(event):
            self._queue.append((self._detectors.on_line, (event, place)))

    def fact(self, fact: Fact) -> None:
        self._queue.append((self._detectors.on_fact, (fact,)))

    def earlier_run(self, fact: JobRun) -> None:
        """It is from before the period that is read, so it is only remembered."""
        if self._evidence is not None:
            self._queue.append((self._evidence.on_fact, (fact,)))

    def finished(self, work: Turn | Span) -> None:
        if isinstance(work, Span):
            self._queue.append((self._detectors.on_span, (work,)))
            return
        self._queue.append((self._on_turn, ()))
        self._turns.append(work)
        if len(self._turns) == _TURNS_AT_ONCE:
            self.judge_queued()

    def judge_queued(self) -> None:
        queue, turns, self._turns = self._queue, self._turns, []
        if turns:
            self._examined = deque(zip(turns, self._detectors.examine(turns), strict=True))
            del turns  # so that each is freed once it has been judged
        while queue:
            handler, arguments = queue.popleft()
            try:
                handler(*arguments)
            except Exception as error:  # as `with`, which would cost a call for every input
                self._boundary.report(error)

    def tick(self, now: float, work: OpenWork, feed: Feed, woke_ts: float | None) -> None:
        self.judge_queued()
        sources = list(feed.health.values())
        if self._layout.home is not None:
            sources.append(home_health(self._layout))
        moment = Moment(
            now=now,
            open_turns=work.turns,
            open_spans=work.containers,
            sources=sources,
            log_ends=feed.logs.ends,
            woke_ts=woke_ts,
        )
        self._status = feed.status()
        self._detectors.on_clock(moment, self._status)

    def checks(self, now: float, *, judged: bool) -> list[Check]:
        """As of the last tick. `judged`: the clock of that tick had reached `now`."""
        from hermes_otel.status.observed import Observer

        if self._evidence is None or self._gateway is None:
            return []
        return Observer(self._evidence, self._gateway.state, self._status, now).checks(
            judged=judged
        )

    def take(self) -> list[Finding]:
        self.judge_queued()
        findings = self._detectors.take()
        self._shared.note(findings)
        return findings

    def state(self) -> object | None:
        return self._detectors.state()

    def _on_turn(self) -> None:
        self._detectors.on_turn(*self._examined.popleft())

    def _has_shared_gateway(self) -> bool:
        """Asked of the files, since a history is judged before the clock first ticks."""
        gateway = StatusReader(self._layout.home).read().gateway if self._layout.home else None
        return gateway is not None and gateway.shared


def home_health(layout: Layout, instance: str = "") -> SourceHealth:
    health = SourceHealth(instance=instance, profile=layout.profile, source="home")
    try:
        health.present = layout.home is not None and layout.home.is_dir()
    except OSError:
        health.present = False
    if not health.present:
        health.problem = f"{layout.home} is not there. Check --home, or the mount."
    elif _is_empty(layout):
        health.problem = f"Hermes has written nothing in {layout.home}. Check --home, or the mount."
    return health


def _is_empty(layout: Layout) -> bool:
    """A named profile may be unused so far, and so may a home whose profiles do all the work."""
    if layout.home is None or layout.profile != DEFAULT_PROFILE:
        return False
    try:
        return not has_data(layout) and not any(map(has_data, home_layouts(layout.home)[1:]))
    except OSError:
        return False  # the source that cannot be read says so itself
