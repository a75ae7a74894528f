"""What `tree`, `stats`, `report` and `attach` have in common."""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from hermes_otel.cli.reading import read
from hermes_otel.feed.periods import Focus
from hermes_otel.pipeline.inputs import layouts_at
from hermes_otel.settings.schema import Settings
from hermes_otel.store.batch import Batch
from hermes_otel.views.databases import Databases
from hermes_otel.views.numbers import local_time
from hermes_otel.views.terminal import Screen
from hermes_otel.views.tree.choice import AmbiguousError, SessionChoice, Story
from hermes_otel.views.tree.headings import listing

_PROGRESS_S = 1.0


def databases_at(path: Path | None, settings: Settings) -> Databases:
    paths = [path.expanduser()] if path else settings.home_paths
    return Databases(lambda: [one for path in paths for one in layouts_at(path)], settings.database)


def choose(
    path: Path | None,
    settings: Settings,
    session: str | None,
    chat: str | None,
    since: str | None,
    now: float | None,
    last: int = 1,
) -> SessionChoice:
    focus = Focus(session, latest=0 if chat else last)

    def batches() -> Iterator[Batch]:
        return with_progress(read(path, settings, now=now, chat=chat, since=since, focus=focus))

    return SessionChoice(batches, session, databases_at(path, settings).ancestors)


def with_progress(batches: Iterable[Batch]) -> Iterator[Batch]:
    """A long history takes a while, so a terminal is told how far the reading has come."""
    screen, spans, due = Screen(sys.stderr), 0, time.monotonic() + _PROGRESS_S
    try:
        for batch in batches:
            spans += len(batch.spans)
            if batch.spans and time.monotonic() > due:
                due = time.monotonic() + _PROGRESS_S
                reached = local_time(batch.spans[-1].end_ts, "%F %R")
                screen.flash(f"Reading: {spans:,} spans, up to {reached}")
            yield batch
    finally:
        screen.flash("")


def named_story(choice: SessionChoice) -> Story:
    try:
        return choice.named()
    except AmbiguousError as error:
        screen = Screen(sys.stderr)
        screen.print(listing(error.matches, screen.width))
        raise
