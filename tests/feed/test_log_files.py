"""Log files are followed through whatever is done to them, and a real gap is reported."""

import gzip
import os
import re
import shutil
from collections import Counter

import pytest

from hermes_otel.feed import logfile
from hermes_otel.hermes.logs import LogParser
from tests.support.homes import Home
from tests.support.pipelines import Live, comparable, of_kind, spans_of


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", database=False)


@pytest.fixture
def log(home):
    return home.path / "logs" / "agent.log"


def turn(home, number, file="agent.log"):
    """One logged turn, in the session named after `number`, a minute after the one before."""
    session, at = f"s{number}", number * 60
    start = (
        f"conversation turn: session={session} model=m provider=p platform=cli history=0 msg='x'"
    )
    counts = "api_calls=0/9 budget=0/9 tool_turns=0 last_msg_role=assistant response_len=5"
    end = f"Turn ended: reason=text_response model=m {counts} session={session}"
    home.log(at, start, session, files=[file])
    home.log(at + 1, end, session, files=[file])


def rotate(log, backups=9):
    for number in range(backups - 1, -1, -1):
        source = log.with_name(f"agent.log.{number}") if number else log
        if source.exists():
            source.replace(log.with_name(f"agent.log.{number + 1}"))


def follow(home):
    return Live(home.path, tz="UTC").settle()


def seen(live):
    turns = of_kind(live.settle().spans, "turn")
    assert {(span.status, span.timing) for span in turns} == {("ok", "measured")}
    return [int(span.session_id[1:]) for span in turns]


def test_several_rotations_while_down_lose_nothing(home, log):
    turn(home, 0)
    live = follow(home)
    for number in (1, 2, 3):
        turn(home, number)
        rotate(log)
    turn(home, 4)
    assert seen(live.restart()) == [0, 1, 2, 3, 4]
    assert not live.health.counts["log_gaps"]


def test_a_process_may_go_on_writing_to_a_renamed_file(home, log):
    turn(home, 0)
    live = follow(home)
    rotate(log)
    for number in (1, 3):
        turn(home, number)
        turn(home, number + 1, "agent.log.1")
        live.settle()
    assert seen(live) == [0, 1, 2, 3, 4]
    assert seen(follow(home)) == [0, 1, 2, 3, 4]


def test_the_last_record_before_a_rotation_keeps_its_place(home, log):
    """A warning is held for a moment in case it has more lines, but not once its file is closed."""
    home.start_line(0, "s0")
    live = follow(home)
    home.error_line(1, "s0", "terminal", 1, "Error")
    live.step()
    rotate(log)
    home.end_line(2, "s0")
    assert seen(live.step()) == [0]
    assert [span.kind for span in live.finish()] == ["tool", "turn"]


def test_a_copy_and_truncate_is_followed_into_the_copy(home, log):
    turn(home, 0)
    live = follow(home)
    turn(home, 1)
    shutil.copy(log, log.with_name("agent.log.1"))
    live.step()
    turn(home, 2, "agent.log.1")
    os.truncate(log, 0)
    turn(home, 3)
    assert seen(live) == [0, 1, 2, 3]
    assert not live.health.counts["log_gaps"]


def test_a_backup_that_is_then_compressed_is_not_read_again(home, log):
    turn(home, 0)
    live = follow(home)
    turn(home, 1)
    log.with_name("agent.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    turn(home, 2)
    assert seen(live) == [0, 1, 2]
    assert seen(live.restart()) == [0, 1, 2]


def test_the_same_inode_with_new_content_is_a_new_file_and_the_gap_is_reported(home, log):
    turn(home, 0)
    live, inode = follow(home), log.stat().st_ino
    os.truncate(log, 0)
    turn(home, 1)
    turn(home, 2)
    assert log.stat().st_ino == inode
    assert seen(live) == [0, 1, 2]
    assert live.health.counts["log_gaps"] == 1


def test_a_file_cut_short_is_read_on_from_its_new_end(home, log):
    for number in range(9):
        turn(home, number)
    live = follow(home)
    lines = log.read_bytes().splitlines(keepends=True)
    os.truncate(log, len(b"".join(lines[:12])))
    live.step()
    turn(home, 9)
    assert seen(live) == list(range(10))
    assert live.health.counts["log_gaps"] == 1


def test_a_log_rotated_away_while_down_is_a_reported_gap(home, log):
    turn(home, 0)
    live = follow(home)
    for number in (1, 2):
        turn(home, number)
        rotate(log, backups=1)
    assert seen(live.restart()) == [0, 2]
    assert live.health.counts["log_gaps"] == 1


def test_half_a_line_waits_for_its_other_half_however_long(home, log):
    turn(home, 0)
    whole = log.read_bytes()
    log.write_bytes(whole[:-2])
    live = follow(home).step(600).restart().settle()
    assert not live.spans
    with log.open("ab") as file:
        file.write(whole[-2:])
    assert seen(live) == [0]


def test_a_home_that_goes_away_is_taken_up_where_it_was_left(home, tmp_path):
    turn(home, 0)
    live = follow(home)
    home.path.rename(tmp_path / "away")
    live.settle()
    assert not live.pipeline.feed.health["logs"].present
    shutil.copytree(tmp_path / "away", home.path)  # new inodes, as on a fresh mount
    turn(home, 1)
    assert seen(live) == [0, 1]
    assert not live.health.counts["log_gaps"]


def test_a_record_past_the_limit_costs_that_record_alone(home, monkeypatch):
    monkeypatch.setattr(logfile, "MAX_RECORD_BYTES", 10_000)
    turn(home, 0)
    home.log(30, "x" * 3_000_000)
    turn(home, 1)
    live = follow(home)
    assert seen(live) == [0, 1]
    assert live.health.counts["oversized_records"]


def test_a_log_that_changes_to_another_format_is_a_problem_until_it_changes_back(home, log):
    turn(home, 0)
    live = follow(home)
    for _ in range(10):
        with log.open("a") as file:
            file.write('{"time": "2026-07-21T09:41:00", "message": "API call #1"}\n')
        live.step(1)
    assert "not in a log format" in live.pipeline.feed.health["logs"].problem
    turn(home, 2)
    assert seen(live) == [0, 2]
    assert live.pipeline.feed.health["logs"].problem is None


def test_a_damaged_backup_is_reported_and_holds_up_no_other_file(home, log):
    log.with_name("agent.log.2.gz").write_bytes(b"\x1f\x8b" + b"not gzip" * 9)
    turn(home, 0)
    live = follow(home)
    assert seen(live) == [0]
    assert live.health.counts["unreadable_files"] == 1
    assert live.pipeline.feed.health["logs"].problem is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" provider=", "\u00a0provider="),
        (" cache=", "\u202fcache="),
        (" ", "\u00a0"),
        (r"model=(\S+)", "model=\x1b[1m\\1\x1b[0m"),
        (" (INFO|WARNING) ", " \x1b[32m\\1\x1b[0m "),
        (r"\n(.+)", "\n\x1b[1;33m\\1\x1b[m\x1b[K"),
    ],
)
def test_colours_and_no_break_spaces_change_no_span(home, log, old, new):
    home.start_gateway()
    with home.in_turn():
        home.call(cached=800)
        home.tool()
        home.tool(error="timed out")
    plain = comparable(spans_of(home.path, tz="UTC"))
    first, rest = log.read_text().split("\n", 1)
    log.write_text(first + re.sub(old, new, f"\n{rest}"))
    assert comparable(spans_of(home.path, tz="UTC")) == plain


def test_the_text_that_a_line_quotes_keeps_its_no_break_spaces(home):
    with home.in_turn():
        home.error_line(home.wait(1), home.current, "terminal", 1, "only 5\u00a0kB free")
    [tool] = of_kind(spans_of(home.path, tz="UTC", capture="content"), "tool")
    assert list(tool.content.values()) == ["only 5\u00a0kB free"]


def test_of_a_huge_message_only_the_ends_are_kept():
    counts = Counter()
    line = f"2026-07-21 09:40:00,000 ERROR a: opening {'🚀 word ' * 100_000}end\n"
    [event] = LogParser(counts).parse(line.encode(), 0, "agent.log")
    assert re.fullmatch("opening [🚀 word]{1,40000}.shortened.[🚀 word]{1,40000}end", event.message)
    assert counts["huge_messages_shortened"] == 1
