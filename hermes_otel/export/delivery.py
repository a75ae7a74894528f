"""One table on its way to one destination: what to send next, and what each answer leads to."""

import math
import time
from typing import Any

from hermes_otel.export.reporter import Reporter
from hermes_otel.export.senders import Route
from hermes_otel.export.transport.reply import ExportOutcome, ExportReply
from hermes_otel.net.retry import Backoff
from hermes_otel.store.outbox import ExportBatch, Outbox

# So many refusals in a row point to a fault in the receiver, not in the records.
REPORTED_REFUSALS = 3  # from here on the destination shows as failing
MOST_SET_ASIDE_IN_A_ROW = 25  # and from here on each refusal is followed by a pause
FIRST_PAUSE_S = 0.25
ABSENT_RECHECK_S = 600.0
LONGEST_WAIT_FOR_MORE_S = 3.0
FIRST_RETRY_S = 5.0
LONGEST_RETRY_WAIT_S = 6 * 3600.0


class DeliveryQueue:
    def __init__(
        self, route: Route, outbox: Outbox[Any], reporter: Reporter, *, main: bool
    ) -> None:
        """A receiver must take the `main` queue's signal. It may do without the others."""
        self.route, self.outbox = route, outbox
        self.backoff = Backoff(FIRST_PAUSE_S, longest_retry_after_s=3600)
        self.noun = route.source.noun
        self.failure: ExportReply | None = None
        self.lost = 0  # records that were missing from batches that went through
        self._reporter = reporter
        self._route_exists = main  # then a 404 is an outage, such as a proxy's
        self._limit = route.batch_limit
        self._untested = main  # the address and the key have not been seen to work
        self._in_a_row = 0
        self._refusal: ExportReply | None = None  # shown as the problem until a record is accepted
        self._takes_probes = self._takes_records = False  # as seen in this run
        self._flushing = False
        self._wait_until: float | None = None
        # Records that were set aside are retried at each start, then ever more rarely.
        self._retry_due, self._retry_wait, self._retried_seq = 0.0, FIRST_RETRY_S, 0

    @property
    def absent(self) -> bool:
        """The receiver takes no such signal, which is no failure."""
        return not self._route_exists and self._failed_with(ExportOutcome.ABSENT)

    @property
    def due(self) -> float:
        """When it has work even if nothing new is stored, on the monotonic clock."""
        return self.backoff.due if self.failure else self._wait_until or self._retry_due

    def flush(self) -> None:
        """The run is ending: retry everything now, and wait for nothing more."""
        self.backoff.reset()
        self._flushing, self._retry_due, self._retried_seq = True, 0.0, 0

    def test_receiver(self) -> None:
        """So that a wrong address or key is told of before there is anything to send."""
        if (self._untested or self.failure) and self._probe():
            self.backoff.reset()
            self._working()

    def step(self) -> bool:
        """Deals with one batch. False if there is nothing to do for now."""
        if time.monotonic() < self.backoff.due:
            return False
        # A receiver that answers oddly may yet have kept the data, so ask it without any.
        if (
            self._failed_with(ExportOutcome.MISCONFIGURED, ExportOutcome.ABSENT)
            and not self._probe()
        ):
            return True
        batch = self.outbox.next(self._limit)
        if self._waits_for_more(batch):
            return False
        if batch.seqs:
            self._send(batch)
        elif self._untested or self.failure:
            self.test_receiver()
        elif time.monotonic() >= self._retry_due:
            self._retry_set_aside()
        else:
            return False
        return True

    def _waits_for_more(self, batch: ExportBatch[Any]) -> bool:
        newest = len(batch.seqs) >= self.outbox.backlog()
        if newest and not (self._flushing or self.failure) and self.route.wants_more(batch.records):
            now = time.monotonic()
            self._wait_until = self._wait_until or now + LONGEST_WAIT_FOR_MORE_S
            if now < self._wait_until:
                return True
        self._wait_until = None
        return False

    def _send(self, batch: ExportBatch[Any]) -> None:
        reply = self.route.sender.send(batch.records)
        if reply.outcome is ExportOutcome.ACCEPTED:
            self._accepted(batch, reply)
            self._limit = min(self._limit + self._limit // 4 + 1, self.route.batch_limit)
            self.outbox.delivered(batch)
        elif not _blames_the_batch(reply):
            self._fail(reply)
        elif len(batch.seqs) > 1:
            self._limit = len(batch.seqs) // 2
        elif self._probe():
            self._set_aside(batch, reply)

    def _set_aside(self, batch: ExportBatch[Any], reply: ExportReply) -> None:
        self.outbox.set_aside(batch)
        self._reporter.count(f"set aside {self.noun}")
        self._reporter.warn(
            f"one of the {self.noun} is set aside, to be retried later: {reply.problem}",
            reply.detail,
        )
        self._retry_due = min(self._retry_due, time.monotonic() + FIRST_RETRY_S)
        self._retry_wait = FIRST_RETRY_S
        self._in_a_row += 1
        if self._in_a_row >= REPORTED_REFUSALS or not (self._takes_probes or self._takes_records):
            self._refusal = reply
        if self._in_a_row >= MOST_SET_ASIDE_IN_A_ROW:
            self._fail(reply)
        else:
            self._working()

    def _retry_set_aside(self) -> None:
        batch = self.outbox.next_set_aside(self._retried_seq)
        if not batch.seqs:
            self._retry_wait = min(self._retry_wait * 4, LONGEST_RETRY_WAIT_S)
            self._retry_due = time.monotonic() + self._retry_wait if self._retried_seq else math.inf
            self._retried_seq = 0
            if not self._refusal and (self._takes_probes or self._takes_records):
                self.outbox.release_set_aside()
            return
        self._retried_seq = batch.seqs[0]
        reply = self.route.sender.send(batch.records)
        if reply.outcome is ExportOutcome.ACCEPTED:
            self._accepted(batch, reply)
            self.outbox.delivered_after_all(batch)
        elif not _blames_the_batch(reply):
            self._fail(reply)

    def _probe(self) -> bool:
        """False if the receiver is down or a setting is wrong, so that no record is to blame."""
        reply = self.route.sender.probe()
        self._takes_probes |= reply.outcome is ExportOutcome.ACCEPTED
        # Some receivers refuse every request without records. Only real data can test those.
        passed = reply.outcome is ExportOutcome.ACCEPTED or (
            _blames_the_batch(reply) and not self._takes_probes
        )
        if not passed:
            self._fail(reply)
        return passed

    def _accepted(self, batch: ExportBatch[Any], reply: ExportReply) -> None:
        if reply.sent:
            if self._refusal:  # the receiver has recovered, so it may take the others now
                self._retry_due = 0.0
            self._in_a_row, self._refusal = 0, None
            self._route_exists = self._takes_records = True
        self.lost += max(reply.rejected, 0) + batch.damaged
        self._reporter.sent(self.noun, batch)
        self._reporter.accepted(self.noun, reply)
        self.backoff.reset()
        self._working()

    def _working(self) -> None:
        self.failure, self._untested = None, False
        if self._refusal:
            self._reporter.failing(self.noun, self._refusal)
        else:
            self._reporter.working(self.noun)

    def _fail(self, reply: ExportReply) -> None:
        self.failure = reply
        self.backoff.failed(time.monotonic(), reply.retry_after_s)
        if self.absent:
            self.backoff.due += ABSENT_RECHECK_S
            self._reporter.working(self.noun)
        else:
            self._reporter.failing(self.noun, reply)

    def _failed_with(self, *outcomes: ExportOutcome) -> bool:
        return self.failure is not None and self.failure.outcome in outcomes


def _blames_the_batch(reply: ExportReply) -> bool:
    return (
        reply.outcome in (ExportOutcome.TOO_LARGE, ExportOutcome.REFUSED)
        and reply.retry_after_s is None
    )
