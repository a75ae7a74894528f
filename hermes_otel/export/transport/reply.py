"""What became of a request."""

from enum import Enum, auto
from typing import NamedTuple


class ExportOutcome(Enum):
    ACCEPTED = auto()
    RETRY = auto()  # it may pass by itself
    MISCONFIGURED = auto()  # it will not pass until someone fixes a setting
    ABSENT = auto()  # the receiver has no such route
    TOO_LARGE = auto()
    REFUSED = auto()  # perhaps because of one record in it


class ExportReply(NamedTuple):
    outcome: ExportOutcome
    problem: str = ""  # cause and remedy, in our own words
    # The receiver's own words. They may echo anything, so they go only to the redacted log.
    detail: str = ""
    retry_after_s: float | None = None
    rejected: int = 0  # records dropped from an accepted request
    sent: bool = True  # False if the receiver wanted none of the records, so no request was made


ACCEPTED = ExportReply(ExportOutcome.ACCEPTED)
NOTHING_TO_SEND = ExportReply(ExportOutcome.ACCEPTED, sent=False)


def from_protobuf(body: bytes) -> ExportReply | None:
    """None if this is no export response. The three signals' responses are laid out alike."""
    if body in (b"", b"\n\x00"):
        return ACCEPTED
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    try:
        response = ExportTraceServiceResponse.FromString(body)
    except DecodeError:
        return None
    if not response.HasField("partial_success"):
        return None
    partial = response.partial_success
    return ExportReply(
        ExportOutcome.ACCEPTED, detail=partial.error_message, rejected=partial.rejected_spans
    )
