"""Is a destination set up rightly? Asked with empty requests, so no data is sent."""

from contextlib import closing

from hermes_otel.export import transport
from hermes_otel.export.destination import Destination
from hermes_otel.export.transport.reply import Outcome


def check(destination: Destination) -> str | None:
    """The problem and its remedy, or None. Beside its first signal, a receiver may lack any."""
    for number, endpoint in enumerate(destination.endpoints.values()):
        with closing(transport.connect(endpoint)) as connection:
            reply = connection.send(b"")
        if reply.outcome is not Outcome.ACCEPTED and not (
            number and reply.outcome is Outcome.ABSENT
        ):
            return reply.problem
    return None
