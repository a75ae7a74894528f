"""What the operator is told about one destination: in the log once, and in `Health` meanwhile."""

import logging
import threading
import time
from typing import Any

from hermes_otel.export.destination import Destination
from hermes_otel.export.transport.reply import ExportReply
from hermes_otel.model.health import DestinationHealth, Health
from hermes_otel.store.outbox import ExportBatch

log = logging.getLogger("hermes_otel.export")

REPEAT_AFTER_S = 3600
_LONGEST_DETAIL = 300
_counting = threading.Lock()  # the counts are shared by every destination's thread


class Reporter:
    def __init__(self, destination: Destination, health: Health) -> None:
        self._destination = destination
        self._counts = health.counts
        self.health = health.destinations[destination.name] = DestinationHealth(
            name=destination.name
        )
        self._problems: dict[str, str] = {}
        self._warned: dict[str, float] = {}

    def announce(self) -> None:
        destination = self._destination
        origins = dict.fromkeys(endpoint.origin for endpoint in destination.endpoints.values())
        log.info(
            "%s: exporting %s to %s, %s conversation text.",
            destination.name,
            ", ".join(destination.endpoints),
            " and ".join(origins),
            "with redacted" if destination.capture == "content" else "without",
        )

    def count(self, event: str, number: int = 1) -> None:
        with _counting:
            self._counts[event.replace(" ", "_")] += number

    def warn(self, message: str, detail: str = "", *, topic: str | None = None) -> None:
        """Warns, unless this topic has come up within the hour."""
        now, topic = time.monotonic(), topic or message
        if now - self._warned.get(topic, -REPEAT_AFTER_S) >= REPEAT_AFTER_S:
            self._warned[topic] = now
            log.warning("%s: %s%s", self._destination.name, message, self._quoted(detail))

    def failing(self, part: str, reply: ExportReply) -> None:
        self._problems[part] = reply.problem
        self.health.problem = next(iter(self._problems.values()))
        self.warn(reply.problem, reply.detail)

    def working(self, part: str) -> None:
        if self._problems.pop(part, None) and not self._problems:
            log.info("%s: delivering again.", self._destination.name)
        self.health.problem = next(iter(self._problems.values()), None)

    def accepted(self, noun: str, reply: ExportReply) -> None:
        if reply.sent:
            self.health.last_success_ts = time.time()
        if reply.rejected > 0:
            self.count(f"rejected {noun}", reply.rejected)
            message = f"it took a batch but dropped {reply.rejected} of the {noun}, for good."
            self.warn(message, reply.detail, topic=f"rejected {noun}")
        elif reply.detail:
            self.warn(f"it took the {noun} with a warning.", reply.detail)

    def sent(self, noun: str, batch: ExportBatch[Any]) -> None:
        """Warns of what was lost although the receiver had no complaint."""
        if batch.damaged:
            self.count("damaged_records", batch.damaged)
            self.warn(f"some stored {noun} are damaged, and were left out. Check the disk.")
        if days := self._destination.max_age_days:
            oldest_kept = time.time() - days * 86_400
            if too_old := sum(ts < oldest_kept for ts in batch.times):
                self.count("sent_too_old", too_old)
                self.warn(
                    f"it silently drops what is over {days} days old, as part of this "
                    f"backfill is. Use --since {days}d to send only what it keeps."
                )

    def _quoted(self, detail: str) -> str:
        for secret in self._destination.secrets:
            detail = detail.replace(secret, "[key]")
        # Cut between words, so that the log's redaction never meets half a secret.
        words = "".join(
            c if c.isprintable() else " " for c in detail[: _LONGEST_DETAIL + 1]
        ).split()
        if len(detail) > _LONGEST_DETAIL:
            words[-1:] = ["..."]
        return f" ({' '.join(words)})" if words else ""
