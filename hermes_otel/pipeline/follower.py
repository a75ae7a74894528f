"""Follows any number of homes: finds their profiles, and steps each one when it has work."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from hermes_otel.feed.source import DATABASE_WAIT_S, Writer
from hermes_otel.hermes.layout import PROFILES_FOLDER, WATCHED_FILES, Layout, home_layouts
from hermes_otel.pipeline.batch_run import current_time
from hermes_otel.pipeline.batching import name_of
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.detection import home_health
from hermes_otel.pipeline.history import History, HistoryOptions
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.pipeline.tail import TailPipeline
from hermes_otel.sources.database import DatabaseError
from hermes_otel.sources.watcher import FileWatcher
from hermes_otel.store.batch import Batch

_log = logging.getLogger(__name__)

POLL_S = 1.0
_PROFILES_PER_POLL = 10  # with more, each is polled less often; its events still wake it at once
# Looking again just in case must not crowd out the profiles that have news.
_PAUSE_PER_PROFILE_S, _LONGEST_ADDED_PAUSE_S = 0.005, 0.25
_LONG_HISTORY_BYTES, _LONG_HISTORY_ROWS, _LONG_HISTORY_S = 2 << 20, 3000, 2.0

_HISTORY_RETRY_S, _HISTORY_POLL_S = 1.0, 0.05

# Gives a profile's pipeline, and the history that lies before that one's start if there is any.
Open = Callable[[Layout, ClockReading], tuple[ProfilePipeline, History | None]]


class _Followed:
    def __init__(self, pipeline: ProfilePipeline, history: History | None) -> None:
        self.pipeline, self.history = pipeline, history
        self.tail: TailPipeline | None = None
        self.caught_up = False
        self.due = 0.0
        self.busy_s = 0.0  # spent on it since it last had nothing more to read


class Follower:
    def __init__(self, homes: list[Path], config: PipelineConfig, open_pipeline: Open) -> None:
        self._homes, self._config, self._open = homes, config, open_pipeline
        self._followed: dict[Path, _Followed] = {}
        self._awaited: set[Path] = set()
        self._watcher = FileWatcher(WATCHED_FILES)
        self._next_discovery = self._history_due = 0.0

    @property
    def pipelines(self) -> list[ProfilePipeline]:
        return [followed.pipeline for followed in self._followed.values()]

    def batches(self) -> Iterator[Batch]:
        """One round. Each batch must be stored before the next is asked for."""
        time, health = current_time(), self._config.health
        if time.steady >= self._next_discovery:
            yield from self._discover(time)
        changed = self._watcher.take_changed()
        due = [
            (home, followed)
            for home, followed in self._followed.items()
            if home in changed or followed.due <= time.steady
        ]
        if due:
            self._config.known.refresh()
        for home, followed in due:
            yield from self._step(followed, changed=home in changed)
        knows_present = all(followed.caught_up for followed in self._followed.values())
        if time.steady >= self._history_due and not any(one.more for one in self.pipelines):
            yield from self._step_history(time)
        health.catching_up = not knows_present or bool(self._histories)
        health.knows_present = knows_present
        health.last_pass_ts = time.epoch

    def wait(self, longest_s: float = POLL_S) -> None:
        """Until a file changes, something is due, or `interrupt` is called."""
        due = min((followed.due for followed in self._followed.values()), default=float("inf"))
        due = min(due, self._history_due) if self._histories else due
        self._watcher.wait(min(longest_s, due - current_time().steady))

    def give_up_history(self) -> list[Batch]:
        """Leave unread whatever is older than the stretches that are done."""
        return [batch for history in self._histories.values() for batch in history.give_up()]

    def interrupt(self) -> None:
        self._watcher.interrupt()

    def close(self) -> None:
        self._watcher.close()
        for followed in self._followed.values():
            self._close(followed)

    def _step(self, followed: _Followed, *, changed: bool) -> Iterator[Batch]:
        pipeline, time = followed.pipeline, current_time()
        if changed:
            pipeline.note_change(time)
        while followed.tail is not None:
            if batch := followed.tail.step(current_time()):
                yield batch
            if not followed.tail.pipeline.more:
                break
        began = current_time()
        if batch := pipeline.step(began, Writer.ACTIVE):
            batch.caught_up &= followed.history is None
            yield batch
        took_s = current_time().steady - began.steady
        followed.busy_s = followed.busy_s + took_s if pipeline.more else 0.0
        if not pipeline.more:
            followed.caught_up |= not pipeline.feed.holding or bool(pipeline.feed.database.error)
            self._close_tail(followed)
        elif followed.tail is None and _far_behind(pipeline, followed.busy_s):
            health = self._config.health
            since_ts = max(
                health.started_ts, time.epoch - followed.busy_s if followed.caught_up else 0
            )
            followed.caught_up, health.catching_up = False, True  # a home can come late, and old
            health.knows_present = False
            with suppress(OSError, DatabaseError):
                followed.tail = TailPipeline(pipeline.layout, self._config, since_ts, time)
        time = current_time()
        pause = pipeline.pause(time)
        if pause is None:  # all that are idle share one round, and one look at the credentials
            followed.due = self._next_discovery
        else:
            least = len(self._followed) * _PAUSE_PER_PROFILE_S if pause else 0.0
            followed.due = time.steady + max(pause, min(least, _LONGEST_ADDED_PAUSE_S))

    @property
    def _histories(self) -> dict[Path, History]:
        return {home: one.history for home, one in self._followed.items() if one.history}

    def _step_history(self, time: ClockReading) -> Iterator[Batch]:
        """One step of one profile's, so that the present never waits for long."""
        ready = sorted(self._histories.items(), key=lambda item: item[1].blocked)
        for home, history in ready:
            if not history.finished:
                yield from history.step(time)
            if history.finished:
                followed = self._followed[home]
                followed.history, followed.due = None, 0.0
                followed.pipeline.announce_caught_up()
                del self._config.health.sources[f"{home}:history"]
            if not history.blocked:
                self._history_due = time.steady + _HISTORY_POLL_S if history.waiting else 0.0
                return
        self._history_due = time.steady + _HISTORY_RETRY_S if ready else 0.0

    @property
    def _poll_s(self) -> float:
        return POLL_S * max(1, len(self._followed) / _PROFILES_PER_POLL)

    def _discover(self, time: ClockReading) -> Iterator[Batch]:
        self._next_discovery = time.steady + self._poll_s
        sources = self._config.health.sources
        for root in self._homes:
            layouts = home_layouts(root)
            sources[f"{root}:home"] = self._config.name_owner(home_health(layouts[0]), layouts[0])
            for layout in layouts:
                assert layout.home is not None and layout.logs is not None
                if layout.home not in self._followed:
                    yield from self._adopt(layout, layout.home, time)
                self._watcher.watch(layout.home, layout.home, layout.logs)
            listed = {layout.home for layout in layouts}
            unlisted = [
                h for h in self._followed if h.parent == root / PROFILES_FOLDER and h not in listed
            ]
            # A profile that has gone from a home that is still there was deleted on purpose.
            if unlisted and os.access(layouts[0].logs or root, os.R_OK):
                yield from map(self._forget, unlisted)

    def _forget(self, home: Path) -> Batch:
        followed = self._followed.pop(home)
        self._close(followed)
        for name in (*followed.pipeline.feed.health, "history"):
            self._config.health.sources.pop(f"{home}:{name}", None)
        return Batch(home=followed.pipeline.name, open_spans=[], checks=[])

    def _adopt(self, layout: Layout, home: Path, time: ClockReading) -> Iterator[Batch]:
        if any(name_of(layout) == pipeline.name for pipeline in self.pipelines):
            return  # given twice, or a profile that was also given as a home
        try:
            pipeline, history = self._open(layout, time)
        except (OSError, DatabaseError) as error:
            if home not in self._awaited:
                self._awaited.add(home)
                _log.warning("waiting to resume %s: %s", home, error)
            return
        self._followed[home] = _Followed(pipeline, history)
        if history is not None:
            self._config.health.sources[f"{home}:history"] = history.health
            yield history.saved_plan()
            if len(self._histories) == 1:
                history.start()
        for name, health in pipeline.feed.health.items():
            self._config.health.sources[f"{home}:{name}"] = health

    def _close(self, followed: _Followed) -> None:
        followed.pipeline.close()
        self._close_tail(followed)
        if followed.history is not None:
            followed.history.close()

    @staticmethod
    def _close_tail(followed: _Followed) -> None:
        if followed.tail is not None:
            followed.tail.pipeline.close()
            followed.tail = None


def resuming(
    config: PipelineConfig,
    progress: Callable[[str], Mapping[str, bytes]],
    *,
    newest_first: bool = True,
    options: HistoryOptions | None = None,
) -> Open:
    """Opens each profile where its saved progress says."""
    options = options or HistoryOptions()
    failing_since: dict[str, float] = {}

    def open_pipeline(layout: Layout, time: ClockReading) -> tuple[ProfilePipeline, History | None]:
        name = name_of(layout)
        # Open turns need their rows again, so a database that is locked or away is waited for.
        patient = time.steady - failing_since.setdefault(name, time.steady) < DATABASE_WAIT_S
        saved = progress(name)
        pipeline = ProfilePipeline(layout, config, saved, time, needs_rows=patient)
        history = History.resumed(layout, config, options, saved)
        if newest_first and not saved:
            with suppress(DatabaseError):
                history = History.planned(pipeline, config, options, time.epoch)
        if history is not None:
            history.leave_the_rest_to(pipeline)
        return pipeline, history

    return open_pipeline


def _far_behind(pipeline: ProfilePipeline, busy_s: float) -> bool:
    """Few rows can take long too, if they are large."""
    feed = pipeline.feed
    many_rows = feed.database.rows.backlog > _LONG_HISTORY_ROWS
    return many_rows or feed.logs.backlog > _LONG_HISTORY_BYTES or busy_s > _LONG_HISTORY_S
