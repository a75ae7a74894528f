"""The sidecar's main loop: each batch is committed, and only then announced."""

import logging
import os
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import click

from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout, home_layouts
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.errors import SidecarError
from hermes_otel.model.health import Health
from hermes_otel.pipeline.background_stretch import BackgroundReader
from hermes_otel.pipeline.batch_run import current_time, read_to_end
from hermes_otel.pipeline.batching import name_of
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.follower import Follower, resuming
from hermes_otel.pipeline.history import History, HistoryOptions
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.sidecar.plan import RunPlan
from hermes_otel.sidecar.progress import Progress
from hermes_otel.sidecar.reporting import SourceReport, introduce
from hermes_otel.sidecar.services import Services
from hermes_otel.store.batch import Batch
from hermes_otel.store.errors import StoreCorrupt, StoreFull
from hermes_otel.store.outbox import earliest_floor
from hermes_otel.store.store import Store

_log = logging.getLogger(__name__)

_STOP_S = 4.0  # well inside the ten seconds that Docker allows
_PRUNE_EVERY_S = 60.0
_FULL_DISK_RETRY_S = 5.0
_MOST_REBUILDS = 3
_MOST_READERS = 2  # of a long history. Each takes some 60 MiB, and the store keeps up with few more


class Sidecar:
    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan
        settings = plan.settings
        self._health = Health(started_ts=time.time(), sample=plan.sample)
        self._config = make_config(
            settings,
            settings.home_paths,
            self._health,
            capture=plan.capture,
            stateful=True,
            following=not plan.once,
            log_level=plan.log_level,
            own_secrets=plan.secrets,
        )
        self._store = Store(settings.state_path, settings.store, self._health)
        # The first release kept unredacted copies of the database there, and a kill left them.
        shutil.rmtree(settings.state_path / "copies", ignore_errors=True)
        self._progress = Progress(self._health)
        self._follower: Follower | None = None
        self._stopping = False

    def run(self) -> None:
        """Until a signal; or with `once`, until all is delivered. Raises SidecarError if not."""
        with closing(self._store), closing(self._progress), self._stopped_by_signals():
            for rebuilds_left in reversed(range(_MOST_REBUILDS + 1)):
                try:
                    self._serve()
                except StoreCorrupt:
                    if not rebuilds_left:
                        raise
                    self._store.set_aside()
                else:
                    return

    def _serve(self) -> None:
        self._health.catching_up = True
        services = Services(self._plan, self._config)
        introduce(self._plan)
        try:
            services.start()
            if services.web is not None:
                # Not through the log: the gate would mask the token that the owner needs.
                click.echo(f"Dashboard: {services.web.sign_in_url}", err=True)
            if self._plan.once:
                self._backfill(services)
            else:
                self._follow(services)
        finally:
            services.stop(_STOP_S)

    def _backfill(self, services: Services) -> None:
        homes = self._plan.settings.home_paths
        layouts = {name_of(one): one for home in homes for one in home_layouts(home)}
        for name, layout in layouts.items():
            for batch in self._read_once(name, layout):
                self._commit(batch, services)
                self._progress.update()
                if self._stopping:
                    raise SidecarError("stopped before the end. Run it again to carry on.")
        self._caught_up(services)
        if not services.drain():
            raise SidecarError(
                "not everything was delivered. Fix the cause above and run again: "
                "all is kept, except what a receiver took and then dropped."
            )
        self._store.prune(time.time())

    def _read_once(self, name: str, layout: Layout) -> Iterator[Batch]:
        saved = self._store.progress(name)
        with closing(ProfilePipeline(layout, self._config, saved, current_time())) as pipeline:
            self._health.sources |= pipeline.sources
            # A run that was stopped may have left one.
            if history := History.resumed(layout, self._config, HistoryOptions(), saved):
                history.leave_the_rest_to(pipeline)
                yield from history.read_to_end()
            yield from read_to_end(pipeline, Writer.PAUSED, None)

    def _follow(self, services: Services) -> None:
        while not self._stopping:
            homes = self._plan.settings.home_paths
            # A destination that is to get the past must get all of it, though the store overflows.
            newest_first = self._plan.since_ts is None or not self._plan.destinations
            readers = min(_MOST_READERS, os.cpu_count() or 1)
            history = HistoryOptions(
                BackgroundReader, readers, earliest_floor(self._store.state_dir)
            )
            opener = resuming(
                self._config, self._store.progress, newest_first=newest_first, options=history
            )
            self._follower = Follower(homes, self._config, opener)
            try:
                with closing(self._follower):
                    self._follow_until_stopped(self._follower, services)
            except StoreFull as error:
                # The pipelines are ahead of the store now, so they start again from what it holds.
                self._pause(error)

    def _follow_until_stopped(self, follower: Follower, services: Services) -> None:
        reading_history = True
        sources = SourceReport(self._health)
        prune_at = time.monotonic() + _PRUNE_EVERY_S
        while not self._stopping:
            for batch in follower.batches():
                self._commit(batch, services)
            if self._health.catching_up:
                self._progress.update()
                self._leave_history_if_full(follower, services)
            elif reading_history:
                reading_history = False
                self._caught_up(services)
            if time.monotonic() >= prune_at:
                prune_at = time.monotonic() + _PRUNE_EVERY_S
                self._store.prune(time.time())
            sources.update()
            follower.wait()

    def _leave_history_if_full(self, follower: Follower, services: Services) -> None:
        """What is left is the oldest, so it would be the first to be dropped."""
        for batch in follower.give_up_history() if self._store.is_nearly_full() else ():
            self._commit(batch, services)
            problem = "the store is nearly at store.max_mb, so the oldest history is left unread"
            warn_and_count(self._health.counts, "history_left_unread", problem)

    def _commit(self, batch: Batch, services: Services) -> None:
        stored = self._store.commit(batch)
        if self._health.paused is not None:
            self._health.paused = None
            _log.warning("There is room again; carrying on where the store left off.")
        if batch.checks is not None:  # only now, so that they are never ahead of the findings
            self._health.checks[batch.home] = batch.checks
        self._progress.spans += len(stored.spans)
        services.observe(stored)
        if not self._plan.once:  # which delivers at its end
            services.wake()

    def _caught_up(self, services: Services) -> None:
        self._health.catching_up, self._health.last_pass_ts = False, time.time()
        self._progress.finish()
        self._progress = Progress(self._health)
        services.wake()

    def _pause(self, error: StoreFull) -> None:
        if self._health.paused is None:
            _log.error("Paused: %s", error)
        self._health.paused = str(error)
        resume_at = time.monotonic() + _FULL_DISK_RETRY_S
        while not self._stopping and time.monotonic() < resume_at:
            time.sleep(0.2)
        try:
            self._store.prune(time.time())
        except StoreFull:
            _log.debug("there is still no room, not even to delete with")

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        def stop(number: int, frame: object) -> None:
            self._stopping = True
            signal.signal(number, signal.SIG_DFL)  # a second one need not wait
            if self._follower is not None:
                self._follower.interrupt()

        before = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
