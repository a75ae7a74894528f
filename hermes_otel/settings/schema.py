"""Every setting. Each stage declares its own section."""

import os
import re
import socket
from pathlib import Path
from typing import NamedTuple

import platformdirs
from msgspec import Struct, field

from hermes_otel.detect.settings import DetectSettings
from hermes_otel.export.settings import ExportSettings
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.errors import InputError
from hermes_otel.model.prices import Price
from hermes_otel.model.span import Capture
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.redact.settings import RedactSettings
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.store.settings import StoreSettings
from hermes_otel.web.settings import WebSettings


def _hermes_home() -> tuple[str, ...]:
    return (os.environ.get("HERMES_HOME", "").strip() or "~/.hermes",)


class NamedHome(NamedTuple):
    name: str | None  # the instance that it is, if it was given as NAME=DIR
    path: Path

    def as_argument(self) -> str:
        """For `--home`, from any folder."""
        return f"{self.name}={self.path.absolute()}" if self.name else str(self.path.absolute())


def _parse_home(given: str) -> NamedHome:
    named = re.fullmatch(r"(\w[\w.-]*)=(.*)", given, re.DOTALL)
    if named is None or os.path.isdir(given):  # noqa: PTH112 (Path.is_dir can raise)
        return NamedHome(None, Path(given).expanduser())
    if not named[2].strip():
        raise InputError(f"the home {given!r} names no folder. Write it as NAME=DIR.")
    return NamedHome(named[1], Path(named[2]).expanduser())


class Settings(Struct, kw_only=True, frozen=True):
    homes: tuple[str, ...] = field(default_factory=_hermes_home)
    state_dir: str = field(default_factory=lambda: platformdirs.user_state_dir("hermes-otel"))
    instance: str = field(default_factory=socket.gethostname)
    capture: Capture = "metadata"
    tz: str | None = None
    since: str | None = None
    database: DatabaseAccess = "direct"
    pseudonym_key: str | None = None
    prices: dict[str, Price] = {}  # by model name; `*` stands for any text
    redact: RedactSettings = field(default_factory=RedactSettings)
    detect: DetectSettings = field(default_factory=DetectSettings)
    store: StoreSettings = field(default_factory=StoreSettings)
    export: ExportSettings = field(default_factory=ExportSettings)
    notify: NotifySettings = field(default_factory=NotifySettings)
    web: WebSettings = field(default_factory=WebSettings)

    @property
    def named_homes(self) -> list[NamedHome]:
        return [_parse_home(home) for home in self.homes]

    @property
    def homes_by_instance(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for home in self.named_homes:
            found.setdefault(home.name or self.instance, []).append(home.as_argument())
        return found

    @property
    def home_paths(self) -> list[Path]:
        return [home.path for home in self.named_homes]

    @property
    def state_path(self) -> Path:
        return Path(self.state_dir).expanduser()

    def since_ts(self, now: float) -> float | None:
        try:
            return parse_moment(self.since, now) if self.since else None
        except InputError as error:
            raise InputError(f"bad setting 'since': {error}") from None
