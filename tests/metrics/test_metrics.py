import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE
from prometheus_client.parser import text_string_to_metric_families

from hermes_otel.export.metrics import Metrics, catalogue
from hermes_otel.export.metrics.standing import Standing
from hermes_otel.export.otlp.metrics import Instruments
from hermes_otel.export.otlp.resource import resource_for
from hermes_otel.model import attributes
from hermes_otel.model.check import Check
from hermes_otel.model.finding import Finding
from hermes_otel.model.health import DestinationHealth, Health, SourceHealth
from hermes_otel.model.span import Span
from hermes_otel.model.timesplit import TimeSplit
from tests.support import outside

START = 1_784_626_931.204


class Sidecar:
    def __init__(self):
        self.now, self.health, self.open = START, Health(catching_up=False), []
        self.checks = []
        self.metrics = Metrics("acme", self.health, self.standing, lambda: self.now)
        self.instruments = Instruments(self.metrics, resource_for("acme"), delta=False)

    def standing(self):
        return Standing(self.checks, (), self.open)

    def sees(self, *items):
        spans = [item for item in items if isinstance(item, Span)]
        self.metrics.observe(spans, [item for item in items if isinstance(item, Finding)])

    def samples(self):
        families = text_string_to_metric_families(self.metrics.prometheus_text().decode())
        return [sample for family in families for sample in family.samples]

    def values(self, name, **labels):
        chosen = [sample for sample in self.samples() if sample.name == name]
        return [sample.value for sample in chosen if labels.items() <= sample.labels.items()]

    def otlp(self):
        request = ExportMetricsServiceRequest.FromString(self.instruments.collect())
        return {m.name: m for m in request.resource_metrics[0].scope_metrics[0].metrics}


@pytest.fixture
def sidecar():
    return Sidecar()


def span(kind, facts, seconds=1.0, end=START, timing="measured", status="ok", profile="default"):
    ids = ("a" * 32, "b" * 16, None)
    return Span(*ids, kind, kind, "s", profile, end - seconds, end, timing, status, facts)


def tool(name="terminal", error=None, **rest):
    facts = {attributes.TOOL_NAME: name} | ({attributes.ERROR_TYPE: error} if error else {})
    return span("tool", facts, status="error" if error else "ok", **rest)


def call(model="m", **rest):
    usage = {
        attributes.INPUT_TOKENS: 1000,
        attributes.CACHED_TOKENS: 800,
        attributes.OUTPUT_TOKENS: 50,
        attributes.COST: 0.25,
    }
    return span("llm", {attributes.MODEL: model, **usage}, **rest)


def finding(**changes):
    fields = {"id": "f1", "kind": "unverified_claim", "severity": "alert", "layer": "model"}
    fields |= {"ts": START, "instance": "acme", "profile": "default"}
    return Finding(**fields | changes, summary="s", evidence=[], next_step="n")


@pytest.fixture
def busy(sidecar):
    """One that has something to say for every metric."""
    sidecar.sees(tool(), tool(error="timeout"), call(), span("turn", {}), finding())
    sidecar.sees(span("message", {}), span("wait", {attributes.WAIT_REASON: "queue"}))
    turn = span("turn", {})
    sidecar.metrics.observe([turn], [], {turn.span_id: TimeSplit(600, 300, 0, 100)})
    sidecar.open.append(finding(id="f2", kind="gateway_down", condition=True))
    job = Check(type="job", name="backup", state="ok", summary="", last_ok_ts=START)
    sidecar.checks.append(replace(job, instance="acme", profile="default"))
    sidecar.health.counts["unknown_lines"] = 3
    sidecar.health.sources["a"] = SourceHealth(profile="default", source="logs")
    sidecar.health.destinations["a"] = DestinationHealth(name="signoz", last_success_ts=START)
    return sidecar


def test_latency_takes_measured_spans_alone_while_every_call_is_counted(sidecar):
    for make in (tool, call):
        sidecar.sees(make(seconds=2), make(timing="inferred"), make(timing="unknown"))
    for subject in ("tool", "model"):
        assert sidecar.values(f"hermes_{subject}_duration_seconds_count") == [1]
        assert sidecar.values(f"hermes_{subject}_duration_seconds_sum") == [2]
        assert sidecar.values(f"hermes_{subject}_calls_total", hermes_status="ok") == [3]


def test_a_turn_without_an_end_has_no_duration(sidecar):
    sidecar.sees(span("turn", {}, timing="inferred"), span("turn", {}, timing="unknown"))
    sidecar.sees(span("turn", {}, timing="inferred", status="unfinished"))
    assert sidecar.values("hermes_turn_duration_seconds_count") == [1]


@pytest.mark.parametrize("bound", catalogue.TOOL_DURATION.bounds)
def test_a_duration_on_a_bound_falls_in_that_bucket(sidecar, bound):
    sidecar.sees(tool(seconds=bound), tool(seconds=bound + 0.001))
    assert sidecar.values("hermes_tool_duration_seconds_bucket", le=str(float(bound))) == [1]


def test_tokens_add_up_without_counting_cached_ones_or_the_turn_twice(sidecar):
    sidecar.sees(call(), call(), span("turn", {attributes.TURN_INPUT_TOKENS: 2000}))
    assert sidecar.values("hermes_model_tokens_total") == [2000, 100]
    assert sidecar.values("hermes_model_cached_tokens_total") == [1600]
    assert sidecar.values("hermes_model_cost_usd_total") == [0.5]


@pytest.mark.parametrize("amount", [None, -1, "12", float("nan"), float("inf"), 10**400])
def test_an_unknown_or_absurd_cost_is_absent_not_zero(sidecar, amount):
    sidecar.sees(span("llm", {attributes.COST: amount}))
    assert sidecar.values("hermes_model_cost_usd_total") == []


def test_history_is_not_counted(sidecar):
    sidecar.sees(tool(end=START - 120), finding(ts=START - 120))
    sidecar.now += 86_400  # a home that appears late brings history from after the start
    sidecar.sees(tool(end=START + 60), finding(ts=START + 60))
    assert not [sample for sample in sidecar.samples() if "sidecar" not in sample.name]


def test_work_done_during_a_restart_or_early_in_a_long_turn_is_counted(sidecar):
    sidecar.sees(tool(end=START - 20))
    sidecar.now += 600
    sidecar.sees(tool(end=START + 5))
    assert sidecar.values("hermes_tool_calls_total", hermes_status="ok") == [2]


def test_a_finding_that_took_six_hours_to_be_sure_of_is_news(sidecar):
    sidecar.now += 6 * 3600 + 60
    sidecar.sees(finding(kind="turn_abandoned", ts=START + 5))
    assert sidecar.values("hermes_findings_recent") == [1]


def test_a_first_error_and_a_first_alert_are_an_increase_from_zero(sidecar):
    def counts():
        errors = sidecar.values("hermes_tool_calls_total", hermes_status="error")
        return errors + sidecar.values("hermes_findings_total", hermes_finding_kind="cron_missed")

    sidecar.health.sources["a"] = SourceHealth(profile="default", source="logs")
    sidecar.sees(tool())
    assert counts() == [0, 0]
    sidecar.sees(tool(error="timeout"), finding(kind="cron_missed"))
    assert counts() == [1, 1]


def test_a_finding_is_recent_from_the_first_scrape_and_for_15_minutes(sidecar):
    sidecar.sees(finding())
    sidecar.now += 899
    assert sidecar.values("hermes_findings_recent") == [1]
    sidecar.now += 2
    assert sidecar.values("hermes_findings_recent") == [0]


def test_a_condition_is_counted_once_and_falls_to_zero_when_it_clears(sidecar):
    sidecar.open = [finding(kind="gateway_down", condition=True)]
    sidecar.sees(*sidecar.open)
    assert sidecar.values("hermes_findings_open") == [1]
    sidecar.open = []
    sidecar.sees(finding(kind="gateway_down", condition=True, resolved_ts=START + 5))
    assert sidecar.values("hermes_findings_open") == [0]
    assert sidecar.values("hermes_findings_total") == [1]
    assert sidecar.values("hermes_findings_recent") == []


def test_a_healthy_sidecar_says_that_nothing_is_open_once_it_knows(sidecar):
    sidecar.health.sources["a"] = SourceHealth(profile="default", source="logs")
    sidecar.health.catching_up = True
    assert "hermes.findings.open" not in sidecar.otlp()
    sidecar.health.catching_up = False
    for name in ("hermes.findings.open", "hermes.findings.recent"):
        assert [point.as_double for point in sidecar.otlp()[name].gauge.data_points] == [0]


def test_a_wait_for_approval_is_no_part_of_a_tools_latency(sidecar):
    sidecar.sees(span("tool", {attributes.WAIT_MS: 58_000}, seconds=60))
    assert sidecar.values("hermes_tool_duration_seconds_sum") == [2]


def test_a_condition_is_not_shown_while_the_rest_of_the_history_may_clear_it(sidecar):
    sidecar.open = [finding(kind="gateway_down", condition=True, ts=START - 86_400)]
    sidecar.health.catching_up = True
    assert sidecar.values("hermes_findings_open") == []
    sidecar.health.catching_up = False
    assert sidecar.values("hermes_findings_open") == [1]


def test_series_stop_growing_however_many_names_come_and_nothing_goes_uncounted(sidecar):
    def flood(numbers):
        for n in numbers:
            sidecar.sees(tool(f"t{n}", error=f"e{n}", profile=f"p{n}"), call(f"m{n}"))
        return sidecar.metrics.prometheus_text().count(b"\n")

    assert flood(range(600)) == flood(range(600, 1200))
    assert sum(sidecar.values("hermes_tool_calls_total")) == 1200


def test_tools_that_a_model_made_up_do_not_crowd_out_real_ones(sidecar):
    sidecar.sees(*(tool(f"made_up_{n}", error="unknown_tool") for n in range(1000)), tool())
    assert sidecar.values("hermes_tool_calls_total", gen_ai_tool_name="(unknown)") == [1000]
    assert sum(sidecar.values("hermes_tool_calls_total", gen_ai_tool_name="terminal")) == 1


def test_odd_names_spoil_neither_format(sidecar):
    sidecar.sees(*map(tool, ['a"} 1\nb{c="\\', "\ud800", "\ud801", "x" * 10_000, "终端", "", 7]))
    names = {s.labels["gen_ai_tool_name"] for s in sidecar.samples() if "tool_calls" in s.name}
    assert names == {'a"} 1?b{c="\\', "?", "x" * 120, "终端", "(unknown)"}
    assert len(sidecar.otlp()["hermes.tool.duration"].histogram.data_points) == len(names)


def test_health_is_shown(sidecar):
    health = sidecar.health
    health.paused, health.last_pass_ts = "the disk is full", START + 9
    health.counts.update(unknown_lines=3, dropped_spans=1)
    health.sources["one"] = SourceHealth(profile="default", source="logs", backlog=10, lag_s=4)
    health.sources["two"] = SourceHealth(profile="default", source="logs", backlog=5, lag_s=2)
    health.sources["db"] = SourceHealth(profile="default", source="database", problem="locked")
    health.destinations["a"] = DestinationHealth(name="langfuse", backlog=7, problem="wrong key")
    health.destinations["b"] = DestinationHealth(name="signoz", last_success_ts=START + 3)
    expected = {
        "paused": [1],
        "heartbeat_timestamp_seconds": [START + 9],
        "events_total": [1, 3],
        "source_backlog": [0, 15],
        "source_lag_seconds": [0, 4],
        "source_failing": [1, 0],
        "destination_backlog": [7, 0],
        "destination_failing": [1, 0],
        "destination_last_success_timestamp_seconds": [START + 3],
    }
    assert {name: sidecar.values(f"hermes_sidecar_{name}") for name in expected} == expected


@pytest.mark.parametrize("metric", catalogue.ALL, ids=lambda metric: metric.name)
def test_both_formats_say_the_same(busy, metric):
    busy.now += 30
    message = busy.otlp()[metric.name]
    data = getattr(message, {"counter": "sum"}.get(metric.kind, metric.kind))
    assert data.data_points
    assert metric.kind == "gauge" or (
        data.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
    )
    for point in data.data_points:
        labels = {a.key.replace(".", "_"): a.value.string_value for a in point.attributes}
        assert labels["hermes_instance"] == "acme"
        if metric.kind == "counter":
            assert point.start_time_unix_nano == pytest.approx(START * 1e9, abs=1e6)
        if metric.kind == "histogram":
            running = [sum(point.bucket_counts[: n + 1]) for n in range(len(metric.bounds) + 1)]
            assert busy.values(f"{metric.prometheus_name}_bucket", **labels) == running
            assert busy.values(f"{metric.prometheus_name}_sum", **labels) == [point.sum]
        else:
            assert busy.values(metric.prometheus_name, **labels) == [point.as_double]


def test_promtool_finds_no_fault(busy):
    command = [outside.program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=busy.metrics.prometheus_text(), capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_other_threads_can_render_while_new_series_appear(sidecar):
    def work():
        for n in range(3000):
            sidecar.sees(tool(f"t{n % 20}"), finding(id=str(n)))
            sidecar.health.counts[f"c{n % 500}"] += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor() as pool:
            working = pool.submit(work)
            while not working.done():
                sidecar.otlp()
            working.result()
    finally:
        sys.setswitchinterval(interval)
    assert sum(sidecar.values("hermes_tool_duration_seconds_count")) == 3000


def test_the_manual_lists_every_metric():
    manual = (outside.ROOT / "docs/metrics.md").read_text()
    assert [metric.name for metric in catalogue.ALL if f"`{metric.name}`" not in manual] == []
