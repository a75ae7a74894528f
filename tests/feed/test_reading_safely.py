"""Databases that are large, busy or left broken are read in small pieces, and never copied."""

import json
import os
import random
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from hermes_otel.cli.reading import read
from hermes_otel.detect.kind import Draft
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.rules.turn.iteration_limit import KIND
from hermes_otel.feed.message_source import DATABASE_WAIT_S
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.health import Health
from hermes_otel.model.lookup import CannotTellError
from hermes_otel.sources import connection
from hermes_otel.sources.database import Database, DatabaseBusyError, DatabaseError
from hermes_otel.sources.shortening import MARK, shortened
from hermes_otel.web import healthz
from tests.feed.test_database import contents, hermes_connection, measured
from tests.support.homes import Home
from tests.support.pipelines import FAR_FUTURE, Live, settings, spans_of, tools_by_id


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.turn(0, "s", "a")
    return home


def open_files(home):
    links = (os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir())
    return [link for link in links if link.startswith(str(home.path))]


def test_a_crash_in_mid_commit_is_read_as_before_that_commit(home):
    home.sql("CREATE TABLE bulk AS SELECT zeroblob(300000) AS b")
    with hermes_connection(home) as execute:
        execute("PRAGMA cache_size = 1")
        execute("BEGIN")
        execute("UPDATE messages SET tool_call_id = 'never committed', tool_calls = NULL")
        execute("UPDATE bulk SET b = randomblob(600000)")
        execute.process.kill()
    assert b"never committed" in (home.path / "state.db").read_bytes()
    os.utime(home.path / "state.db-journal", (1e9, 1e9))
    before = contents(home)
    assert list(tools_by_id(spans_of(home.path))) == ["a"]
    assert contents(home) == before


def test_the_wal_is_followed_without_shared_memory_through_checkpoints_and_rollbacks(home):
    dice = random.Random(1)
    with (
        hermes_connection(home) as execute,
        closing(Database(home.path / "state.db", "copy")) as db,
    ):
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = OFF")
        execute("PRAGMA cache_size = 1")
        execute("CREATE TABLE t (b)")
        total = "SELECT count(*), total(length(b)) FROM t"
        for _ in range(120):
            insert = f"INSERT INTO t VALUES (randomblob({dice.randrange(90_000)}))"
            checkpoint = f"PRAGMA wal_checkpoint({dice.choice(['PASSIVE', 'RESTART', 'TRUNCATE'])})"
            delete = "DELETE FROM t WHERE rowid % 3 = 0"
            steps = ([insert], [insert], ["BEGIN", insert, "ROLLBACK"], [checkpoint], [delete])
            for statement in dice.choice(steps):
                execute(statement)
            assert str(db.query(total)) == execute(total)
            db.release()


def test_a_commit_of_which_the_last_page_is_torn_is_left_out(home):
    with hermes_connection(home) as execute:
        execute("PRAGMA journal_mode = WAL")
        execute("UPDATE sessions SET model = 'whole'")
        execute("UPDATE sessions SET model = 'torn'")
        execute.process.kill()
    wal = home.path / "state.db-wal"
    wal.write_bytes(wal.read_bytes()[:-8] + b"\xff" * 8)
    with closing(Database(home.path / "state.db", "copy")) as db:
        assert db.query("SELECT model FROM sessions") == [("whole",)]


def test_reading_goes_on_though_a_commit_falls_within_every_query(home, monkeypatch):
    live = Live(home.path).settle()
    home.turn(10, "s", "b", history=4)
    execute = connection.Connection._execute

    def interrupted(*arguments):
        yield from execute(*arguments)
        home.row(20, "other", "system", "x")

    monkeypatch.setattr(connection.Connection, "_execute", interrupted)
    assert measured(live) == ["a", "b"]
    assert not live.health.counts["failed_lookups"]


def test_a_failed_look_up_is_not_an_empty_answer(home):
    live = Live(home.path).settle()
    lookup = live.pipeline.feed.lookup
    assert len(lookup.related_rows("s", None, 4e9)) == 4
    assert lookup.related_rows("unheard of", None, 4e9) == []
    (home.path / "state.db").write_bytes(b"garbage" * 999)
    with pytest.raises(CannotTellError):
        lookup.related_rows("s", None, 4e9)
    assert lookup.has_rows("s") is None


def test_lack_of_progress_shows_long_before_the_database_is_given_up(home):
    home.sql("PRAGMA journal_mode = WAL")
    live = Live(home.path).settle()
    live.health.sources = live.pipeline.feed.health
    with hermes_connection(home) as execute:
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("UPDATE sessions SET model = 'n'")
        assert healthz.check(live.step().health, 0).status == "ok"
        report = healthz.check(live.step(DATABASE_WAIT_S / 4).health, 0)
        assert report.status == "degraded"
        assert "so reading waits" in report.problems[0]
    assert healthz.check(live.step(1).health, 0).status == "ok"


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux")
@pytest.mark.parametrize("access", ["direct", "copy"])
def test_nothing_is_open_while_events_are_handled_or_between_steps(home, access):
    with hermes_connection(home) as execute:
        execute("PRAGMA journal_mode = WAL")
        execute("UPDATE sessions SET model = 'n'")
        live, held = Live(home.path, database=access), []
        live.pipeline.on_line = lambda event, work: held.append(open_files(home))
        assert measured(live) == ["a"]
        assert held
        assert not any(held)
        assert not open_files(home)


@pytest.mark.parametrize("access", ["direct", "copy"])
def test_of_a_huge_value_only_the_ends_are_loaded(home, access):
    image = [
        {"type": "text", "text": "What is this?"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * (2 << 20)}},
    ]
    result = json.dumps({"output": 'é"\\\n' * (1 << 20), "exit_code": 3}, ensure_ascii=False)
    home.row(20, "t", "user", "\0json:" + json.dumps(image))
    home.row(21, "t", "tool", result, tool_call_id="big", tool_name="terminal")
    home.row(22, "t", "assistant", "Done.")
    home.sql("UPDATE sessions SET model = cast(x'6dff' AS TEXT)")
    with (
        hermes_connection(home) as execute,
        closing(Database(home.path / "state.db", access)) as db,
    ):
        execute("PRAGMA journal_mode = WAL")
        execute("UPDATE messages SET content = cast(x'6fff' AS TEXT) WHERE content = 'Done.'")
        hermes_db = HermesDb(db, "state.db")
        assert hermes_db.session("s").model == "m\ufffd"
        tracemalloc.start()
        prompt, output, reply = hermes_db.rows_of("t")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 4 << 20
    assert prompt.text == "What is this?\n[image_url]"
    assert json.loads(output.text)["exit_code"] == 3
    assert (output.chars, type(output.text)) == (len(result), str)
    assert reply.text == "o\ufffd"


def test_shortened_json_stays_json_wherever_the_cuts_fall():
    dice = random.Random(2)
    for _ in range(500):
        value = "".join(
            dice.choices(["a", " ", '"', "\\", "\n", "é", "\0"], k=dice.randrange(300, 600))
        )
        short = json.loads(shortened(json.dumps({"output": f" {value} ", "exit_code": 1}), 200))
        assert short["exit_code"] == 1
        assert MARK in short["output"]


def test_huge_records_in_many_backups_are_not_all_held_at_once(home):
    backups, health = 20, Health()
    for number in range(1, backups + 1):
        stamps = (f"2020-01-{30 - number} 10:00:0{second},000" for second in (1, 2))
        records = (f"{stamp} ERROR gateway.run: {'x y ' * (1 << 18)}\n" for stamp in stamps)
        (home.path / f"logs/agent.log.{number}").write_text("".join(records))
    tracemalloc.start()
    spans_of(home.path, health=health)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert health.counts["huge_messages_shortened"] == 2 * backups
    assert peak < 20 << 20


def test_a_cut_leaves_no_part_of_a_word():
    secret = "sk-" + "Zq7x" * 10
    for gap in range(120, 150):
        assert "Zq7x" not in shortened(
            f"{' ' * gap}{secret}{' ' * 900}{secret}{' ' * (gap - 105)}", 200
        )


def test_a_rule_that_cannot_look_up_earlier_work_raises_nothing(home, monkeypatch):
    class NoEarlierWork(Rule):
        name, kinds = "no_earlier_work", (KIND,)

        def on_turn(self, turn):
            if not turn.other_tools():
                self.findings.report(Draft(KIND, "Nothing came before.", []), at_span(turn.span))

    def findings():
        batches = read(home.path, settings(), now=FAR_FUTURE, health=health)
        return [one for batch in batches for one in batch.findings]

    def fail(*arguments, **options):
        raise DatabaseError("cannot read it")

    health = Health()
    monkeypatch.setattr("hermes_otel.status.evidence.RULES_WITH_EVIDENCE", [NoEarlierWork])
    assert len(findings()) == 1
    monkeypatch.setattr(HermesDb, "excerpts_of", fail)
    assert findings() == []
    assert (health.counts["failed_lookups"], health.counts["internal_errors"]) == (1, 0)


def test_a_database_that_has_gone_is_not_called_busy_with_writing(tmp_path):
    with (
        closing(Database(tmp_path / "state.db", "direct")) as db,
        pytest.raises(DatabaseBusyError, match="is not there"),
    ):
        db.query("SELECT 1")
