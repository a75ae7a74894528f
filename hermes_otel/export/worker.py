"""The thread that serves one destination."""

import logging
import math
import sqlite3
import threading
import time
from pathlib import Path
from typing import NamedTuple

from hermes_otel.export.delivery import DeliveryQueue
from hermes_otel.export.destination import Destination
from hermes_otel.export.drain import Drain, shortfalls
from hermes_otel.export.metrics import Metrics
from hermes_otel.export.metrics_sender import MetricsSender
from hermes_otel.export.otlp.resource import resource_for
from hermes_otel.export.reporter import Reporter
from hermes_otel.export.senders import ExportContext
from hermes_otel.export.transport.reply import ExportOutcome, ExportReply
from hermes_otel.model.health import Health
from hermes_otel.net.threads import SupervisedThread
from hermes_otel.store import store
from hermes_otel.store.damage import READ_ERRORS
from hermes_otel.store.outbox import Outbox, Window
from hermes_otel.store.outbox_rows import LOG_RECORDS
from hermes_otel.store.outbox_traces import TraceLookup

log = logging.getLogger(__name__)

_RECORDS_YIELD_S = 1.5


class WorkerConfig(NamedTuple):
    """What all workers have in common."""

    state_dir: Path
    window: Window
    instance: str
    health: Health
    metrics: Metrics | None
    metrics_interval_s: float


class Worker(SupervisedThread):
    def __init__(self, destination: Destination, config: WorkerConfig) -> None:
        super().__init__(f"export-{destination.name}")
        self.drain = Drain(0)  # how hard it tries to deliver the rest, once it is stopped
        self.delivered_all = False
        self.ready = threading.Event()  # its positions are in the store, or cannot be
        self._destination, self._config = destination, config
        self._reporter = Reporter(destination, config.health)
        self._resource = resource_for(config.instance)
        self._db: sqlite3.Connection | None = None
        self._queues: list[DeliveryQueue] = []
        self._metrics = self._metrics_sender()
        self._main_queue_failed = False
        self._warned_absent: set[str] = set()

    def run(self) -> None:
        self._reporter.announce()
        try:
            super().run()
        finally:
            self._close()
            self.ready.set()

    def work(self) -> None:
        # After an error the queues stay, since they know what has been sent.
        self._db = self._db or store.connect(self._config.state_dir)
        self._queues = self._queues or self._open_queues(self._db)
        self.ready.set()
        if self._config.window.backfill:
            self._await_the_end()
        else:
            self._follow()
        self._finish(self.drain)

    def on_error(self, error: Exception) -> None:
        if type(error) is sqlite3.DatabaseError:
            self._reporter.count(READ_ERRORS)
        if isinstance(error, sqlite3.Error | OSError):
            problem = f"cannot use the store ({error}). Check the disk of the state folder."
        else:
            problem = f"delivery failed with {type(error).__name__}. Please report this bug."
            log.debug("delivery failed", exc_info=error)
        self._reporter.failing("store", ExportReply(ExportOutcome.RETRY, problem))
        self.ready.set()

    def _metrics_sender(self) -> MetricsSender | None:
        config, endpoint = self._config, self._destination.endpoints.get("metrics")
        if not (config.metrics and endpoint):
            return None
        from hermes_otel.export.otlp.metrics import Instruments

        delta = endpoint.temporality == "delta"
        collect = Instruments(config.metrics, self._resource, delta=delta).collect
        return MetricsSender(endpoint, collect, config.metrics_interval_s, self._reporter)

    def _open_queues(self, db: sqlite3.Connection) -> list[DeliveryQueue]:
        destination, config, reporter = self._destination, self._config, self._reporter
        queues: list[DeliveryQueue] = []
        for route in destination.routes(ExportContext(self._resource, TraceLookup(db))):
            outbox = Outbox(db, config.state_dir, destination.name, route.source, config.window)
            queues.append(DeliveryQueue(route, outbox, reporter, main=not queues))
            if former := outbox.change_address(route.endpoint.origin):
                reporter.warn(
                    f"its address was {former}, and what went there is not sent again. "
                    "For that, give it a new name in [[export.destinations]]."
                )
        return queues

    def _await_the_end(self) -> None:
        """A single run delivers last.

        Beside the writer it would cost a tenth more CPU, since SQLite hands over the interpreter
        lock at every row.
        """
        for queue in self._queues:
            queue.test_receiver()
        self.stopping.wait()

    def _follow(self) -> None:
        records_due = 0.0  # while history is read, log records leave the CPU to its spans
        while not self.stopping.is_set():
            now = time.monotonic()
            queues = [one for one in self._queues if now >= records_due or not _is_bulk(one)]
            busy = [queue for queue in queues if queue.step()]
            if self._config.health.catching_up and not all(map(_is_bulk, busy)):
                records_due = now + _RECORDS_YIELD_S
            if self._metrics and time.monotonic() >= self._metrics.due:
                self._metrics.send()
            self._update_health()
            if not busy:
                dues = [queue.due for queue in (*queues, self._metrics) if queue]
                dues += [records_due] if now < records_due else []
                self.sleep(max(min(dues, default=math.inf) - time.monotonic(), 0.001))

    def _finish(self, drain: Drain) -> None:
        given_up = drain.empty(self._queues)
        metrics = self._metrics
        if metrics and metrics.endpoint.origin not in given_up and drain.has_time():
            metrics.send()
        self._main_queue_failed = False  # the drain has just asked every route
        self._update_health()
        missing = "; ".join(shortfalls(self._queues))
        self.delivered_all = not missing
        if missing:
            problem = self._reporter.health.problem
            cause = f" The cause: {problem}" if problem else ""
            self._reporter.warn(f"not all was delivered ({missing}).{cause}")

    def _update_health(self) -> None:
        self._reporter.working("store")
        self._reporter.health.backlog = sum(
            queue.outbox.backlog() for queue in self._queues if not queue.absent
        )
        # With a wrong address every route is missing, so ask again once the main one is there.
        if self._queues and self._queues[0].failure:
            self._main_queue_failed = True
        elif self._main_queue_failed:
            self._main_queue_failed = False
            for queue in self._queues:
                queue.backoff.reset()
            if self._metrics:
                self._metrics.absent = False
        else:
            self._note_absent_signals()

    def _note_absent_signals(self) -> None:
        absent = [queue.route.endpoint.signal for queue in self._queues if queue.absent]
        if self._metrics and self._metrics.absent:
            absent.append("metrics")
        for queue in self._queues:
            queue.outbox.set_needed(not queue.absent)
        for signal in sorted(set(absent) - self._warned_absent):
            self._warned_absent.add(signal)
            self._reporter.warn(
                f"it takes no {signal}, so it gets none. To stop trying, set "
                f"OTEL_{signal.upper()}_EXPORTER=none, or `signals` in its table."
            )

    def _close(self) -> None:
        for queue in self._queues:
            queue.route.sender.close()
        if self._metrics:
            self._metrics.close()
        if self._db:
            self._db.close()


def _is_bulk(queue: DeliveryQueue) -> bool:
    """One that has failed is tried in its turn, since that tells whether the route exists."""
    return queue.route.source is LOG_RECORDS and queue.failure is None
