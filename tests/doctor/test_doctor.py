"""Each fault is put into a real recording, and `doctor` must name it and its remedy."""

import gzip
import os
import re
import socket
import sqlite3
from contextlib import closing

import pytest

from hermes_otel.doctor.tail import read_tail
from tests.support.command import eventually, records, run, running, unread
from tests.support.receiver import Answer, Receiver


@pytest.fixture
def home(recording):
    return recording("0.19.0-basic-tz").home


@pytest.fixture
def doctor(home, tmp_path):
    """Gives the checks by name. A flag given here overrides the same one before it."""

    def checks(*flags, status=0, env=None):
        usual = ("--home", home, "--state-dir", tmp_path / "state", "--listen", "127.0.0.1:0")
        found = records("doctor", "--json", *usual, *flags, status=status, env=env)
        assert all(check["remedy"] for check in found if check["status"] != "ok")
        return {check["check"]: check for check in found}

    return checks


def troubles(checks):
    return {name: check["status"] for name, check in checks.items() if check["status"] != "ok"}


def rewrite(path, pattern, replacement=""):
    path.write_text(re.sub(pattern, replacement, path.read_text(), flags=re.MULTILINE))


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_a_sound_set_up_passes_and_nothing_is_written(doctor, tmp_path):
    before = snapshot(tmp_path)
    checks = doctor()
    assert troubles(checks) == {}
    assert checks["zone"]["found"] == "UTC+05:30, inferred from the database"
    assert checks["Hermes"]["found"] == "about 0.19 (database schema 22)"
    assert checks["database"]["found"] == "45 messages so far, read in place, read-only"
    assert re.fullmatch(r"(9\d|100)% of the last 355 records understood", checks["lines"]["found"])
    assert snapshot(tmp_path) == before


def test_the_share_of_replies_in_a_language_that_is_not_read_is_given(doctor, home):
    assert doctor()["languages"]["found"].startswith("0% of the last ")
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        answers = "role = 'assistant' AND tool_calls IS NULL"
        ids = [one for (one,) in db.execute(f"SELECT id FROM messages WHERE {answers}")]
        for one in ids[:3]:
            db.execute("UPDATE messages SET content = 'メールを送りました。' WHERE id = ?", (one,))

    check = doctor()["languages"]

    assert check["status"] == "warn"
    assert check["found"].startswith(f"{3 / len(ids):.0%} of the last {len(ids)} replies")


def test_every_home_and_profile_is_reported_within_80_columns(recording, tmp_path):
    profiles, old = recording("0.19.0-profile").home, recording("0.13.0-gateway").home
    (profiles / "profiles/new\x1b[2J").mkdir()
    homes = ("--home", profiles, "--home", old, "--home", tmp_path / ("absent" * 20))
    flags = ("--no-web", "--state-dir", tmp_path / "state")
    text = run("doctor", *homes, *flags, status=2, env={"COLUMNS": "80"}).stdout
    assert max(map(len, text.splitlines())) <= 80
    for expected in ("Profile billing", "not used so far", "about 0.13", "To fix: Run Hermes"):
        assert expected in text
    assert "\x1b" not in text
    assert text.endswith("\n1 problem and 1 warning.\n")  # the old one's gateway is stopped


def level_in_config(home):
    (home / "config.yaml").write_text("logging:\n  level: warning\n")


def no_info_lines(home):
    rewrite(home / "logs/agent.log", r"^.{24}INFO.*\n")


def new_wording(home):
    rewrite(home / "logs/agent.log", "latency=", "took=")


def one_torn_line(home):
    log = home / "logs/agent.log"
    log.write_text(re.sub("provider=custom in=.*", "", log.read_text(), count=1))


def frozen_log(home):
    with (home / "logs/errors.log").open("a") as log:
        log.write("2027-01-01 00:00:00,000 WARNING gateway.run: still here\n")


def corrupt_database(home):
    (home / "state.db").write_bytes(b"damaged" * 1000)


def newer_hermes(home):
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute("UPDATE schema_version SET version = 99")


def lost_tool_lines(home):
    rewrite(home / "logs/agent.log", r"^.*: tool \S+ completed.*\n")


def renamed_column(home):
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute("ALTER TABLE sessions RENAME COLUMN parent_session_id TO parent")


def no_database(home):
    (home / "state.db").unlink()
    os.utime(home / "logs/agent.log", (0, 0))


def no_log(home):
    (home / "logs/agent.log").unlink()


def broken_files(home):
    (home / "config.yaml").write_text("logging: [")
    (home / "gateway_state.json").write_text("{")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (level_in_config, {"log level": "fail"}),
        (no_info_lines, {"log level": "fail", "lines": "warn", "zone": "warn"}),
        (new_wording, {"lines": "fail"}),
        (lost_tool_lines, {"lines": "fail"}),
        (renamed_column, {"database": "fail", "zone": "warn"}),
        (one_torn_line, {}),
        (frozen_log, {"logs": "fail"}),
        (corrupt_database, {"database": "fail", "zone": "warn"}),
        (newer_hermes, {"Hermes": "warn"}),
        (no_database, {"database": "warn", "zone": "warn"}),
        (no_log, {"logs": "warn"}),
        (broken_files, {"permissions": "warn"}),
    ],
)
def test_a_fault_in_the_home_is_named(doctor, home, fault, expected):
    os.utime(home / "logs/agent.log", (0, 0))
    fault(home)
    assert troubles(doctor(status=int("fail" in expected.values()))) == expected


def test_unknown_lines_are_given_as_shapes_with_no_value(doctor, home):
    rewrite(home / "logs/agent.log", r": conversation turn:", ": turn began:")
    lines = doctor(status=1)["lines"]
    assert lines["found"].endswith("has a new form: turn_start")
    first = lines["unknown_shapes"][0]
    shape = "turn began: session=… model=… provider=… platform=… history=… msg=…"
    assert (first["shape"], first["resembles"], first["level"]) == (shape, "turn_start", "INFO")


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (".", "permissions, database, Hermes, languages, logs, log level, lines, zone, sources"),
        ("logs", "logs, log level, lines, zone"),
        ("logs/agent.log", "logs, log level, lines, zone"),
        ("state.db", "database, Hermes, languages"),
        ("chat.jsonl", "transcripts"),
    ],
)
def test_it_takes_the_path_that_other_commands_take(home, tmp_path, part, expected):
    (home / "chat.jsonl").write_text('{"role": "user", "content": "Hello."}\n')
    found = records("doctor", home / part, "--json", "--no-web", "--state-dir", tmp_path / "state")
    assert ", ".join(one["check"] for one in found if one["subject"] != "Sidecar") == expected


def test_a_given_zone_is_held_against_the_evidence(doctor):
    assert doctor("--tz", "Asia/Kolkata")["zone"]["found"] == "Asia/Kolkata, as given"
    wrong = doctor("--tz", "Europe/Paris", status=1)["zone"]
    assert wrong["found"] == "Europe/Paris was given, but the database shows UTC+05:30"


def test_the_database_is_read_as_the_flag_says(doctor, home):
    assert doctor("--database", "copy")["database"]["found"].endswith("read in place, read-only")
    corrupt_database(home)
    log = home / "logs/agent.log"
    written = read_tail(log.parent).events[-1].ts + 3 * 3600
    os.utime(log, (written, written))
    checks = doctor("--database", "off")
    assert troubles(checks) == {}
    assert checks["zone"]["found"] == "UTC-03:00, inferred from when agent.log was written"


def test_only_the_end_of_a_long_log_is_read_and_backups_make_up_a_short_one(tmp_path):
    def lines(year, count):
        return b"%d-01-01 00:00:00,000 INFO cli: %s\n" % (year, b"x" * 65) * count

    (tmp_path / "agent.log.10").write_bytes(lines(2022, 10))
    (tmp_path / "agent.log.3").write_bytes(lines(2023, 100_000))
    (tmp_path / "agent.log.1.gz").write_bytes(gzip.compress(lines(2024, 10)))
    (tmp_path / "agent.log").write_bytes(lines(2025, 10))
    years = [event.stamp[:4] for event in read_tail(tmp_path).events]
    assert years[-21:] == ["2023"] + ["2024"] * 10 + ["2025"] * 10
    assert years[0] == "2023"
    assert len(years) < 11_000


@pytest.mark.usefixtures("bound_by_permissions")
@pytest.mark.parametrize(
    ("closed", "name", "status"),
    [
        ("state.db", "home", 2),
        ("logs/agent.log", "home", 2),
        ("logs", "home", 2),
        ("config.yaml", "permissions", 0),
        (".", "home", 2),
        ("../../state", "state", 2),
    ],
)
def test_what_is_closed_to_this_user_is_named(doctor, home, tmp_path, closed, name, status):
    (tmp_path / "state").mkdir()
    (path := (home / closed).resolve()).chmod(0)
    try:
        check = doctor(status=status)[name]
    finally:
        path.chmod(0o700)
    assert path.name in check["found"]
    assert "user" in check["remedy"]


def test_what_run_would_refuse_is_all_listed_at_once(doctor, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ("--listen", f"127.0.0.1:{taken.getsockname()[1]}", "--state-dir", home / "state")
        flags += ("--otlp-endpoint", "ftp://127.0.0.1", "--notify", "nonsense", "--since", "soon")
        checks = doctor(*flags, status=2)
    assert set(troubles(checks)) == {"state", "page", "settings", "destination", "notifier"}


def test_a_running_sidecar_is_no_fault(doctor, home, tmp_path):
    flags = ("--home", home, "--state-dir", tmp_path / "state", "--listen", "127.0.0.1:0")
    with running("run", *flags) as sidecar:
        eventually(lambda: "Read the history" in sidecar.stderr)
        checks = doctor("--listen", sidecar.url.removeprefix("http://"))
    assert "is in use" in checks["state"]["found"]


def test_destinations_and_notifiers_are_tried_and_get_no_data(doctor):
    with Receiver() as backend, Receiver() as hook:
        checks = doctor("--otlp-endpoint", backend.url, "--notify", hook.url)
    assert backend.url in checks["destination"]["found"]
    assert "reachable" in checks["notifier"]["found"]
    assert {(bool(r.body), r.has_data) for r in backend.attempts} == {(True, False)}
    assert hook.attempts == []


def test_a_receiver_that_wants_records_is_neither_failed_nor_called_well(doctor):
    with Receiver(lambda _: Answer(status=422)) as backend:
        assert troubles(doctor("--otlp-endpoint", backend.url)) == {"destination": "warn"}


def test_a_refused_key_and_a_dead_notifier_fail(doctor):
    with Receiver(lambda _: Answer(status=401)) as backend, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hook = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        checks = doctor("--otlp-endpoint", backend.url, "--notify", hook, status=1)
    assert troubles(checks) == {"destination": "fail", "notifier": "fail"}
    assert "401" in checks["destination"]["found"]


def test_a_closed_pipe_hides_no_failure(tmp_path):
    flags = ("--home", tmp_path / "absent", "--state-dir", tmp_path / "state", "--no-web")
    assert unread("doctor", *flags) == (2, "")


def test_a_log_file_may_have_any_name(home):
    pasted = home / "from the ticket.txt"
    pasted.write_bytes((home / "logs/agent.log").read_bytes())
    assert read_tail(pasted).events == read_tail(home / "logs/agent.log").events != []
