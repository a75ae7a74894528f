"""All the checks, with what they found made safe to show."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from hermes_otel.doctor.check import Section, SetupCheck
from hermes_otel.doctor.homes import examine_home, examine_part
from hermes_otel.doctor.outlets import check_destinations, check_notifiers
from hermes_otel.doctor.own import check_own
from hermes_otel.export import destinations as backends
from hermes_otel.model.errors import InputError
from hermes_otel.model.health import Health
from hermes_otel.notify import targets as notifiers
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.inputs import home_around, layouts_at
from hermes_otel.redact.gate import Gate
from hermes_otel.settings.schema import Settings
from hermes_otel.sidecar.plan import RunPlan

Outlet = TypeVar("Outlet")


def examine(settings: Settings, path: Path | None, *, once: bool) -> list[Section]:
    """`path` stands in for the homes of the settings, and may be only a part of a home."""
    part = layouts_at(path)[0] if path else None
    homes = [home for home in [home_around(part)] if home] if part else settings.home_paths
    destinations, bad_destination = _resolved(
        "destination", lambda: backends.resolve(settings.export, settings.capture)
    )
    targets, bad_target = _resolved(
        "notifier", lambda: notifiers.resolve(settings.notify, settings.capture)
    )
    plan = RunPlan(settings=settings, destinations=destinations, targets=targets, once=once)
    config = make_config(
        settings,
        homes,
        Health(),
        capture="metadata",
        stateful=False,
        own_secrets=plan.secrets,
    )
    if path and part and part.home is None:
        sections = [examine_part(path, part, config)]
    else:
        sections = [section for home in homes for section in examine_home(home, config)]
    own = list(check_own(plan))
    own += bad_destination or check_destinations(destinations)
    own += bad_target or check_notifiers(targets)
    return [_gated(section, config.gate) for section in (*sections, Section("Sidecar", own))]


def _resolved(
    name: str, resolve: Callable[[], list[Outlet]]
) -> tuple[list[Outlet], list[SetupCheck]]:
    """A bad one is a failed check, so that the rest are still made."""
    try:
        return resolve(), []
    except InputError as error:
        return [], [SetupCheck.failed(name, error)]


def _gated(section: Section, gate: Gate) -> Section:
    checks = [
        replace(
            check,
            found=gate.text(check.found),
            remedy=check.remedy and gate.text(check.remedy),
            unknown_shapes=check.unknown_shapes
            and [
                replace(one, shape=gate.text(one.shape), logger=gate.text(one.logger))
                for one in check.unknown_shapes
            ],
        )
        for check in section.checks
    ]
    return Section(gate.text(section.subject), checks)
