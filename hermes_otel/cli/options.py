"""The flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., object])
_YEAR_5000 = 95_617_584_000


def _in_seconds(context: click.Context, flag: click.Parameter, ts: float | None) -> float | None:
    if ts is not None and not 0 <= ts < _YEAR_5000:  # milliseconds, or not a number
        raise click.BadParameter("give Unix seconds, as 'date +%s' prints them.")
    return ts


path = click.argument("path", required=False, type=click.Path(path_type=Path, readable=False))
config = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file of settings."
)
homes = click.option(
    "--home",
    "homes",
    multiple=True,
    metavar="[NAME=]DIR",
    help="A Hermes home, and the instance that it is; repeat for several. "
    "Default: $HERMES_HOME, then ~/.hermes.",
)
state_dir = click.option("--state-dir", metavar="DIR", help="Where the sidecar keeps its store.")
capture = click.option(
    "--capture",
    type=click.Choice(["metadata", "content"]),
    help="'content' adds conversation text, redacted.",
)
instance = click.option(
    "--instance", metavar="NAME", help="Which Hermes this is. Default: the host name."
)
tz = click.option("--tz", metavar="ZONE", help="The zone of log stamps. Inferred when absent.")
now = click.option(
    "--now",
    type=float,
    callback=_in_seconds,
    metavar="EPOCH",
    help="Judge unfinished work as of this time, in Unix seconds.",
)
session = click.option("--session", metavar="ID", help="A session id, or a part of one.")
chat = click.option("--chat", metavar="ID", help="A real chat id, matched locally.")
since = click.option("--since", metavar="WHEN", help="Such as 30m, 2d or 2026-07-21.")
workspaces = click.option(
    "--workspace",
    "workspaces",
    multiple=True,
    metavar="AGENT_PATH=LOCAL_DIR",
    help="Where a folder of the agent's can be seen from here, to check the files it reports.",
)
notify = click.option(
    "--notify",
    multiple=True,
    metavar="URL",
    help="An Apprise URL, alertmanager+http(s)://..., or an http(s):// webhook.",
)
otlp_endpoint = click.option(
    "--otlp-endpoint", metavar="URL", help="The base URL of an OTLP receiver."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
database = click.option(
    "--database",
    type=click.Choice(["direct", "copy", "off"]),
    help="How to read state.db: 'copy' on Docker Desktop or NFS, 'off' for the logs alone.",
)
listen = click.option(
    "--listen", metavar="HOST:PORT", help="Where to serve the page. Default: 127.0.0.1:9470."
)


def _together(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    def add_all(command: F) -> F:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add_all


# Of the commands that list what a PATH holds, and of those that judge it as a sidecar would.
reading = _together(homes, chat, since, capture, instance, tz, now, database, config)
surveying = _together(as_json, homes, instance, tz, now, database, state_dir, config)
