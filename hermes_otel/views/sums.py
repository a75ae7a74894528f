"""Sums and percentiles over blocks of entries, for the page, the API and the terminal alike."""

from collections import Counter, defaultdict
from typing import Any

from hermes_otel.model.prices import Quote
from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.store.queries.series import Block
from hermes_otel.store.rollups.blocks import UNMEASURED, Measure
from hermes_otel.store.rollups.prices import Quotes
from hermes_otel.views.percentiles import percentiles

SPEND: tuple[Measure, ...] = ("tokens", "recorded")  # what `Spend` is to be given
_ROUNDING_USD = 1e-9
_USED = ("turns", "input", "cached", "output")


class Calls:
    """Of tools or models; or turns, runs, replies or waits."""

    def __init__(self) -> None:
        self.count = self.errors = 0
        self._ms: Counter[float] = Counter()

    def add(self, block: Block) -> None:
        self.count += len(block)
        self.errors += block.total("failed")
        self._ms.update(block.column("ms"))

    def merge(self, other: "Calls") -> None:
        self.count += other.count
        self.errors += other.errors
        self._ms.update(other._ms)

    @property
    def total_ms(self) -> int:
        return round(sum(ms * count for ms, count in self._ms.items() if ms > 0))

    def public(self) -> dict[str, Any]:
        measured = dict(self._ms)
        unmeasured = measured.pop(UNMEASURED, 0)
        p50, p95, p99, longest = percentiles(measured, (50, 95, 99, 100))
        return {
            "calls": self.count,
            "errors": self.errors,
            "error_rate": self.errors / self.count if self.count else None,
            "measured": self.count - unmeasured,
            "unmeasured": unmeasured,
            "p50_ms": p50,
            "p95_ms": p95,
            "p99_ms": p99,
            "max_ms": longest,
        }


class TurnTime:
    """Where the time of some turns went."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()

    def add(self, block: Block) -> None:
        for name in ("split", *TimeSplit._fields):
            self._sums[name] += block.total(name)

    def merge(self, other: "TurnTime") -> None:
        self._sums.update(other._sums)

    def public(self) -> dict[str, Any]:
        turns = self._sums["split"]
        parts = {name: self._sums[name] if turns else None for name in TimeSplit._fields}
        return {"split_turns": turns, **parts}


class Spend:
    """Tokens, and their cost as far as it is known."""

    def __init__(self, quotes: Quotes) -> None:
        self._quotes = quotes
        # Sums of `_USED`: of all tokens, and of those whose cost Hermes recorded.
        self._used: defaultdict[tuple[str, Quote | None], list[int]] = defaultdict(_zeros)
        self._recorded_usd = 0.0

    def add(self, block: Block) -> None:
        measure, quote = block.series.measure, self.quote_for(block)
        self._add(measure, quote, [block.total(name) for name in _USED])
        if measure == "recorded":
            self._recorded_usd += sum(block.column("usd"))

    def remove(self, part: "Spend") -> None:
        for (measure, quote), used in part._used.items():
            self._add(measure, quote, [-amount for amount in used])
        self._recorded_usd -= part._recorded_usd

    def quote_for(self, block: Block) -> Quote | None:
        return self._quotes.get((block.series.name, block.series.detail))

    def public(self) -> dict[str, Any]:
        whole, unpriced, savings = _zeros(), _zeros(), []
        costs: dict[str, float] = {}
        recorded = (used for (measure, _), used in self._used.items() if measure == "recorded")
        if self._recorded_usd > _ROUNDING_USD or any(map(any, recorded)):
            costs["hermes"] = max(0.0, self._recorded_usd)
        for quote in {quote for _, quote in self._used}:
            used = self._used["tokens", quote]
            rest = [
                max(0, n - paid)
                for n, paid in zip(used, self._used["recorded", quote], strict=True)
            ]
            whole = _sum(whole, used)
            if quote is None:
                unpriced = rest
                continue
            if any(rest):
                costs[quote.source] = costs.get(quote.source, 0) + quote.price.cost(*rest[1:])
            if any(used) and (saving := quote.price.saving(used[2])) is not None:
                savings.append(saving)
        turns, used_in, cached, used_out = whole
        known = bool(used_in or used_out)
        return {
            "input_tokens": used_in if known else None,
            "cached_tokens": cached if known else None,
            "output_tokens": used_out if known else None,
            "cost_usd": round(sum(costs.values()), 9) if costs else None,
            "cost_sources": {source: round(costs[source], 9) for source in sorted(costs)},
            "cache_saving_usd": round(sum(savings), 9) if savings else None,
            "unpriced_tokens": unpriced[1] + unpriced[3],
            "turns_with_tokens": turns,
            "priced_turns": turns - unpriced[0],
        }

    def _add(self, measure: str, quote: Quote | None, used: list[int]) -> None:
        self._used[measure, quote] = _sum(self._used[measure, quote], used)


def _zeros() -> list[int]:
    return [0] * len(_USED)


def _sum(these: list[int], those: list[int]) -> list[int]:
    return [one + other for one, other in zip(these, those, strict=True)]
