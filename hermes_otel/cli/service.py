"""`hermes-otel service`"""

import shlex
import subprocess
from typing import Any

import click

from hermes_otel.cli import run
from hermes_otel.cli.run_flags import by_setting, settings_for
from hermes_otel.model.errors import InputError, SidecarError
from hermes_otel.service.managers import Command, for_this_system
from hermes_otel.service.variables import service_variables
from hermes_otel.sidecar.plan import make_plan
from hermes_otel.store.folder import replace_file

_TIMEOUT_S = 60


@click.group(name="service")
def command() -> None:
    """Run the sidecar as a systemd user unit, or on macOS as a launchd agent."""


@command.command(params=[flag for flag in run.command.params if flag.name != "once"])
@click.option("--no-start", is_flag=True, help="Only write the files.")
def install(no_start: bool, **flags: Any) -> None:
    """Install and start the service, with the flags of 'run' and the variables set now.

    They are kept in a file that only you can read. Install again to change them.
    """
    settings, manager = settings_for(flags), for_this_system()
    make_plan(settings, once=False)  # a bad setting would otherwise show only in the service's log
    run.check_homes(settings, may_come_later=True)
    variables = service_variables(settings, by_setting(flags), flags["config"])
    was_installed = manager.definition.exists()
    for path, data in manager.contents(variables).items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, data)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}. Check its folder.") from None
        click.echo(f"Wrote {path}")
    if no_start:
        return
    if was_installed:
        _call(manager.stop)  # it may not be running
    for words in manager.start:
        succeeded, said = _call(words)
        if not succeeded:
            raise SidecarError(
                f"the service is installed but not started: '{shlex.join(words)}' failed ({said})."
                " Run this from a login session of Hermes' user, not through su or sudo."
            )
    click.echo(f"Started. {manager.advice()}")


@command.command()
def uninstall() -> None:
    """Stop and remove the service. The state folder stays."""
    manager = for_this_system()
    installed = [path for path in manager.files if path.exists()]
    if not installed:
        click.echo("The service is not installed.", err=True)
        return
    succeeded, said = _call(manager.stop)
    if not succeeded:
        click.echo(f"It may still run: '{shlex.join(manager.stop)}' failed ({said}).", err=True)
    for path in installed:
        path.unlink()
        click.echo(f"Removed {path}")


@command.command()
def show() -> None:
    """Print the installed definition, without its secrets, and whether it runs."""
    manager = for_this_system()
    if not manager.definition.exists():
        raise SidecarError("the service is not installed. Run 'hermes-otel service install'.")
    click.echo(f"# {manager.definition}\n{manager.without_secrets()}")
    click.echo(_call(manager.describe)[1], err=True)


def _call(words: Command) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, timeout=_TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return done.returncode == 0, (done.stdout + done.stderr).strip()
