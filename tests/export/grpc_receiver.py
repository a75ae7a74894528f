"""A loopback OTLP/gRPC receiver, served through the generated stubs."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2, logs_service_pb2_grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tests.support.receiver import Inbox, Request

_SERVICES = {
    "traces": (
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server,
        trace_service_pb2.ExportTraceServiceResponse,
    ),
    "logs": (
        logs_service_pb2_grpc.add_LogsServiceServicer_to_server,
        logs_service_pb2.ExportLogsServiceResponse,
    ),
    "metrics": (
        metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server,
        metrics_service_pb2.ExportMetricsServiceResponse,
    ),
}


class GrpcReceiver(Inbox):
    """`answer(request, context)` may abort the call, or return the response's fields."""

    def __init__(self, answer=None, *, signals=tuple(_SERVICES), tls=None, largest=4 << 20):
        super().__init__()
        self.answer = answer or (lambda request, context: None)
        options = [("grpc.max_receive_message_length", largest), ("grpc.so_reuseport", 0)]
        self._server = grpc.server(ThreadPoolExecutor(2), options=options)
        for signal in signals:
            _SERVICES[signal][0](_Servicer(self, signal), self._server)
        if tls:
            credentials = grpc.ssl_server_credentials(*tls)
            self.port = self._server.add_secure_port("127.0.0.1:0", credentials)
        else:
            self.port = self._server.add_insecure_port("127.0.0.1:0")
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.table = {"endpoint": self.url, "protocol": "grpc"}

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()


class _Servicer:
    def __init__(self, receiver, signal):
        self._receiver, self._signal = receiver, signal

    def Export(self, message, context):  # noqa: N802 (the service's own name)
        headers = dict(context.invocation_metadata())
        request = Request(f"/v1/{self._signal}", headers, message.SerializeToString())
        self._receiver.attempts.append(request)
        fields = self._receiver.answer(request, context) or {}
        if request.has_data:
            self._receiver.requests.append(request)
        return _SERVICES[self._signal][1](**fields)
