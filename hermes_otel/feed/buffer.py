"""Events that have been read and not yet used, in an order that can be merged by time."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import itemgetter, sub
from typing import Generic, Protocol, TypeVar

NEVER = float("inf")
_SETBACK_S, _SETBACK_EVENTS = 1.0, 2  # less, or fewer, is only disorder among writers


class _Stamped(Protocol):
    ts: float


E = TypeVar("E", bound=_Stamped)
T = TypeVar("T")


class EventBuffer(Generic[E]):
    """A source's own order is the true one. Its stamps only say where it fits among the others."""

    def __init__(self) -> None:
        self.events: list[E] = []
        self.times: list[float] = []  # never falling
        self.reached = -NEVER  # the time of the last event put in

    def put(self, events: list[E]) -> None:
        """Only when it is empty."""
        if not events:
            return
        stamps = [event.ts for event in events]
        if stamps != sorted(stamps):
            # One stamp from the future must not hold back all that follows it.
            stamps = list(accumulate(map(min, stamps, chain(stamps[1:], (NEVER,))), max))
        self.times = stamps
        self.events = events
        self.reached = self.times[-1]

    def take(self, until: float) -> list[tuple[float, E]]:
        return self._take_first(bisect_right(self.times, until))

    def _take_first(self, count: int) -> list[tuple[float, E]]:
        if not count:
            return []
        taken = list(zip(self.times[:count], self.events[:count], strict=True))
        del self.times[:count], self.events[:count]
        return taken


class RewindingBuffer(EventBuffer[E]):
    """Stops where its stamps fall back for good, until it is known whether the clock was set."""

    def __init__(self) -> None:
        super().__init__()
        self.setback: int | None = None  # how many events come before that place
        self._taken_ts = -NEVER

    @property
    def ts_before_setback(self) -> float:
        return self.events[self.setback - 1].ts if self.setback else self._taken_ts

    def put(self, events: list[E]) -> None:
        before = self.reached
        super().put(events)
        if events and all(one.ts < before - _SETBACK_S for one in events[:_SETBACK_EVENTS]):
            self.setback = 0
        elif events:
            self.find_setback()

    def take(self, until: float) -> list[tuple[float, E]]:
        count = bisect_right(self.times, until)
        if self.setback is not None:
            count = min(count, self.setback)
            self.setback -= count
        if count:
            self._taken_ts = self.events[count - 1].ts
        return self._take_first(count)

    def rewind(self) -> None:
        """At a setback that was the clock's: what follows is placed by its own stamps."""
        self.reached = -NEVER
        self.put(self.events)

    def find_setback(self) -> None:
        """The next one. At a setback that was not the clock's, what follows keeps its place."""
        lags = map(sub, self.times, [event.ts for event in self.events])
        behind = bytes(map(_SETBACK_S.__lt__, lags))
        found = behind.find(bytes([False, *[True] * _SETBACK_EVENTS]))
        self.setback = None if found < 0 else found + 1


def merged(runs: Sequence[list[tuple[float, T]]]) -> list[tuple[float, T]]:
    """By time. An earlier run goes first where times are equal."""
    filled = [run for run in runs if run]
    if len(filled) == 1:
        return filled[0]
    return sorted(chain.from_iterable(filled), key=itemgetter(0))
