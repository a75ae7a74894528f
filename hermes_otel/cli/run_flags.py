"""The settings that the flags of `run` stand for. `doctor` and `demo` take the same flags."""

from collections.abc import Mapping
from typing import Any

from hermes_otel.model.errors import InputError
from hermes_otel.settings.load import load
from hermes_otel.settings.schema import Settings

_SETTING_OF = {
    "otlp_endpoint": "export.otlp_endpoint",
    "listen": "web.listen",
    "notify": "notify.urls",
    "workspaces": "detect.workspaces",
}
_NO_SETTING = ("config", "no_web", "once")


def settings_for(flags: Mapping[str, Any]) -> Settings:
    return load(flags["config"], by_setting(flags))


def by_setting(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Each flag's value, under its setting's dotted name."""
    if flags["no_web"] and flags["listen"]:
        raise InputError("--listen and --no-web contradict each other. Give one of them.")
    given = {_SETTING_OF.get(name, name): flags[name] for name in flags if name not in _NO_SETTING}
    given["web.enabled"] = False if flags["no_web"] else True if flags["listen"] else None
    return given
