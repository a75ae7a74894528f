"""A kanban card is ready and never starts, has a silent worker, or runs again and again."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.tasks import DispatcherFailed, DispatcherStuck
from hermes_otel.hermes.tables import kanban
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Fact, TaskEvent, TaskRun
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus, Task, TaskQueue

KIND = Kind(
    name="task_stuck",
    severity="alert",
    layer="harness",
    next_step="Run `hermes kanban diagnostics`, and `hermes kanban show` for that card.",
    caused_during=("gateway_down",),
)
_WAITING, _LOOP, _DISPATCHER = "waiting ", "loop ", "dispatcher"
_START_S = 900  # the dispatcher looks once a minute, and backs off for five
_LONG_S = 3900  # Hermes' own holds and checks take an hour
_MOST_CARDS = 10
_FUTILE_RUNS = 4
_REPEATING_WEIGHT = 1 / 3  # waiting out a quota and rounds of review take several runs
_DISPATCH_FAILURES, _DISPATCH_S = 3, 300


class Runs(Struct):
    """Of one card, one soon after the other, with nobody stepping in."""

    first_ts: float
    first_id: int
    last_ts: float
    count: int = 0
    weight: float = 0.0


class Wait(NamedTuple):
    """A card that is held up, and for how long that is normal."""

    card: Task
    since_ts: float
    limit_s: float
    severity: Severity
    why: str


class State(SavedState):
    runs: dict[str, Runs] = {}  # by card
    dispatch_failures: dict[str, Streak] = {}
    idle_warning_ts: float = 0.0  # when the dispatcher last said that it has work and starts none


class TaskStuck(Rule):
    name = "task_stuck"
    kinds = (KIND,)
    depends_on = ("tasks", "task_runs", "task_events")
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {**on(self._warned, DispatcherStuck), **on(self._tick_failed, DispatcherFailed)}

    def on_fact(self, fact: Fact) -> None:
        if isinstance(fact, TaskRun) and fact.ended_ts is not None:
            if fact.outcome in kanban.SETTLING_OUTCOMES:
                self._settled(fact)
            else:
                self._ran(fact)
        elif isinstance(fact, TaskEvent) and fact.kind in ("unblocked", "completed", "archived"):
            self._settled(fact)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        queue, history = status.queue, self.history
        if queue is None or history.stopped_on_purpose:
            return
        waits = dict(self._waits(queue, moment.now))
        for name in self.findings.names(KIND):
            if name.startswith(_WAITING) and name not in waits:
                self.findings.end(KIND, name, moment.now)
        awake_ts = max(history.woke_ts, history.started_ts)
        for name, wait in waits.items():
            overdue = moment.now - max(wait.since_ts, awake_ts) > wait.limit_s
            if overdue and not self.findings.has(KIND, name):
                self.findings.begin(name, _draft(wait, moment.now), Location(name, wait.since_ts))

    def _waits(self, queue: TaskQueue, now: float) -> Iterator[tuple[str, Wait]]:
        for wait in islice(
            filter(None, (_own_wait(card, now) for card in queue.tasks)), _MOST_CARDS
        ):
            yield f"{_WAITING}{wait.card.id} {wait.since_ts:.0f}", wait
        # Any running card may hold the last slot, and the limit is not recorded.
        if any(card.state == "running" for card in queue.tasks):
            return
        waits = [one for card in queue.tasks if (one := self._idle_wait(card, queue))]
        if waits:  # they have one cause, so the first stands for all
            wait = min(waits, key=lambda one: one.since_ts + one.limit_s)
            yield f"{_WAITING}queue {queue.last_start_ts or 0:.0f}", wait

    def _idle_wait(self, card: Task, queue: TaskQueue) -> Wait | None:
        if card.state in ("blocked", "other") or not card.assignee or _own_wait(card, 0.0):
            return None
        since_ts = max(card.since_ts, queue.last_end_ts or 0.0)
        dispatched = bool(card.held_back) or self.state.idle_warning_ts > since_ts
        if card.state == "review" and not dispatched:  # it may be a person's to review
            return None
        if not card.has_worker and not dispatched:
            return Wait(card, since_ts, _LONG_S, "suspect", "its assignee is not a profile")
        # With no gateway, someone may be dispatching by hand.
        severity: Severity = "alert" if dispatched or self.history.gateway_since else "suspect"
        return Wait(card, since_ts, _START_S, severity, "no other card is running")

    def _warned(self, event: LogEvent, place: Place | None) -> None:
        self.state.idle_warning_ts = event.ts

    def _tick_failed(self, event: LogEvent, place: Place | None) -> None:
        streak = extend(self.state.dispatch_failures, _DISPATCHER, event, _START_S)
        if streak.count >= _DISPATCH_FAILURES and streak.seconds >= _DISPATCH_S:
            draft = Draft(
                KIND,
                "The kanban dispatcher keeps failing, so cards cannot start.",
                [f"{streak.count} failures in {format_duration(streak.seconds)}"],
                next_step="Read its error in errors.log.",
                quotes=[f"log: {event.message}"],
                subject=_DISPATCHER,
            )
            self.findings.begin(_DISPATCHER, draft, Location(streak.first_stamp, streak.first_ts))
            self.findings.expire(KIND, _DISPATCHER, event.ts + _START_S)

    def _ran(self, run: TaskRun) -> None:
        runs = self.state.runs.get(run.task_id)
        if runs is None or run.started_ts - runs.last_ts > _START_S:
            runs = Runs(run.started_ts, run.id, run.ts)
        remember(self.state.runs, run.task_id, runs)
        repeating = run.outcome in kanban.REPEATING_OUTCOMES
        runs.last_ts, runs.count = run.ts, runs.count + 1
        runs.weight += _REPEATING_WEIGHT if repeating else 1
        if round(runs.weight, 2) >= _FUTILE_RUNS:
            draft = Draft(
                KIND,
                f"The kanban card {run.task_id} runs again and again, and is never done.",
                [
                    f"{runs.count} runs in {format_duration(run.ts - runs.first_ts)}",
                    f"the last ended as: {run.outcome or 'unknown'}",
                ],
                severity="suspect" if repeating else "alert",
                quotes=[run.title and f"title: {run.title}", run.error and f"error: {run.error}"],
                subject=run.task_id,
            )
            where = Location(f"{run.board} run {runs.first_id}", runs.first_ts)
            self.findings.begin(_LOOP + run.task_id, draft, where)
            self.findings.expire(KIND, _LOOP + run.task_id, run.ts + _LONG_S)

    def _settled(self, fact: TaskRun | TaskEvent) -> None:
        self.state.runs.pop(fact.task_id, None)
        self.findings.end(KIND, _LOOP + fact.task_id, fact.ts)


def _own_wait(card: Task, now: float) -> Wait | None:
    """What holds this card up however many slots are free."""
    if card.state == "running":
        alive_ts = max(card.since_ts, card.heartbeat_ts or 0.0)
        if now - (card.claim_expires_ts or now) > _START_S:
            return Wait(card, alive_ts, 2 * _START_S, "alert", "its worker's claim has run out")
        if card.heartbeat_ts and now - alive_ts > _LONG_S:
            return Wait(card, alive_ts, _LONG_S, "suspect", "its worker shows no sign of life")
    elif card.held_back == kanban.HELD_BY_OLD_ERROR:
        why = "the dispatcher holds it back for an earlier error about a login or a quota"
        return Wait(card, card.since_ts, _START_S, "alert", why)
    elif card.held_back in kanban.HELD_AS_DONE:
        why = "the dispatcher holds it back, since it looks done"
        return Wait(card, card.since_ts, _LONG_S, "suspect", why)
    return None


def _draft(wait: Wait, now: float) -> Draft:
    card = wait.card
    what = "makes no progress" if card.state == "running" else "is due, and does not start"
    return Draft(
        KIND,
        f"The kanban card {card.id} {what}.",
        [f"nothing has happened for {format_duration(now - wait.since_ts)}", wait.why],
        severity=wait.severity,
        quotes=[card.title and f"title: {card.title}", card.error and f"error: {card.error}"],
        subject=card.id,
    )
