"""`state.db` is read without harm, through whatever is done to it."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing, contextmanager

import pytest

from hermes_otel.feed.source import DATABASE_WAIT_S
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.sources.database import Database
from tests.support.homes import Home
from tests.support.pipelines import Live, of_kind, spans_of, tools_by_id

# Locks belong to a process, so whoever plays Hermes must be another one.
OTHER_PROCESS = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for statement in sys.stdin:
    print(db.execute(statement).fetchall(), flush=True)
"""


@contextmanager
def hermes_connection(home):
    command = [sys.executable, "-c", OTHER_PROCESS, home.path / "state.db"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:

        def execute(statement):
            print(statement, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        execute.process = process
        yield execute


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.sql("PRAGMA journal_mode = WAL")
    home.turn(0, "s", "a")
    return home


def contents(home, ignore=()):
    files = (path for path in home.path.rglob("*") if path.is_file() and path.name not in ignore)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def measured(live):
    tools = tools_by_id(live.settle().spans)
    return [call for call, tool in tools.items() if tool.timing == "measured"]


@pytest.mark.parametrize("access", ["direct", "copy"])
def test_a_closed_database_gets_no_wal_and_no_shm(home, access):
    before = contents(home)
    assert list(tools_by_id(spans_of(home.path, database=access))) == ["a"]
    assert contents(home) == before


@pytest.mark.parametrize("access", ["direct", "copy"])
def test_rows_that_are_only_in_the_wal_are_read_and_nothing_is_changed(home, access):
    with hermes_connection(home) as execute:
        execute("SELECT count(*) FROM messages")
        live = Live(home.path, database=access).settle()
        home.turn(10, "s", "b", history=4)
        assert (home.path / "state.db-wal").stat().st_size
        before = contents(home, ignore=["state.db-shm"] if access == "direct" else [])
        assert measured(live) == ["a", "b"]
        assert contents(home, ignore=["state.db-shm"] if access == "direct" else []) == before
        live.pipeline.close()


def test_a_wal_left_by_a_crash_without_its_shm_is_read(home):
    with hermes_connection(home) as execute:
        execute("SELECT count(*) FROM messages")
        home.turn(10, "s", "b", history=4)
        execute.process.kill()
    (home.path / "state.db-shm").unlink()
    before = contents(home)
    assert list(tools_by_id(spans_of(home.path))) == ["a", "b"]
    assert contents(home) == before


def test_between_steps_no_lock_is_held(home):
    with hermes_connection(home) as execute:
        execute("UPDATE sessions SET model = 'n'")
        live = Live(home.path).settle()
        assert execute("PRAGMA wal_checkpoint(TRUNCATE)") == "[(0, 0, 0)]"
        assert execute("PRAGMA journal_mode = DELETE") == "[('delete',)]"  # needs sole use
    assert measured(live) == ["a"]


def test_rows_do_not_wait_for_a_log_that_only_chatters(home):
    live = Live(home.path).settle()
    home.session(100, "quiet")
    for at, role in ((100, "user"), (101, "assistant")):
        home.row(at, "quiet", role, "Hi")
    for second in range(8):
        home.log(100 + second, "GET /api/status", logger="hermes_cli.web_server")
        live.step(1)
    assert [turn.session_id for turn in of_kind(live.spans, "turn")] == ["s", "quiet"]


def test_the_logs_wait_for_a_locked_database(home):
    live = Live(home.path).settle()
    home.turn(10, "s", "b", history=4)
    with hermes_connection(home) as execute:
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("UPDATE sessions SET model = 'n'")
        assert measured(live) == ["a"]
    assert measured(live) == ["a", "b"]


def test_a_database_that_stays_unreadable_is_done_without_and_repeats_nothing_later(home):
    live = Live(home.path).settle()
    home.turn(10, "s", "b", "Second.", history=4)
    database = home.path / "state.db"
    good = database.read_bytes()
    database.write_bytes(b"garbage" * 999)
    live.step().step(DATABASE_WAIT_S + 1).settle()
    assert "is corrupt" in live.pipeline.feed.health["database"].problem
    assert len(of_kind(live.spans, "turn")) == 2
    database.write_bytes(good)
    home.turn(400, "s", "c", "Third.", history=8)
    assert measured(live) == ["a", None, "c"]
    assert len(of_kind(live.spans, "turn")) == 3
    assert live.pipeline.feed.health["database"].problem is None


def test_pruning_a_vacuum_and_a_migration_change_nothing(home):
    live = Live(home.path).settle()
    home.sql("DELETE FROM messages")
    home.sql("DELETE FROM sessions")
    home.sql("VACUUM")
    home.sql("ALTER TABLE messages ADD COLUMN observed INTEGER DEFAULT 0")
    home.sql("ALTER TABLE messages ADD COLUMN added_in_2027 TEXT")
    home.sql("UPDATE schema_version SET version = 31")
    home.row(9, "t", "user", "Said in the group, to someone else.", observed=1)
    home.turn(10, "t", "b")
    assert measured(live) == ["a", "b"]
    assert len(of_kind(live.finish(), "turn")) == 2


def test_rows_deleted_before_they_were_read_are_reported(home):
    live = Live(home.path).settle()
    home.turn(10, "gone", "b")
    home.sql("DELETE FROM messages WHERE session_id = 'gone'")
    home.turn(20, "t", "c")
    assert measured(live) == ["a", None, "c"]
    assert live.health.counts["rows_deleted_unread"] == 4


@pytest.mark.parametrize("turns_after", [1, 3], ids=["still shorter", "grown past the cursor"])
def test_a_database_restored_from_a_backup_is_read_on_without_repeats(home, tmp_path, turns_after):
    shutil.copy(home.path / "state.db", tmp_path / "backup.db")
    home.turn(10, "t", "b")
    home.turn(20, "u", "c")
    live = Live(home.path).settle()
    shutil.copy(tmp_path / "backup.db", home.path / "state.db")
    later = [f"new{number}" for number in range(turns_after)]
    for number, call in enumerate(later):
        home.turn(30 + 10 * number, call, call)
    assert measured(live.restart()) == ["a", "b", "c", *later]
    assert live.health.counts["database_replaced"] == 1


def test_the_oldest_schema_has_enough_columns(tmp_path):
    with sqlite3.connect(tmp_path / "old.db") as db:
        db.executescript("""
            CREATE TABLE schema_version (version); INSERT INTO schema_version VALUES (8);
            CREATE TABLE sessions (started_at, id, source); INSERT INTO sessions VALUES (1e9, 's', 'cli');
            CREATE TABLE messages (timestamp, content, role, session_id, id INTEGER PRIMARY KEY);
            INSERT INTO messages VALUES (1e9, 'Hi', 'user', 's', 1), (1e9 + 0.001, 'Ho', 'assistant', 's', 2);
        """)  # noqa: E501
    db.close()
    assert [(s.kind, s.status) for s in spans_of(tmp_path / "old.db")] == [
        ("llm", "ok"),
        ("turn", "ok"),
    ]


def test_structured_content_bad_bytes_and_broken_calls_cost_no_turn(home):
    home.session(10, "odd")
    home.row(10, "odd", "user", '\0json:[{"type": "text", "text": "See"}, {"type": "image_url"}]')
    home.row(11, "odd", "assistant", None, tool_calls='[{"name": "terminal", "arguments": {}}]')
    home.row(12, "odd", "tool", "")
    home.sql(
        "UPDATE messages SET content = CAST(x'6fff6b' AS TEXT) WHERE content = '' AND role = 'tool'"
    )
    home.row(13, "odd", "assistant", "Done.", tool_calls="[{not json")
    spans = [span for span in spans_of(home.path, capture="content") if span.session_id == "odd"]
    (turn,), (tool,) = of_kind(spans, "turn"), of_kind(spans, "tool")
    assert (turn.status, tool.content["gen_ai.tool.call.result"]) == ("ok", "o\ufffdk")
    assert "See\\n[image_url]" in turn.content["gen_ai.input.messages"]


def test_with_the_database_off_it_is_never_opened(home):
    (home.path / "state.db").write_bytes(b"garbage" * 999)
    assert list(tools_by_id(spans_of(home.path, database="off", tz="UTC"))) == [None]


def test_sessions_with_huge_settings_are_read_in_little_memory_and_keep_their_lineage(tmp_path):
    home = Home(tmp_path)
    home.session(0, "parent", ended_at=home.start + 1, end_reason="compression")
    for number, words in enumerate([3_000_000, *[40_000] * 30]):
        config = json.dumps({"prompt": "word " * words, "_delegate_from": "parent"})
        home.session(2, f"s{number}", parent_session_id="parent", model_config=config)
    with closing(Database(tmp_path / "state.db", "direct")) as database:
        tracemalloc.start()
        subagents = HermesDb(database, "state.db").subagents("parent")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert len(subagents) == 31
    assert peak < 8 << 20
