"""The sidecar's metrics as the SDK's instruments, which keep one destination's temporality."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.sdk import metrics as sdk
from opentelemetry.sdk.metrics.export import (
    AggregationTemporality,
    InMemoryMetricReader,
)
from opentelemetry.sdk.resources import Resource

from hermes_otel import __version__
from hermes_otel.export.metrics import Metrics
from hermes_otel.export.metrics.catalogue import ALL, Metric
from hermes_otel.export.metrics.series import Labels, MetricPoints
from hermes_otel.export.otlp.resource import as_instance
from hermes_otel.export.otlp.values import add_attributes, nanoseconds
from hermes_otel.model.attributes import INSTANCE


class Instruments:
    """Counters and gauges are read from a snapshot. Histograms are fed as durations come."""

    def __init__(self, metrics: Metrics, resource: Resource, *, delta: bool) -> None:
        self._metrics, self._resource, self._delta = metrics, resource, delta
        self._snapshot = MetricPoints()
        self._since_ns = nanoseconds(metrics.started)
        summed: list[Any] = [sdk.ObservableCounter, sdk.Histogram]
        self._reader = InMemoryMetricReader(
            dict.fromkeys(summed if delta else (), AggregationTemporality.DELTA),
            # `LabelValues` sets the limits, so that both formats show the same series.
            cardinality_limits=dict.fromkeys([*summed, sdk.ObservableGauge], 2**31),
        )
        self._provider = sdk.MeterProvider(
            [self._reader], resource, sdk.AlwaysOffExemplarFilter(), shutdown_on_exit=False
        )
        meter = self._provider.get_meter("hermes_otel", __version__)
        observables: dict[str, Any] = {
            "counter": meter.create_observable_counter,
            "gauge": meter.create_observable_gauge,
        }
        self._histograms: dict[Metric, Any] = {}
        for metric in ALL:
            about = (metric.unit, metric.description)
            if metric.kind == "histogram":
                self._histograms[metric] = meter.create_histogram(
                    metric.name, *about, explicit_bucket_boundaries_advisory=metric.bounds
                )
            else:
                observables[metric.kind](metric.name, [partial(self._observe, metric)], *about)
        metrics.on_duration(self._record)

    def collect(self) -> bytes:
        """A request with the totals, or with what was added since the last call."""
        self._snapshot = self._metrics.snapshot()
        data = self._reader.get_metrics_data()
        assert data is not None  # the uptime always has a value
        request = encode_metrics(data)
        # The SDK dates a counter from when it first reads it, but it has counted before that.
        since_ns = self._since_ns
        for message in request.resource_metrics[0].scope_metrics[0].metrics:
            for point in message.sum.data_points:
                point.start_time_unix_nano = min(since_ns, point.time_unix_nano)
                self._since_ns = point.time_unix_nano if self._delta else since_ns
        return _by_instance(request, self._resource).SerializeToString()

    def _observe(self, metric: Metric, _: CallbackOptions) -> Iterator[Observation]:
        for labels, point in self._snapshot.points.get(metric, {}).items():
            yield Observation(float(point.value), self._attributes(metric, labels))

    def _record(self, metric: Metric, labels: Labels, seconds: float) -> None:
        self._histograms[metric].record(seconds, self._attributes(metric, labels))

    def _attributes(self, metric: Metric, labels: Labels) -> dict[str, str]:
        # The instance is on the resource too, but not every backend makes a label of that.
        return metric.labelled(labels, self._metrics.instance)


def _by_instance(
    request: ExportMetricsServiceRequest, resource: Resource
) -> ExportMetricsServiceRequest:
    """The SDK knows one resource, but each named home is one of its own."""
    [whole] = request.resource_metrics

    def points(message: Any) -> Any:
        return getattr(message, message.WhichOneof("data")).data_points

    def instance_of(point: Any) -> str:
        return str(next(one.value.string_value for one in point.attributes if one.key == INSTANCE))

    instances = {instance_of(p) for one in whole.scope_metrics[0].metrics for p in points(one)}
    if len(instances) == 1:
        return request
    split = ExportMetricsServiceRequest()
    for instance in sorted(instances):
        group = split.resource_metrics.add()
        add_attributes(group.resource.attributes, as_instance(resource, instance).attributes)
        scoped = group.scope_metrics.add(scope=whole.scope_metrics[0].scope)
        for message in whole.scope_metrics[0].metrics:
            if own := [point for point in points(message) if instance_of(point) == instance]:
                scoped.metrics.append(message)
                del points(scoped.metrics[-1])[:]
                points(scoped.metrics[-1]).extend(own)
    return split
