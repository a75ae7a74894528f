"""The metrics of one running sidecar."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

from hermes_otel.export.metrics.activity import ActivityMetrics
from hermes_otel.export.metrics.health import add_health
from hermes_otel.export.metrics.series import DurationListener, MetricPoints, printable
from hermes_otel.export.metrics.standing import Standing, add_standing
from hermes_otel.model.health import Health
from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.model.usage import Charge
from hermes_otel.redact.safe import SafeFinding, SafeSpan

# A counter can only move now, so work from longer ago than these is left to the traces.
BEFORE_START_S = 60  # covers a restart
LATEST_SPAN_S = 900  # covers a span that had to wait for the end of its turn
LATEST_FINDING_S = 7 * 3600  # an abandoned turn is dated six hours before it can be known


class Metrics:
    """One thread observes; any thread may render."""

    def __init__(
        self,
        instance: str,
        health: Health,
        standing: Callable[[], Standing],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.instance = printable(instance)
        self._health = health
        self._standing = standing
        self._clock = clock
        self.started = clock()
        self._activity = ActivityMetrics(instance)
        self._lock = threading.Lock()

    def observe(
        self,
        spans: Sequence[SafeSpan],
        findings: Sequence[SafeFinding],
        splits: Mapping[str, TimeSplit] | None = None,
        charges: Sequence[Charge] = (),
    ) -> None:
        """Count what was newly stored, unless its own time shows it to be history."""
        now = self._clock()
        oldest_span = max(self.started - BEFORE_START_S, now - LATEST_SPAN_S)
        oldest_finding = max(self.started - BEFORE_START_S, now - LATEST_FINDING_S)
        with self._lock:
            for span in spans:
                if span.end_ts >= oldest_span:
                    self._activity.add_span(span, splits.get(span.span_id) if splits else None)
            for charge in charges:
                if charge.ts >= oldest_span:
                    self._activity.add_charge(charge)
            for finding in findings:
                if finding.ts >= oldest_finding:
                    self._activity.add_finding(finding, now)

    def prometheus_text(self) -> bytes:
        """Prometheus' text format, version 0.0.4."""
        from hermes_otel.export.metrics import prometheus

        return prometheus.render(self.snapshot(), self.instance)

    def on_duration(self, listener: DurationListener) -> None:
        """Has `listener` called with each value that goes into a histogram from now on."""
        with self._lock:
            self._activity.totals.listeners.append(listener)

    def snapshot(self) -> MetricPoints:
        now = self._clock()
        standing, health = self._standing(), self._health
        # Halfway through the history, an outage of last month has begun and not yet ended.
        if health.catching_up and not health.knows_present:
            standing = standing._replace(incidents=None, conditions=None)
        owners = [
            (source.instance, source.profile) for source in list(self._health.sources.values())
        ]
        with self._lock:
            series = self._activity.snapshot(now, owners, standing.conditions)
        add_standing(series, standing)
        add_health(series, self._health, self.instance, self.started, now)
        return series
