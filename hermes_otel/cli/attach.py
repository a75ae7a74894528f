"""`hermes-otel attach`"""

import secrets
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from io import StringIO
from itertools import chain
from pathlib import Path

import click
from msgspec import structs
from rich.live import Live
from rich.text import Text

from hermes_otel.cli import options
from hermes_otel.cli.reading import follow
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.settings.load import load
from hermes_otel.store.batch import Batch
from hermes_otel.views.attach.activity import BatchFilter, LiveActivity
from hermes_otel.views.attach.board import board
from hermes_otel.views.attach.events import Events
from hermes_otel.views.databases import Databases
from hermes_otel.views.terminal import Screen, one_line

_REDRAW_S = 0.2
_CLOCK_S = 0.7  # so that no second is skipped


@click.command("attach")
@options.homes
@options.session
@options.chat
@options.since
@options.capture
@options.instance
@options.tz
@options.database
@options.config
def command(
    session: str | None, chat: str | None, since: str | None, config: Path | None, **flags: object
) -> None:
    """Watch running sessions live. Ctrl-C leaves.

    It only reads Hermes' files, and needs no running sidecar. It starts with the last five minutes,
    unless --since says otherwise. In a pipe it prints a line for each event.
    """
    key = secrets.token_hex()  # chats are matched by pseudonym, and none is ever shown
    settings = structs.replace(load(config, flags, default_capture="content"), pseudonym_key=key)
    focus = BatchFilter(session or None, Pseudonyms(key.encode()).of(chat) if chat else None)
    homes = settings.home_paths
    watched = f"session {session}" if session else ", ".join(settings.homes)
    screen = Screen(sys.stdout)
    # So that the terminal is put back as it was, whichever way we are told to stop.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        source = follow(settings, since_ts=parse_moment(since or "5m", time.time()))
        # The first batch comes before the screen is taken over, since a bad home fails there.
        batches = map(focus.narrow, chain([next(source)], source))
        if screen.interactive:
            databases = Databases(
                lambda: [one for home in homes for one in home_layouts(home)], settings.database
            )
            _show_board(batches, LiveActivity(databases.saves_promptly), watched, screen)
        else:
            Screen(sys.stderr).say(f"Watching {one_line(watched)}")
            events = Events()
            for batch in batches:
                screen.print(events.lines(batch, screen.width))


def _show_board(
    batches: Iterator[Batch], activity: LiveActivity, watched: str, screen: Screen
) -> None:
    shown: list[Text] = []
    drawn_at, changed = 0.0, True
    live = Live(console=screen.console, auto_refresh=False, screen=True, redirect_stderr=False)
    with _warnings_held_back(), live:
        for batch in batches:
            activity.add(batch)
            changed |= bool(batch.spans or batch.findings) or batch.open_spans is not None
            if time.monotonic() - drawn_at < (_REDRAW_S if changed else _CLOCK_S):
                continue
            drawn_at, changed = time.monotonic(), False
            lines = board(activity, watched, time.time(), screen.width, screen.console.height)
            if lines != shown:
                shown = lines
                page = Text("\n", no_wrap=True, overflow="crop").join(map(screen.encodable, lines))
                live.update(page, refresh=True)


@contextmanager
def _warnings_held_back() -> Iterator[None]:
    """Until the board has gone, since it would draw over them."""
    held = StringIO()
    try:
        with redirect_stderr(held):
            yield
    finally:
        sys.stderr.write(held.getvalue())
