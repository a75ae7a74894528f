"""Read the blocks of a measure, cut to a time range."""

import sqlite3
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import compress, count
from typing import TypeVar

from hermes_otel.store.queries.scope import OWNED, Scope
from hermes_otel.store.rollups.blocks import COLUMNS, SERIES_COLUMNS, Measure, Series

_Key = TypeVar("_Key")
_OVERHANGS = "(first_ts < :since OR last_ts >= :until)"


class Block:
    """Some entries of one series, in time order."""

    __slots__ = ("_names", "_start", "_stop", "_totals", "_values", "series")

    def __init__(
        self, series: Series, values: "array[float]", start: int = 0, stop: int | None = None
    ) -> None:
        """`start` and `stop` are places in `values`, so that a cut copies nothing."""
        self.series, self._names, self._values = series, COLUMNS[series.measure], values
        self._start, self._stop = start, len(values) if stop is None else stop
        self._totals: dict[str, int] = {}

    def __len__(self) -> int:
        return (self._stop - self._start) // len(self._names)

    def column(self, name: str) -> "array[float]":
        return self._values[self._start + self._names.index(name) : self._stop : len(self._names)]

    def total(self, name: str) -> int:
        if name not in self._totals:
            self._totals[name] = int(sum(self.column(name)))
        return self._totals[name]

    def cut(self, start: int, stop: int) -> "Block":
        if stop - start == len(self):
            return self
        first, width = self._start, len(self._names)
        return Block(self.series, self._values, first + start * width, first + stop * width)

    def by_time(
        self, interval_at: Callable[[float], tuple[_Key, float]]
    ) -> Iterator[tuple[_Key, "Block"]]:
        """`interval_at` names the interval that a time lies in, and says when that ends."""
        times, start = self.column("ts"), 0
        while start < len(times):
            key, end_ts = interval_at(times[start])
            stop = bisect_left(times, end_ts, start + 1)
            yield key, self.cut(start, stop)
            start = stop

    def by_session(self, keys: Mapping[float, _Key]) -> Iterator[tuple[_Key, "Block"]]:
        """The entries of the sessions whose numbers are in `keys`, gathered by those keys."""
        numbers, width = self.column("session"), len(self._names)
        parts: defaultdict[_Key, array[float]] = defaultdict(lambda: array("d"))
        if not keys.keys().isdisjoint(numbers):
            for index in compress(count(), map(keys.__contains__, numbers)):
                first = self._start + index * width
                parts[keys[numbers[index]]] += self._values[first : first + width]
        return ((key, Block(self.series, values)) for key, values in parts.items())


def read(
    db: sqlite3.Connection,
    scope: Scope,
    *measures: Measure,
    name: str | None = None,
    summed: bool = False,
) -> Iterator[Block]:
    """One at a time, and none that is empty.

    With `summed`, a block may come as a single entry of sums, which is only good for its totals.
    """
    query = f"""
        SELECT {SERIES_COLUMNS}, {_OVERHANGS},
            CASE WHEN :summed AND NOT {_OVERHANGS} THEN sums ELSE entries END
        FROM blocks
        WHERE measure = :measure AND {OWNED} AND last_ts >= :since AND first_ts < :until
            AND (:name IS NULL OR name = :name)
    """
    for measure in measures:
        given = {**scope.parameters, "measure": measure, "name": name, "summed": summed}
        for *names, overhangs, packed in db.execute(query, given):
            block = Block(Series(*names), array("d", packed))
            if overhangs:
                times = block.column("ts")
                block = block.cut(bisect_left(times, scope.since), bisect_left(times, scope.until))
            if block:
                yield block


def models(db: sqlite3.Connection, scope: Scope) -> list[str]:
    query = f"""
        SELECT DISTINCT name FROM blocks WHERE measure IN ('call', 'tokens') AND name != ''
            AND {OWNED} AND last_ts >= :since AND first_ts < :until ORDER BY 1
    """
    return [name for (name,) in db.execute(query, scope.parameters)]


def platforms(db: sqlite3.Connection) -> list[str]:
    query = "SELECT DISTINCT platform FROM blocks WHERE platform != '' ORDER BY 1"
    return [platform for (platform,) in db.execute(query)]
