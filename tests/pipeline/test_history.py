"""A long history is read newest first, and gives in the end what reading it in order gives."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from hermes_otel.cli.reading import read
from hermes_otel.feed import periods, seeking
from hermes_otel.model.health import Health
from hermes_otel.pipeline import background_stretch, profile
from hermes_otel.pipeline.background_stretch import BackgroundReader
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.follower import Follower, resuming
from hermes_otel.pipeline.history import HistoryOptions
from hermes_otel.settings.load import load
from hermes_otel.sidecar.loop import Sidecar
from hermes_otel.sidecar.plan import make_plan
from hermes_otel.store.store import connect
from tests.support.homes import HOUR, Home
from tests.support.pipelines import comparable, settings, spans_of

TURNS = 150


@pytest.fixture(autouse=True)
def short_is_long(monkeypatch):
    monkeypatch.setattr(periods, "LONG_HISTORY_ROWS", 60)
    monkeypatch.setattr(seeking, "_PROBE_BYTES", 1000)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A turn an hour until now. A server that failed at the start is still down; one came back."""
    home = Home(tmp_path_factory.mktemp("long") / "home", start=int(time.time()) - TURNS * HOUR)
    for server in ("lasting", "passing"):
        gave_up = f"MCP server '{server}' failed after 5 reconnection attempts, giving up: refused"
        home.log(1, gave_up, level="WARNING", logger="tools.mcp_tool")
    for hour in range(TURNS):
        home.turn(hour * HOUR + 10, f"s{hour:03}", f"call{hour}")
        if hour == 40:
            registered = "MCP server 'passing' (stdio): registered 1 tool(s): mcp_passing_x"
            home.log(hour * HOUR + 99, registered, logger="tools.mcp_tool")
        if hour % 50 == 25:
            (home.path / "logs/agent.log").rename(home.path / f"logs/agent.log.{3 - hour // 50}")
    return home


def follow(home, rounds_per_start, options=None, **wanted):
    """Every batch until all has been read, with a restart after so many rounds."""
    saved, batches, health = {}, [], Health()
    config = make_config(
        settings(tz="UTC"), [], health, capture="metadata", stateful=False, **wanted
    )

    def progress(name):
        return {key: state for key, state in saved.items() if state is not None}

    while health.catching_up:
        opener = resuming(config, progress, options=options)
        with closing(Follower([home.path], config, opener)) as follower:
            for _ in range(rounds_per_start):
                for batch in follower.batches():
                    batches.append(batch)
                    saved |= batch.progress
                if not health.catching_up:
                    break
                follower.wait()
    assert not [key for key in progress("") if key.startswith("history")]
    return batches


def conditions(batches):
    latest = {one.id: one for batch in batches for one in batch.findings if one.condition}
    return sorted((one.subject, one.resolved_ts is not None) for one in latest.values())


def assert_whole(batches, home):
    spans = {span.span_id: span for batch in batches[::-1] for span in batch.spans}
    assert comparable(list(spans.values())) == comparable(spans_of(home.path, tz="UTC"))
    assert conditions(batches) == [("lasting", False), ("passing", True)]
    assert not any(batch.caught_up for batch in batches[:-1])


@pytest.mark.parametrize("rounds_per_start", [1000, 14])
def test_the_newest_comes_first_and_in_the_end_nothing_is_missing(home, rounds_per_start):
    batches = follow(home, rounds_per_start)
    assert_whole(batches, home)
    order = dict.fromkeys(span.session_id for batch in batches for span in batch.spans)
    assert set(list(order)[:40]) >= {f"s{hour}" for hour in range(TURNS - 24, TURNS)}


def test_other_processes_read_it_just_as_whole(home, caplog):
    with caplog.at_level("INFO"):
        assert_whole(follow(home, 10**6, HistoryOptions(BackgroundReader, 2)), home)
    assert "takes over" not in caplog.text


def test_the_sidecar_takes_over_from_a_process_that_dies(home, caplog, monkeypatch):
    monkeypatch.setattr(background_stretch, "_read", dies_after_its_first_spans)
    assert_whole(follow(home, 10**6, HistoryOptions(BackgroundReader, 2)), home)
    assert "takes over" in caplog.text


def dies_after_its_first_spans(*arguments):
    """Runs in the other process."""
    profile._READS_PER_BULK_STEP = 1
    for step in background_stretch._read(*arguments):
        yield step
        if any(batch.spans for batch in step.batches):
            signal.raise_signal(signal.SIGKILL)


def test_the_sidecar_reads_it_itself_where_no_process_can_be_started(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert_whole(follow(home, 10**6, HistoryOptions(BackgroundReader, 2)), home)


def test_a_reader_ends_when_the_sidecar_is_killed():
    """Its standard error is the sidecar's, so that pipe closes only once both have gone."""
    program = """
import functools, itertools, signal
from hermes_otel.pipeline.background import Background
endless = Background(functools.partial(itertools.repeat, "item"))
while not endless.take():
    pass
signal.raise_signal(signal.SIGKILL)
"""
    done = subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, timeout=60)
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, b"")


def test_log_records_too_old_for_any_destination_are_not_made(home):
    def oldest_h(options):
        batches = follow(home, 1000, options, log_level="INFO")
        oldest = min(record.ts for batch in batches for record in batch.log_records)
        return (time.time() - oldest) / HOUR

    assert oldest_h(HistoryOptions()) > TURNS - 1
    assert 23 < oldest_h(HistoryOptions(records_from_ts=time.time() - 24 * HOUR)) < 48


def test_a_question_about_the_last_day_knows_a_condition_that_began_long_before(home):
    health = Health()
    batches = list(read(home.path, settings(), since="1d", health=health))
    assert conditions(batches) == [("lasting", False)]
    assert len([s for batch in batches for s in batch.spans if s.kind == "turn"]) in (23, 24)
    whole = Health()
    list(read(home.path, settings(), health=whole))
    assert health.counts["log_lines"] < whole.counts["log_lines"] / 2


def test_a_history_that_is_given_up_leaves_no_progress_behind(home):
    saved, health = {}, Health()
    config = make_config(settings(tz="UTC"), [], health, capture="metadata", stateful=False)
    with closing(Follower([home.path], config, resuming(config, lambda _: {}))) as follower:
        while not any(key.startswith("history/") for key in saved):
            for batch in follower.batches():
                saved |= batch.progress
        assert health.knows_present
        assert health.catching_up
        for batch in [*follower.give_up_history(), *follower.batches()]:
            saved |= batch.progress
    assert not health.catching_up
    assert not [key for key, state in saved.items() if state and key.startswith("history")]


def test_a_store_that_fills_up_has_the_newest_days_and_the_rest_is_left(
    home, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(Sidecar, "_caught_up", lambda *_: signal.raise_signal(signal.SIGTERM))
    monkeypatch.setattr(os, "cpu_count", lambda: 1)  # two stretches at once would be all there are
    flags = {"homes": [str(home.path)], "state_dir": str(tmp_path), "tz": "UTC"}
    flags |= {"web.enabled": False, "store.max_mb": 1}
    Sidecar(make_plan(load(None, flags), once=False)).run()
    assert "the oldest history is left unread" in caplog.text
    with closing(connect(tmp_path)) as db:
        stored = {session for (session,) in db.execute("SELECT id FROM sessions")}
    assert f"s{TURNS - 1}" in stored
    assert "s000" not in stored


def test_the_last_day_never_waits_for_older_ones(home, monkeypatch):
    """Here the first stretch holds most of that day, but not all."""
    monkeypatch.setattr(periods, "LONG_HISTORY_ROWS", 500)
    ends = [span.end_ts for batch in follow(home, 1000) for span in batch.spans]
    age_h = [(time.time() - end) / HOUR for end in ends]
    last_of_the_day = max(index for index, age in enumerate(age_h) if age < 23)
    assert max(age_h[:last_of_the_day]) < 48
