"""What one sidecar sends, measured, and what a fleet would, by multiplication."""

import gzip

from benchmarks import homes
from benchmarks.measuring import Row
from benchmarks.throughput import MESSAGES, backfill
from tests.support.receiver import Receiver

SPANS_A_DAY, METRIC_EXPORTS_A_DAY = 2000, 1440
AGENTS = 1000


def sizing(_):
    with Receiver() as receiver:
        backfill(homes.cached(MESSAGES // 10), "--otlp-endpoint", receiver.url, env={})
    spans = len(receiver.spans)
    metrics = [request for request in receiver.requests if request.signal == "metrics"][-1]
    others = [request for request in receiver.requests if request.signal != "metrics"]
    points = sum(
        len(getattr(metric, metric.WhichOneof("data")).data_points)
        for metric in metrics.items("metrics")
    )
    each_span = sum(len(request.body) for request in others) / spans
    zipped = sum(len(gzip.compress(request.body)) for request in others) / spans
    yield Row(
        "One span, with its share of log records and findings",
        f"{each_span:.0f} bytes; {zipped:.0f} with gzip, in full batches",
    )
    yield Row(
        "One export of metrics",
        f"{points} points, {len(metrics.body):,} bytes;"
        f" {len(gzip.compress(metrics.body)):,} with gzip",
    )
    traces_gb = AGENTS * SPANS_A_DAY * each_span / 1e9
    metrics_gb = AGENTS * METRIC_EXPORTS_A_DAY * len(metrics.body) / 1e9
    yield Row(
        f"{AGENTS:,} agents (extrapolated)",
        f"{AGENTS * SPANS_A_DAY / 86_400:,.1f} spans and"
        f" {AGENTS * METRIC_EXPORTS_A_DAY * points / 86_400:,.0f} metric points a second;"
        f" a day, {traces_gb:,.2f} GB of spans and {metrics_gb:,.2f} GB of metrics",
    )
