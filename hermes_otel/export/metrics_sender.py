"""Sends the metrics to one destination at each interval."""

import time
from collections import deque
from collections.abc import Callable

from hermes_otel.export import transport
from hermes_otel.export.reporter import Reporter
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import ExportOutcome

_NOUN = "metric points"
MOST_UNSENT_DELTAS = 10


class MetricsSender:
    def __init__(
        self,
        endpoint: Endpoint,
        collect: Callable[[], bytes],
        interval_s: float,
        reporter: Reporter,
    ) -> None:
        self.due = time.monotonic() + interval_s
        self.endpoint, self.absent = endpoint, False
        self._transport = transport.connect(endpoint)
        self._collect, self._interval_s, self._reporter = collect, interval_s, reporter
        self._unsent: deque[bytes] = deque()

    def send(self) -> None:
        self.due = time.monotonic() + self._interval_s
        if self.endpoint.temporality == "cumulative":
            self._unsent.clear()  # new totals include the old ones
        if len(self._unsent) >= MOST_UNSENT_DELTAS and not self._send_oldest():
            return  # changes go on adding up in the instruments, so none is lost
        self._unsent.append(self._collect())
        while self._unsent and self._send_oldest():
            pass

    def close(self) -> None:
        self._transport.close()

    def _send_oldest(self) -> bool:
        reply = self._transport.send(self._unsent[0])
        self.absent = reply.outcome is ExportOutcome.ABSENT
        if reply.outcome not in (ExportOutcome.RETRY, ExportOutcome.MISCONFIGURED):
            self._unsent.popleft()  # a refused request must not hold up later ones
        if reply.outcome is ExportOutcome.ACCEPTED:
            self._reporter.accepted(_NOUN, reply)
        if reply.outcome in (ExportOutcome.ACCEPTED, ExportOutcome.ABSENT):
            self._reporter.working(_NOUN)
        else:
            self._reporter.failing(_NOUN, reply)
            self.due = max(self.due, time.monotonic() + min(reply.retry_after_s or 0, 3600))
        return reply.outcome is ExportOutcome.ACCEPTED
