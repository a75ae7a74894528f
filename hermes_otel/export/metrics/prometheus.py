"""Metrics in Prometheus' text format."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import Metric as Family
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from hermes_otel.export.metrics.catalogue import ALL, Metric
from hermes_otel.export.metrics.series import MetricPoints


def render(series: MetricPoints, instance: str) -> bytes:
    return generate_latest(_Snapshot(series, instance))


class _Snapshot(Collector):
    def __init__(self, series: MetricPoints, instance: str) -> None:
        self._series = series
        self._instance = instance

    def collect(self) -> Iterator[Family]:
        return map(self._family, ALL)

    def _family(self, metric: Metric) -> Family:
        name = metric.prometheus_name
        bounds = [*map(floatToGoString, metric.bounds), "+Inf"]
        family = Family(name.removesuffix("_total"), metric.description, metric.kind)
        for values, point in sorted(self._series.points.get(metric, {}).items()):
            labelled = metric.labelled(values, self._instance)
            labels = {key.replace(".", "_"): value for key, value in labelled.items()}
            if metric.kind == "histogram":
                for bound, count in zip(bounds, accumulate(point.buckets), strict=True):
                    family.add_sample(f"{name}_bucket", {**labels, "le": bound}, count)
                family.add_sample(f"{name}_count", labels, sum(point.buckets))
                family.add_sample(f"{name}_sum", labels, point.value)
            else:
                family.add_sample(name, labels, point.value)
        return family
