"""The end of a run: deliver what is stored, and give up in time."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from hermes_otel.export.delivery import DeliveryQueue
from hermes_otel.export.transport.reply import ExportOutcome

LONGEST_RETRY_AFTER_S = 60.0  # rate limits are commonly counted by the minute


@dataclass(frozen=True)
class Drain:
    patience_s: float  # how long a queue may fail without progress
    deadline: float = math.inf  # on the monotonic clock

    def has_time(self) -> bool:
        return time.monotonic() < self.deadline

    def empty(self, queues: list[DeliveryQueue]) -> set[str]:
        """Returns the origins that are out of reach. Each costs its wait only once."""
        given_up: set[str] = set()
        for queue in queues:
            origin = queue.route.endpoint.origin
            if origin not in given_up:
                self._empty(queue)
                if queue.failure and queue.failure.outcome is ExportOutcome.RETRY:
                    given_up.add(origin)
        return given_up

    def _empty(self, queue: DeliveryQueue) -> None:
        queue.flush()
        give_up, may_extend = time.monotonic() + self.patience_s, self.patience_s > 0
        while self.has_time():
            stepped, now, backoff = queue.step(), time.monotonic(), queue.backoff
            if queue.failure is None:
                if not stepped:
                    return
                give_up, may_extend = now + self.patience_s, self.patience_s > 0
            elif now < backoff.due:
                if may_extend and now < backoff.retry_after_ends <= now + LONGEST_RETRY_AFTER_S:
                    give_up, may_extend = max(give_up, backoff.due), False
                # A wrong setting stays wrong however long we wait.
                if (
                    queue.failure.outcome in (ExportOutcome.MISCONFIGURED, ExportOutcome.ABSENT)
                    or backoff.due > give_up
                ):
                    return
                time.sleep(backoff.due - now)
            elif now > give_up and self.patience_s:
                return


def shortfalls(queues: list[DeliveryQueue]) -> Iterator[str]:
    """What was not delivered, in words."""
    for queue in queues:
        numbers = {
            "kept for the next run": queue.outbox.backlog(),
            "refused and set aside": queue.outbox.count_set_aside(),
            "dropped": queue.lost,
        }
        if not queue.absent or queues[0].failure:
            yield from (f"{queue.noun} {fate}: {n}" for fate, n in numbers.items() if n > 0)
