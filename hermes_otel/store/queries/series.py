"""Read the blocks of a measure, cut to a time range."""

import sqlite3
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from hermes_otel.store.queries.scope import OWNED, Scope
from hermes_otel.store.rollups.blocks import COLUMNS, Measure

WHOLE = slice(None)


class Block:
    """Some entries of one tool or model, in time order."""

    def __init__(
        self, measure: Measure, name: str, job: str, platform: str, packed: bytes, scope: Scope
    ) -> None:
        self.name, self.job, self.platform = name, job, platform
        self._names, values = COLUMNS[measure], memoryview(packed).cast("d")
        width = len(self._names)
        start, stop = (bisect_left(values[::width], ts) for ts in (scope.since, scope.until))
        size = width * values.itemsize
        self._values = array("d", packed[start * size : stop * size])

    def __len__(self) -> int:
        return len(self._values) // len(self._names)

    def column(self, name: str, part: slice = WHOLE) -> "array[float]":
        width = len(self._names)
        start, stop, _ = part.indices(len(self))
        return self._values[start * width + self._names.index(name) : stop * width : width]

    def total(self, name: str, part: slice = WHOLE) -> int:
        return int(sum(self.column(name, part)))

    def split(self, edges: Sequence[float]) -> Iterator[tuple[int, slice]]:
        """The index of each interval between `edges` that has entries, and where those are."""
        times = self.column("ts")
        start, end = bisect_left(times, edges[0]), bisect_left(times, edges[-1])
        while start < end:
            following = bisect_right(edges, times[start])
            stop = bisect_left(times, edges[following], start)
            yield following - 1, slice(start, stop)
            start = stop


def read(db: sqlite3.Connection, measure: Measure, scope: Scope) -> Iterator[Block]:
    """One at a time, and none that is empty."""
    rows = db.execute(
        f"""
        SELECT name, job, platform, entries FROM blocks
        WHERE measure = :measure AND {OWNED} AND last_ts >= :since AND first_ts < :until
        """,
        {**scope.parameters, "measure": measure},
    )
    for name, job, platform, packed in rows:
        if block := Block(measure, name, job, platform, packed, scope):
            yield block


def platforms(db: sqlite3.Connection) -> list[str]:
    query = "SELECT DISTINCT platform FROM blocks WHERE platform != '' ORDER BY 1"
    return [platform for (platform,) in db.execute(query)]
