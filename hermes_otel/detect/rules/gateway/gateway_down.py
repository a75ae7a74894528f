"""The gateway died, froze, failed to start, or never came back from a restart."""

from collections.abc import Mapping
from typing import Literal

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron, gateway, messages, platforms
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import GatewayLifecycle, GatewayStatus, HomeStatus

KIND = Kind(
    name="gateway_down",
    severity="alert",
    layer="harness",
    next_step="Run `hermes gateway status`, then read errors.log and the system's log.",
    caused_during=("platform_down",),
    affects="gateway",
)
NAME = "gateway"
_TRANSITION_S = 420  # beyond the grace: draining, or connecting to each platform in turn
_RESTARTS, _RESTART_PAUSE_S = 4, 300
# `docker stop` sends the same signal as a stray kill, and people do stop and restart at will.
_PERHAPS_MEANT = ("signal", "mid_turn", "loop")
_SUMMARIES = {
    "loop": "The gateway keeps restarting.",
    "crash": "The gateway died without shutting down.",
    "frozen": "The gateway's heartbeat has stopped: it is dead or frozen.",
    "restart": "The gateway stopped in order to restart, and did not come back in time.",
    "signal": "The gateway was stopped from outside Hermes, and did not come back in time.",
    "mid_turn": "The gateway was stopped in mid-turn, perhaps by its own agent, and stayed down.",
    "failure": "The gateway exited with an error.",
    "starting": "The gateway began to start, and never finished.",
}


class State(SavedState):
    phase: Literal["unknown", "starting", "running", "stopping"] = "unknown"
    why: str = ""  # of stopping: a key of the summaries, or "" for on purpose
    run: str = ""  # the stamp of this process's first line, which names its death
    alive_ts: float = 0.0
    frozen_ts: float = 0.0  # the last heartbeat that was found stale
    restarts: dict[str, Streak] = {}
    lost_platform: str | None = None  # the last to fail, which may be why the gateway exits
    stop_logged: bool = False  # by the last process
    logs_stops: bool = False  # by any. Some never do, as on Windows
    busy: bool = False  # with a message or a job


class GatewayDown(Rule):
    name = "gateway_down"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(
                self._alive,
                gateway.GatewayRunning,
                gateway.GatewayIdle,
                platforms.PlatformConnected,
                messages.MessageIn,
                messages.MessageReady,
                platforms.PlatformRetrying,
            ),
            **on(self._note_work, cron.CronStart, cron.CronDone, cron.CronFailed),
            **on(self._note_work, messages.MessageWithdrawn),
            **on(self._crashed, gateway.GatewayCrashed),
            **on(self._restarting, gateway.GatewayReplacing, gateway.GatewayFrozen),
            **on(self._starting, gateway.GatewayStarting),
            **on(self._signalled, gateway.GatewaySignalled),
            **on(self._stopping, gateway.GatewayStopping),
            **on(self._stopping_as_meant, gateway.GatewayDormant),
            **on(self._cut_turns, gateway.GatewayDrainTimeout),
            **on(self._stopped, gateway.GatewayStopped),
            **on(self._count_restart, gateway.GatewayRefused),
            **on(self._failed, gateway.GatewayFailed),
            **on(self._all_down, platforms.PlatformsAllDown),
            **on(self._platform_failed, platforms.PlatformFailed),
        }

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        gateway, history = status.gateway, self.history
        written_ts = (gateway.updated_ts or 0.0) if gateway else 0.0
        if gateway is not None and gateway.shared:
            self._follow_shared(gateway, status.lifecycle)
            return
        if gateway is not None and written_ts >= history.gateway_since:
            self._read(gateway, written_ts)
        if status.lifecycle is not None:
            self._read_exit(status.lifecycle)
        beat_ts = status.heartbeat_ts or 0.0
        # One that other signs of life have long outlasted is left from another version.
        current = beat_ts >= max(history.started_ts, self.state.alive_ts - _TRANSITION_S)
        if not beat_ts or not current or self.state.phase == "stopping":
            return
        last_ts, grace_s = max(beat_ts, self.state.alive_ts), self.limits.gateway_grace
        if moment.now - max(last_ts, history.woke_ts) > grace_s:
            evidence = f"no heartbeat for over {format_duration(grace_s)}"
            self.state.frozen_ts = last_ts
            self._begin("frozen", evidence, last_ts, 0.0)
        elif self.state.phase != "starting" and last_ts > self.state.frozen_ts:
            self.findings.end(KIND, NAME, last_ts)

    def _follow_shared(self, gateway: GatewayStatus, lifecycle: GatewayLifecycle | None) -> None:
        """The default profile reports its faults. This one's rules need its starts and stops."""
        history, unplanned = self.history, gateway.exit_reason or gateway.restart_requested
        history.stopped_on_purpose = gateway.state == "stopped" and not unplanned
        if lifecycle is not None and lifecycle.started_ts:
            history.started_ts = history.gateway_since = lifecycle.started_ts
        for name in self.findings.names(KIND):  # of a gateway that this profile once had
            self.findings.end(KIND, name, self.findings.now)

    def _read_exit(self, lifecycle: GatewayLifecycle) -> None:
        """An exit that Hermes recorded is no crash, whatever the log lacks."""
        ts = lifecycle.exited_ts
        if (
            not lifecycle.running
            and ts
            and ts >= self.state.alive_ts
            and self.state.phase != "stopping"
        ):
            self._stop("failure" if lifecycle.exit_code else "", ts)
            if lifecycle.exit_code:
                evidence, grace_s = f"exit code: {lifecycle.exit_code}", self.limits.gateway_grace
                self._begin("failure", evidence, ts, grace_s, lifecycle.exit_reason)

    def _read(self, gateway: GatewayStatus, ts: float) -> None:
        """The status file tells what the log does not, where that is missing or has no INFO."""
        state, grace_s = gateway.state, self.limits.gateway_grace
        if state != "starting":
            self.findings.end(KIND, "starting", ts)
        if ts < self.state.alive_ts:
            return
        if state in ("running", "degraded"):
            # After an outside signal, Hermes 0.19 writes "running" as it exits.
            exited_ts = self.state.alive_ts + (_TRANSITION_S if self.state.why == "signal" else 2)
            revived = self.state.phase == "stopping" and ts > exited_ts
            if revived or self.state.phase == "starting":
                self._come_up(ts)
            return
        why = None
        if state == "startup_failed" or (state == "stopped" and gateway.exit_reason):
            why = "failure"
        if gateway.restart_requested and state in ("stopped", "draining"):
            why = "restart"
        if state == "starting" and not self.findings.has(KIND, NAME):
            draft = _draft(state, "its state: starting", "")
            due_ts = ts + grace_s + _TRANSITION_S
            self.findings.begin(state, draft, Location(f"{state} {ts:.0f}", ts), due_ts=due_ts)
        if why is not None:
            wait_s = grace_s + _TRANSITION_S * (state == "draining")
            self._begin(why, f"its state: {state}", ts, wait_s, gateway.exit_reason)
        if state in ("stopped", "startup_failed") and self.state.phase != "stopping":
            self._stop(why or "", ts)

    def _starting(self, event: LogEvent, place: Place | None) -> None:
        state = self.state
        reworded = gateway.GatewayStopping.kind in self.history.changed
        vanished = state.phase in ("starting", "running") and not (self.blind or reworded)
        stopping = state.phase == "stopping"
        if vanished and (state.logs_stops or state.busy):
            self._begin(
                "crash", "a new one started, with no stop logged before it", state.alive_ts, 0.0
            )
        elif stopping and state.why and state.busy:
            self._begin("crash", "it was killed while it was stopping", state.alive_ts, 0.0)
        elif stopping and state.why != "failure":
            self.findings.end(KIND, NAME, event.ts)
        elif vanished and not self.findings.is_raised(KIND, NAME):
            self.findings.cancel(KIND, NAME)
        if vanished or (stopping and state.why in ("signal", "restart")):
            self._count_restart(event, place)
        state.busy = False
        self.state.phase, self.state.run, self.state.alive_ts = "starting", event.stamp, event.ts
        history = self.history
        if history.stopped_on_purpose:
            history.resumed_ts = event.ts
        history.started_ts = history.gateway_since = event.ts
        history.stopped_on_purpose = False
        wait_s = self.limits.gateway_grace + _TRANSITION_S
        self._begin("starting", "no platform has connected", event.ts, wait_s)

    def _crashed(self, event: gateway.GatewayCrashed, place: Place | None) -> None:
        if not self.state.stop_logged:  # else it was killed for taking too long to stop
            evidence = "Hermes says so" + ", and suspects that memory ran out" * event.out_of_memory
            self._begin("crash", evidence, self.state.alive_ts or event.ts, 0.0)

    def _note_work(self, event: LogEvent, place: Place | None) -> None:
        self.state.busy = isinstance(event, messages.MessageIn | cron.CronStart)

    def _count_restart(self, event: LogEvent, place: Place | None) -> None:
        """Each may be quick and clean, as when two supervisors keep replacing each other's."""
        streak = extend(self.state.restarts, NAME, event, _RESTART_PAUSE_S)
        if streak.count >= _RESTARTS and not self.findings.is_raised(KIND, NAME):
            evidence = f"{streak.count} restarts in {format_duration(streak.seconds)}"
            where = Location(f"loop {streak.first_stamp}", streak.first_ts)
            self.findings.begin("loop", _draft("loop", evidence, ""), where)
            self.findings.expire(KIND, "loop", event.ts + 2 * _RESTART_PAUSE_S)

    def _alive(self, event: LogEvent, place: Place | None) -> None:
        if isinstance(event, messages.MessageIn | messages.MessageReady):
            self._note_work(event, place)
        if self.state.phase == "running":
            self.state.alive_ts = event.ts
            if self.findings.has(KIND, NAME):
                self.findings.end(KIND, NAME, event.ts)
        # A gateway that is stopping still takes and answers messages for a while.
        elif self.state.phase != "stopping" or event.ts > self.state.alive_ts + _TRANSITION_S:
            if self.state.phase != "starting":
                self.state.run, self.history.gateway_since = event.stamp, event.ts
            self._come_up(event.ts)

    def _come_up(self, ts: float) -> None:
        self.state.phase, self.state.alive_ts, self.state.lost_platform = "running", ts, None
        self.state.stop_logged = False
        self.history.stopped_on_purpose = False
        self.findings.end(KIND, NAME, ts)

    def _signalled(self, event: gateway.GatewaySignalled, place: Place | None) -> None:
        if event.takeover:
            self._stop("restart", event.ts)
        elif event.planned or event.signal == "SIGINT":
            self._stop("", event.ts)
        elif self.state.phase != "stopping":
            self._stop("signal", event.ts)

    def _restarting(self, event: LogEvent, place: Place | None) -> None:
        self._stop("restart", event.ts)

    def _stopping(self, event: gateway.GatewayStopping, place: Place | None) -> None:
        (self._restarting if event.restart else self._stopping_as_meant)(event, place)

    def _stopping_as_meant(self, event: LogEvent, place: Place | None) -> None:
        if self.state.phase != "stopping":
            self._stop("", event.ts)

    def _cut_turns(self, event: LogEvent, place: Place | None) -> None:
        """An agent that runs `hermes gateway restart` waits for its own end, and dies with it."""
        if self.state.phase == "stopping" and not self.state.why:
            self.state.why = "mid_turn"

    def _stopped(self, event: LogEvent, place: Place | None) -> None:
        if self.state.phase != "stopping":
            self._stop("", event.ts)
        self.state.alive_ts, self.state.busy = event.ts, False
        if self.state.why:
            reboot_s = _TRANSITION_S * (self.state.why in _PERHAPS_MEANT)
            grace_s = self.limits.gateway_grace + reboot_s
            evidence = f"no new start within {format_duration(grace_s)}"
            self._begin(self.state.why, evidence, event.ts, grace_s)

    def _failed(self, event: LogEvent, place: Place | None) -> None:
        self.state.phase, self.state.why, self.state.alive_ts = "stopping", "failure", event.ts
        self.state.busy, self.state.stop_logged = False, True
        self.history.stopped_on_purpose = False
        error = event.error if isinstance(event, gateway.GatewayFailed) else ""
        evidence, grace_s = "it has not come up since", self.limits.gateway_grace
        self._begin("failure", evidence, event.ts, grace_s, error)

    def _all_down(self, event: LogEvent, place: Place | None) -> None:
        if event.level == "ERROR":  # as a warning, it stays up and retries
            self._failed(event, place)

    def _platform_failed(self, event: platforms.PlatformFailed, place: Place | None) -> None:
        self.state.lost_platform = event.bot

    def _stop(self, why: str, ts: float) -> None:
        if self.state.phase == "starting" and not self.findings.is_raised(KIND, NAME):
            self.findings.cancel(KIND, NAME)
        self.state.phase, self.state.why, self.state.alive_ts = "stopping", why, ts
        self.state.stop_logged = self.state.logs_stops = True
        self.history.stopped_on_purpose = not why
        if why:
            wait_s = self.limits.gateway_grace + _TRANSITION_S
            self._begin(why, "it never finished stopping", ts, wait_s)
        else:
            self.findings.end(KIND, NAME, ts)

    def _begin(self, why: str, evidence: str, ts: float, wait_s: float, error: str = "") -> None:
        where = Location(self.state.run or f"{ts:.0f}", ts)
        where.platform = self.state.lost_platform if why == "failure" else None
        self.findings.begin(NAME, _draft(why, evidence, error), where, due_ts=ts + wait_s)


def _draft(why: str, evidence: str, error: str) -> Draft:
    return Draft(
        KIND,
        _SUMMARIES[why],
        [evidence],
        severity="suspect" if why in _PERHAPS_MEANT else "alert",
        quotes=[error and f"error: {error}"],
        subject=NAME,
    )
