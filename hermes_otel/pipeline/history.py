"""On a first start, a long history is read newest first, while the present is followed.

The history is cut into stretches. The profile's own pipeline begins at the last cut, and is soon up
to date. Each earlier stretch then gets a reader of its own.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice, zip_longest
from typing import NamedTuple

from msgspec import Struct

from hermes_otel.feed import periods
from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.periods import start_for
from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.errors import InputError
from hermes_otel.model.health import SourceHealth
from hermes_otel.model.saved import SavedFormat
from hermes_otel.pipeline.batch_run import current_time
from hermes_otel.pipeline.batching import name_of
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.pipeline.stretch import Cut, Stretch, StretchReader
from hermes_otel.sources.database import DatabaseBusyError
from hermes_otel.store.batch import Batch

_KEY = "history"
_DAY_S = 86_400.0


class HistoryOptions(NamedTuple):
    reader: type[StretchReader] = StretchReader
    readers_at_once: int = 1
    records_from_ts: float = 0.0  # no destination will be sent older log records


class HistoryPlan(Struct):
    present: Cut  # where the profile's own pipeline begins
    unread: dict[int, Stretch]  # newest first, by a number that names each one's progress


_FORMAT = SavedFormat.of("plan for reading the history", HistoryPlan)


class History:
    def __init__(
        self,
        layout: Layout,
        config: PipelineConfig,
        options: HistoryOptions,
        plan: HistoryPlan,
        saved: Mapping[str, bytes],
    ) -> None:
        self._home, self._gate, self._plan = name_of(layout), config.gate, plan
        self._at_once = options.readers_at_once
        self._readers = {
            number: options.reader(layout, config, stretch, _progress_of(number, saved))
            for number, stretch in plan.unread.items()
        }
        self.blocked = self.waiting = False  # at the last step, all its readers were
        self.health = config.name_owner(SourceHealth(profile="", source="history"), layout)
        self.health.backlog = sum(stretch.rows for stretch in plan.unread.values())

    @classmethod
    def planned(
        cls, present: ProfilePipeline, config: PipelineConfig, options: HistoryOptions, now: float
    ) -> "History | None":
        """None if the history is short. May raise DatabaseError."""
        database = present.feed.database
        try:
            cuts = _cuts(database.db, now, options.readers_at_once) if database.exists() else []
        finally:
            present.feed.release()
        stretches = {
            number: Stretch(since, until, until.ts >= options.records_from_ts)
            for number, (until, since) in enumerate(zip_longest(cuts, cuts[1:]))
        }
        plan = HistoryPlan(cuts[0], stretches) if cuts else None
        return None if plan is None else cls(present.layout, config, options, plan, {})

    @classmethod
    def resumed(
        cls,
        layout: Layout,
        config: PipelineConfig,
        options: HistoryOptions,
        saved: Mapping[str, bytes],
    ) -> "History | None":
        plan = _FORMAT.load(saved.get(_KEY), config.health.counts)
        return None if plan is None else cls(layout, config, options, plan, saved)

    @property
    def finished(self) -> bool:
        return not self._readers

    def leave_the_rest_to(self, present: ProfilePipeline) -> None:
        present.narrow(self._plan.present.period, wanted_from=self._plan.present.ts)

    def saved_plan(self) -> Batch:
        """To be stored before anything that the other pipelines give."""
        state = None if self.finished else self._gate.state(_FORMAT.dump(self._plan))
        return Batch(home=self._home, progress={_KEY: state}, caught_up=False)

    def start(self) -> None:
        for reader in self._active().values():
            reader.start()

    def step(self, time: ClockReading) -> list[Batch]:
        batches, active = [], self._active()
        for number, reader in active.items():
            for batch in reader.step(time):
                batch.progress = {_prefix(number) + k: v for k, v in batch.progress.items()}
                batches.append(batch)
            if reader.finished:
                batches.append(self._without(number))
        errors = [one.blocked_by for one in active.values() if one.blocked_by is not None]
        self.blocked = len(errors) == len(active)
        self.waiting = all(one.waiting or one.blocked_by for one in active.values())
        # A lock is the present's to report, since that waits for it too.
        problems = (str(error) for error in errors if not isinstance(error, DatabaseBusyError))
        self.health.problem = next(problems, None)
        self.health.backlog = sum(reader.rows_left for reader in self._readers.values())
        return batches

    def read_to_end(self) -> Iterator[Batch]:
        with closing(self):
            while not self.finished:
                yield from self.step(current_time())
                if self.health.problem is not None:
                    raise InputError(self.health.problem)

    def give_up(self) -> list[Batch]:
        return [self._without(number) for number in list(self._readers)]

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def _active(self) -> dict[int, StretchReader]:
        return dict(islice(self._readers.items(), self._at_once))

    def _without(self, number: int) -> Batch:
        reader = self._readers.pop(number)
        reader.close()
        del self._plan.unread[number]
        batch = self.saved_plan()
        batch.progress |= {_prefix(number) + key: None for key in reader.saved}
        return batch


def _prefix(number: int) -> str:
    return f"{_KEY}/{number}/"


def _progress_of(number: int, saved: Mapping[str, bytes]) -> dict[str, bytes]:
    prefix = _prefix(number)
    return {key.removeprefix(prefix): saved[key] for key in saved if key.startswith(prefix)}


def _cuts(db: HermesDb, now: float, readers: int) -> list[Cut]:
    """Newest first."""
    long, last_id = periods.LONG_HISTORY_ROWS, db.last_id()
    if last_id < long:
        return []
    yesterday = db.last_id_before(now - _DAY_S)
    row_id = last_id - long // 10
    # The rest of the last day has stretches of its own, however little of it there is.
    of_the_day = max(long // 4, -((yesterday - row_id) // readers))
    of_the_past = max(long, -(-yesterday // readers))
    cuts: list[Cut] = []
    while row_id > long // 4:
        ts = db.time_of(row_id)
        if ts is not None and ts < (cuts[-1].start or -NEVER if cuts else now):
            start = start_for(ts, db)
            cuts.append(Cut(ts, None if start == -NEVER else start, row_id))
        row_id -= min(5 * long, of_the_day if row_id > yesterday else of_the_past)
    return cuts
