"""`run`, as a process: how it starts, follows, stops and recovers."""

import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from tests.support.command import COMMAND, environment, eventually, records, run, running
from tests.support.growing import GrowingHome, Script
from tests.support.homes import Home
from tests.support.receiver import Receiver, attributes

TRACES_ONLY = {"OTEL_LOGS_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"}
# Under a limit on file size, Python would leave cut-off caches that break every later start.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def arguments(tmp_path, receiver):
    places = ("--home", tmp_path / "home", "--state-dir", tmp_path / "state")
    return ("run", *places, "--otlp-endpoint", receiver.url, "--no-web")


def recent_home(path):
    return Home(path, start=round(time.time()) - 500)


def calls(receiver):
    ids = (attributes(span).get("gen_ai.tool.call.id") for span in receiver.spans)
    return [call for call in ids if call]


def caught_up(sidecar):
    eventually(lambda: "Read the history" in sidecar.stderr)


def test_it_follows_and_a_signal_ends_it_with_status_0(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.turn(0, "s", "before")
    with running(*arguments) as sidecar:
        caught_up(sidecar)
        home.begin(10, "s", history=4)
        home.use_tool(10.01, "s", "during")
        eventually(lambda: calls(receiver) == ["before", "during"])
        sidecar.process.send_signal(signal.SIGTERM)
        assert sidecar.process.wait() == 0
    home.finish(12.1, "s")
    run(*arguments, "--once")
    assert sorted(receiver.span_ids) == sorted(
        span["span_id"] for span in records("spans", home.path)
    )


def test_a_home_and_a_profile_may_appear_late_and_homes_may_be_several(
    tmp_path, arguments, receiver
):
    other = recent_home(tmp_path / "other")
    other.turn(0, "o", "other home")
    with running(*arguments, "--home", other.path) as sidecar:
        caught_up(sidecar)
        assert "does not exist" in sidecar.stderr
        recent_home(tmp_path / "made").turn(0, "s", "late home")
        (tmp_path / "made").rename(tmp_path / "home")
        recent_home(tmp_path / "profiles/work").turn(0, "p", "late profile")
        (tmp_path / "profiles").rename(tmp_path / "home/profiles")
        eventually(lambda: len(calls(receiver)) == 3)
    profiles = {
        a.get("gen_ai.tool.call.id"): a["hermes.profile"] for a in map(attributes, receiver.spans)
    }
    assert profiles["late profile"] == "work"


def test_the_log_gives_the_plan_and_then_only_what_changes(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.turn(0, "s", "a")
    with running(*arguments, "--notify", f"{receiver.url}/hook", "--instance", "acme") as sidecar:
        caught_up(sidecar)
        opening = sidecar.stderr
        home.turn(10, "t", "b")
        # To its end: a home that goes while a turn is being joined draws a warning of its own.
        eventually(lambda: sum(span.name.startswith("invoke") for span in receiver.spans) == 2)
        assert (calls(receiver), sidecar.stderr) == (["a", "b"], opening)
        home.path.rename(tmp_path / "away")
        eventually(lambda: sidecar.stderr != opening)
        (tmp_path / "away").rename(home.path)
        eventually(lambda: "can be read" in sidecar.stderr)
        gone, _ = sidecar.stderr.removeprefix(opening).splitlines()
    assert f"Following {home.path} as 'acme'" in opening
    assert f"Alerts go to webhook 127.0.0.1:{receiver.port}." in opening
    assert f"{home.path} is not there" in gone


def test_a_first_start_exports_a_day_and_once_exports_the_rest(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.turn(-3 * 86_400, "s", "old")
    home.turn(0, "t", "new")
    with running(*arguments):
        eventually(lambda: calls(receiver))
    assert calls(receiver) == ["new"]
    run(*arguments, "--once")
    assert set(calls(receiver)) == {"new", "old"}


def test_once_keeps_a_running_turn_for_later(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.begin(0, "s")
    home.use_tool(0.01, "s", "a")
    run(*arguments, "--once")
    assert sorted(span.name for span in receiver.spans) == ["chat m", "execute_tool terminal"]


def test_once_fails_if_anything_was_not_delivered_and_keeps_it(tmp_path, arguments, receiver):
    recent_home(tmp_path / "home").turn(0, "s", "a")
    receiver.status = 401
    run(*arguments, "--once", status=1)
    receiver.status = 200
    run(*arguments, "--once")
    assert calls(receiver) == ["a"]


def test_bad_set_ups_are_refused_in_one_line(tmp_path, arguments):
    assert "does not exist" in run(*arguments, "--once", status=2).stderr
    home = recent_home(tmp_path / "home")
    home.turn(0, "s", "a")
    inside = run("run", "--home", home.path, "--state-dir", home.path / "state", status=2)
    assert "inside Hermes' home" in inside.stderr
    assert "not a Hermes home" in run(*arguments, "--home", home.path / "state.db", status=2).stderr
    with running(*arguments) as sidecar:
        caught_up(sidecar)
        assert run(*arguments, status=2).stderr.count("\n") == 1


def test_kills_lose_nothing_and_change_no_id(recording, tmp_path, arguments, receiver):
    script = Script(recording("0.19.0-delegate").home)
    writes = script.starting_at(time.time() - 500)
    home = GrowingHome(tmp_path / "home", script, rotate_at=9000)
    for start in range(0, len(writes), 120):
        with running(*arguments, env=TRACES_ONLY) as sidecar:
            caught_up(sidecar)
            for write in writes[start : start + 120]:
                home.write(write)
                time.sleep(0.003)
    home.close()
    run(*arguments, "--once")
    assert {
        span.span_id.hex(): (span.name, span.start_time_unix_nano // 10**8)
        for span in receiver.spans
    } == {
        span["span_id"]: (span["name"], round(span["start_ts"] * 1000) // 100)
        for span in records("spans", home.path)
    }


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_pauses_it_and_it_recovers(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.turn(0, "s", "before")
    with running(*arguments, env=TRACES_ONLY | NO_BYTECODE) as sidecar:
        eventually(lambda: calls(receiver))
        caught_up(sidecar)
        unlimited = resource.prlimit(sidecar.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(sidecar.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        home.turn(10, "t", "while full")
        eventually(lambda: "Paused" in sidecar.stderr)
        resource.prlimit(sidecar.process.pid, resource.RLIMIT_FSIZE, unlimited)
        eventually(lambda: "while full" in calls(receiver))
    assert calls(receiver).count("while full") == 1


@pytest.mark.parametrize("room", [0, 8_000, 200_000])
def test_once_on_a_full_disk_fails_in_words_and_loses_nothing(tmp_path, arguments, receiver, room):
    recent_home(tmp_path / "home").turn(0, "s", "a")
    done = subprocess.run(
        [*COMMAND, *arguments, "--once"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=environment(**NO_BYTECODE),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Free some space" in done.stderr.splitlines()[-1]
    run(*arguments, "--once")
    assert calls(receiver) == ["a"]


def test_a_corrupt_store_is_rebuilt_and_sends_nothing_again(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.turn(0, "s", "a")
    run(*arguments, "--once")
    store = tmp_path / "state/sidecar.db"
    with closing(sqlite3.connect(store)) as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = 'progress'"
        ).fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with store.open("r+b") as file:  # past the header, so that it is met only in use
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    home.turn(100, "t", "b")
    run(*arguments, "--once")
    assert calls(receiver) == ["a", "b"]


def test_a_copy_of_the_database_does_not_outlive_the_run(tmp_path, arguments, receiver):
    home = recent_home(tmp_path / "home")
    home.turn(0, "s", "a", "A private prompt")
    with running(*arguments, "--database", "copy"):
        eventually(lambda: calls(receiver))
    shutil.rmtree(home.path)
    recent_home(home.path).turn(10, "t", "b", "A private prompt")
    run(*arguments, "--database", "copy", "--once")
    files = [path for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert not [path for path in files if b"private prompt" in path.read_bytes()]
