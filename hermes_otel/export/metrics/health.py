"""The sidecar's own condition, as metrics."""

from hermes_otel.export.metrics import catalogue
from hermes_otel.export.metrics.series import MetricPoints, printable
from hermes_otel.model.health import Health


def add_health(
    series: MetricPoints, health: Health, instance: str, started: float, now: float
) -> None:
    """Other threads write to `health`, so each of its tables is copied before it is walked."""
    series.keep_largest(catalogue.UPTIME, (), now - started)
    series.add(catalogue.HEARTBEAT, (), health.last_pass_ts or started)
    series.add(catalogue.PAUSED, (), health.paused is not None)
    series.add(catalogue.CATCHING_UP, (), health.catching_up)
    for name, count in dict(health.counts).items():
        series.add(catalogue.EVENTS, (printable(name),), count)
    for source in list(health.sources.values()):
        # Two homes may each have a profile of this name.
        labels = (printable(source.instance or instance), printable(source.profile), source.source)
        series.keep_largest(catalogue.SOURCE_LAG, labels, source.lag_s)
        series.add(catalogue.SOURCE_BACKLOG, labels, source.backlog)
        series.keep_largest(catalogue.SOURCE_PRESENT, labels, source.present)
        series.keep_largest(catalogue.SOURCE_FAILING, labels, source.problem is not None)
    for destination in list(health.destinations.values()):
        named = (printable(destination.name),)
        series.add(catalogue.DESTINATION_BACKLOG, named, destination.backlog)
        series.keep_largest(catalogue.DESTINATION_FAILING, named, destination.problem is not None)
        if (last_success := destination.last_success_ts) is not None:
            series.keep_largest(catalogue.DESTINATION_SUCCESS, named, last_success)
