"""The kinds of destination. Each module here is one, named as `kind` is in the settings."""

import pkgutil
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from hermes_otel.export.destination import Destination
from hermes_otel.export.settings import DestinationSettings, ExportSettings, Signal
from hermes_otel.model.events import Level
from hermes_otel.model.span import Capture


class CommonSettings(NamedTuple):
    """What every destination has, with the defaults filled in."""

    name: str
    capture: Capture
    signals: tuple[Signal, ...]
    log_level: Level


class DestinationKind(Protocol):
    OPTIONS: tuple[str, ...]  # the keys that its table's `options` may have

    def from_environment(
        self, settings: ExportSettings, common: CommonSettings
    ) -> Destination | None:
        """The destination that its usual variables describe, if they are set."""

    def from_table(self, table: DestinationSettings, common: CommonSettings) -> Destination: ...


def all_kinds() -> dict[str, DestinationKind]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: cast(DestinationKind, import_module(f"{__name__}.{name}")) for name in names}
