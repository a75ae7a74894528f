import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.command import records, run

ROW = re.compile(r" (~?[\d.]+ m?s|\?|unfinished)( +[━┅]+)?$")


@pytest.mark.parametrize("name", ["0.13.0-delegate", "0.19.0-gateway", "0.19.0-silent"])
def test_every_span_and_finding_is_drawn_once_within_80_columns(recording, name):
    recorded = recording(name)
    source = (recorded.home, "--now", recorded.day_after)
    lines = run("tree", *source, "--last", 99).stdout.splitlines()
    rows = [line for line in lines if ROW.search(line) and "  time  " not in line]
    assert len(rows) == len(records("spans", *source))
    drawn = re.findall(r"▲ \w+ (\w+)", "\n".join(lines))
    found = [one["kind"] for one in records("findings", *source, "--json") if one["trace_id"]]
    assert sorted(drawn) == sorted(found)
    assert max(map(len, lines)) == 80


def test_without_a_session_it_shows_the_latest_and_names_the_others(recording):
    home = recording("0.19.0-retries").home
    *earlier, latest = sorted({span["session_id"] for span in records("spans", home)})
    done = run("tree", home)
    assert re.findall(r"Session (\S+)", done.stdout) == [latest]
    assert "--session" in done.stderr
    assert all(session in done.stderr for session in earlier)


def test_a_session_that_compression_split_twice_in_a_turn_is_one_tree(recording):
    home = recording("0.19.0-compression-split").home
    first, last = sorted({span["session_id"] for span in records("spans", home)})
    tree = run("tree", home, "--session", last[-6:]).stdout
    assert tree.startswith(f"Session {first}")
    assert f"Continued as {last}\n3 turns" in tree


def test_wrong_use_exits_2_with_the_remedy(recording, tmp_path):
    home = recording("0.19.0-retries").home
    assert "stats --by session" in run("tree", home, "--session", "nobody", status=2).stderr
    ambiguous = run("tree", home, "--session", "_", status=2)
    *listed, error = ambiguous.stderr.splitlines()
    assert (len(listed), ambiguous.stdout) == (3, "")
    assert error == "hermes-otel: '_' is a part of 3 session ids. Give more of one."
    assert "does not exist" in run("tree", tmp_path / "absent", status=2).stderr


def test_content_is_shown_unless_a_flag_a_variable_or_the_file_says_otherwise(recording, tmp_path):
    def quotes(*flags, **env):
        return "/workspace" in run("tree", home, *flags, env=env).stdout

    home = recording("0.19.0-retries").home
    (quiet := tmp_path / "quiet.toml").write_text("capture = 'metadata'")
    (other := tmp_path / "other.toml").write_text("instance = 'acme'")
    assert quotes("--config", other)
    assert not quotes("--capture", "metadata")
    assert not quotes(HERMES_SIDECAR_CAPTURE="metadata")
    assert not quotes(HERMES_SIDECAR_CONFIG=str(quiet))
    assert quotes("--config", quiet, "--capture", "content")


def test_a_locale_without_unicode_gets_the_same_tree_in_ascii(recording):
    home = recording("0.19.0-retries").home
    plain = run("tree", home, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "\n|- terminal" in plain
    assert "\n`- reply" in plain
    assert list(map(len, plain.split("\n"))) == list(map(len, run("tree", home).stdout.split("\n")))


def test_a_real_chat_id_finds_its_session(recording):
    home = recording("0.19.0-gateway").home
    with closing(sqlite3.connect(f"file:{home}/state.db?immutable=1", uri=True)) as db:
        query = "SELECT id, chat_id FROM sessions WHERE source = 'telegram' ORDER BY started_at"
        session, chat = db.execute(query).fetchone()
    tree = run("tree", home, "--chat", chat, "--last", 99).stdout
    assert re.findall(r"Session (\S+)", tree) == [session]
    assert tree == run("tree", home, "--session", session).stdout
