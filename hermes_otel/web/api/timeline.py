"""The intervals that a chart is drawn over."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo

from hermes_otel.store.queries.scope import extent
from hermes_otel.store.queries.series import Block
from hermes_otel.web.api.request import ApiRequest, JsonObject

DAY_S = 86_400
_STEPS_S = (5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_MOST_INTERVALS = 60
_SHORTEST_S = 120


class Counts:
    """Calls and errors in each interval, without the durations that `Calls` has to keep."""

    def __init__(self, edges: list[float]) -> None:
        self.calls, self.errors = [0] * (len(edges) - 1), [0] * (len(edges) - 1)

    def add(self, index: int, block: Block) -> None:
        self.calls[index] += len(block)
        self.errors[index] += block.total("failed")

    def public(self) -> JsonObject:
        return {"calls": self.calls, "errors": self.errors}


def split(block: Block, edges: list[float]) -> Iterator[tuple[int, Block]]:
    """The block's entries in each interval that has any, with the interval's index."""

    def interval_at(ts: float) -> tuple[int, float]:
        following = bisect_right(edges, ts, 1, len(edges) - 1)
        return following - 1, edges[following]

    return block.by_time(interval_at)


def bounds(request: ApiRequest) -> tuple[float, float]:
    """The range asked for, less the time before anything was recorded."""
    scope, now = request.scope, request.now
    first, last = extent(request.db, scope) or (now, now)
    end = scope.until
    if end > now:
        # "All time" is the history itself, however long ago that ended.
        end = min(end, max(last, now) if scope.since else last)
    start = max(scope.since, min(first, end - _SHORTEST_S))
    return min(start, end), end


def for_chart(request: ApiRequest) -> list[float]:
    start, end = bounds(request)
    shortest = (end - start) / _MOST_INTERVALS
    step_s = next((s for s in _STEPS_S if s >= shortest), math.ceil(shortest / DAY_S) * DAY_S)
    return edges(start, end, step_s, request.zone())


def edges(start: float, end: float, step_s: int, zone: tzinfo | None) -> list[float]:
    """Round times on the zone's clock, from `start` or before to after `end`."""
    moment = datetime.fromtimestamp(start, zone)
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if step_s < DAY_S:
        found = [midnight.timestamp() + (start - midnight.timestamp()) // step_s * step_s]
        while found[-1] <= end:
            found.append(found[-1] + step_s)
        return found
    found = [midnight.timestamp()]
    while found[-1] <= end:
        midnight += timedelta(seconds=step_s)  # by the clock, so a day can have 23 or 25 hours
        found.append(midnight.timestamp())
    return found
