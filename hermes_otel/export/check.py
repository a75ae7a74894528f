"""Whether a destination's address and key work, for `doctor`. No record is sent."""

from contextlib import closing

from hermes_otel.export import transport
from hermes_otel.export.destination import Destination
from hermes_otel.export.transport.reply import ACCEPTED, ExportOutcome, ExportReply


def check(destination: Destination) -> ExportReply:
    """The first failure. REFUSED is inconclusive: the receiver may only insist on records."""
    result = ACCEPTED
    for number, endpoint in enumerate(destination.endpoints.values()):
        with closing(transport.connect(endpoint)) as connection:
            reply = transport.probe(connection)
        if number == 0 and reply.outcome is ExportOutcome.REFUSED:
            result = reply
        elif reply.outcome is not ExportOutcome.ACCEPTED and not (
            number and reply.outcome in (ExportOutcome.ABSENT, ExportOutcome.REFUSED)
        ):
            return reply  # a receiver may lack any signal but the first
    return result
