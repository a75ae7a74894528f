"""Sum a stream of spans into groups. Each figure is defined as it is on the page."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Kind, Span
from hermes_otel.views.numbers import UNKNOWN, local_time
from hermes_otel.views.phrases import is_review
from hermes_otel.views.spending import Charge, Ledger
from hermes_otel.views.sums import Calls, Spend

By: TypeAlias = Literal["tool", "model", "platform", "job", "session", "day"]


class Grouping(NamedTuple):
    kind: Kind  # what is counted and timed
    of_span: Callable[[Span], object]
    of_charge: Callable[[Charge], str | None] | None = None


def _fact(*names: str) -> Callable[[Span], object]:
    return lambda span: next(filter(None, map(span.attributes.get, names)), None)


def _day(ts: float) -> str | None:
    day = local_time(ts, "%F")
    return None if day == UNKNOWN else day


GROUPINGS: dict[By, Grouping] = {
    "tool": Grouping("tool", _fact(a.TOOL_NAME)),
    "model": Grouping("llm", _fact(a.MODEL), lambda charge: charge.model),
    "platform": Grouping("turn", _fact(a.PLATFORM), lambda charge: charge.platform),
    "job": Grouping("cron", _fact(a.JOB_NAME, a.JOB_ID), lambda charge: charge.job),
    "session": Grouping("turn", lambda span: span.session_id, lambda charge: charge.session_id),
    "day": Grouping("turn", lambda span: _day(span.end_ts), lambda charge: _day(charge.ts)),
}


class Row(Struct, gc=False):
    name: str | None
    calls: int
    errors: int
    error_rate: float | None
    measured: int
    unmeasured: int
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    max_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    unpriced_sessions: int  # they used tokens at an unknown cost, which `cost_usd` leaves out


class _Group:
    def __init__(self) -> None:
        self.calls, self.spend, self.last_ts = Calls(), Spend(), 0.0
        self.unpriced: set[str | None] = set()


class Figures:
    def __init__(self, by: By, since_ts: float) -> None:
        """Give it the spans from before `since_ts` too: they tell how old a running total is."""
        self._by, self._grouping, self._since_ts = by, GROUPINGS[by], since_ts
        self._groups: defaultdict[str, _Group] = defaultdict(_Group)
        self._ledger = Ledger()

    def add(self, spans: Sequence[Span]) -> None:
        for span in filter(self._counts, spans):
            group = self._groups[str(self._grouping.of_span(span) or "")]
            ms = span.duration_ms if span.timing == "measured" else None
            group.calls.add_one(ms, span.status == "error")
            group.last_ts = max(group.last_ts, span.end_ts)
        if name_of := self._grouping.of_charge:
            for charge in self._ledger.enter(spans):
                name = name_of(charge) or ""
                if charge.ts >= self._since_ts and (name or self._by != "job"):
                    self._groups[name].spend.merge(charge)
                    if charge.cost_usd is None:
                        self._groups[name].unpriced.add(charge.session_id)

    def rows(self) -> Iterator[Row]:
        """Days and sessions in the order of time; the rest with the busiest first."""
        groups = self._groups
        names = sorted(groups)
        if self._by == "session":
            names.sort(key=lambda name: groups[name].last_ts)
        elif self._by != "day":
            names.sort(key=lambda name: -groups[name].calls.count)
        return (self._row(name, groups[name]) for name in names)

    def _counts(self, span: Span) -> bool:
        kind = span.kind
        if self._by == "job" and span.parent_id is None and span.attributes.get(a.ORIGIN) == "cron":
            kind = "cron"  # where the log did not see the run, its turn stands in
        return (
            kind == self._grouping.kind
            and span.end_ts >= self._since_ts
            and not (kind == "turn" and is_review(span))
        )

    def _row(self, name: str, group: _Group) -> Row:
        spend = group.spend.public()
        if not (group.spend.input_tokens or group.spend.output_tokens):
            spend |= {"input_tokens": None, "output_tokens": None}
        unpriced = self._ledger.unpriced(group.unpriced)
        return Row(name or None, **group.calls.public(), **spend, unpriced_sessions=unpriced)
