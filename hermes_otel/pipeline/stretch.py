"""Reads one stretch of a long history, in a pipeline of its own.

It reads a little beyond both of its ends, so that it has all its work whole. The store drops what
two stretches give.
"""

from msgspec import Struct

from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.periods import Period
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout
from hermes_otel.model.finding import Finding
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.sources.database import DatabaseError
from hermes_otel.store.batch import Batch

_OVERLAP_S = 600.0  # longer than any wait between the end of some work and its span


class Cut(Struct, frozen=True):
    """The boundary between two stretches."""

    ts: float
    start: float | None  # from when the stretch after it reads; None for the very beginning
    row_id: int

    @property
    def period(self) -> Period:
        return Period(-NEVER if self.start is None else self.start)


class Stretch(Struct, frozen=True):
    since: Cut | None  # None for the oldest
    until: Cut
    with_log_records: bool

    @property
    def rows(self) -> int:
        return self.until.row_id - (self.since.row_id if self.since else 0)


class StretchReader:
    def __init__(
        self, layout: Layout, config: PipelineConfig, stretch: Stretch, saved: dict[str, bytes]
    ) -> None:
        self._layout, self._config, self._stretch = layout, config, stretch
        self.saved = saved  # its progress, as of the last batch
        self._pipeline: ProfilePipeline | None = None
        self.finished = False
        self.waiting = False  # the last step found nothing to do yet
        self.blocked_by: DatabaseError | None = None
        self.rows_left = stretch.rows

    def start(self) -> None:
        """Begin what can be done before the first step."""

    def step(self, time: ClockReading) -> list[Batch]:
        try:
            pipeline = self._pipeline = self._pipeline or self._open(time)
        except DatabaseError as error:
            self.blocked_by = error
            return []
        end = self._stretch.until
        batches = self._before(pipeline.step(time, Writer.PAUSED), end.ts)
        self.blocked_by = pipeline.feed.blocked_by
        unread = end.row_id - pipeline.feed.database.rows.state().last_id
        self.rows_left = max(0, min(self._stretch.rows, unread))
        past_the_end = (pipeline.input_ts or 0) > end.ts + _OVERLAP_S
        if past_the_end and not pipeline.has_open_work_from_before(end.ts):
            batches += self._finish(pipeline)
        elif not pipeline.more and self.blocked_by is None:
            # The next stretch has whatever is still open, if that began where it could see.
            batches += self._before(pipeline.give_up_open_work(), end.period.start)
            batches += self._finish(pipeline)
        self._note_progress(batches)
        return batches

    def close(self) -> None:
        if self._pipeline is not None:
            self._pipeline.close()
            self._pipeline = None

    def _open(self, time: ClockReading) -> ProfilePipeline:
        since, until = self._stretch.since, self._stretch.until
        config = self._config
        config = config if self._stretch.with_log_records else config.without_log_records()
        pipeline = ProfilePipeline(self._layout, config, self.saved, time, needs_rows=True)
        start = since.period.start if since else -NEVER
        pipeline.narrow(Period(start), wanted_from=since.ts if since else None)
        pipeline.feed.transcripts.period = Period(start, until.period.start)
        return pipeline

    def _finish(self, pipeline: ProfilePipeline) -> list[Batch]:
        batches = self._before(pipeline.take_old_transcripts(), NEVER)
        self.finished = not pipeline.more
        return batches

    def _note_progress(self, batches: list[Batch]) -> None:
        for batch in batches:
            for key, state in batch.progress.items():
                if state is None:
                    self.saved.pop(key, None)
                else:
                    self.saved[key] = state

    @staticmethod
    def _before(batch: Batch | None, until: float) -> list[Batch]:
        if batch is None:
            return []
        batch.spans = [span for span in batch.spans if span.end_ts < until]
        batch.checks = None
        batch.log_records = [record for record in batch.log_records if record.ts < until]
        batch.findings = [one for one in batch.findings if _is_over(one, until)]
        return [batch]


def _is_over(finding: Finding, until: float) -> bool:
    """A condition that lasts belongs to the pipeline that will see it end."""
    ts = finding.resolved_ts if finding.condition else finding.ts
    return ts is not None and ts < until
