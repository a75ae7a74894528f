"""The values of metrics, by label, and the bound on how many there can be."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TypeAlias

from msgspec import Struct

from hermes_otel.export.metrics.catalogue import Metric

Labels: TypeAlias = tuple[str, ...]
DurationListener: TypeAlias = Callable[[Metric, Labels, float], None]

OTHER = "(other)"
UNKNOWN = "(unknown)"
LONGEST_NAME = 120


class Point(Struct):
    """One metric's value for one set of labels."""

    value: float = 0.0  # of a histogram, the sum
    buckets: list[int] = []  # one for each bound and one beyond them; not cumulative


class MetricPoints:
    def __init__(self) -> None:
        self.points: dict[Metric, dict[Labels, Point]] = {}
        self.listeners: list[DurationListener] = []

    def add(self, metric: Metric, labels: Labels, amount: float) -> None:
        self._point(metric, labels).value += amount

    def keep_largest(self, metric: Metric, labels: Labels, value: float) -> None:
        point = self._point(metric, labels)
        point.value = max(point.value, value)

    def record(self, metric: Metric, labels: Labels, seconds: float) -> None:
        point = self._point(metric, labels)
        point.value += seconds
        point.buckets[bisect_left(metric.bounds, seconds)] += 1
        for listener in self.listeners:
            listener(metric, labels, seconds)

    def copy(self) -> "MetricPoints":
        copy = MetricPoints()
        copy.points = {
            metric: {labels: Point(p.value, p.buckets.copy()) for labels, p in points.items()}
            for metric, points in self.points.items()
        }
        return copy

    def _point(self, metric: Metric, labels: Labels) -> Point:
        try:
            return self.points[metric][labels]
        except KeyError:
            point = Point(buckets=[0] * (len(metric.bounds) + 1) if metric.bounds else [])
            self.points.setdefault(metric, {})[labels] = point
            return point


class LabelValues:
    """Label values that come from outside. The first `limit` are kept; the rest are one."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._admitted: dict[tuple[Labels, str], str] = {}

    def label(self, name: object, owner: Labels = ()) -> str:
        """A name in use under two profiles makes two sets of series, so it takes two places."""
        if not name or not isinstance(name, str):
            return UNKNOWN
        key = (owner, name[:LONGEST_NAME])
        if key not in self._admitted:
            if len(self._admitted) >= self._limit:
                return OTHER
            self._admitted[key] = printable(key[1])
        return self._admitted[key]


def printable(text: str) -> str:
    """Neither format can carry a lone surrogate, and one would spoil the whole response."""
    return "".join(character if character.isprintable() else "?" for character in text)
