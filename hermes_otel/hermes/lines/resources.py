"""The gateway's event loop and its memory."""

from hermes_otel.hermes.lines.forms import NUMBER, SECONDS, line
from hermes_otel.model.events import LogEvent


@line(
    rf"Shard ID \S+ (?:voice )?heartbeat blocked for more than (?P<seconds>{NUMBER}) seconds",
    r"event loop stalled " + SECONDS,
    r"\[\w+\] [^\n]{0,120}?deadline \(\d+s\) (?P<overdue>expired) but the event loop has not processed the expiry after a further "
    + SECONDS,
)
class LoopBlocked(LogEvent):
    """Discord's library repeats it every 10 s, with the time so far."""

    seconds: float
    overdue: bool = False  # told once, a few seconds in, however long it goes on


@line(
    r"kanban dispatch: system memory pressure is critical",
    r"Agent cache pressure: anon RSS \d+MB over budget \d+MB but no evictable session",
)
class MemoryShort(LogEvent):
    pass


@line(
    r"memory trim: reason=(?:messaging gateway housekeeping [^\n]*?rss_kib=\d+->(?P<kib>\d+))?",
    r"\[MEMORY\] (?:\w+ )?rss=(?P<mib>\d+)MB",
)
class MemoryMeasured(LogEvent):
    kib: int | None = None
    mib: int | None = None

    @property
    def gateway_bytes(self) -> int | None:
        """None for another process."""
        return (self.kib or 0) * 2**10 + (self.mib or 0) * 2**20 or None
