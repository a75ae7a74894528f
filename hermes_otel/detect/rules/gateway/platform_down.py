"""A chat platform stays disconnected, or is quiet for longer than its owner expects."""

from collections.abc import Mapping
from typing import TypeAlias

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import gateway, messages, platforms
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.attributes import PLATFORM
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus, PlatformStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="platform_down",
    severity="alert",
    layer="environment",
    next_step="Check the network and the bot's token, then `hermes gateway restart`.",
    affects="platform",
)
_FLAPS, _FLAP_PAUSE_S = 5, 180
_BACKOFF_S = 360  # between failures that have no line of recovery, and so may be one outage
_STEADY_S = 900  # with no trouble logged, after which a flapping link counts as well
_QUEUED_S = 120  # a turn that starts sooner after a failure may be of an earlier message
_Trouble: TypeAlias = platforms.PlatformEvent | platforms.LibraryTrouble
_OF_THE_GATEWAY = (
    platforms.PlatformFailed,
    platforms.PlatformRetrying,
    platforms.PlatformGaveUp,
    platforms.PlatformPaused,
)


class State(SavedState):
    flaps: dict[str, Streak] = {}
    failed_ts: dict[str, float] = {}
    worked_ts: dict[str, float] = {}
    dropped: list[str] = []  # the gateway has lost these, whatever their adapters say
    heard_ts: dict[str, float] = {}  # the last message, where one is expected


class PlatformDown(Rule):
    name = "platform_down"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(
                self._lost, platforms.PlatformFailed, platforms.PlatformRetrying, platforms.LinkLost
            ),
            **on(self._flapped, platforms.LinkTrouble),
            **on(self._flapped, platforms.LibraryTrouble),
            **on(
                self._gave_up,
                platforms.PlatformGaveUp,
                platforms.PlatformPaused,
                platforms.LinkAbandoned,
                platforms.ProfileNotServed,
            ),
            **on(self._connected, platforms.PlatformConnected, platforms.LinkRestored),
            **on(self._heard, messages.MessageIn),
            **on(self._gateway_up, gateway.GatewayRunning, gateway.GatewayIdle),
            **on(self._gateway_signalled, gateway.GatewaySignalled),
        }

    def on_turn(self, turn: Turn) -> None:
        """Not every reconnection is logged, but a user's turn shows that a message got through."""
        platform, ts = str(turn.span.attributes.get(PLATFORM)), turn.span.start_ts
        if turn.origin == "user" and ts > self.state.failed_ts.get(platform, ts) + _QUEUED_S:
            self._works(platform, ts)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        history = self.history
        if history.stopped_on_purpose:
            return
        if status.gateway is not None and status.gateway.state in ("running", "degraded"):
            for entry in status.gateway.platforms:
                self._read(entry)
        for platform in self.limits.expect_message:
            self.state.heard_ts.setdefault(platform, history.first_ts or moment.now)
            self._check_quiet(platform, moment.now)

    def _read(self, entry: PlatformStatus) -> None:
        platform, ts = entry.name, entry.updated_ts or 0.0
        # The file keeps entries of platforms that are no longer configured.
        if ts <= max(self.history.gateway_since, self.state.worked_ts.get(platform, 0.0)):
            return
        if entry.state == "connected":
            if ts > self.state.failed_ts.get(platform, 0.0):
                self.findings.end(KIND, platform, ts)
        elif self._is_down(entry) and not self.findings.has(KIND, platform):
            grace_s = self.limits.platform_grace
            draft = _disconnected(platform, grace_s, entry.error)
            where = Location(f"{platform} {ts:.0f}", ts)
            ts = where.ts = min(ts, entry.retrying_since_ts or ts)  # each retry renews the entry
            self.findings.begin(platform, draft, where, due_ts=ts + grace_s)

    def _lost(self, event: platforms.PlatformEvent, place: Place | None) -> None:
        platform, grace_s = self._trouble(event), self.limits.platform_grace
        if self.history.stopped_on_purpose:
            return
        draft = _disconnected(platform, grace_s, event.error)
        where = Location(f"{platform} {event.stamp}", event.ts)
        self.findings.begin(platform, draft, where, due_ts=event.ts + grace_s, retrying=True)
        if isinstance(event, platforms.LinkLost):
            self._flapped(event, place)

    def _flapped(self, event: _Trouble, place: Place | None) -> None:
        """A link that fails again as soon as it is up, as when two bots share one token."""
        if not event.bot:
            return
        platform = self._trouble(event)
        pause_s = _FLAP_PAUSE_S if isinstance(event, platforms.LinkLost) else _BACKOFF_S
        streak = extend(self.state.flaps, platform, event, pause_s)
        if streak.count < _FLAPS or streak.seconds < self.limits.platform_grace:
            return
        if self.findings.is_raised(KIND, platform):
            return
        draft = _draft(
            platform,
            f"The connection to {platform} keeps failing.",
            f"{streak.count} failures in {format_duration(streak.seconds)}, and no message came",
            event.error,
        )
        draft.next_step = "Check the network, and that no second bot uses the same token."
        where = Location(f"{platform} flapping {streak.first_stamp}", streak.first_ts)
        self.findings.begin(f"{platform} flapping", draft, where)
        self.findings.expire(KIND, f"{platform} flapping", event.ts + _STEADY_S)

    def _gave_up(self, event: platforms.PlatformEvent, place: Place | None) -> None:
        platform, error = self._trouble(event), event.error
        if isinstance(event, platforms.PlatformPaused) and event.manual:
            self._connected(event, place)
            return
        summary = f"Hermes has given up connecting to {platform}."
        if isinstance(event, platforms.ProfileNotServed):
            summary = f"The gateway could not start the bots of the profile {event.profile}."
        draft = _draft(platform, summary, "it is not trying again by itself", error)
        self.findings.begin(platform, draft, Location(f"{platform} {event.stamp}", event.ts))

    def _trouble(self, event: _Trouble) -> str:
        platform = event.bot
        remember(self.state.failed_ts, platform, event.ts)
        if isinstance(event, _OF_THE_GATEWAY):
            self.state.dropped = sorted(
                {*self.state.dropped, platform} & self.state.failed_ts.keys()
            )
        return platform

    def _connected(self, event: platforms.PlatformEvent, place: Place | None) -> None:
        if not (isinstance(event, platforms.LinkRestored) and event.bot in self.state.dropped):
            self._is_up(event.bot, event.ts)
        if event.profile:
            self.findings.end(KIND, f"{event.profile}:{platforms.ALL_BOTS}", event.ts)

    def _is_up(self, platform: str, ts: float) -> None:
        if platform in self.state.dropped:
            self.state.dropped.remove(platform)
        remember(self.state.worked_ts, platform, ts)
        self.findings.end(KIND, platform, ts)

    def _works(self, platform: str, ts: float) -> None:
        self._is_up(platform, ts)
        self.state.flaps.pop(platform, None)
        self.findings.end(KIND, f"{platform} flapping", ts)

    def _heard(self, event: messages.MessageIn, place: Place | None) -> None:
        platform = event.platform
        self._works(platform, event.ts)
        if platform in self.limits.expect_message:
            self._check_quiet(platform, event.ts)
            self.state.heard_ts[platform] = event.ts
        self.findings.end(KIND, f"{platform} quiet", event.ts)

    def _check_quiet(self, platform: str, now: float) -> None:
        limit_s = self.limits.expect_message[platform]
        heard_ts = self.state.heard_ts.get(platform, now)
        if now - max(heard_ts, self.history.woke_ts, self.history.resumed_ts) <= limit_s:
            return
        if self.blind or self.findings.is_raised(KIND, platform):
            return
        summary = f"No message has come from {platform} for over {format_duration(limit_s)}."
        draft = _draft(platform, summary, "detect.expect_message says to expect one", "")
        draft.next_step = "Send the bot a message. If it stays mute, restart the gateway."
        where = Location(f"{platform} quiet {heard_ts:.0f}", heard_ts)
        self.findings.begin(f"{platform} quiet", draft, where)

    def _gateway_up(self, event: LogEvent, place: Place | None) -> None:
        """A platform that did not fail in this start is well, or no longer configured."""
        for platform, failed_ts in self.state.failed_ts.items():
            if failed_ts < self.history.gateway_since:
                self.findings.end(KIND, platform, event.ts)

    def _gateway_signalled(self, event: LogEvent, place: Place | None) -> None:
        for name in self.findings.names(KIND):
            if not self.findings.is_raised(KIND, name):
                self.findings.cancel(KIND, name)

    def _is_down(self, entry: PlatformStatus) -> bool:
        if entry.state in ("fatal", "retrying"):
            return True
        # Every stop leaves "disconnected" behind, so it must be from a run that is known to go on.
        running = self.history.gateway_since > 0 and not self.findings.names("gateway_down")
        return running and entry.state in ("disconnected", "connecting")


def _disconnected(platform: str, grace_s: float, error: str) -> Draft:
    summary = f"The gateway has been cut off from {platform} for over {format_duration(grace_s)}."
    return _draft(platform, summary, "no reconnection has succeeded", error)


def _draft(platform: str, summary: str, evidence: str, error: str) -> Draft:
    reason = provider_reason(error)
    return Draft(
        KIND,
        summary,
        [evidence] if reason == "provider_error" else [evidence, f"reason: {reason}"],
        quotes=[error and f"error: {error.lstrip(': ')}"],
        subject=platform,
    )
