"""At `metadata`, no conversation leaves inside a name."""

import json

import pytest

from tests.support.command import run
from tests.support.homes import JOB_ID, Home
from tests.support.pipelines import Live, comparable, of_kind, spans_of

SHORT, LONG = "CANARY biopsy", "Ask about the CANARY biopsy result and tell Ana wh"


def everything_at_metadata(home, tmp_path):
    state = tmp_path / "state"
    run("run", "--once", "--home", home.path, "--state-dir", state)
    spans = run("spans", home.path).stdout
    return spans, b"".join(file.read_bytes() for file in state.glob("sidecar.db*"))


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("prompt", [SHORT, LONG])
def test_a_job_without_a_name_goes_by_its_id(tmp_path, prompt, listed):
    home = Home(tmp_path / "home")
    home.jobs(*[{"name": prompt, "prompt": prompt if prompt == SHORT else "Edited."}] * listed)
    home.cron(f"Running job '{prompt}' (ID: {JOB_ID})")
    home.cron(f"Job '{prompt}' failed: RuntimeError: no luck", "ERROR")
    spans, stored = everything_at_metadata(home, tmp_path)
    [span] = map(json.loads, spans.splitlines())
    assert (span["name"], span["status"]) == (f"cron {JOB_ID}", "error")
    assert b"cron_failed" in stored
    assert b"CANARY" not in stored


@pytest.mark.parametrize(
    ("name", "seen", "shown"),
    [
        ("吃药", False, JOB_ID),
        ("https://clinic.test/ana", False, JOB_ID),
        ("nightly-backup", False, "nightly-backup"),
        ("Morning brief", True, "Morning brief"),
    ],
)
def test_a_deleted_job_keeps_a_name_that_is_one_word_or_was_listed(tmp_path, name, seen, shown):
    home = Home(tmp_path)
    home.jobs(*[{"name": name, "prompt": "Sum up the news."}] * seen)
    home.cron(f"Running job '{name}' (ID: {JOB_ID})")
    live = Live(tmp_path, tz="UTC").settle()
    home.jobs()
    home.cron(f"Job '{name}' failed: RuntimeError: no luck", "ERROR")
    [span] = of_kind(live.finish(), "cron")
    assert (span.name, span.status) == (f"cron {shown}", "error")


def test_text_in_the_place_of_a_name_or_an_id_does_not_leave(tmp_path):
    home, session = Home(tmp_path / "home"), "the PROSE of a caller"
    home.session(0, session, model="my PROSE model is here")
    home.row(0, session, "user", "Go.")
    for at, name in enumerate(['terminal command="cat CANARY"', "send<arg>CANARY</arg>"], start=1):
        call_id = f'{{"PROSE": {at}}}'
        call = {"id": call_id, "function": {"name": name, "arguments": "{}"}}
        home.row(at, session, "assistant", tool_calls=json.dumps([call]))
        result = f"Tool '{name}' does not exist."
        home.row(at + 0.5, session, "tool", result, tool_call_id=call_id, tool_name=name)
    home.reply(3, session)
    spans, stored = everything_at_metadata(home, tmp_path)
    assert spans.count("execute_tool malformed_name") == 2
    assert "CANARY" not in spans and "PROSE" not in spans
    assert b"CANARY" not in stored and session.encode() not in stored


@pytest.mark.parametrize("session", ["the PROSE of a caller", '{"PROSE":1}', "<PROSE>"])
def test_text_in_the_place_of_a_session_id_is_not_saved_and_its_turn_survives_a_restart(
    tmp_path, session
):
    home = Home(tmp_path)
    home.begin(0, session)
    home.use_tool(0, session, "c1")
    live = Live(tmp_path, detect=True, tz="UTC").settle()
    assert b"text-" in b"".join(live.saved.values())
    assert b"PROSE" not in b"".join(live.saved.values())
    home.finish(3, session)
    live.restart().settle().restart().settle()
    assert b"PROSE" not in b"".join(live.saved.values())
    assert comparable(live.finish()) == comparable(spans_of(tmp_path, tz="UTC"))
    assert live.findings == {}
