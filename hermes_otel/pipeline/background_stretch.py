"""Reads a stretch of history in a process of its own, while the sidecar stores it and follows.

That uses more cores, leaves the CPU to Hermes where there is only one, and gives its memory back
at the end. Whatever goes wrong with it, the sidecar reads the rest of the stretch itself.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from hermes_otel.detect.shared_gateway import note_outages
from hermes_otel.feed.source import STALLED_AFTER_S
from hermes_otel.hermes.layout import Layout
from hermes_otel.model.health import Health
from hermes_otel.pipeline.background import Background
from hermes_otel.pipeline.batch_run import current_time, keep_freed_memory
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import Outages, PipelineConfig
from hermes_otel.pipeline.stretch import Stretch, StretchReader
from hermes_otel.store.batch import Batch

_log = logging.getLogger(__name__)
_BUSY_PAUSE_S = 0.1


class _Step(NamedTuple):
    """What one step in the other process gave and changed."""

    batches: list[Batch]
    finished: bool
    rows_left: int
    counts: Counter[str]
    outages: Outages


class BackgroundReader(StretchReader):
    _process: Background[_Step] | None = None
    _reads_here = False

    def start(self) -> None:
        if self._process is None and not self._reads_here:
            shared = self._config.remake, self._config.outages
            read = partial(_read, *shared, self._layout, self._stretch, self.saved)
            try:
                self._process = Background(read)
            except OSError:
                self._read_here()

    def step(self, time: ClockReading) -> list[Batch]:
        self.start()
        if self._process is None:
            return super().step(time)
        step = self._process.take()
        self.waiting = step is None and not self._process.ended
        if step is not None:
            self._take_over(step)
            return step.batches
        if self._process.ended:
            self._read_here()
        return []

    def close(self) -> None:
        super().close()
        if self._process is not None:
            self._process.close()
            self._process = None

    def _take_over(self, step: _Step) -> None:
        config = self._config
        self.finished, self.rows_left = step.finished, step.rows_left
        config.health.counts.update(step.counts)
        for home, outages in step.outages.items():
            note_outages(config.outages.setdefault(home, {}), outages.values())
        for batch in step.batches:
            batch.prices = config.prices
        self._note_progress(step.batches)

    def _read_here(self) -> None:
        _log.info("A process that reads the history has stopped. This one takes over its part.")
        self.close()
        self._reads_here = True


def _read(
    remake: Callable[[Health], PipelineConfig],
    outages: Outages,
    layout: Layout,
    stretch: Stretch,
    saved: dict[str, bytes],
) -> Iterator[_Step]:
    """Runs in the other process. It leaves a database that stays unreadable to the sidecar."""
    keep_freed_memory()
    config = remake(Health())
    config.outages.update(outages)
    counts, moved_at = config.health.counts, time.monotonic()
    reported: Counter[str] = Counter()
    with closing(StretchReader(layout, config, stretch, saved)) as reader:
        while not reader.finished and time.monotonic() - moved_at < STALLED_AFTER_S:
            config.known.refresh()
            batches = reader.step(current_time())
            for batch in batches:
                batch.prices = None
            new, reported = counts - reported, counts.copy()
            yield _Step(batches, reader.finished, reader.rows_left, new, config.outages)
            if reader.blocked_by is None:
                moved_at = time.monotonic()
            else:
                time.sleep(_BUSY_PAUSE_S)
