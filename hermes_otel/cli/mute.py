"""`hermes-otel mute`."""

import time
from datetime import datetime
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.cli.matching import checked_name, put, take_out, warn_of_unknown
from hermes_otel.model.durations import format_duration, parse_duration
from hermes_otel.model.errors import InputError
from hermes_otel.notify.targets import checked_kind
from hermes_otel.settings.load import load
from hermes_otel.store.lists import MUTES, Mute

_LONGEST_S = 366 * 86_400


@click.command(name="mute")
@click.option("--kind", metavar="KIND", help="Only findings of this kind, such as cron_failed.")
@click.option("--job", metavar="JOB", help="Only findings about this cron job, by name or id.")
@click.option("--for", "duration", metavar="DURATION", help="How long, such as 30m, 12h or 2d.")
@click.option("--list", "listing", is_flag=True, help="Show the mutes in force.")
@click.option("--lift", metavar="NUMBER", help="End the mute with this number, or 'all'.")
@options.state_dir
@options.config
def command(
    kind: str | None,
    job: str | None,
    duration: str | None,
    listing: bool,
    lift: str | None,
    state_dir: str | None,
    config: Path | None,
) -> None:
    """Silence matching alerts for a while. Without --kind or --job, silence all.

    A running sidecar obeys at once. Findings are still stored, shown and exported. A condition
    that is still open when the mute ends notifies then.
    """
    if [duration is not None, listing, lift is not None].count(True) != 1:
        raise InputError("give one of --for DURATION (such as --for 2h), --list or --lift NUMBER.")
    if duration is None and (kind is not None or job is not None):
        raise InputError("--kind and --job go with --for. Lift a mute by its number in --list.")
    folder = load(config, {"state_dir": state_dir}).state_path
    now = time.time()
    if duration is not None:
        _add(folder, kind, job, parse_duration(duration), now)
    elif lift is not None:
        _lift(folder, lift, now)
    elif active := _in_force(MUTES.read(folder), now):
        for mute in active:
            click.echo(f"{mute.id}: {_describe(mute, now)}")
    else:
        click.echo("Nothing is muted.", err=True)


def _add(folder: Path, kind: str | None, job: str | None, seconds: float, now: float) -> None:
    if not 0 < seconds <= _LONGEST_S:
        raise InputError("--for must be more than zero, and at most a year.")
    if kind is not None:
        checked_kind(kind)
    job = checked_name("job", job)
    with MUTES.editing(folder) as active:
        active[:] = _in_force(active, now)
        # Muting the same again changes the expiry.
        new = Mute(id=0, until_ts=now + seconds, kind=kind, job=job)
        new = put(active, new, lambda mute: (mute.kind, mute.job) == (kind, job))
    click.echo(f"Muted {_describe(new, now)}. To undo: hermes-otel mute --lift {new.id}")
    warn_of_unknown(folder, job=job)


def _lift(folder: Path, which: str, now: float) -> None:
    with MUTES.editing(folder) as active:
        active[:] = _in_force(active, now)
        lifted = take_out(active, which, "mute", "mute")
    for mute in lifted:
        click.echo(f"Lifted the mute of {_scope(mute)}.")


def _in_force(mutes: list[Mute], now: float) -> list[Mute]:
    return [mute for mute in mutes if mute.until_ts > now]


def _scope(mute: Mute) -> str:
    job = f" about the job {mute.job}" if mute.job else ""
    return f"{mute.kind or 'all'} alerts{job}"


def _describe(mute: Mute, now: float) -> str:
    until = datetime.fromtimestamp(mute.until_ts).astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return f"{_scope(mute)} for {format_duration(mute.until_ts - now)}, until {until}"
