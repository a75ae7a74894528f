"""The environment of the service. Its settings travel there, since a command line is public."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from hermes_otel.settings.load import CONFIG_VARIABLE, PREFIX, variable_for
from hermes_otel.settings.schema import Settings

_PREFIXES = (PREFIX, "OTEL_", "SIGNOZ_", "LANGFUSE_")
_OTHERS = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "TZ")


def service_variables(
    settings: Settings, flags: Mapping[str, object], config: Path | None
) -> dict[str, str]:
    """What makes a bare `hermes-otel run`, started anywhere, run as it would here with `flags`."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if value and (name.startswith(_PREFIXES) or name.upper() in _OTHERS)
    }
    if config := config or (
        Path(variables[CONFIG_VARIABLE]) if CONFIG_VARIABLE in variables else None
    ):
        variables[CONFIG_VARIABLE] = str(config.expanduser().absolute())
        # A settings file may take its keys from variables of any name.
        text = config.expanduser().read_text(errors="replace")
        variables |= {name: value for name, value in os.environ.items() if f"${{{name}}}" in text}
    places = {
        "homes": [home.as_argument() for home in settings.named_homes],
        "state_dir": str(settings.state_path.absolute()),
        "detect.workspaces": tuple(map(_absolute_workspace, settings.detect.workspaces)),
    }
    for name, value in {**flags, **places}.items():
        if value is not None and value != ():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            variables[variable_for(name)] = text
    return variables


def _absolute_workspace(given: str) -> str:
    agent_path, equals, local = given.partition("=")
    return f"{agent_path}={Path(local).expanduser().absolute()}" if equals else given
