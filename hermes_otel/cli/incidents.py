"""`hermes-otel incidents`"""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.incidents.incident import STATES, Incident
from hermes_otel.incidents.verdict import VerdictChoice
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.errors import InputError
from hermes_otel.settings.load import load
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.store import open_for_incidents
from hermes_otel.views.incidents import describe
from hermes_otel.views.phrases import SEVERITY_COLOURS

_ACTIONS: dict[str, VerdictChoice] = {
    "ack": "acknowledged",
    "resolve": "resolved",
    "false-alarm": "false_alarm",
    "reopen": "open",
}


@click.command(name="incidents")
@click.argument("action", required=False, type=click.Choice(list(_ACTIONS)))
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--state", type=click.Choice(STATES), help="List only those in this state.")
@options.since
@options.as_json
@options.state_dir
@options.config
def command(
    action: str | None,
    ids: tuple[str, ...],
    state: str | None,
    since: str | None,
    as_json: bool,
    state_dir: str | None,
    config: Path | None,
) -> None:
    """List the incidents that a sidecar has stored, or give a verdict on some.

    An incident is one cause with its repeats and consequences. The start of an ID is enough.
    The sidecar need not be running. A recurrence opens an incident again.
    """
    if action and not ids:
        raise InputError(f"'incidents {action}' needs an ID. 'hermes-otel incidents' lists them.")
    now = time.time()
    scope = Scope(parse_moment(since, now)) if since and not action else Scope()
    with _stored(load(config, {"state_dir": state_dir}).state_path) as incidents:
        listed = incidents.in_scope(scope, now)
        if action:
            chosen = [_starting_with(given, listed) for given in ids]  # all, before any is changed
            listed = [incidents.judge(one.id, _ACTIONS[action], now) or one for one in chosen]
        else:
            listed = [one for one in listed if state in (None, one.state)]
    if not listed:
        click.echo("No incidents.", err=True)
    for incident in listed:
        click.echo(json.dumps(incident.public(now)) if as_json else _describe(incident, now))


@contextmanager
def _stored(state_dir: Path) -> Iterator[Incidents]:
    with closing(open_for_incidents(state_dir)) as db:
        yield Incidents(db, state_dir, strict=True)


def _starting_with(given: str, incidents: list[Incident]) -> Incident:
    fitting = [one for one in incidents if given and one.id.startswith(given.lower())]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise InputError(f"{len(fitting)} incidents start with {given!r}. Give more of the ID.")
    raise InputError(f"there is no incident {given!r}. 'hermes-otel incidents' lists them.")


def _describe(incident: Incident, now: float) -> str:
    heading, *lines = describe(incident, now)
    if incident.is_current(now):
        severity = incident.severity
        heading = heading.replace(severity, click.style(severity, fg=SEVERITY_COLOURS[severity]), 1)
    return "\n  ".join([heading, *lines])
