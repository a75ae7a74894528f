"""The threads that read the store: exporters, notifiers and the web server."""

import time
from contextlib import closing

from hermes_otel.export.metrics import Metrics
from hermes_otel.export.metrics.standing import Standing
from hermes_otel.export.service import Exporters
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.service import Notifiers
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.settings.schema import Settings
from hermes_otel.sidecar.plan import RunPlan
from hermes_otel.status.report import current_status
from hermes_otel.store.batch import Stored
from hermes_otel.store.damage import READ_ERRORS, READ_FAILURES
from hermes_otel.store.followed import note_homes
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.queries.scope import begin_snapshot
from hermes_otel.store.store import connect
from hermes_otel.web.service import WebServer


class Services:
    def __init__(self, plan: RunPlan, config: PipelineConfig) -> None:
        settings, health = plan.settings, config.health
        self._state_dir = state_dir = settings.state_path
        note_homes(state_dir, settings.homes_by_instance)
        self._health, self._instance = health, settings.instance
        self._metrics = Metrics(settings.instance, health, self._standing)
        self._exporters = Exporters(
            plan.destinations,
            state_dir=state_dir,
            instance=settings.instance,
            health=health,
            since_ts=plan.since_ts,
            backfill=plan.once,
            metrics=self._metrics,
        )
        self.web: WebServer | None = None
        if plan.serves_page:
            self.web = WebServer(
                settings.web,
                state_dir=state_dir,
                instance=settings.instance,
                capture=settings.capture,
                health=health,
                metrics_text=self._metrics.prometheus_text,
                pseudonyms=config.pseudonyms,
                home_arguments=_home_arguments(settings),
            )
        self._notifiers = Notifiers(
            plan.targets,
            settings.notify,
            state_dir=state_dir,
            health=health,
            formatter=Formatter.of(
                settings.notify, self.web.url if self.web else None, _home_arguments(settings)
            ),
        )
        self._all: list[Exporters | Notifiers | WebServer] = [self._exporters, self._notifiers]
        self._all += [self.web] if self.web else []

    def start(self) -> None:
        for service in self._all:
            service.start()

    def observe(self, stored: Stored) -> None:
        self._metrics.observe(stored.spans, stored.findings, stored.splits, stored.charges)

    def wake(self) -> None:
        for service in self._all:
            service.wake()

    def drain(self) -> bool:
        """Whether everything was delivered."""
        return all([self._exporters.drain(), self._notifiers.drain()])

    def stop(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        for service in self._all:
            service.stop(max(0.2, deadline - time.monotonic()))

    def _standing(self) -> Standing:
        now = time.time()
        try:
            with closing(connect(self._state_dir)) as db:
                begin_snapshot(db)
                incidents = Incidents(db, self._state_dir)
                status = current_status(self._health, incidents, self._instance, now)
                return Standing(status.checks, incidents.current(now), incidents.open_conditions())
        except READ_FAILURES:
            self._health.counts[READ_ERRORS] += 1  # so that the writer checks the store
            return Standing((), None, None)


def _home_arguments(settings: Settings) -> dict[str, list[str]]:
    """By instance: what makes `findings` read its homes as this sidecar does. It names none."""
    flags = ["--tz", settings.tz] if settings.tz else []
    flags += [] if settings.database == "direct" else ["--database", settings.database]
    if settings.state_path != Settings().state_path:
        flags += ["--state-dir", str(settings.state_path.absolute())]
    return {instance: ["--followed", instance, *flags] for instance in settings.homes_by_instance}
