"""Senders take the store's records to a destination, each in the form that it wants."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from hermes_otel.export import transport
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import NOTHING_TO_SEND, ExportOutcome, ExportReply
from hermes_otel.store.outbox_rows import OutboxTable
from hermes_otel.store.outbox_traces import TraceLookup

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource


class Sender(Protocol):
    def send(self, records: Sequence[Any]) -> ExportReply:
        """One attempt, in one request."""

    def probe(self) -> ExportReply:
        """Tests the address and the key, and sends no data."""

    def close(self) -> None: ...


class ExportContext(NamedTuple):
    """What a request needs besides its records."""

    resource: "Resource"
    traces: TraceLookup


class Route(NamedTuple):
    """One of the store's tables, and how it is sent."""

    source: OutboxTable[Any]
    sender: Sender
    endpoint: Endpoint
    batch_limit: int = 2000
    # Whether these records would be better sent with what the next commit may bring.
    wants_more: Callable[[Sequence[Any]], bool] = lambda records: False


class OtlpSender:
    def __init__(self, endpoint: Endpoint, encode: Callable[[Sequence[Any]], bytes]) -> None:
        """`encode` gives no bytes if the destination wants none of the records."""
        self._transport = transport.connect(endpoint)
        self._encode = encode

    def send(self, records: Sequence[Any]) -> ExportReply:
        try:
            request = self._encode(records)
        except (ValueError, ArithmeticError) as error:
            return ExportReply(
                ExportOutcome.REFUSED, f"it cannot be encoded ({type(error).__name__})."
            )
        return self._transport.send(request) if request else NOTHING_TO_SEND

    def probe(self) -> ExportReply:
        return transport.probe(self._transport)

    def close(self) -> None:
        self._transport.close()
