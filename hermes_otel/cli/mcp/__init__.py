"""`hermes-otel mcp`"""

from importlib.util import find_spec
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.model.errors import InputError
from hermes_otel.pipeline.inputs import check_home
from hermes_otel.settings.load import load


@click.command("mcp")
@options.homes
@options.state_dir
@options.capture
@options.instance
@options.tz
@options.database
@options.config
def command(config: Path | None, capture: str | None, **flags: object) -> None:
    """Answer questions about Hermes' health and speed, as a read-only MCP server.

    It speaks on standard input and output, and needs no running sidecar. Verdicts on incidents
    come from the state folder, if there is one.
    """
    # Answers go to a model's provider, so a setting that was meant for a backend adds no content.
    settings = load(config, {**flags, "capture": capture or "metadata"})
    for home in settings.home_paths:
        check_home(home)
    if find_spec("mcp") is None or find_spec("mcp_types") is None:  # the second is new in mcp 2
        raise InputError(
            "this command needs the 'mcp' library, version 2. "
            "Install it with: pip install 'hermes-otel-sidecar[mcp]'"
        )
    from hermes_otel.cli.mcp.server import serve

    serve(settings)
