"""The gateway's connections to chat platforms."""

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent

# How an adapter names itself on its connection lines: "[Telegram] ", "[QQBot:102] ", "Signal SSE: ".
_LINK = r"\[?(?P<platform>(?<=\[)\w+|Signal|Matrix|Mattermost|SimpleX|IRC)(?:(?::\w+)?\]|(?: SSE| WS)?:?) "
# A gateway that serves several profiles names the one whose bot it is.
_PROFILE = r"(?=(?:[^\n]*?\(profile: (?P<profile>[^)\s]+)\))?)"
_ADAPTERS = {"googlechat": "google_chat", "wecomcallback": "wecom_callback"}
ALL_BOTS = "all"  # in place of a platform
_LIBRARIES = {
    "discord": "discord",
    "Lark": "feishu",
    "slack_bolt": "slack",
    "slack_sdk": "slack",
    "telegram": "telegram",
}


def platform_of(adapter: str) -> str:
    """The platform that an adapter's own name stands for."""
    return _ADAPTERS.get(adapter.lower(), adapter.lower())


class PlatformEvent(LogEvent):
    platform: str
    error: str = ""
    profile: str = ""

    @property
    def bot(self) -> str:
        """As `gateway_state.json` names it: "telegram", or "billing:telegram"."""
        platform = platform_of(self.platform)
        return platform if self.profile in ("", "default") else f"{self.profile}:{platform}"


@line(r"Connecting to (?P<platform>\w+)" + _PROFILE + r"(?:\.\.\.| \(profile)")
class PlatformConnecting(PlatformEvent):
    pass


@line(r"✓ (?P<platform>\S+) (?:re)?connected" + _PROFILE)
class PlatformConnected(PlatformEvent):
    pass


@line(r"✓ (?P<platform>\S+) disconnected" + _PROFILE)
class PlatformDisconnected(PlatformEvent):
    pass


@line(
    r"✗ (?P<platform>\S+) (?:failed to connect|error)" + _PROFILE + "(?P<error>.*)",
    r"Fatal (?P<platform>\S+) adapter error (?P<error>.*)",
)
class PlatformFailed(PlatformEvent):
    pass


@line(
    r"(?P<platform>\S+) queued for background reconnection",
    r"Secondary (?P<platform>\S+) reconnect retry in " + _PROFILE,
    r"(?P<platform>\S+) (?:has been failing/reconnecting continuously|adapter was lost without entering)",
    r"Reconnecting (?P<platform>\S+) \(attempt",
    r"Reconnect (?P<platform>\S+) (?:failed|error:? ?(?P<error>.*))",
)
class PlatformRetrying(PlatformEvent):
    pass


@line(
    r"Reconnect (?P<platform>[^\s:]+): (?:non-retryable error|no bot credential|adapter creation returned None)(?P<error>.*)",
    r"Reconnect (?P<platform>[^\s:]+): (?P<error>.*), removing from retry queue",
    r"Secondary (?P<platform>\S+) reconnect skipped: " + _PROFILE + "(?P<error>.*)",
    r"Profile '[^']*' and '(?P<profile>[^'\s]+)[^']*' both configure (?P<platform>\S+) (?P<error>.*)",
    r"\[MULTIPLEX\] Profile '(?P<profile>[^']+)': (?P<platform>\S+) (?P<error>credential is held by another gateway.*)",
    r"\[MULTIPLEX\] Profile '(?P<profile>[^']+)': skipping platform '(?P<platform>\w+)' - (?P<error>.*)",
    r"(?P<platform>\S+) is enabled but (?P<error>no profile .*? provided a bot credential|\w+ is set to a placeholder value)",
    r"Platform '(?P<platform>\w+)' is registered but (?P<error>adapter creation failed)",
    r"Giving up reconnecting (?P<platform>\S+)",
    r"No adapter (?:available for |for ')(?P<platform>\w+)(?:$|' (?:—|--) is the plugin installed)",
)
class PlatformGaveUp(PlatformEvent):
    pass


@line(
    r"(?P<platform>\w+) paused after \d+ consecutive failures \((?P<manual>paused via )?(?P<error>.*?)\) — "
)
class PlatformPaused(PlatformEvent):
    manual: bool = False


@line(
    r"\d+ configured platform\(s\) failed to start and are parked \(.*?\): (?P<error>.*?)(?:\. The gateway is DEGRADED|$)"
)
class PlatformsParked(LogEvent):
    """Some platforms failed at the start and will not be retried. The gateway serves the others."""

    error: str  # names each platform, with its error


@line(
    r"(?:\[MULTIPLEX\] )?Failed to start adapters for profile '(?P<profile>[^']+)':? ?(?P<error>.*)",
    r"\[MULTIPLEX\] Profile '(?P<profile>[^']+)' not served: ?(?P<error>.*)",
)
class ProfileNotServed(PlatformEvent):
    """None of a named profile's bots was started."""

    platform: str = ALL_BOTS


@line(r"No connected messaging platforms remain")
class PlatformsAllDown(LogEvent):
    pass


@line(
    _LINK
    + r"(?:Telegram polling (?:resumed|restarted|confirmed healthy|recovered)|(?:WebSocket |Socket Mode |Pub/Sub stream )?(?:[Rr]ec|[Cc])onnected\b(?! in degraded)|Session resumed|Ready\b)"
)
class LinkRestored(PlatformEvent):
    """An adapter's own connection is up."""


@line(
    _LINK
    + r"(?P<error>Max reconnect attempts reached|Giving up after \d+ reconnect|Kicked by server|permanent auth error, stopping sync|Stream client error repeated \d+ times|Too many quick disconnects|Session expired; pausing|Close code \d+ is non-recoverable|[^\n]{0,200}— stopping reconnect)"
)
class LinkAbandoned(PlatformEvent):
    pass


@line(
    _LINK
    + r"(?P<error>(?:Telegram (?:network error \(attempt|polling (?:conflict|degraded|reconnect failed|retry)|updater is not running)|Connected in degraded|Updater (?:not running|made no getUpdates progress)|getUpdates consumer appears wedged).*)",
    _LINK
    + r"(?P<error>(?:Telegram (?:polling could not|polling stall confirmed|reconnect task wedged)|Discord Gateway WebSocket remained unhealthy).*)",
    r"\[(?P<platform>QQBot)(?::\w+)?\] (?P<error>(?:WebSocket (?:closed|error)|Reconnect failed).*)",
)
class LinkLost(PlatformEvent):
    """An adapter's connection is down, and a line will say when it is up again."""


@line(
    _LINK
    + r"(?P<error>(?:[^\n]{0,160}?(?:[Rr]econnecting|[Rr]econnect(?:ion)? failed|forcing reconnect)|getUpdates failed|Reconnect attempt \d+ (?:failed|timed out)|Stream (?:client )?error|Pub/Sub stream died|Socket Mode task exited|WebSocket restart failed|(?:[Ss]ync|[Pp]oll|IMAP fetch|WebSocket|Telegram polling) (?:error|_redact)).*)"
)
class LinkTrouble(PlatformEvent):
    """An adapter's connection failed, and no line will say that it recovered."""


@line(
    r"(?P<error>Attempting a reconnect in .*)",
    r"(?P<error>receive message loop exit.*)",
    r"(?P<error>connect failed, err.*)",
    r"(?P<error>Failed to (?:connect \(error|check the current session|retrieve WSS URL).*)",
    r"(?P<error>(?:Error while getting Updates|Exception happened while polling for updates).*)",
)
class LibraryTrouble(LogEvent):
    """The same from a platform's client library. Only the logger tells the platform."""

    error: str

    @property
    def bot(self) -> str:
        """Empty if the logger is of no library that is known."""
        return _LIBRARIES.get(self.logger.partition(".")[0], "")
