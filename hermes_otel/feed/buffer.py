"""Events that have been read and not yet used, in an order that can be merged by time."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import itemgetter
from typing import Generic, Protocol, TypeVar

NEVER = float("inf")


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
        if not (count := bisect_right(self.times, until)):
            return []
        taken = list(zip(self.times[:count], self.events[:count], strict=True))
        del self.times[:count], self.events[:count]
        return taken


def merged(runs: Sequence[list[tuple[float, T]]]) -> list[tuple[float, T]]:
    """By time. An earlier run goes first where times are equal."""
    filled = [run for run in runs if run]
    if len(filled) == 1:
        return filled[0]
    return sorted(chain.from_iterable(filled), key=itemgetter(0))
