"""Read a profile to its end, for the commands that do not follow it."""

import time
from collections.abc import Iterator

from hermes_otel.assemble.grace import OTHER_SOURCE_S
from hermes_otel.feed.source import Writer
from hermes_otel.model.errors import InputError
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.sources.database import DatabaseBusyError
from hermes_otel.store.batch import Batch

_BUSY_WAIT_S = 10.0
_KEPT_BYTES = 4 << 20


def current_time() -> ClockReading:
    return ClockReading(time.monotonic(), time.time())


def keep_freed_memory() -> None:
    """Else each megabyte that is read costs fresh pages: five times the page faults.

    Once glibc has seen a block this large freed, it keeps up to twice as much for reuse.
    """
    bytes(_KEPT_BYTES)


def read_to_end(pipeline: ProfilePipeline, writer: Writer, now: float | None) -> Iterator[Batch]:
    """Work that is still open is judged as of `now`, or of the present."""
    keep_freed_memory()
    yield from _catch_up(pipeline, writer)
    age = time.time() - (pipeline.input_ts or 0)
    if writer is Writer.PAUSED and 0 <= age < OTHER_SOURCE_S:
        time.sleep(OTHER_SOURCE_S - age)  # what is sent now is final, so hear the other source out
        yield from _catch_up(pipeline, writer)
    now = max(time.time(), pipeline.input_ts or 0) if now is None else now
    while True:
        if batch := pipeline.settle(now, writer):
            yield batch
        if not pipeline.more:
            return


def _catch_up(pipeline: ProfilePipeline, writer: Writer) -> Iterator[Batch]:
    give_up_at = None
    while True:
        batch = pipeline.step(current_time(), writer)
        error = pipeline.feed.blocked_by
        if batch is not None:
            yield batch
        if error is not None:
            give_up_at = give_up_at or time.monotonic() + _BUSY_WAIT_S
            if not isinstance(error, DatabaseBusyError) or time.monotonic() > give_up_at:
                raise InputError(str(error))
            time.sleep(0.1)
        elif not pipeline.more:
            return
        else:
            give_up_at = None
