"""`spans`, and what every command does with files as people really save them."""

import gzip
import json
import random
import sqlite3

import pytest

from hermes_otel.model.health import Health
from tests.support.command import records, run, unread
from tests.support.pipelines import comparable, spans_of

PROMPT = b"ada@vps:~$ cat the-file\n"
SAVED_AS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "UTF-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE without a mark": lambda data: data.decode().encode("utf-16-be"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "pasted prompt": lambda data: PROMPT + data,
    "bracketed prompt": lambda data: b"[ada@vps ~]$ cat it\n" + data + b"[ada@vps ~]$ ",
    "no last newline": lambda data: data.rstrip(),
    "gzip": gzip.compress,
    "gzip of UTF-16": lambda data: gzip.compress(data.decode().encode("utf-16")),
}
LOG, LINES = "logs/agent.log", "sessions/20261225_035532_8e5828f8.jsonl"
SNAPSHOT = "sessions/session_api-fe448f679492bc6e.json"


@pytest.fixture
def home(recording):
    return recording("0.13.0-gateway").home


def read(path, **given):
    return comparable(spans_of(path, tz="UTC", **given))


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", [LOG, LINES, SNAPSHOT])
def test_a_file_gives_the_same_spans_however_it_was_saved(home, name, form):
    path = home / name
    clean = read(path)
    path.write_bytes(SAVED_AS[form](path.read_bytes()))
    assert clean
    assert read(path) == clean


@pytest.mark.parametrize("form", SAVED_AS)
def test_so_does_a_home_whose_logs_were_saved_so(home, form):
    clean = read(home)
    for path in home.glob("logs/*.log"):
        path.write_bytes(SAVED_AS[form](path.read_bytes()))
    assert read(home) == clean


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_may_stand_in_place_of_lines(home, indent):
    path = home / LINES
    clean = read(path)
    path.write_text(json.dumps([*map(json.loads, path.read_text().splitlines())], indent=indent))
    assert read(path) == clean


@pytest.mark.parametrize(
    "damage",
    [lambda line: line[:90] + b"\n", lambda line: line[:90], lambda line: line[:40] + b"\n"],
    ids=["torn", "torn and run into the next", "torn in its header"],
)
def test_a_torn_log_line_costs_that_line_alone(recording, damage):
    log = recording("0.19.0-basic").home / LOG
    lines = log.read_bytes().splitlines(keepends=True)
    number = max(n for n, line in enumerate(lines) if b"API call #" in line)
    log.write_bytes(b"".join(lines[:number] + lines[number + 1 :]))
    without = read(log)
    lines[number] = damage(lines[number])
    log.write_bytes(b"".join(lines))
    health = Health()
    assert read(log, health=health) == without
    assert health.counts["torn_lines"]


def test_a_torn_record_and_bad_bytes_cost_their_own_lines_with_a_warning(home):
    path = home / LINES
    lines = path.read_bytes().splitlines(keepends=True)
    clean = records("spans", path)
    lines[1] = lines[1].replace(b"merge", b"m\xffrge")
    path.write_bytes(b"".join([*lines, lines[2][:50]]))
    done = run("spans", path)
    assert [json.loads(line) for line in done.stdout.splitlines()] == clean
    assert ["line 2: replaced bytes" in done.stderr, "not whole JSON" in done.stderr] == [True] * 2


def test_json_nested_past_all_reason_is_refused_by_itself(home):
    path = home / LINES
    clean, health = read(path), Health()
    with path.open("a") as file:
        file.write('{"role": "user", "content": ' + "[" * 100_000 + "\n")
    assert read(path, health=health) == clean
    assert health.counts["oversized_records"] == 1


def corrupt(home):
    data = bytearray((home / "state.db").read_bytes())
    data[100:] = random.Random(1).randbytes(len(data) - 100)
    (home / "state.db").write_bytes(data)
    return home


def foreign_database(home):
    db = sqlite3.connect(home / "other.db")
    db.execute("CREATE TABLE messages (body)")
    db.close()
    return home / "other.db"


def written(name, data):
    def make(home):
        (home / name).write_bytes(data)
        return home / name

    return make


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda home: home / "nowhere", "does not exist"),
        (lambda home: (home / "empty").mkdir() or home / "empty", "holds no Hermes logs"),
        (lambda home: home / "cron", "holds no Hermes logs"),
        (written("empty.log", b""), "is empty"),
        (written("syslog", b"Jul 21 09:40:00 vps sshd[1]: Accepted\n"), "not a file that Hermes"),
        (written("package.json", b'{"name": "left-pad"}\n'), "not a file that Hermes"),
        (written("photo.png", random.Random(1).randbytes(5000)), "not a file that Hermes"),
        (foreign_database, "not a Hermes database"),
        (corrupt, "is corrupt"),
        (lambda home: corrupt(home) / "state.db", "is corrupt"),
    ],
)
def test_unusable_input_gets_one_line_and_status_2(home, make, cause):
    done = run("spans", make(home), status=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert cause in done.stderr


@pytest.mark.usefixtures("bound_by_permissions")
@pytest.mark.parametrize("closed", ["", "state.db", "logs", "logs/agent.log"])
def test_what_is_closed_to_us_gets_one_line_and_status_2(home, closed):
    (home / closed).chmod(0)
    done = run("spans", home, status=2)
    (home / closed).chmod(0o700)
    assert done.stderr.count("\n") == 1
    assert "Permission denied. Run as Hermes' own user." in done.stderr


def test_a_reader_that_leaves_early_is_no_error(home):
    assert unread("spans", home) == (0, "")


def test_an_unknown_zone_is_named(home):
    assert "'Mars/Olympus'" in run("spans", home, "--tz", "Mars/Olympus", status=2).stderr


def test_the_output_has_the_documented_fields_and_no_text(home):
    done = run("spans", "--instance", "acme", env={"HERMES_HOME": str(home)})
    tool = next(s for s in map(json.loads, done.stdout.splitlines()) if s["kind"] == "tool")
    assert list(tool) == [
        *("schema", "trace_id", "span_id", "parent_id", "kind", "name", "session_id", "profile"),
        *("start_ts", "end_ts", "duration_ms", "timing", "status", "attributes"),
    ]
    assert tool["attributes"]["hermes.instance"] == "acme"
    assert "/workspace" not in done.stdout
    assert "/workspace" in run("spans", home, "--capture", "content").stdout


@pytest.mark.parametrize("name", ["spans", "stats"])
def test_a_filter_that_matches_nothing_exits_0_as_in_the_first_release(home, name):
    done = run(name, home, "--session", "nonesuch")
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_spans_are_chosen_by_session_chat_and_time(home):
    every = records("spans", home)
    by_session = records("spans", home, "--session", "cb528f03")
    assert by_session == [span for span in every if "cb528f03" in span["session_id"]]
    by_chat = records("spans", home, "--chat", "372717922")
    assert [span["span_id"] for span in by_chat] == [span["span_id"] for span in by_session]
    end = max(span["end_ts"] for span in every)
    assert len(records("spans", home, "--since", "1s", "--now", end)) == 1
