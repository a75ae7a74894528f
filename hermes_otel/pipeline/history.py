"""On a first start, a long history is read newest first, while the present is followed.

The history is cut into stretches. The profile's own pipeline begins at the last cut, and is soon up
to date. Each earlier stretch then gets a pipeline of its own, which reads a little beyond both of
its ends so that it has all its work whole. The store drops what two of them give.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing

from msgspec import Struct

from hermes_otel.feed import periods
from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.periods import Period, start_for
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding
from hermes_otel.model.health import SourceHealth
from hermes_otel.model.saved import SavedFormat
from hermes_otel.pipeline.batch_run import current_time
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.profile import ProfilePipeline, name_of
from hermes_otel.sources.database import DatabaseBusyError, DatabaseError
from hermes_otel.store.batch import Batch

_KEY, _STRETCH = "history", "history/"
_DAY_S = 86_400.0
_OVERLAP_S = 600.0  # longer than any wait between the end of some work and its span


class Cut(Struct, frozen=True):
    """The boundary between two stretches of the history."""

    ts: float
    start: float | None  # from when the stretch after it reads; None for the very beginning
    row_id: int

    @property
    def period(self) -> Period:
        return Period(-NEVER if self.start is None else self.start)


class HistoryPlan(Struct):
    cuts: list[Cut]  # newest first; the last stretch has none before it
    done: int = 0  # stretches


_FORMAT = SavedFormat.of("plan for reading the history", HistoryPlan)


class History:
    def __init__(
        self, layout: Layout, config: PipelineConfig, plan: HistoryPlan, saved: Mapping[str, bytes]
    ) -> None:
        self._layout, self._config, self._plan = layout, config, plan
        self._saved = {
            key.removeprefix(_STRETCH): saved[key] for key in saved if key.startswith(_STRETCH)
        }
        self._keys = set(self._saved)
        self._pipeline: ProfilePipeline | None = None
        self.blocked = False
        self.health = config.name_owner(SourceHealth(profile="", source="history"), layout)
        self.health.backlog = 0 if self.finished else plan.cuts[plan.done].row_id

    @classmethod
    def planned(
        cls, present: ProfilePipeline, config: PipelineConfig, now: float
    ) -> "History | None":
        """None if the history is short. May raise DatabaseError."""
        database = present.feed.database
        try:
            cuts = _cuts(database.db, now) if database.exists() else []
        finally:
            present.feed.release()
        return cls(present.layout, config, HistoryPlan(cuts), {}) if cuts else None

    @classmethod
    def resumed(
        cls, layout: Layout, config: PipelineConfig, saved: Mapping[str, bytes]
    ) -> "History | None":
        plan = _FORMAT.load(saved.get(_KEY), config.health.counts)
        return None if plan is None else cls(layout, config, plan, saved)

    @property
    def finished(self) -> bool:
        return self._plan.done >= len(self._plan.cuts)

    def leave_the_rest_to(self, present: ProfilePipeline) -> None:
        cut = self._plan.cuts[0]
        present.narrow(cut.period, wanted_from=cut.ts)

    def saved_plan(self) -> Batch:
        """To be stored before anything that the other pipelines give."""
        state = None if self.finished else self._config.gate.state(_FORMAT.dump(self._plan))
        return Batch(home=name_of(self._layout), progress={_KEY: state}, caught_up=False)

    def step(self, time: ClockReading) -> list[Batch]:
        try:
            pipeline = self._pipeline = self._pipeline or self._open(time)
        except DatabaseError as error:
            self._note(error)
            return []
        end = self._plan.cuts[self._plan.done]
        batches = self._own(pipeline.step(time, Writer.PAUSED), end.ts)
        blocked_by, rows = pipeline.feed.blocked_by, pipeline.feed.database.rows
        self._note(blocked_by)
        following = self._plan.cuts[self._plan.done + 1 :]
        earlier = following[0].row_id if following else 0
        self.health.backlog = earlier + max(0, end.row_id - max(earlier, rows.state().last_id))
        past_the_end = (pipeline.input_ts or 0) > end.ts + _OVERLAP_S
        if past_the_end and not pipeline.has_open_work_from_before(end.ts):
            batches += self._finish_stretch(pipeline)
        elif not pipeline.more and blocked_by is None:
            # The next stretch has whatever is still open, if that began where it could see.
            batches += self._own(pipeline.give_up_open_work(), end.period.start)
            batches += self._finish_stretch(pipeline)
        return batches

    def read_to_end(self) -> Iterator[Batch]:
        with closing(self):
            while not self.finished:
                yield from self.step(current_time())
                if self.health.problem is not None:
                    raise InputError(self.health.problem)

    def give_up(self) -> Batch:
        self.close()
        self._plan.done = len(self._plan.cuts)
        return self._without_stretch()

    def close(self) -> None:
        if self._pipeline is not None:
            self._pipeline.close()
            self._pipeline = None

    def _note(self, error: DatabaseError | None) -> None:
        """A lock is the present's to report, since that waits for it too."""
        self.blocked = error is not None
        self.health.problem = None if isinstance(error, DatabaseBusyError | None) else str(error)

    def _open(self, time: ClockReading) -> ProfilePipeline:
        end, *earlier = self._plan.cuts[self._plan.done :]
        pipeline = ProfilePipeline(self._layout, self._config, self._saved, time, needs_rows=True)
        start = earlier[0].period.start if earlier else -NEVER
        pipeline.narrow(Period(start), wanted_from=earlier[0].ts if earlier else None)
        pipeline.feed.transcripts.period = Period(start, end.period.start)
        return pipeline

    def _finish_stretch(self, pipeline: ProfilePipeline) -> list[Batch]:
        batches = self._own(pipeline.take_old_transcripts(), NEVER)
        if pipeline.more:
            return batches
        self.close()
        self._saved = {}
        self._plan.done += 1
        return [*batches, self._without_stretch()]

    def _without_stretch(self) -> Batch:
        batch = self.saved_plan()
        batch.progress |= dict.fromkeys(_STRETCH + key for key in self._keys)
        self._keys.clear()
        return batch

    def _own(self, batch: Batch | None, until: float) -> list[Batch]:
        """Only what lies before `until`, and with its progress apart from the present's."""
        if batch is None:
            return []
        batch.spans = [span for span in batch.spans if span.end_ts < until]
        batch.checks = None
        batch.log_records = [record for record in batch.log_records if record.ts < until]
        batch.findings = [one for one in batch.findings if _is_over(one, until)]
        self._keys |= batch.progress.keys()
        self._keys -= {key for key, state in batch.progress.items() if state is None}
        batch.progress = {_STRETCH + key: state for key, state in batch.progress.items()}
        return [batch]


def _is_over(finding: Finding, until: float) -> bool:
    """A condition that lasts belongs to the pipeline that will see it end."""
    ts = finding.resolved_ts if finding.condition else finding.ts
    return ts is not None and ts < until


def _cuts(db: HermesDb, now: float) -> list[Cut]:
    long, last_id = periods.LONG_HISTORY_ROWS, db.last_id()
    if last_id < long:
        return []
    yesterday = db.last_id_before(now - _DAY_S)
    cuts: list[Cut] = []
    row_id = last_id - long // 10
    while row_id > long // 4:
        ts = db.time_of(row_id)
        if ts is not None and ts < (cuts[-1].start or -NEVER if cuts else now):
            start = start_for(ts, db)
            cuts.append(Cut(ts, None if start == -NEVER else start, row_id))
        # The rest of the last day gets a stretch of its own, however little of it there is.
        day_cut = min(yesterday, row_id - long // 4) if yesterday < row_id else 0
        row_id = max(row_id - 5 * long, day_cut)
    return cuts
