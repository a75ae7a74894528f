"""`hermes-otel report`"""

import sys
from pathlib import Path

import click
from rich.text import Text

from hermes_otel.cli import options
from hermes_otel.cli.viewing import choose, databases_at, named_story
from hermes_otel.settings.load import load
from hermes_otel.views.report import markdown
from hermes_otel.views.terminal import Screen


@click.command("report")
@options.path
@options.session
@options.since
@options.capture
@options.homes
@options.instance
@options.tz
@options.now
@options.database
@options.config
def command(
    path: Path | None,
    session: str | None,
    since: str | None,
    capture: str | None,
    now: float | None,
    config: Path | None,
    **flags: object,
) -> None:
    """Write Markdown about a session, for a bug report: versions, tree and findings.

    PATH is a Hermes home, its logs folder, a log file, a state.db or a JSON transcript. The
    conversation is left out unless you give --capture content.
    """
    if not session:
        raise click.UsageError("Give --session ID: 'hermes-otel tree' lists the recent ones.")
    # A report gets published, so a setting that was meant for a private backend does not count.
    settings = load(config, {**flags, "capture": capture or "metadata"})
    story = named_story(choose(path, settings, session, None, since, now))
    schema_version = databases_at(path, settings).schema_version(story.family.head.profile)
    lines = markdown(story, schema_version, with_content=settings.capture == "content")
    Screen(sys.stdout).print(map(Text, lines))
