"""A chat platform stays disconnected, or is quiet for longer than its owner expects."""

from collections.abc import Mapping

from msgspec.structs import replace

from hermes_otel.detect.scene import Scene
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Streak, Watcher, extend, remember
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus, PlatformStatus

KIND = "platform_down"
_FLAPS, _FLAP_PAUSE_S = 5, 180
_BACKOFF_S = 360  # between failures that have no line of recovery, and so may be one outage
_LIBRARIES = {"discord.client": "discord", "Lark": "feishu"}  # by logger: these name no platform
_STEADY_S = 900  # with no trouble logged, after which a flapping link counts as mended


class PlatformDown(Watcher):
    flaps: dict[str, Streak] = {}
    failed_ts: dict[str, float] = {}
    worked_ts: dict[str, float] = {}
    dropped: list[str] = []  # the gateway has lost these, whatever their adapters say
    heard_ts: dict[str, float] = {}  # the last message, where one is expected

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            "platform_failed": self._lost,
            "platform_retrying": self._lost,
            "link_lost": self._lost,
            "link_trouble": self._flapped,
            "library_trouble": self._library_failed,
            "platform_gave_up": self._gave_up,
            "platform_paused": self._gave_up,
            "link_abandoned": self._gave_up,
            "platform_connected": self._connected,
            "link_restored": self._connected,
            "message_in": self._heard,
            "gateway_running": self._gateway_up,
            "gateway_idle": self._gateway_up,
            "gateway_signalled": self._gateway_signalled,
        }

    def on_clock(self, moment: Moment, status: HomeStatus, context: Context) -> None:
        timeline = context.timeline
        if timeline.stopped_on_purpose:
            return
        if status.gateway is not None and status.gateway.state in ("running", "degraded"):
            for entry in status.gateway.platforms:
                self._read(entry, context)
        for platform in context.limits.expect_message:
            self.heard_ts.setdefault(platform, timeline.first_ts or moment.now)
            self._check_quiet(platform, moment.now, context)

    def _read(self, entry: PlatformStatus, context: Context) -> None:
        platform, ts = entry.name, entry.updated_ts or 0.0
        # The file keeps entries of platforms that are no longer configured.
        if ts <= max(context.timeline.gateway_since, self.worked_ts.get(platform, 0.0)):
            return
        if entry.state == "connected":
            if ts > self.failed_ts.get(platform, 0.0):
                context.book.end(KIND, platform, ts)
        elif _is_down(entry, context) and not context.book.has(KIND, platform):
            grace_s = context.limits.platform_grace
            symptom = _disconnected(platform, grace_s, entry.error)
            scene = Scene(f"{platform} {ts:.0f}", ts)
            context.book.begin(platform, symptom, scene, due_ts=ts + grace_s)

    def _lost(self, event: LogEvent, place: Place | None, context: Context) -> None:
        platform, grace_s = self._trouble(event), context.limits.platform_grace
        if context.timeline.stopped_on_purpose:
            return
        symptom = _disconnected(platform, grace_s, event.fields.get("error", ""))
        scene = Scene(f"{platform} {event.stamp}", event.ts)
        context.book.begin(platform, symptom, scene, due_ts=event.ts + grace_s, retrying=True)
        if event.kind == "link_lost":
            self._flapped(event, place, context)

    def _flapped(self, event: LogEvent, place: Place | None, context: Context) -> None:
        """A link that fails again as soon as it is mended, as when two bots share one token."""
        platform = self._trouble(event)
        pause_s = _FLAP_PAUSE_S if event.kind == "link_lost" else _BACKOFF_S
        streak = extend(self.flaps, platform, event, pause_s)
        if streak.count < _FLAPS or streak.seconds < context.limits.platform_grace:
            return
        if context.book.is_raised(KIND, platform):
            return
        symptom = _symptom(
            platform,
            f"The connection to {platform} keeps failing.",
            f"{streak.count} failures in {format_duration(streak.seconds)}, and no message came",
            event.fields["error"],
        )
        symptom.next_step = "Check the network, and that no second bot uses the same token."
        scene = Scene(f"{platform} flapping {streak.first_stamp}", streak.first_ts)
        context.book.begin(f"{platform} flapping", symptom, scene)
        context.book.lapse(KIND, f"{platform} flapping", event.ts + _STEADY_S)

    def _library_failed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        if platform := _LIBRARIES.get(event.logger):
            named = replace(event, fields=event.fields | {"platform": platform})
            self._flapped(named, place, context)

    def _gave_up(self, event: LogEvent, place: Place | None, context: Context) -> None:
        platform, error = self._trouble(event), event.fields.get("error", "")
        if event.fields.get("manual"):
            self._connected(event, place, context)
            return
        summary = f"Hermes has given up connecting to {platform}."
        symptom = _symptom(platform, summary, "it is not trying again by itself", error)
        context.book.begin(platform, symptom, Scene(f"{platform} {event.stamp}", event.ts))

    def _trouble(self, event: LogEvent) -> str:
        platform = event.fields["platform"].lower()
        remember(self.failed_ts, platform, event.ts)
        if event.kind.startswith("platform_"):
            self.dropped = sorted({*self.dropped, platform} & self.failed_ts.keys())
        return platform

    def _connected(self, event: LogEvent, place: Place | None, context: Context) -> None:
        platform = event.fields["platform"].lower()
        if platform in self.dropped:
            if event.kind == "link_restored":
                return
            self.dropped.remove(platform)
        remember(self.worked_ts, platform, event.ts)
        context.book.end(KIND, platform, event.ts)

    def _heard(self, event: LogEvent, place: Place | None, context: Context) -> None:
        platform = event.fields["platform"]
        if platform in self.failed_ts:
            self._connected(event, place, context)
            self.flaps.pop(platform, None)
            context.book.end(KIND, f"{platform} flapping", event.ts)
        else:
            remember(self.worked_ts, platform, event.ts)
        if platform in context.limits.expect_message:
            self._check_quiet(platform, event.ts, context)
            self.heard_ts[platform] = event.ts
        context.book.end(KIND, f"{platform} quiet", event.ts)

    def _check_quiet(self, platform: str, now: float, context: Context) -> None:
        limit_s, heard_ts = (
            context.limits.expect_message[platform],
            self.heard_ts.get(platform, now),
        )
        if now - max(heard_ts, context.timeline.woke_ts, context.timeline.resumed_ts) <= limit_s:
            return
        if context.blind or context.book.is_raised(KIND, platform):
            return
        summary = f"No message has come from {platform} for over {format_duration(limit_s)}."
        symptom = _symptom(platform, summary, "detect.expect_message says to expect one", "")
        symptom.next_step = "Send the bot a message. If it stays mute, restart the gateway."
        scene = Scene(f"{platform} quiet {heard_ts:.0f}", heard_ts)
        context.book.begin(f"{platform} quiet", symptom, scene)

    def _gateway_up(self, event: LogEvent, place: Place | None, context: Context) -> None:
        """A platform that did not fail in this start is well, or no longer configured."""
        for platform, failed_ts in self.failed_ts.items():
            if failed_ts < context.timeline.gateway_since:
                context.book.end(KIND, platform, event.ts)

    def _gateway_signalled(self, event: LogEvent, place: Place | None, context: Context) -> None:
        for name in context.book.names(KIND):
            if not context.book.is_raised(KIND, name):
                context.book.forget(KIND, name)


def _is_down(entry: PlatformStatus, context: Context) -> bool:
    if entry.state in ("fatal", "retrying"):
        return True
    # Every stop leaves "disconnected" behind, so it must be from a run that is known to go on.
    running = context.timeline.gateway_since > 0 and not context.book.names("gateway_down")
    return running and entry.state in ("disconnected", "connecting")


def _disconnected(platform: str, grace_s: float, error: str) -> Symptom:
    summary = f"The gateway has been cut off from {platform} for over {format_duration(grace_s)}."
    return _symptom(platform, summary, "no reconnection has succeeded", error)


def _symptom(platform: str, summary: str, evidence: str, error: str) -> Symptom:
    reason = provider_reason(error)
    return Symptom(
        kind=KIND,
        severity="alert",
        layer="environment",
        summary=summary,
        evidence=[evidence] if reason == "provider_error" else [evidence, f"reason: {reason}"],
        next_step="Check the network and the bot's token, then `hermes gateway restart`.",
        quotes=[error and f"error: {error.lstrip(': ')}"],
        subject=platform,
    )
