"""A chat message on its way through the gateway, and the reply on its way out.

A `key` is a session key, such as `agent:main:telegram:dm:42`, and not a session id.
"""

from hermes_otel.hermes.lines.forms import ADAPTER, QUOTED, SECONDS, VALUE, Keyed, line
from hermes_otel.model.events import LogEvent


@line(
    Keyed(
        "inbound message:",
        "platform",
        "chat",
        f"msg=(?P<preview>{QUOTED})",
        optional=("user", f"reply_to_text={QUOTED}"),
    )
)
class MessageIn(LogEvent):
    platform: str
    chat: str
    preview: str  # a Python string literal, which `unquote` reads
    user: str


@line(Keyed("Queued inbound message during gateway startup restore:", "platform", "chat"))
class MessageHeld(LogEvent):
    """A message came while the gateway was starting. Its `MessageIn` follows later."""

    platform: str
    chat: str


@line(ADAPTER + r"Flushing text batch (?P<key>\S+) \((?P<chars>\d+) chars")
class MessageBatched(LogEvent):
    """The adapter passes a text on. If no `MessageIn` follows, it was queued or steered a turn."""

    adapter: str
    key: str
    chars: int


@line(r"Queued follow-up for session (?P<key>\S+): (?P<silent>suppressing)?")
class FollowUpQueued(LogEvent):
    """A turn has ended, and a queued message's turn is about to start."""

    key: str
    silent: bool = False  # the first turn's reply is not sent


@line(r"Watch pattern notification — injecting for (?P<platform>\S+) (?:\S+ )*?chat=(?P<chat>\S+)")
class MessageInjected(LogEvent):
    platform: str
    chat: str


@line(
    Keyed(
        "response ready:",
        "platform",
        "chat",
        f"time={SECONDS}",
        r"api_calls=(?P<calls>\d+)",
        r"response=(?P<chars>\d+)",
        optional=(f"session=(?P<key>{VALUE})",),
    )
)
class MessageReady(LogEvent):
    platform: str
    chat: str
    seconds: float
    calls: int
    chars: int
    key: str = ""


@line(ADAPTER + r"Sending response \([^)]*\) to (?P<chat>.*?)(?= [\w.-]+=|$)")
class SendAttempt(LogEvent):
    adapter: str
    chat: str


@line(
    r"Suppressing (?:normal final send|intentional silence marker) for session (?P<key>\S+?):?(?:\s|$)"
)
class SendSuppressed(LogEvent):
    key: str


class SendTrouble(LogEvent):
    """Something went wrong in sending."""

    error: str
    adapter: str = ""
    chat: str = ""


@line(ADAPTER + r"Send failed(?: \(attempt [^)]*\))?: ?(?P<error>.*)")
class SendRetry(SendTrouble):
    @property
    def first(self) -> bool:
        """Whether it was the first try at this reply that failed."""
        return "(attempt 1/" in self.message or "(attempt" not in self.message

    @property
    def as_plain_text(self) -> bool:
        """Whether the next try drops the formatting."""
        return "plain-text fallback" in self.message


@line(ADAPTER + r"Send succeeded on retry")
class SendRecovered(LogEvent):
    adapter: str


@line(
    ADAPTER
    + r"(?:Failed to deliver response after \d+ retries|Fallback send also failed): ?(?P<error>.*)",
    ADAPTER
    + r"(?P<error>(?:Rate-limited send exhausted retries|Server asked to retry after \S+ \(>).*)",
    ADAPTER + r"response_delivery_dropped: (?P<error>.*? for (?P<chat>\S+).*)",
)
class SendFailed(SendTrouble):
    pass


@line(
    ADAPTER + r"(?:Failed to send (?:\w+ )?message|[Ss]end (?:error|failed to=\S+)): ?(?P<error>.*)"
)
class SendRaised(SendTrouble):
    pass


@line(
    ADAPTER + r"Overflow split: stopped at \d+/\d+ chunks delivered:? ?(?P<error>.*)",
    ADAPTER + r"(?:Send failed after partial delivery|Split send partly delivered)(?P<error>.*)",
    ADAPTER + r"(?P<error>(?:Message truncated|truncating outbound) from \d+ to \d+ chars)",
)
class SendCutShort(SendTrouble):
    """The first parts of a long reply were sent, and the rest was not."""

    @property
    def resumed(self) -> bool:
        """Telegram's adapter hands the rest back to be sent, and Discord's does not."""
        return self.message.endswith("chunks delivered")


@line(ADAPTER + r"(?P<error>Telegram flood control on send .*? retrying in " + SECONDS + ".*)")
class SendDelayed(SendTrouble):
    seconds: float = 0.0


@line(
    ADAPTER
    + r"(?P<error>(?:Failed to send (?:(?:media|local file|video|voice|audio|document|file) \(|image:)|Error sending (?:media|image|local file)|Post-stream [a-z ]+ delivery failed).*)",
    r"(?P<error>Skipping (?:unsafe MEDIA directive path|MEDIA directive path \().*)",
)
class AttachmentLost(SendTrouble):
    pass


@line(
    r"Failed to send first response before queued message: ?(?P<error>.*)",
    r"Queued-lane final send to (?P<chat>\S+) failed: ?(?P<error>.*)",
)
class QueuedReplyLost(SendTrouble):
    pass


@line(
    r"Redelivered recovered final response to (?P<platform>[^:\s]+):(?P<chat>\S+) \(obligation (?P<obligation>[^\s,)]+)"
)
class Redelivered(LogEvent):
    """A reply that had been lost was sent after all."""

    platform: str
    chat: str
    obligation: str


@line(
    r"Dropping (?P<queue_full>busy-mode follow-up) for session",
    r"(?:\[[^\]]+\] )?Dropping inbound (?:message|event) .{0,120}targets an unserved profile",
    r"Rejecting turn for routing key .{0,300}after turn-lease timeout",
    ADAPTER + r"Dropping inbound message: no gateway message handler",
    r"Matrix: (?:dropped \d+ consecutive live events|(?P<perhaps_old>dropping encrypted messages))",
)
class MessageDropped(LogEvent):
    adapter: str = ""
    queue_full: bool = False
    perhaps_old: bool = False  # a room's history can set it off too


@line(r"Scheduled auto-resume for \d+ restart-interrupted session")
class SessionsResumed(LogEvent):
    """Each gets a turn that takes up the one that the restart cut off."""


@line(
    r"(?:HARD )?STOP (?:\([a-z ]+\) )?(?:for session|by) ",
    r"Invalidated run generation for (?P<key>\S+) .*\((?!stale_running)",
    ADAPTER + r"Suppressing stale response for interrupted session",
)
class MessageWithdrawn(LogEvent):
    key: str = ""
    adapter: str = ""


@line(ADAPTER + r"(?:Extracted \d+ image|extract_local_files found|Sending \d+ image)")
class AttachmentSending(LogEvent):
    adapter: str


@line(
    r"Agent error in session (?P<key>\S+)(?P<error>.*)",
    ADAPTER + r"Error handling message: ?(?P<error>.*)",
)
class MessageError(LogEvent):
    error: str
    key: str = ""
    adapter: str = ""


@line(r"Agent idle for " + SECONDS + r" .*?in session (?P<key>\S+)")
class AgentIdle(LogEvent):
    seconds: float
    key: str


@line(Keyed("Session stall detected:", r"session=(?P<key>\S+)", f"idle={SECONDS}"))
class SessionStalled(LogEvent):
    """A message waits behind a turn that has been idle for `seconds`."""

    key: str
    seconds: float


@line(r"Unauthorized user: ")
class UserUnauthorized(LogEvent):
    pass
