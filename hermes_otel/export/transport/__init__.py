"""Carries one OTLP request to a receiver, and says what became of it.

The stock exporters report success for a redirect or a web page, hide the status of a failure, and
add the OTEL_* headers to every destination. So the requests are made here.
"""

from typing import Protocol

from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import ExportReply


class Transport(Protocol):
    def send(self, request: bytes) -> ExportReply:
        """One attempt."""

    def close(self) -> None: ...


def probe(connection: Transport) -> ExportReply:
    """Tests the address and the key with a resource that has no records.

    Some receivers refuse even this, so REFUSED says nothing about how they take real data.
    """
    from hermes_otel.export.otlp.resource import request_without_records

    return connection.send(request_without_records())


def connect(endpoint: Endpoint) -> Transport:
    if endpoint.protocol == "grpc":
        from hermes_otel.export.transport.grpc import GrpcTransport

        return GrpcTransport(endpoint)
    from hermes_otel.export.transport.http import HttpTransport

    return HttpTransport(endpoint)
