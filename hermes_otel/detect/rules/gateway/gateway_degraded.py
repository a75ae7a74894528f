"""The gateway is alive, but its event loop blocks, or it runs out of something."""

from collections.abc import Mapping

from msgspec import Struct, field

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.exhaustion import LINES_WITH_ERRORS, Resource, exhausted_in_line
from hermes_otel.hermes.lines import gateway, resources
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus, Memory

KIND = Kind(
    name="gateway_degraded",
    severity="alert",
    layer="harness",
    next_step="Restart the gateway, and check the limits on its memory, files and threads.",
    caused_during=("gateway_down",),
    explains=("task_stuck", "tool_broken", "transcript_lost"),
)
_LOOP, _FROZEN, _GROWTH, _MEMORY = "event loop", "frozen", "memory growth", "memory"
_RUN_OUT: dict[Resource | None, str] = {
    "descriptors": "file descriptors",
    "memory": _MEMORY,
    "threads": "threads",
}
_FIND_BLOCKER = "Read the stack that errors.log has at that time: it names the call that blocks."
_QUIET_S = 3600  # no line says that any of these is over
_SHORTEST_STALL_S, _LONGEST_STALL_S = 10, 1800  # a longer one, told only afterwards, was sleep
_STALLS, _STALLED_S, _LONG_STALLED_S = 3, 40, 60
_SHORT_LINES = 3
_MIB, _GIB = 2**20, 2**30
_LEAST_FREE, _LEAST_FREE_SHARE = 64 * _MIB, 0.05  # where Hermes itself stops starting workers
_LARGE_SHARE = 0.25
# Loading a local model is one large step. A leak is many.
_LEAK_BYTES, _STEP, _STEPS = 2 * _GIB, 1.15, 5


class Stalls(Struct):
    """The recent times that the event loop was blocked."""

    first_ts: float = 0.0
    last_ts: float = 0.0
    count: int = 0
    earlier_s: float = 0.0  # all but the latest, together
    latest_s: float = 0.0


class Growth(Struct):
    """How the gateway's memory has risen since it was last small."""

    first_bytes: int = 0
    step_bytes: int = 0
    steps: int = 0


class State(SavedState):
    stalls: Stalls = field(default_factory=Stalls)
    shortages: dict[str, Streak] = {}
    growth: Growth = field(default_factory=Growth)
    heartbeat_ts: float = 0.0


class GatewayDegraded(Rule):
    name = "gateway_degraded"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **dict.fromkeys(LINES_WITH_ERRORS, self._logged),
            **on(self._blocked, resources.LoopBlocked),
            **on(self._frozen, gateway.GatewayFrozen),
            **on(self._memory_short, resources.MemoryShort),
            **on(self._measured, resources.MemoryMeasured),
            **on(self._service_died, gateway.GatewayTaskDead),
            **on(self._process_ended, gateway.GatewayStarting, gateway.GatewayStopped),
        }

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        self._check_heartbeat(moment.now, status)
        ts, memory = status.heartbeat_ts, status.memory
        if not ts or memory is None or ts <= max(self.state.heartbeat_ts, self.history.started_ts):
            return
        self.state.heartbeat_ts = ts
        self._note_size(memory.gateway, ts)
        if evidence := _shortage(memory):
            self._begin(_MEMORY, Draft(KIND, "The gateway is running out of memory.", evidence), ts)

    def _check_heartbeat(self, now: float, status: HomeStatus) -> None:
        """The loop writes the heartbeat, and a thread the cron tick. One alone has stopped."""
        beat_ts, tick_ts = status.heartbeat_ts or now, status.tick_ts or 0.0
        grace_s = self.limits.gateway_grace
        alive = now - tick_ts < grace_s < tick_ts - beat_ts
        if not alive or not self.findings.is_raised("gateway_down", "gateway"):
            self.findings.end(KIND, _FROZEN, min(now, max(beat_ts, tick_ts)))
        elif not self.findings.has(KIND, _FROZEN):
            draft = _blocking("its heartbeat has stopped, while its cron thread still ticks")
            draft.severity, draft.subject = "suspect", _LOOP
            draft.next_step = "Restart the gateway; a frozen one may need SIGKILL."
            self.findings.begin(_FROZEN, draft, Location(f"{_FROZEN} {beat_ts:.0f}", beat_ts))

    def _logged(self, event: LogEvent, place: Place | None) -> None:
        if what := _RUN_OUT.get(exhausted_in_line(event)):
            count = extend(self.state.shortages, what, event, _QUIET_S).count
            draft = Draft(KIND, f"Hermes has run out of {what}.", [f"errors that say so: {count}"])
            draft.severity = "alert" if count > 1 else "suspect"
            self._begin(what, draft, event.ts, event)

    def _memory_short(self, event: LogEvent, place: Place | None) -> None:
        count = extend(self.state.shortages, _MEMORY, event, _QUIET_S).count
        if count >= _SHORT_LINES:
            evidence = [f"Hermes' own warnings of it: {count}"]
            draft = Draft(KIND, "The gateway is running out of memory.", evidence)
            self._begin(_MEMORY, draft, event.ts, event)

    def _blocked(self, event: resources.LoopBlocked, place: Place | None) -> None:
        stalls = self.state.stalls
        same = event.ts - event.seconds < stalls.last_ts and event.ts >= stalls.last_ts
        brief = event.seconds < _SHORTEST_STALL_S and not event.overdue
        if brief or (event.seconds > _LONGEST_STALL_S and not same):
            return
        if event.ts - stalls.last_ts > _QUIET_S:
            stalls = self.state.stalls = Stalls(event.ts)
        if not same:
            stalls.count += 1
            stalls.earlier_s, stalls.latest_s = stalls.earlier_s + stalls.latest_s, 0.0
        stalls.last_ts, stalls.latest_s = event.ts, max(stalls.latest_s, event.seconds)
        total_s = stalls.earlier_s + stalls.latest_s
        if stalls.count >= _STALLS or total_s >= _STALLED_S:
            draft = _blocking(f"stalls: {stalls.count}, at least {format_duration(total_s)} in all")
            draft.severity = "alert" if total_s >= _LONG_STALLED_S else "suspect"
            self._begin(_LOOP, draft, event.ts, event)

    def _frozen(self, event: LogEvent, place: Place | None) -> None:
        self._begin(_LOOP, _blocking("its own watchdog ended the process"), event.ts, event)

    def _service_died(self, event: gateway.GatewayTaskDead, place: Place | None) -> None:
        summary = "One of the gateway's background services has died, and is no longer restarted."
        draft = Draft(KIND, summary, [f"service: {event.task}"], subject=event.task)
        draft.next_step = "Read its traceback in errors.log, and restart the gateway."
        self.findings.begin(event.task, draft, Location(f"{event.task} {event.stamp}", event.ts))

    def _measured(self, event: resources.MemoryMeasured, place: Place | None) -> None:
        self._note_size(event.gateway_bytes, event.ts)

    def _note_size(self, size: int | None, ts: float) -> None:
        growth = self.state.growth
        if not size:
            return
        if not growth.first_bytes or 2 * size < growth.step_bytes:
            self.state.growth = Growth(size, size)
            self.findings.end(KIND, _GROWTH, ts)
        elif size >= _STEP * growth.step_bytes:
            growth.step_bytes, growth.steps = size, growth.steps + 1
            if size >= _LEAK_BYTES and growth.steps >= _STEPS:
                evidence = [f"from {growth.first_bytes // _MIB:,} MiB to {size // _MIB:,} MiB"]
                summary = "The gateway's memory keeps growing."
                draft = Draft(KIND, summary, evidence, severity="suspect", subject=_GROWTH)
                self.findings.begin(_GROWTH, draft, Location(f"{_GROWTH} {ts:.0f}", ts))

    def _process_ended(self, event: LogEvent, place: Place | None) -> None:
        self.state.growth = Growth()
        self.state.shortages.clear()
        for name in self.findings.names(KIND):
            if name != _LOOP:  # what blocked it is still there in the next process
                self.findings.end(KIND, name, event.ts)

    def _begin(self, name: str, draft: Draft, ts: float, event: LogEvent | None = None) -> None:
        draft.subject, draft.quotes = name, [f"log: {event.message}"] if event else []
        self.findings.begin(name, draft, Location(f"{name} {event.stamp if event else ts}", ts))
        self.findings.expire(KIND, name, ts + _QUIET_S)


def _blocking(evidence: str) -> Draft:
    summary = "The gateway's event loop blocks, and nothing is served meanwhile."
    return Draft(KIND, summary, [evidence], next_step=_FIND_BLOCKER)


def _shortage(memory: Memory) -> list[str]:
    """A host that a local model keeps nearly full is no fault of the gateway's."""
    used, total, free = memory.gateway or 0, memory.host_total, memory.host_available
    if free is None or not total:
        return []
    crowds_out = free < _LEAST_FREE_SHARE * total and used > _LARGE_SHARE * total
    if free >= _LEAST_FREE and not crowds_out:
        return []
    evidence = [f"free on the host: {free // _MIB:,} of {total // _MIB:,} MiB"]
    return [*evidence, f"used by the gateway: {used // _MIB:,} MiB"] if used else evidence
