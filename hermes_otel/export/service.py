"""Delivery to every destination, each in a thread of its own so that none holds up another."""

import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_otel.export import variables
from hermes_otel.export.destination import Destination
from hermes_otel.export.drain import Drain
from hermes_otel.export.metrics import Metrics
from hermes_otel.model.health import Health
from hermes_otel.net.threads import stop_all
from hermes_otel.store import outbox, store

if TYPE_CHECKING:
    from hermes_otel.export.worker import Worker

PATIENCE_S = 8.0


class Exporters:
    def __init__(
        self,
        destinations: Sequence[Destination],
        *,
        state_dir: Path,
        instance: str,
        health: Health,
        since_ts: float | None,
        backfill: bool,
        metrics: Metrics | None,
    ) -> None:
        self._state_dir = state_dir
        self._workers: list[Worker] = []
        if not destinations:
            return  # and the SDK is not loaded
        from hermes_otel.export import worker

        interval_ms = variables.positive("OTEL_METRIC_EXPORT_INTERVAL", "milliseconds") or 60_000
        window = outbox.Window(since_ts, backfill)
        config = worker.WorkerConfig(
            state_dir, window, instance, health, metrics, interval_ms / 1000
        )
        self._workers = [worker.Worker(destination, config) for destination in destinations]

    def start(self) -> None:
        """Returns once retention can see what each destination needs. It waits for no network."""
        with closing(store.connect(self._state_dir)) as db:
            outbox.release_all(db)
        for worker in self._workers:
            worker.start()
        for worker in self._workers:
            worker.ready.wait()

    def wake(self) -> None:
        """Call after each commit."""
        for worker in self._workers:
            worker.wake()

    def drain(self) -> bool:
        """Delivers all that is stored, then ends. True only if every destination took it all."""
        for worker in self._workers:
            worker.drain = Drain(PATIENCE_S)
            worker.stop()
        for worker in self._workers:
            worker.join()
        return all(worker.delivered_all for worker in self._workers)

    def stop(self, timeout_s: float) -> None:
        """Delivers what it can in this time, without retries. The rest waits for the next run."""
        for worker in self._workers:
            # No request starts in the last part, so that the one in flight is written down.
            worker.drain = Drain(0, time.monotonic() + timeout_s * 3 / 4)
        stop_all(self._workers, timeout_s)
