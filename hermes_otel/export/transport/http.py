"""OTLP over HTTP."""

import zlib

from hermes_otel.export.transport import http_replies
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import ExportOutcome, ExportReply
from hermes_otel.net.http import Failure, HttpClient, NetworkError

_GZIP_WINDOW = 31
_PROBLEMS: dict[Failure, str] = {
    "proxy": "cannot reach {origin} through the proxy. Check HTTP(S)_PROXY and NO_PROXY.",
    "certificate": "the certificate of {origin} is not trusted, or is for another name. "
    "For a private CA, set OTEL_EXPORTER_OTLP_CERTIFICATE or the table's `certificate`.",
    "tls": "TLS with {origin} failed. Check whether it wants plain http://, "
    "or a client certificate.",
    "dns": "cannot find the host of {origin}. Check its name.",
    "refused": "cannot connect to {origin}: connection refused. Start it, or check the port.",
    "timeout": "{origin} gave no answer in {timeout_s:g} s. "
    "Check the address and firewall, or raise the timeout.",
    "disconnected": "{origin} broke off the connection. If this lasts, check whether it wants "
    "https://, a client certificate, or gRPC (usually port 4317).",
    "other": "cannot connect to {origin}. Check the address and the network.",
}


class HttpTransport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = HttpClient(endpoint.timeout_s, endpoint.tls_context)
        self._headers = {**endpoint.headers, "content-type": "application/x-protobuf"}
        if endpoint.compression == "gzip":
            self._headers["content-encoding"] = "gzip"

    def send(self, request: bytes) -> ExportReply:
        endpoint = self._endpoint
        if endpoint.compression == "gzip":
            request = zlib.compress(request, level=1, wbits=_GZIP_WINDOW)
        try:
            response = self._client.request("POST", endpoint.url, self._headers, request)
        except NetworkError as error:
            return unreachable(endpoint, error)
        return http_replies.of_otlp(endpoint, response)

    def close(self) -> None:
        self._client.close()


def unreachable(endpoint: Endpoint, error: NetworkError) -> ExportReply:
    problem = _PROBLEMS[error.failure].format(origin=endpoint.origin, timeout_s=endpoint.timeout_s)
    outcome = ExportOutcome.MISCONFIGURED if error.failure == "certificate" else ExportOutcome.RETRY
    return ExportReply(outcome, problem, "" if error.detail.lower() in problem else error.detail)
