"""`hermes-otel findings`, as a person and a script use it."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.command import COMMAND, environment, records, run, unread
from tests.support.homes import HOUR, JOB, SESSION, Home

HOSTILE = "HTTP 500: \x1b[2J\x9b31m see /srv/private " + "word 宽字 " * 40 + "x" * 200


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, database=False)
    home.begin_job()
    home.failed_call(HOSTILE, final=True)
    home.cron(f"Job '{JOB}' failed: RuntimeError: HTTP 500")
    home.wait(HOUR)
    with home.in_turn():
        home.info("Fallback activated: big → small (other)", logger="run_agent", tagged=True)
    return home


def arguments(home, *more):
    return ("findings", home.path, "--tz", "UTC", "--now", home.now + 600, *more)


def test_the_table_fits_a_pipe_and_puts_a_consequence_beneath_its_cause(home):
    out = run(*arguments(home)).stdout
    lines = out.splitlines()
    assert all(line.isprintable() and len(line) + line.count("宽") * 2 <= 80 for line in lines)
    assert out.index("provider_failure") < out.index("with it") < out.index("cron_failed")
    assert "/srv/private" in out
    assert lines[-1] == "2 alerts, 1 notice."


def test_json_has_the_documented_fields(home):
    done = run(*arguments(home, "--json", "--instance", "acme"))
    first, second, _ = map(json.loads, done.stdout.splitlines())
    assert all(line.isprintable() for line in done.stdout.splitlines())
    assert (first["schema"], first["instance"], first["layer"]) == (1, "acme", "environment")
    assert (second["cause_id"], second["trace_id"]) == (first["id"], first["trace_id"])
    assert "hermes-otel findings" not in first["next_step"]


def test_metadata_quotes_nothing_and_gives_the_command_that_does(home):
    first, *_ = found = records(*arguments(home, "--json", "--capture", "metadata"))
    assert "private" not in str(found)
    assert f"hermes-otel findings --session {first['session_id']}" in first["next_step"]


@pytest.mark.parametrize(("severity", "status"), [("notice", 1), ("suspect", 0)])
def test_fail_on_counts_what_is_selected(home, severity, status):
    done = run(*arguments(home, "--session", SESSION[-6:], "--fail-on", severity), status=status)
    assert done.stdout.splitlines()[-1] == "1 notice."


@pytest.mark.parametrize("form", [(), ("--json",)])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_does_not_open_the_gate(home, form, unbuffered):
    env = {"PYTHONUNBUFFERED": unbuffered}
    assert unread(*arguments(home, *form, "--fail-on", "alert"), env=env) == (1, "")
    assert unread(*arguments(home, *form), env=env) == (0, "")


def test_a_healthy_home_prints_no_data(recording):
    done = run("findings", recording("0.19.0-basic").home, "--fail-on", "notice")
    assert (done.stdout, done.stderr) == ("", "No findings.\n")


def test_a_bad_workspace_is_wrong_usage(home):
    assert run(*arguments(home, "--workspace", "nonsense"), status=2).stderr.count("\n") == 1


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(home, no_color, coloured):
    ours, theirs = pty.openpty()
    command = [*COMMAND, *map(str, arguments(home, "--session", SESSION))]
    subprocess.run(command, stdout=theirs, env=environment(NO_COLOR=no_color), check=True)
    out = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (b"model_fallback" in out, b"\x1b[" in out) == (True, coloured)
