"""What a run is to do, checked in full before anything is started."""

import time

from msgspec import Struct

from hermes_otel.export import destinations as backends
from hermes_otel.export.destination import Destination
from hermes_otel.model.errors import InputError
from hermes_otel.model.events import LEVELS, Level
from hermes_otel.model.span import Capture
from hermes_otel.notify import targets as notifiers
from hermes_otel.notify.targets import Target
from hermes_otel.settings.schema import Settings


class RunPlan(Struct, frozen=True, kw_only=True):
    settings: Settings
    destinations: list[Destination] = []
    targets: list[Target] = []
    since_ts: float | None = None
    once: bool = False
    sample: bool = False

    @property
    def serves_page(self) -> bool:
        return self.settings.web.enabled and not self.once

    @property
    def capture(self) -> Capture:
        """The store holds the highest level that any of its readers is allowed."""
        levels = [reader.capture for reader in self.destinations] + [
            t.capture for t in self.targets
        ]
        levels += [self.settings.capture, self.settings.web.capture or "metadata"]
        return "content" if "content" in levels else "metadata"

    @property
    def log_level(self) -> Level | None:
        wanted = [one.log_level for one in self.destinations if one.log_level is not None]
        return min(wanted, key=LEVELS.index, default=None)

    @property
    def secrets(self) -> list[str]:
        """The sidecar's own credentials."""
        given = [self.settings.web.token, self.settings.notify.heartbeat_url]
        held = [one.secrets for one in self.destinations] + [one.secrets for one in self.targets]
        return [*filter(None, given), *(secret for secrets in held for secret in secrets)]


def make_plan(settings: Settings, *, once: bool) -> RunPlan:
    instances = set(settings.homes_by_instance)
    for target in settings.notify.targets:
        if unknown := sorted(set(target.instances) - instances):
            raise InputError(
                f"a notifier is limited to the instance {unknown[0]!r}, which no home is. "
                f"There are: {', '.join(sorted(instances))}. Name a home with --home NAME=DIR."
            )
    return RunPlan(
        settings=settings,
        destinations=backends.resolve(settings.export, settings.capture),
        targets=notifiers.resolve(settings.notify, settings.capture),
        since_ts=settings.since_ts(time.time()),
        once=once,
    )
