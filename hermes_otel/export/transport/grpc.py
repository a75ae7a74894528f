"""OTLP over gRPC."""

import os
from pathlib import Path
from urllib.parse import urlsplit

# gRPC's core writes to standard error by itself, past the redaction gate.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2  # type: ignore[import-untyped]

from hermes_otel import __version__
from hermes_otel.export.transport import reply
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import ExportOutcome, ExportReply
from hermes_otel.net.urls import is_loopback

_METHODS = {
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    "metrics": "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}
_RETRYABLE = {
    "CANCELLED",
    "DEADLINE_EXCEEDED",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNAVAILABLE",
    "DATA_LOSS",
}


class GrpcTransport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._channel: grpc.Channel | None = None

    def send(self, request: bytes) -> ExportReply:
        endpoint = self._endpoint
        try:
            self._channel = self._channel or _channel_for(endpoint)
            export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(
                _METHODS[endpoint.signal]
            )
            body = export(request, endpoint.timeout_s, tuple(endpoint.headers.items()))
        except OSError as error:
            return ExportReply(
                ExportOutcome.MISCONFIGURED, f"cannot read {error.filename}. Check that path."
            )
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNAVAILABLE:
                self.close()  # or the channel's own back-off would add to ours
            return _of_failure(endpoint, error)
        return reply.from_protobuf(body) or ExportReply(
            ExportOutcome.MISCONFIGURED,
            f"{endpoint.origin} answered, but not in OTLP. Check the address.",
        )

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
            self._channel = None


def _channel_for(endpoint: Endpoint) -> grpc.Channel:
    url = urlsplit(endpoint.url)
    secure = url.scheme == "https"
    target = url.netloc if url.port else f"{url.netloc}:{443 if secure else 4317}"
    options = [
        ("grpc.primary_user_agent", f"hermes-otel-sidecar/{__version__}"),
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_http_proxy", int(not is_loopback(url.hostname or ""))),
    ]
    compression = grpc.Compression.Gzip if endpoint.compression == "gzip" else None
    if not secure:
        return grpc.insecure_channel(target, options, compression)
    credentials = grpc.ssl_channel_credentials(
        _bytes_of(endpoint.certificate),
        _bytes_of(endpoint.client_key or endpoint.client_certificate),
        _bytes_of(endpoint.client_certificate),
    )
    return grpc.secure_channel(target, credentials, options, compression)


def _bytes_of(path: Path | None) -> bytes | None:
    return path.read_bytes() if path else None


def _of_failure(endpoint: Endpoint, error: grpc.RpcError) -> ExportReply:
    code, origin, wait = error.code().name, endpoint.origin, _retry_delay(error)
    if code in _RETRYABLE or (code == "RESOURCE_EXHAUSTED" and wait is not None):
        outcome = ExportOutcome.RETRY
        problem = (
            f"{origin} is busy or out of reach (gRPC {code}). If this lasts, check the port "
            "(usually 4317), http:// against https://, and the certificates."
        )
    elif code == "RESOURCE_EXHAUSTED":
        outcome = ExportOutcome.TOO_LARGE
        problem = f"{origin} finds the request too large (gRPC {code}). Raise its limit."
    elif code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        outcome = ExportOutcome.MISCONFIGURED
        problem = f"{origin} refused the credentials (gRPC {code}). Check {endpoint.key_setting}."
    elif code in ("UNIMPLEMENTED", "NOT_FOUND"):
        outcome = ExportOutcome.ABSENT
        problem = f"{origin} has no receiver for {endpoint.signal} (gRPC {code}). Check the port."
    else:
        outcome = ExportOutcome.REFUSED
        problem = f"{origin} refused the request (gRPC {code}). Check the address, and its log."
    return ExportReply(outcome, problem, error.details() or "", wait)


def _retry_delay(error: grpc.RpcError) -> float | None:
    for item in error.trailing_metadata() or ():
        if item.key != "grpc-status-details-bin":
            continue
        info = error_details_pb2.RetryInfo()
        try:
            if any(part.Unpack(info) for part in status_pb2.Status.FromString(item.value).details):
                return float(info.retry_delay.ToTimedelta().total_seconds())
        except (DecodeError, OverflowError, ValueError):
            return None
    return None
