"""`hermes-otel stats`"""

import json
import math
import sys
import time
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.cli.reading import read, with_pseudonym_key
from hermes_otel.cli.viewing import with_progress
from hermes_otel.feed.periods import Focus
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.errors import InputError
from hermes_otel.settings.load import load
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.scratch import scratch_store
from hermes_otel.views.stats.figures import GROUPINGS, By, rows
from hermes_otel.views.stats.output import table
from hermes_otel.views.terminal import Screen


@click.command("stats")
@options.path
@click.option(
    "--by",
    type=click.Choice(list(GROUPINGS)),
    default="tool",
    show_default=True,
    help="What each row is about.",
)
@options.as_json
@options.session
@options.chat
@options.since
@click.option("--until", metavar="WHEN", help="Only what ended before this. Written as --since is.")
@options.homes
@options.instance
@options.tz
@options.now
@options.database
@options.config
def command(
    path: Path | None,
    by: By,
    as_json: bool,
    session: str | None,
    chat: str | None,
    since: str | None,
    until: str | None,
    now: float | None,
    config: Path | None,
    **flags: object,
) -> None:
    """Show counts, error rates, percentiles, tokens and cost.

    PATH is a Hermes home, its logs folder, a log file, a state.db or a JSON transcript. Only
    durations that Hermes logged enter the percentiles.
    """
    settings = load(config, {**flags, "capture": "metadata"})
    present = now or time.time()
    scope = Scope(
        parse_moment(since, present) if since else -math.inf,
        parse_moment(until, present) if until else math.inf,
    )
    if scope.until <= scope.since:
        raise InputError("--until must be later than --since. For no end, leave it out.")
    if by == "chat":
        settings = with_pseudonym_key(settings)
    # Not `since`, which would leave out Hermes' totals: they are shared out among their calls.
    focus = Focus(session, since_ts=scope.since if since else None)
    batches = read(path, settings, now=now, detect=False, session=session, chat=chat, focus=focus)
    with scratch_store(with_progress(batches)) as db:
        found = rows(db, scope, by)
    if not found:
        narrowed = session or chat or since or until
        hint = " Check --session, --chat, --since and --until." if narrowed else ""
        Screen(sys.stderr).say(f"Nothing to count by {by}.{hint}")
    elif as_json:
        # ASCII, so that no control character gets through.
        sys.stdout.writelines(json.dumps(row) + "\n" for row in found)
    else:
        screen = Screen(sys.stdout)
        screen.print(table(found, by, screen.width))
