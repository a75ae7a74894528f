"""The gateway's process: its start, its health and its end."""

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent


@line(r"Starting Hermes Gateway")
class GatewayStarting(LogEvent):
    pass


@line(r"Gateway running with (?P<count>\d+) platform")
class GatewayRunning(LogEvent):
    count: int


@line(
    r"Gateway (?:will continue running for cron|started with no connected platforms)",
    r"No adapter could be created for any",
)
class GatewayIdle(LogEvent):
    pass


@line(r"Replacing existing gateway instance")
class GatewayReplacing(LogEvent):
    pass


@line(
    r"Received (?P<signal>.*?) (?P<planned>as a planned )?(?(planned)(?P<takeover>--replace)?|— initiating shutdown)"
)
class GatewaySignalled(LogEvent):
    signal: str
    planned: bool
    takeover: bool


@line(r"Stopping gateway(?P<restart> for restart)?")
class GatewayStopping(LogEvent):
    restart: bool


@line(r"scale-to-zero: gateway idle .*going dormant")
class GatewayDormant(LogEvent):
    pass


@line(r"Gateway stopped")
class GatewayStopped(LogEvent):
    pass


@line(r"Gateway drain timed out")
class GatewayDrainTimeout(LogEvent):
    pass


@line(
    r"Gateway (?:exiting with failure|exiting cleanly|hit a non-retryable startup conflict|failed to connect any configured messaging platform): ?(?P<error>.*)"
)
class GatewayFailed(LogEvent):
    error: str


@line(r"Another gateway instance ", r"Gateway runtime lock is already held", r"PID file race lost")
class GatewayRefused(LogEvent):
    pass


@line(r"Previous gateway life \(.*?\) exited UNCLEANLY(?:.*suspected_oom=(?P<out_of_memory>True))?")
class GatewayCrashed(LogEvent):
    """Logged at the next start."""

    out_of_memory: bool  # Hermes suspects so


@line(r"Gateway event loop missed \d+ consecutive liveness probes")
class GatewayFrozen(LogEvent):
    """The event loop no longer answers, and the gateway exits to be restarted."""


@line(r"Supervised task (?P<task>\S+) died \d+ times in rapid succession")
class GatewayTaskDead(LogEvent):
    """One of the gateway's background services stays dead."""

    task: str


@line(r"Secret redaction: (?P<state>ENABLED|DISABLED)")
class RedactionSetting(LogEvent):
    state: str


@line(r"\S+ \[(?P<time>\d\d/\w+/\d{4}:[\d:]+) (?P<offset>[+-]\d{4})\] ")
class HttpAccess(LogEvent):
    """A request to the API server: the one line that states its zone."""

    time: str
    offset: str
