"""`hermes-otel doctor`"""

import sys
from pathlib import Path
from typing import Any

import click

from hermes_otel.cli import options, run
from hermes_otel.cli.run_flags import settings_for
from hermes_otel.cli.stdout import reader_may_leave
from hermes_otel.doctor.check import exit_status
from hermes_otel.doctor.examination import examine
from hermes_otel.doctor.output import json_lines, text_lines
from hermes_otel.model.errors import InputError
from hermes_otel.views.terminal import Screen


@click.command("doctor", params=list(run.command.params))
@options.path
@options.as_json
def command(path: Path | None, as_json: bool, **flags: Any) -> int:
    """Check what `run` would meet with the same flags, and say how to fix it.

    PATH is a Hermes home, a logs folder, a log file, a state.db or a transcript.
    It writes nothing, exports nothing and alerts nobody. It exits with 0 unless a check fails.
    """
    if path and flags["homes"]:
        raise InputError("PATH and --home both say what to check. Give one of them.")
    sections = examine(settings_for(flags), path and path.expanduser(), once=flags["once"])
    with reader_may_leave():
        if as_json:
            click.echo("\n".join(json_lines(sections)))
        else:
            screen = Screen(sys.stdout)
            screen.print(text_lines(sections, screen.width))
    return exit_status(sections)
