"""`hermes-otel digest`: a period in a few lines, beside the one before."""

import json
import time
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.cli.survey import survey
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.errors import InputError
from hermes_otel.settings.load import load
from hermes_otel.status import digest_text
from hermes_otel.status.digest import digest_of, instances_in
from hermes_otel.store.queries.scope import Scope
from hermes_otel.views.terminal import printable

_MOST_LISTED = 20


@click.command(name="digest")
@options.path
@click.option("--since", default="24h", metavar="WHEN", help="Such as 7d. Default: 24h.")
@options.surveying
def command(
    path: Path | None,
    since: str,
    as_json: bool,
    now: float | None,
    config: Path | None,
    **flags: object,
) -> None:
    """Sum up a period for each instance: health, incidents, jobs, cost and the slowest things.

    To have a running sidecar send it daily or weekly, set notify.digest.
    """
    until_ts = now or time.time()
    since_ts = max(0.0, parse_moment(since, until_ts))
    if since_ts >= until_ts:
        raise InputError(f"--since {since} is not in the past. Write it like 24h or 7d.")
    read_from = 2 * since_ts - until_ts
    with survey(path, load(config, flags), now=now, since_ts=read_from) as found:
        digests = [
            digest_of(found.db, found.incidents, found.status, Scope(since_ts, until_ts, instance))
            for instance in instances_in(found.status)
        ]
    for number, digest in enumerate(digests):
        if as_json:
            click.echo(json.dumps(digest.public()))
        else:
            click.secho("\n" * bool(number) + digest_text.title(digest, _clean), bold=True)
            click.echo(f"\n{digest_text.body(digest, _clean, _MOST_LISTED)}")


def _clean(text: str, limit: int) -> str:
    """A terminal wraps what is long."""
    return printable(text)
