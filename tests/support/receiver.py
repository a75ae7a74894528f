"""The loopback HTTP server of the tests. It decodes OTLP, and answers as a test tells it to."""

import gzip
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

_MESSAGES = {
    "traces": (ExportTraceServiceRequest, "resource_spans", "scope_spans", "spans"),
    "logs": (ExportLogsServiceRequest, "resource_logs", "scope_logs", "log_records"),
    "metrics": (ExportMetricsServiceRequest, "resource_metrics", "scope_metrics", "metrics"),
}


def attributes(message):
    """The attributes of a span, log record, data point or resource, as plain values."""
    return {item.key: _plain(item.value) for item in message.attributes}


def _plain(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    return getattr(value, kind)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # names in lower case
    body: bytes  # unzipped
    method: str = "POST"

    @property
    def signal(self):
        return self.path.partition("?")[0].rpartition("/")[2]

    @property
    def has_data(self):
        """False for a probe."""
        return bool(self.items(self.signal) if self.signal in _MESSAGES else self.body)

    @property
    def resource(self):
        return attributes(self._groups()[0].resource)

    def items(self, signal):
        """Its spans, log records or metrics, as generated protobuf messages."""
        if signal != self.signal:
            return []
        _, _, scopes, items = _MESSAGES[signal]
        return [i for g in self._groups() for s in getattr(g, scopes) for i in getattr(s, items)]

    def _groups(self):
        message, groups, _, _ = _MESSAGES[self.signal]
        return getattr(message.FromString(self.body), groups)


@dataclass(frozen=True)
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/x-protobuf"})
    keep: bool = True  # False: a 2xx that throws the data away


class Inbox:
    """`attempts` is every request; `requests` is those that had data and were accepted."""

    def __init__(self):
        self.attempts, self.requests = [], []

    def items(self, signal):
        return [item for request in list(self.requests) for item in request.items(signal)]

    @property
    def spans(self):
        return self.items("traces")

    @property
    def span_ids(self):
        return [span.span_id.hex() for span in self.spans]

    @property
    def logs(self):
        return self.items("logs")

    @property
    def metrics(self):
        return self.items("metrics")

    @property
    def everything(self):
        """Every byte that it was sent, to search for leaks."""
        return b"\n".join(request.body for request in list(self.attempts))


class Receiver(Inbox):
    """Use in `with`. Set `status`, or replace `answer`; an answer of None hangs up."""

    def __init__(self, answer=None, *, tls=None):
        super().__init__()
        self.status = 200
        if answer:
            self.answer = answer
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def answer(self, request):
        return Answer(self.status)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A sender that is killed in mid-request is expected."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        receiver = self.server.receiver
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.command)
        receiver.attempts.append(request)
        answer = receiver.answer(request)
        if answer is None:
            self.close_connection = True
            return
        if answer.keep and 200 <= answer.status < 300 and request.has_data:
            receiver.requests.append(request)
        self.send_response(answer.status)
        for name, value in {**answer.headers, "Content-Length": len(answer.body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_PUT = do_POST  # noqa: N815

    def log_message(self, *_):
        pass
