"""What the feed needs of a source in order to merge it with the others."""

from enum import Enum
from typing import Protocol, TypeAlias

from hermes_otel.feed.buffer import NEVER
from hermes_otel.model.events import LogEvent, Row
from hermes_otel.model.facts import Fact
from hermes_otel.model.health import SourceHealth, SourceName
from hermes_otel.sources.database import DatabaseError

Event: TypeAlias = LogEvent | Row | Fact
TimedEvents: TypeAlias = list[tuple[float, Event]]

# How long a source that has just been written to is waited for, when another runs ahead of it.
HOLD_S = 2.0
# A database that stays locked shows as stalled after the first, and as a problem after the second.
STALLED_AFTER_S, DATABASE_WAIT_S = 10.0, 120.0


class Writer(Enum):
    """What may be assumed about whoever writes the files."""

    ACTIVE = "may write at any moment"
    PAUSED = "is not being waited for, but may finish a line later"
    GONE = "will write no more"


class Source(Protocol):
    """Events in their own order, with a cursor. `wall` is any clock that runs steadily."""

    key: str  # what its cursor is saved under
    name: SourceName  # whose health it counts towards

    @property
    def more(self) -> bool:
        """Whether another `fill` would get further at once."""

    @property
    def holding(self) -> bool:
        """Whether it has read events that have not been taken."""

    @property
    def blocked_by(self) -> DatabaseError | None:
        """A failure that all sources wait out, since going on would put events out of order."""

    def fill(self, wall: float, writer: Writer) -> bool:
        """Read a bounded amount. Returns whether the cursor may have moved."""

    def horizon(self, wall: float, writer: Writer) -> float:
        """How far the other sources may go before this one has been heard from again."""

    def take(self, until: float) -> TimedEvents: ...

    def state(self) -> object:
        """The cursor, as of the last event that was taken."""

    def report(self, health: SourceHealth, wall: float) -> None:
        """Add how it is faring."""


class Pace:
    """Keeps a source that is being written from being overtaken by another."""

    def __init__(self) -> None:
        self.grew_at = -NEVER

    def horizon(self, reached: float, wall: float, writer: Writer) -> float:
        # In real time this never holds anything: a source that far behind has been idle that long.
        if writer is Writer.ACTIVE and wall - self.grew_at < HOLD_S and reached > -NEVER:
            return reached + HOLD_S
        return NEVER
