"""Tokens and cost in a range: in all, over time, and by one grouping."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, Literal, TypeAlias, get_args

from hermes_otel.store.queries import series, spans
from hermes_otel.store.queries.scope import OWNED
from hermes_otel.store.queries.series import Block
from hermes_otel.store.rollups import prices
from hermes_otel.store.rollups.sessions import Session, number_of
from hermes_otel.views.days import Days
from hermes_otel.views.sums import SPEND, Spend
from hermes_otel.web.api import timeline
from hermes_otel.web.api.prompts import prompt_preview
from hermes_otel.web.api.request import ApiRequest, JsonObject

SpendBy: TypeAlias = Literal["job", "model", "task", "session", "day"]
_Row: TypeAlias = dict[str, Any]

_LISTED = 12
_DAYS = 31
_SIDE_CALLS_S = 300  # how long after a session's last span a side call may still be made
_BEST = f"""
    SELECT * FROM sessions WHERE end_ts < :until AND start_ts >= :since AND end_ts >= :since
    AND {OWNED} ORDER BY %s DESC LIMIT {_LISTED}
"""
# Those that reach beyond the range; and of the rest, the dearest and the largest.
_CANDIDATES = f"""
    SELECT * FROM sessions WHERE end_ts >= :since - {_SIDE_CALLS_S}
    AND (start_ts < :since OR (end_ts >= :until AND start_ts < :until)) AND {OWNED}
    UNION ALL SELECT * FROM ({_BEST % "cost_usd"})
    UNION ALL SELECT * FROM ({_BEST % "input_tokens + output_tokens"})
"""


def summary(request: ApiRequest, edges: list[float]) -> JsonObject:
    """The rows of `breakdown` and `others` add up to `spend`."""
    by: SpendBy = request.choice("by", get_args(SpendBy)) or "job"
    quotes, grouping = prices.load(request.db), _GROUPINGS[by](request)
    groups: defaultdict[Any, Spend] = defaultdict(lambda: Spend(quotes))
    whole, db, scope = Spend(quotes), request.db, request.scope
    over_time = {name: [0] * (len(edges) - 1) for name in ("input", "cached", "output")}
    for block in series.read(db, scope, *SPEND, summed=True):
        whole.add(block)
        if not grouping.needs_entries:
            groups[grouping.key(block)].add(block)
    for block in series.read(db, scope, *(SPEND if grouping.needs_entries else SPEND[:1])):
        parts = [block]
        if block.series.measure == "tokens":
            intervals = dict(timeline.split(block, edges))
            for index, part in intervals.items():
                for name, sums in over_time.items():
                    sums[index] += part.total(name)
            if by == "day":  # an interval mostly lies within a day, so its totals serve again
                parts = list(intervals.values())
        for key, part in chain.from_iterable(map(grouping.split, parts)):
            groups[key].add(part)
    rows = {key: spend.public() for key, spend in groups.items()}
    listed, in_all = grouping.choose(rows), whole.public()
    for key in listed:
        whole.remove(groups[key])
    others = whole.public()
    return {
        "spend": in_all,
        "tokens_over_time": over_time,
        "breakdown": [grouping.describe(key) | rows[key] for key in listed],
        "others": others if others["input_tokens"] or others["cost_usd"] else None,
    }


class _ByField:
    """Groups whole blocks by `key`. A grouping that `needs_entries` uses `split` instead."""

    needs_entries = False

    def __init__(self, **fields: Callable[[Block], str]) -> None:
        self._fields = fields

    def key(self, block: Block) -> tuple[str, ...]:
        return tuple(field(block) for field in self._fields.values())

    def split(self, block: Block) -> Iterable[tuple[Any, Block]]:
        return ()

    def describe(self, key: Any) -> _Row:
        return {name: value or None for name, value in zip(self._fields, key, strict=True)}

    def choose(self, rows: dict[Any, _Row]) -> list[Any]:
        """The dearest; but a large user of tokens is listed even if it has no price."""
        tokens = {k: (r["input_tokens"] or 0) + (r["output_tokens"] or 0) for k, r in rows.items()}
        by_tokens = sorted(rows, key=lambda key: -tokens[key])
        by_cost = sorted(by_tokens, key=lambda key: -(rows[key]["cost_usd"] or 0))
        chosen = [*dict.fromkeys([*by_tokens[: _LISTED // 2], *by_cost])][:_LISTED]
        return [key for key in by_cost if key in chosen]


class _ByDay(_ByField):
    needs_entries = True

    def __init__(self, request: ApiRequest) -> None:
        self._days = Days(request.zone())
        self._scope, self._now = request.scope, request.now

    def split(self, block: Block) -> Iterable[tuple[Any, Block]]:
        return block.by_time(self._days.at)

    def describe(self, key: Any) -> _Row:
        start, end = self._days.bounds(key)
        since, until = max(start, self._scope.since), min(end, self._scope.until)
        if since <= self._now:
            until = min(until, self._now)
        return {"day": key, "start_ts": start, "end_ts": end, "since": since, "until": until}

    def choose(self, rows: dict[Any, _Row]) -> list[Any]:
        return sorted(filter(None, rows), reverse=True)[:_DAYS]


class _BySession(_ByField):
    """Sums only sessions that could be listed: a lifetime total ranks those within the range."""

    needs_entries = True

    def __init__(self, request: ApiRequest) -> None:
        self._request = request
        # What retention has dropped is still in a session's lifetime total.
        given = request.scope.parameters | {"since": timeline.bounds(request)[0]}
        found = request.db.execute(_CANDIDATES, given)
        self._sessions = {number_of(row[:3]): Session(*row) for row in found}
        self._numbers = {float(number): number for number in self._sessions}

    def split(self, block: Block) -> Iterable[tuple[Any, Block]]:
        return block.by_session(self._numbers)

    def describe(self, key: Any) -> _Row:
        session, request = self._sessions[key], self._request
        first = spans.by_seq(request.db, [session.first_turn_seq or 0], request.context.capture)
        return {"session_id": session.id, "prompt": next(map(prompt_preview, first.values()), None)}


_GROUPINGS: dict[SpendBy, Callable[[ApiRequest], _ByField]] = {
    "job": lambda _: _ByField(
        job=lambda block: block.series.job,
        platform=lambda block: "" if block.series.job else block.series.platform,
    ),
    "model": lambda _: _ByField(model=lambda block: block.series.name),
    "task": lambda _: _ByField(task=lambda block: block.series.task),
    "session": _BySession,
    "day": _ByDay,
}
