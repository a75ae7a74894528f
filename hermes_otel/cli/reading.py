"""Spans and findings for the commands that keep no state."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import structs

from hermes_otel.feed.periods import Focus
from hermes_otel.feed.source import Writer
from hermes_otel.model import attributes as names
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.health import Health
from hermes_otel.model.span import Span
from hermes_otel.pipeline.batch_run import current_time, read_to_end
from hermes_otel.pipeline.batching import lasts_to
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.inputs import check_home, home_around, layouts_at
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.redact.safe import SafeUsage
from hermes_otel.settings.schema import Settings
from hermes_otel.store.batch import Batch

# How far back `follow` looks, to find the start of what is running now.
_RECENT_BYTES, _RECENT_ROWS = 5 << 20, 10_000
_FOLLOW_PAUSE_S = 0.25


def read(
    path: Path | None,
    settings: Settings,
    *,
    now: float | None = None,
    detect: bool = True,
    with_spans: bool = True,
    session: str | None = None,
    chat: str | None = None,
    since: str | None = None,
    focus: Focus | None = None,
    health: Health | None = None,
) -> Iterator[Batch]:
    """All that `path` holds, or else the configured homes. Unfinished work comes last.

    With `since` or a `focus`, only that part of a long history is read, with the conditions that
    last into it. Detectors that judge by what is normal then have less to go on.
    """
    since_ts = parse_moment(since, now or time.time()) if since else None
    paths = [path.expanduser()] if path else settings.home_paths
    layouts = [layout for path in paths for layout in layouts_at(path)]
    if chat:
        settings = with_pseudonym_key(settings)
    config = make_config(
        settings,
        list({home for layout in layouts if (home := home_around(layout))}),
        health or Health(),
        capture=settings.capture,
        stateful=False,
        detect=detect,
        with_spans=with_spans or bool(chat),  # they tell which sessions are the chat's
        trust_file_times=now is None,
    )
    select = _selector(session, chat and config.pseudonyms.of(chat), since_ts)
    if since_ts is not None:
        focus = (focus or Focus(None if detect else session))._replace(since_ts=since_ts)
    elif not detect:
        focus = focus or Focus(session)
    for layout in layouts:
        with closing(ProfilePipeline(layout, config, None, current_time())) as pipeline:
            config.health.sources |= pipeline.sources
            if focus is not None:
                pipeline.narrow(pipeline.feed.period_of(focus), wanted_from=since_ts)
            for batch in read_to_end(pipeline, Writer.GONE, now):
                yield select(batch)


def follow(settings: Settings, *, since_ts: float) -> Iterator[Batch]:
    """Endless: what is open, and what ends after `since_ts`. Gives empty batches while it waits."""
    from hermes_otel.pipeline.follower import Follower
    from hermes_otel.pipeline.tail import near_the_end

    homes = settings.home_paths
    for home in homes:
        check_home(home)
    health = Health(started_ts=float("inf"))
    config = make_config(settings, homes, health, capture=settings.capture, stateful=False)
    select = _selector(None, None, since_ts)
    with closing(
        Follower(
            homes,
            config,
            lambda layout, time: (
                near_the_end(layout, config, time, _RECENT_BYTES, _RECENT_ROWS),
                None,
            ),
        )
    ) as follower:
        while True:
            yield from map(select, follower.batches())
            yield Batch(home="")
            follower.wait(_FOLLOW_PAUSE_S)


def with_pseudonym_key(settings: Settings) -> Settings:
    """Chats are told apart by pseudonym, so there must be a key, if only for this once."""
    import secrets

    from hermes_otel.store.folder import pseudonym_key

    if settings.pseudonym_key or pseudonym_key(settings.state_path, create=False) is not None:
        return settings
    return structs.replace(settings, pseudonym_key=secrets.token_hex())


def _selector(
    session: str | None, chat: str | None, since_ts: float | None
) -> Callable[[Batch], Batch]:
    chosen: set[str | None] = set()  # the sessions seen in the chat
    usage: defaultdict[str | None, list[SafeUsage]] = defaultdict(list)  # of sessions not yet seen

    def wanted(span: Span) -> bool:
        if chat and span.attributes.get(names.CHAT) != chat:
            return False
        if session and session not in (span.session_id or ""):
            return False
        chosen.add(span.session_id)
        return True

    def select(batch: Batch) -> Batch:
        if session or chat:
            batch.spans = [span for span in batch.spans if wanted(span)]
            for total in batch.usage:
                usage[total.session_id].append(total)
            batch.usage = [total for one in chosen & usage.keys() for total in usage.pop(one)]
            batch.findings = [
                finding
                for finding in batch.findings
                if finding.session_id
                and (finding.session_id in chosen if chat else str(session) in finding.session_id)
            ]
        if since_ts is not None:
            batch.usage = []  # a total is for its whole session
            batch.spans = [span for span in batch.spans if span.end_ts >= since_ts]
            batch.findings = [one for one in batch.findings if lasts_to(since_ts, one)]
        return batch

    return select
