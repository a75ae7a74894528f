"""Tells when a series of calls has turned bad for good, against its own history.

Each call is good or bad. A bad one adds to a score, the more the rarer bad ones used to be, and a
good one takes from it (Page's CUSUM test). So a series that was always erratic needs a longer run.
"""

import math
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct, field

from hermes_otel.model import attributes
from hermes_otel.model.span import Span

_LEAST_HISTORY = 10
_MEMORY = 200  # calls
_BAD_SHARE_AFTER = 0.75  # what the score tests for
_BAD_SHARE_BEFORE = (0.02, 0.35)  # taken as at least the first; over the second, nothing is judged
_THRESHOLD = 14.0  # independent calls pass it by chance less than once in a million
_RECOVERED_CALLS = 6


class Setup(Struct, frozen=True, gc=False):
    """What may be to blame for a change. Empty where it is not known."""

    model: str = ""
    provider: str = ""
    version: str = ""
    started_ts: float = 0.0  # of the gateway


class BadRun(Struct, gc=False):
    """The calls since the score last stood at zero."""

    first_ts: float
    key: str  # of its first call
    setup: Setup
    score: float = 0.0
    calls: int = 0
    bad_calls: int = 0
    good_in_a_row: int = 0
    total: float = 0.0  # of the measure
    lowest: float = 0.0
    highest: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / self.calls


class Baseline(Struct, gc=False):
    calls: int = 0
    means: list[float] = []  # the measure, and after it whatever else the rule wants averaged
    bad_share: float = 0.0
    setup: Setup = field(default_factory=Setup)
    run: BadRun | None = None

    @property
    def known(self) -> bool:
        return self.calls >= _LEAST_HISTORY and self.bad_share <= _BAD_SHARE_BEFORE[1]

    @property
    def shifted(self) -> bool:
        return self.run is not None and self.run.score >= _THRESHOLD

    def add(self, values: list[float], setup: Setup, ts: float, key: str, *, bad: bool) -> None:
        """The calls of a run stay out of the means, so that a fault does not become the normal."""
        if self.run is None and bad and self.known:
            self.run = BadRun(ts, key, setup, lowest=values[0])
        if self.run is None:
            self.calls += 1
            weight = 1 / (self.calls if self.calls < _MEMORY else _MEMORY)
            self.bad_share += (bad - self.bad_share) * weight
            means = self.means = self.means or values[:]
            for n, old in enumerate(means):
                means[n] = old + (values[n] - old) * weight
            self.setup = setup
        else:
            self._extend(self.run, values[0], bad=bad)

    def since(self) -> list[str]:
        """Evidence of when the run began, and of what changed then."""
        if self.run is None:
            return []
        before, after = self.setup, self.run.setup
        pairs = {
            "model": (before.model, after.model),
            "provider": (before.provider, after.provider),
            "Hermes": (before.version, after.version),
        }
        changes = [f"{what} {a} → {b}" for what, (a, b) in pairs.items() if a and b and a != b]
        if before.started_ts < after.started_ts <= self.run.first_ts:
            now_runs = (
                f", as Hermes {after.version}" if after.version and not before.version else ""
            )
            changes.append(f"the gateway was restarted{now_runs}")
        return [
            f"since {datetime.fromtimestamp(self.run.first_ts, UTC):%Y-%m-%d %H:%M} UTC",
            f"changed then: {'; '.join(changes) or 'nothing that Hermes records'}",
        ]

    def _extend(self, run: BadRun, value: float, *, bad: bool) -> None:
        before = max(self.bad_share, _BAD_SHARE_BEFORE[0], 0.5 / self.calls)
        odds = _BAD_SHARE_AFTER / before if bad else (1 - _BAD_SHARE_AFTER) / (1 - before)
        run.score = min(run.score + math.log(odds), 2 * _THRESHOLD)
        run.calls, run.bad_calls, run.total = run.calls + 1, run.bad_calls + bad, run.total + value
        run.lowest, run.highest = min(run.lowest, value), max(run.highest, value)
        run.good_in_a_row = 0 if bad else run.good_in_a_row + 1
        if run.score <= 0 or run.good_in_a_row >= _RECOVERED_CALLS:
            if run.score <= 0:  # it was noise, and says how much of that to expect
                calls = min(run.calls, _LEAST_HISTORY * 2)
                self.calls += calls
                excess = run.bad_calls / run.calls - self.bad_share
                self.bad_share += excess * calls / min(self.calls, _MEMORY)
            self.run = None


def setup_of(span: Span, started_ts: float) -> Setup:
    values: dict[str, Any] = span.attributes
    return Setup(
        values.get(attributes.MODEL, ""),
        values.get(attributes.PROVIDER, ""),
        values.get(attributes.VERSION, ""),
        # A turn can be handed over after the restart that followed it.
        started_ts if started_ts <= span.start_ts else 0.0,
    )


@lru_cache(maxsize=64)
def model_key(model: str) -> str:
    """The same through a router, which puts the maker's name in front."""
    return model.rpartition("/")[2].lower()
