"""Bounded ways for a rule to remember things."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

from hermes_otel.model.events import LogEvent

_REMEMBERED = 128
Value = TypeVar("Value")


class Streak(Struct, array_like=True):
    """Repeats of one trouble."""

    first_ts: float
    first_stamp: str
    last_ts: float
    count: int = 0

    @property
    def seconds(self) -> float:
        return self.last_ts - self.first_ts


def extend(streaks: dict[str, Streak], name: str, event: LogEvent, within_s: float) -> Streak:
    """Count a line in its streak, which starts afresh after a pause longer than `within_s`."""
    streak = streaks.get(name)
    if streak is None or event.ts - streak.last_ts > within_s:
        streak = Streak(event.ts, event.stamp, event.ts)
    streak.last_ts = event.ts
    streak.count += 1
    remember(streaks, name, streak)
    return streak


def recall(memory: dict[str, Value], key: str, make: Callable[[], Value]) -> Value:
    """The value kept under `key`, or a new one. Either is then the freshest."""
    if (value := memory.pop(key, None)) is None:
        remember(memory, key, value := make())
    memory[key] = value
    return value


def remember(memory: dict[str, Value], key: str, value: Value, limit: int = _REMEMBERED) -> None:
    """Keep a value, forgetting the stalest once there are many."""
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > limit:
        del memory[next(iter(memory))]
