"""Sums and percentiles, for the page and the terminal alike."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from hermes_otel.store.queries.series import WHOLE, Block
from hermes_otel.store.rollups.blocks import UNMEASURED
from hermes_otel.views.percentiles import percentiles
from hermes_otel.views.spending import Charge


class Calls:
    """Of tools or models; or turns."""

    def __init__(self) -> None:
        self.count = self.errors = 0
        self._ms: Counter[float] = Counter()

    def add(self, block: Block, part: slice = WHOLE) -> None:
        ms = block.column("ms", part)
        self.count += len(ms)
        self.errors += block.total("failed", part)
        self._ms.update(ms)

    def add_one(self, ms: float | None, failed: bool) -> None:
        self.count += 1
        self.errors += failed
        self._ms[UNMEASURED if ms is None else ms] += 1

    def merge(self, other: "Calls") -> None:
        self.count += other.count
        self.errors += other.errors
        self._ms.update(other._ms)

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


class Spend:
    def __init__(self) -> None:
        self.input_tokens = self.output_tokens = 0
        self.cost_usd: float | None = None  # unknown is never zero

    def add(self, block: Block, part: slice = WHOLE) -> None:
        self.input_tokens += block.total("input_tokens", part)
        self.output_tokens += block.total("output_tokens", part)
        if any(block.column("priced", part)):
            self.cost_usd = (self.cost_usd or 0) + sum(block.column("cost_usd", part))

    def merge(self, other: "Spend | Charge") -> None:
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        if other.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + other.cost_usd

    def public(self) -> dict[str, Any]:
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cost_usd": None if self.cost_usd is None else round(self.cost_usd, 9),
        }


class Counts:
    """Calls and errors in each interval, without the durations that `Calls` has to keep."""

    def __init__(self, edges: Sequence[float]) -> None:
        self._edges = edges
        self.calls, self.errors = [0] * (len(edges) - 1), [0] * (len(edges) - 1)

    def add(self, block: Block) -> None:
        for index, part in block.split(self._edges):
            self.calls[index] += part.stop - part.start
            self.errors[index] += block.total("failed", part)

    def public(self) -> dict[str, Any]:
        return {"calls": self.calls, "errors": self.errors}
