"""`hermes-otel status`: is everything healthy now? It needs no running sidecar."""

import json
import time
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.cli.survey import survey
from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.model.check import Check
from hermes_otel.model.durations import format_duration
from hermes_otel.settings.load import load
from hermes_otel.status.report import StatusReport
from hermes_otel.status.sentence import rough_duration
from hermes_otel.views.terminal import printable

_RECENT_S = 3600  # of a long history. What lasts from before is known all the same.
_COLOURS = {"ok": "green", "failing": "red", "unknown": "yellow"}
_MARKS = {"ok": "+", "failed": "x", "undelivered": "!", "unknown": "?"}


@click.command(name="status")
@options.path
@options.surveying
def command(
    path: Path | None, as_json: bool, now: float | None, config: Path | None, **flags: object
) -> int:
    """Say how each gateway, platform, job, task queue, MCP server, provider and store is.

    Exits 0 if all is well, and 1 if not. Verdicts and ignore rules come from --state-dir.
    """
    since_ts = (now or time.time()) - _RECENT_S
    with survey(path, load(config, flags), now=now, since_ts=since_ts) as found:
        status = found.status
    click.echo(json.dumps(status.public()) if as_json else _table(status))
    return int(status.state != "ok")


def _table(status: StatusReport) -> str:
    lines = [click.style(printable(status.summary), bold=True)]
    owners = dict.fromkeys((check.instance, check.profile) for check in status.checks)
    width = min(30, max(len(check.name) for check in status.checks))
    for instance, profile in owners:
        lines += ["", printable(instance + f", profile {profile}" * (profile != DEFAULT_PROFILE))]
        for check in status.of(instance, profile).checks:
            state = click.style(f"{check.state:<8}", fg=_COLOURS.get(check.state))
            name, summary = printable(check.name), printable(check.summary)
            lines.append(f"  {state} {check.type:<8} {name:<{width}}  {summary}")
            if details := _details(check, status.ts):
                lines.append(" " * (width + 22) + click.style(details, dim=True))
    return "\n".join(lines)


def _details(check: Check, now: float) -> str:
    facts = ["".join(_MARKS[run.outcome] for run in check.runs)]
    if check.since_ts and check.state != "ok":
        facts.append(f"for {rough_duration(now - check.since_ts)}")
    if check.last_ok_ts and check.type != "source":
        facts.append(f"last success {rough_duration(now - check.last_ok_ts)} ago")
    if check.duration_ms is not None:
        facts.append(f"took {format_duration(check.duration_ms / 1000)}")
    if (next_ts := check.next_run_ts) is not None:
        length = rough_duration(abs(next_ts - now))
        facts.append(f"next in {length}" if next_ts >= now else f"due {length} ago")
    if check.incident_id:
        facts.append(f"{check.incident_state or 'resolved'} incident {check.incident_id}")
    return " · ".join(filter(None, facts))
