"""What traces, logs, findings and metrics look like when they arrive."""

import subprocess
import sys
import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1 import trace_pb2

from hermes_otel.export.metrics import Metrics
from hermes_otel.export.metrics.standing import Standing
from hermes_otel.export.otlp import spans as encoding
from hermes_otel.export.otlp.resource import resource_for
from hermes_otel.model.health import Health
from tests.export.rig import TRACE, check, destinations, finding, log_record, metrics, span, spans
from tests.support.command import eventually
from tests.support.receiver import Answer, Receiver, Request, attributes

texts = st.text(max_size=5) | st.builds(str.__mul__, st.text(max_size=3), st.integers(0, 9000))
values = (
    texts
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False)
    | st.lists(texts, max_size=3)
)


def round_trip(one):
    request = encoding.encode(resource_for("acme"), [one])
    return Request("/v1/traces", {}, request).items("traces")[0]


def any_value(value):
    if isinstance(value, list):
        return {"array_value": {"values": [any_value(item) for item in value]}}
    field = {str: "string", bool: "bool", int: "int", float: "double"}[type(value)]
    return {f"{field}_value": value}


@given(
    name=texts,
    given_attributes=st.dictionaries(st.text(max_size=8), values, max_size=6),
    start_us=st.integers(10**15, 2 * 10**15),
    parent=st.none() | st.binary(min_size=8, max_size=8),
)
def test_a_span_arrives_with_every_field_as_it_was(name, given_attributes, start_us, parent):
    ours = span(
        0,
        name=name,
        attributes=given_attributes,
        parent_id=parent and parent.hex(),
        start_ts=start_us / 1e6,
        end_ts=(start_us + 1500) / 1e6,
    )
    added = {"hermes.span.kind": "tool", "hermes.timing": "measured", "hermes.status": "ok"}
    expected = trace_pb2.Span(
        trace_id=bytes.fromhex(TRACE),
        span_id=bytes.fromhex(ours.span_id),
        parent_span_id=parent,
        name=name,
        kind="SPAN_KIND_INTERNAL",
        start_time_unix_nano=start_us * 1000,
        end_time_unix_nano=(start_us + 1500) * 1000,
        attributes=[
            {"key": key, "value": any_value(value)}
            for key, value in (given_attributes | added).items()
        ],
        status={"code": "STATUS_CODE_OK"},
    )
    assert round_trip(ours) == expected


def decoded(**changes):
    return round_trip(span(0, **changes))


def test_equal_values_of_different_types_keep_their_types():
    kinds = [type(attributes(decoded(attributes={"n": value}))["n"]) for value in (1, True, 1.0)]
    assert kinds == [int, bool, float]


def test_values_out_of_range_are_kept_as_nearly_as_can_be():
    odd = decoded(attributes={"big": 2**70}, start_ts=-5, end_ts=1e18)
    assert attributes(odd)["big"] == float(2**70)
    assert (odd.start_time_unix_nano, odd.end_time_unix_nano) == (0, 2**63 - 1)


def test_only_an_error_has_the_status_error_with_its_reason():
    failed = decoded(kind="llm", status="error", attributes={"error.type": "rate_limit"})
    assert failed.kind == trace_pb2.Span.SPAN_KIND_CLIENT
    assert (failed.status.code, failed.status.message) == (2, "rate_limit")
    for status in ("cancelled", "unfinished"):
        assert decoded(status=status).status.code == 0
        assert attributes(decoded(status=status))["hermes.status"] == status


def test_every_signal_has_the_same_resource(rig, receiver, setenv):
    rig.add(spans(1), log_records=[log_record()])
    rig.drain(receiver.url, metrics=metrics())
    ours = {
        "service.name": "hermes-agent",
        "service.instance.id": "acme",
        "hermes.instance": "acme",
    }
    assert {r.signal: r.resource for r in receiver.requests} == dict.fromkeys(
        ("traces", "logs", "metrics"), ours
    )
    setenv(OTEL_SERVICE_NAME="bot", OTEL_RESOURCE_ATTRIBUTES="service.name=no, team=a%2Cb")
    rig.add(spans(1, 1))
    rig.drain(receiver.url)
    assert receiver.requests[-1].resource == {**ours, "service.name": "bot", "team": "a,b"}


def test_each_destination_gets_its_own_capture_level(rig, receiver):
    talkative = span(0, content={"gen_ai.tool.call.result": "SPOKEN WORDS"})
    rig.add([talkative], findings=[finding()], log_records=[log_record()])
    with Receiver() as trusted:
        plain = {"name": "plain", "endpoint": receiver.url, "capture": "metadata"}
        assert rig.drain(trusted.url, plain, capture="content")
    assert all(b"%s WORDS" % w in trusted.everything for w in (b"SPOKEN", b"QUOTED", b"LOGGED"))
    assert (len(receiver.spans), len(receiver.logs)) == (1, 2)
    assert b"WORDS" not in receiver.everything


def test_log_records_are_filtered_by_level_and_tied_to_their_trace(rig, receiver):
    records = [log_record("INFO"), log_record("WARNING"), log_record("ERROR", event="")]
    rig.add(log_records=records)
    with Receiver() as verbose:
        assert rig.drain(
            receiver.url, {"name": "all", "endpoint": verbose.url, "log_level": "INFO"}
        )
    assert len(verbose.logs) == 3
    assert [(r.severity_text, r.severity_number, r.body.string_value) for r in receiver.logs] == [
        ("WARNING", 13, "api_failed"),
        ("ERROR", 17, "ERROR from agent.loop"),
    ]
    first = receiver.logs[0]
    assert (first.trace_id.hex(), first.span_id.hex()) == (TRACE, "f" * 16)
    assert first.time_unix_nano / 1e9 == pytest.approx(records[1].ts, abs=1e-5)
    assert attributes(first) == {
        "hermes.log.logger": "agent.loop",
        "hermes.log.event": "api_failed",
        "hermes.instance": "acme",
        "hermes.profile": "default",
        "gen_ai.conversation.id": "session-1",
    }


def test_each_change_of_a_finding_is_a_log_record(rig, receiver):
    now = time.time()
    for changes in ({"severity": "suspect"}, {}, {"resolved_ts": now + 5}):
        rig.add(findings=[finding(condition=True, ts=now, **changes)])
        assert rig.drain(receiver.url)
    assert [
        (attributes(r)["hermes.finding.change"], r.severity_text, r.event_name)
        for r in receiver.logs
    ] == [
        ("raised", "WARNING", "hermes.finding"),
        ("escalated", "ERROR", "hermes.finding"),
        ("resolved", "INFO", "hermes.finding"),
    ]
    last = receiver.logs[-1]
    assert (last.body.string_value, last.trace_id.hex()) == (finding().summary, TRACE)
    assert last.time_unix_nano / 1e9 == pytest.approx(now + 5, abs=1e-5)
    wanted = {"id": "f1", "kind": "unverified_claim", "severity": "alert", "layer": "model"}
    assert {key: attributes(last)[f"hermes.finding.{key}"] for key in wanted} == wanted


def test_metrics_go_at_each_interval_and_once_more_at_the_end(rig, receiver, setenv):
    with rig.running(receiver.url, metrics=metrics()) as exporters:
        exporters.drain()
    assert [request.signal for request in receiver.requests] == ["metrics"]
    setenv(OTEL_METRIC_EXPORT_INTERVAL=20)
    with rig.running(receiver.url, metrics=metrics()):
        eventually(lambda: len(receiver.requests) > 3)


def test_a_signal_can_be_turned_off(rig, receiver, setenv):
    setenv(OTEL_LOGS_EXPORTER="none", OTEL_METRICS_EXPORTER="none")
    rig.add(spans(1), findings=[finding()], log_records=[log_record()])
    assert rig.drain(receiver.url, metrics=metrics())
    assert {request.signal for request in receiver.attempts} == {"traces"}


@pytest.mark.parametrize("status", [404, 405, 501])
def test_a_receiver_of_traces_alone_is_no_failure(rig, caplog, setenv, status):
    setenv(OTEL_METRIC_EXPORT_INTERVAL=10)
    stored = rig.add(spans(2), findings=[finding()], log_records=[log_record()])
    with Receiver(
        lambda request: Answer(200 if request.signal == "traces" else status)
    ) as receiver:
        with rig.running(receiver.url, metrics=metrics()) as exporters:
            eventually(lambda: sum(r.signal == "metrics" for r in receiver.attempts) > 2)
            assert exporters.drain()
        assert check(destinations(receiver.url)[0]) is None
    assert receiver.span_ids == stored
    assert (rig.problem(), rig.health.destinations["otlp"].backlog) == (None, 0)
    assert rig.oldest_undelivered("log_records") is None
    assert caplog.text.count("OTEL_LOGS_EXPORTER=none") == 1
    assert caplog.text.count("OTEL_METRICS_EXPORTER=none") == 1


def test_a_wrong_path_is_not_taken_for_a_receiver_without_logs(rig, receiver, caplog):
    receiver.status = 404
    rig.add(log_records=[log_record()])
    assert not rig.drain(receiver.url)
    assert rig.oldest_undelivered("log_records") == 1
    assert "EXPORTER=none" not in caplog.text


def test_failing_logs_hold_up_no_traces(rig):
    rig.add(log_records=[log_record()])
    with (
        Receiver(lambda request: Answer(200 if request.signal == "traces" else 503)) as receiver,
        rig.running(receiver.url) as exporters,
    ):
        eventually(rig.problem)
        stored = rig.add(spans(2))
        exporters.wake()
        assert eventually(lambda: receiver.span_ids) == stored


@pytest.mark.parametrize("worked_before", [False, True])
def test_logs_outlast_a_proxy_that_answers_404_for_a_while(rig, receiver, caplog, worked_before):
    rig.add(log_records=[log_record()])
    receiver.status = 200 if worked_before else 404
    with rig.running(receiver.url) as exporters:
        if worked_before:
            eventually(lambda: receiver.logs)
            receiver.status = 404
            rig.add(log_records=[log_record()])
            exporters.wake()
        eventually(lambda: rig.problem() and any(r.signal == "logs" for r in receiver.attempts))
        assert rig.oldest_undelivered("log_records")
        receiver.status = 200
        eventually(lambda: len(receiver.logs) == 1 + worked_before)
    assert "EXPORTER=none" not in caplog.text


@pytest.mark.parametrize("preference", ["cumulative", "Delta", "lowmemory"])
def test_the_preferred_temporality_is_used_and_an_outage_loses_no_count(
    rig, receiver, setenv, preference
):
    setenv(
        OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=preference, OTEL_METRIC_EXPORT_INTERVAL=5
    )
    source = Metrics("acme", Health(), Standing)
    with rig.running(otlp_endpoint=receiver.url, metrics=source) as exporters:
        for status, requests in ((200, 2), (503, 15), (200, 2), (503, 2), (200, 2)):
            receiver.status, enough = status, len(receiver.attempts) + requests
            source.observe(spans(3), [])
            eventually(lambda enough=enough: len(receiver.attempts) > enough)
        exporters.drain()
    sums = [m.sum for m in receiver.metrics if m.name == "hermes.tool.calls"]
    timed = [m.histogram for m in receiver.metrics if m.name == "hermes.tool.duration"]
    delta = preference != "cumulative"
    assert {data.aggregation_temporality for data in (*sums, *timed)} == {1 if delta else 2}
    total = sum if delta else max
    assert total(point.as_double for data in sums for point in data.data_points) == 15
    assert total(point.count for data in timed for point in data.data_points) == 15
    points = [data.data_points[0] for data in sums]
    for before, after in pairwise(points):
        start = before.time_unix_nano if delta else before.start_time_unix_nano
        assert after.start_time_unix_nano == start


def test_the_sdk_and_protobuf_are_loaded_only_to_export(recording, tmp_path):
    program = """
import sys
from hermes_otel.cli.main import main
try:
    main()
finally:
    print({name.split(".")[0] for name in sys.modules} & {"opentelemetry", "urllib3"})
"""
    home = recording("0.19.0-delegate").home
    flags = ["run", "--once", "--home", home, "--state-dir", tmp_path / "state"]
    done = subprocess.run([sys.executable, "-c", program, *flags], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "set()")
