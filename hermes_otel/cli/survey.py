"""Read homes into a temporary store, and judge them as a running sidecar would."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from hermes_otel.cli.reading import read
from hermes_otel.feed.periods import Focus
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.check import Check
from hermes_otel.model.errors import InputError
from hermes_otel.model.health import Health
from hermes_otel.pipeline.detection import home_health
from hermes_otel.settings.schema import Settings
from hermes_otel.status.observed import STARTING
from hermes_otel.status.report import StatusReport, current_status
from hermes_otel.store.batch import Batch
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.scratch import scratch_store

_log = logging.getLogger(__name__)


class Survey(NamedTuple):
    status: StatusReport
    incidents: Incidents
    db: sqlite3.Connection


@contextmanager
def survey(
    path: Path | None, settings: Settings, *, now: float | None, since_ts: float
) -> Iterator[Survey]:
    """Of a long history, only the part from `since_ts` is read, with the conditions before it."""
    health = Health(catching_up=False)
    settings = structs.replace(settings, capture="metadata")
    with scratch_store(_batches(path, settings, health, now, Focus(since_ts=since_ts))) as db:
        incidents = Incidents(db, settings.state_path)
        status = current_status(health, incidents, settings.instance, now or time.time())
        yield Survey(StatusReport(status.ts, [*map(_read_once, status.checks)]), incidents, db)


def _read_once(check: Check) -> Check:
    """Nothing here is still catching up: a home that was not judged has failed to be read."""
    unread = check.summary == STARTING.summary
    return structs.replace(check, summary="The home could not be judged.") if unread else check


def _batches(
    path: Path | None, settings: Settings, health: Health, now: float | None, focus: Focus
) -> Iterator[Batch]:
    """A home that cannot be read is an answer, and must not hide the others."""
    given = structs.replace(settings, homes=(str(path),)) if path else settings
    for text, home in zip(given.homes, given.named_homes, strict=True):
        alone = settings if path else structs.replace(settings, homes=(text,))
        try:
            for batch in read(path, alone, now=now, focus=focus, health=health):
                if batch.checks is not None:
                    health.checks[batch.home] = batch.checks
                yield batch
        except InputError as error:
            if path is not None and not home.path.is_dir():
                raise
            _log.warning("%s", error)
            source = home_health(home_layouts(home.path)[0], home.name or settings.instance)
            if source.problem is None:
                source.source, source.problem = "database", str(error)
            health.sources[f"{home.path.resolve()}:{source.source}"] = source
