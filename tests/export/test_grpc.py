"""What each gRPC status leads to, against a real gRPC server."""

import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from tests.export.grpc_receiver import GrpcReceiver
from tests.export.rig import finding, log_record, metrics, spans


def aborting(code, times=1_000_000, *, retry_s=None):
    left = [times]

    def answer(request, context):
        left[0] -= 1
        if left[0] < 0:
            return
        if retry_s:
            status = status_pb2.Status(code=code.value[0])
            status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": retry_s}))
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(code, "as told")

    return answer


def test_all_three_signals_arrive_with_the_standard_variables(rig, setenv):
    stored = rig.add(spans(3), findings=[finding()], log_records=[log_record()])
    with GrpcReceiver() as receiver:
        setenv(
            OTEL_EXPORTER_OTLP_ENDPOINT=f"127.0.0.1:{receiver.port}",
            OTEL_EXPORTER_OTLP_INSECURE="true",
            OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
            OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
            OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20abc",
        )
        assert rig.drain(metrics=metrics())
    assert receiver.span_ids == stored
    assert len(receiver.logs) == 2
    assert receiver.metrics
    assert {request.headers["authorization"] for request in receiver.attempts} == {"Bearer abc"}


@pytest.mark.parametrize("code", ["UNAVAILABLE", "ABORTED", "DEADLINE_EXCEEDED", "INTERNAL"])
def test_a_passing_failure_is_retried(rig, code):
    stored = rig.add(spans(3))
    with GrpcReceiver(aborting(StatusCode[code], 3)) as receiver:
        assert rig.drain(receiver.table)
    assert sorted(receiver.span_ids) == stored


def test_retry_info_is_obeyed(rig):
    rig.add(spans(3))
    with GrpcReceiver(aborting(StatusCode.RESOURCE_EXHAUSTED, 1, retry_s=900)) as receiver:
        assert not rig.drain(receiver.table)
    assert len(receiver.attempts) == 1


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("UNAUTHENTICATED", "refused the credentials"),
        ("PERMISSION_DENIED", "refused the credentials"),
        ("UNIMPLEMENTED", "no receiver for traces"),
    ],
)
def test_a_wrong_key_or_port_holds_the_data(rig, code, words):
    rig.add(spans(3))
    with GrpcReceiver(aborting(StatusCode[code])) as receiver:
        assert not rig.drain(receiver.table)
    assert words in rig.problem()
    assert rig.oldest_undelivered() == 1


def test_a_batch_above_the_servers_limit_is_split(rig):
    stored = rig.add(spans(200))
    with GrpcReceiver(largest=5000) as receiver:
        assert rig.drain(receiver.table)
    assert receiver.span_ids == stored


def test_an_invalid_span_is_set_aside(rig):
    stored = rig.add(spans(9))

    def answer(request, context):
        if bytes.fromhex(stored[4]) in [each.span_id for each in request.items("traces")]:
            context.abort(StatusCode.INVALID_ARGUMENT, "no")

    with GrpcReceiver(answer) as receiver:
        assert not rig.drain(receiver.table)
    assert receiver.span_ids == stored[:4] + stored[5:]


def test_rejected_log_records_are_counted(rig):
    rig.add(log_records=[log_record(), log_record()])
    partial = {"partial_success": {"rejected_log_records": 1}}
    with GrpcReceiver(lambda request, _: partial if request.body else None) as receiver:
        assert not rig.drain(receiver.table)
    assert rig.health.counts == {"rejected_log_records": 1}


def test_a_server_with_only_a_trace_service_is_no_failure(rig, caplog):
    stored = rig.add(spans(3), log_records=[log_record()])
    with GrpcReceiver(signals=["traces"]) as receiver:
        assert rig.drain(receiver.table, metrics=metrics())
    assert receiver.span_ids == stored
    assert "OTEL_LOGS_EXPORTER=none" in caplog.text
    assert "OTEL_METRICS_EXPORTER=none" in caplog.text
