"""What every way of telling someone has in common."""

from typing import Protocol

from hermes_otel.model.errors import SidecarError
from hermes_otel.notify.alert import Alert
from hermes_otel.notify.formatter import Formatter
from hermes_otel.status.digest import Digest


class SendError(SidecarError):
    """A message was not accepted. The text gives cause and remedy, and holds no credential."""

    def __init__(self, problem: str, *, refused: bool = False, retry_after_s: float = 0) -> None:
        super().__init__(problem)
        self.refused = refused  # the fault may lie in this message, so another could pass
        self.retry_after_s = retry_after_s


class Channel(Protocol):
    # Whether the receiver tracks alerts itself: it then does its own grouping and pacing, and
    # must hear again and again of what is still open.
    tracks_alerts: bool

    def send(self, message: list[Alert], formatter: Formatter) -> None:
        """Return only once the receiver has accepted it; else raise `SendError`."""

    def send_digest(self, digest: Digest, formatter: Formatter) -> None:
        """Likewise."""

    def probe(self) -> None:
        """Raise `SendError` for any fault that shows without notifying anyone."""
