"""`hermes-otel run`"""

from typing import Any

import click

from hermes_otel.cli import options
from hermes_otel.cli.run_flags import settings_for
from hermes_otel.model.errors import InputError
from hermes_otel.pipeline.inputs import NoDataError, check_home
from hermes_otel.settings.schema import Settings
from hermes_otel.sidecar.loop import Sidecar
from hermes_otel.sidecar.plan import make_plan


@click.command("run")
@options.homes
@options.state_dir
@options.otlp_endpoint
@options.listen
@click.option("--no-web", is_flag=True, help="Serve no page, /metrics or /healthz.")
@options.notify
@click.option(
    "--since",
    metavar="WHEN",
    help="On a first start, export from this far back: 30m, 2d, a date or 'all'. Default: 24h.",
)
@click.option("--once", is_flag=True, help="Export all finished work, then exit.")
@options.workspaces
@options.capture
@options.instance
@options.tz
@options.database
@options.config
def command(**flags: Any) -> None:
    """Read a Hermes home's history, then follow it: store, serve, export and alert."""
    settings, once = settings_for(flags), flags["once"]
    plan = make_plan(settings, once=once)
    check_homes(settings, may_come_later=not once)
    Sidecar(plan).run()


def check_homes(settings: Settings, *, may_come_later: bool) -> None:
    state = settings.state_path.resolve()
    for home in settings.home_paths:
        if state.is_relative_to(home.resolve()):
            raise InputError(
                f"the state folder {state} is inside Hermes' home, which is never written to."
                " Choose another with --state-dir."
            )
        try:
            check_home(home)
        except NoDataError as error:
            if not may_come_later:
                raise
            click.echo(f"hermes-otel: {error} Waiting for it.", err=True)
