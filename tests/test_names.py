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


@pytest.mark.parametrize(
    ("name", "result", "logged_as"),
    [
        ("read_file:CANARY.txt", "Tool '@@' does not exist. Available tools: terminal", None),
        ("web_search_CANARY_near_me", '{"error": "Unknown tool: @@"}', "@@"),
        ("CANARY.txt", """{"error": "'@@' is not a deferrable tool"}""", "tool_call"),
        ("CANARY.txt", '{"error": "arguments must be an object"}', "tool_call"),
    ],
)
def test_a_name_that_hermes_refuses_is_content(tmp_path, name, result, logged_as):
    home, result = Home(tmp_path / "home"), result.replace("@@", name)
    asked = ("tool_call", {"name": name}) if logged_as == "tool_call" else (name,)
    answered_as = (logged_as or name).replace("@@", name)
    home.begin(0, "s")
    for at in range(1, 7):
        home.call_line(at, "s", 0.5)
        home.asks(at + 0.004, "s", (f"c{at}", *asked))
        if logged_as:
            home.error_line(at + 0.02, "s", answered_as, 0.01, result)
        home.row(at + 0.03, "s", "tool", result, tool_call_id=f"c{at}", tool_name=answered_as)
    live = Live(home.path, detect=True, tz="UTC").settle()
    assert "CANARY" not in f"{live.saved} {live.open_spans} {live.findings}"
    home.finish(7, "s")
    tools = of_kind(live.finish(), "tool")
    timing = "measured" if logged_as else "unknown"
    assert [(t.name, t.timing) for t in tools] == [("execute_tool unknown_name", timing)] * 6
    assert "unknown_name" in {finding.subject for finding in live.findings.values()}
    assert "CANARY" not in f"{live.spans} {live.findings}"
    shown = of_kind(spans_of(home.path, capture="content", tz="UTC"), "tool")[0]
    assert json.loads(shown.content["gen_ai.tool.call.arguments"])["name"] == name


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("terminal", "Tool 'terminal' does not exist."),
        ("send_email", "Tool 'send_email' does not exist."),
        ("mcp_crm_find", '{"error": "Unknown tool: find"}'),
        ("skill_view", """{"error": "'taxes' does not exist"}"""),
    ],
)
def test_a_real_tool_or_a_plain_guess_keeps_its_name(tmp_path, name, result):
    home = Home(tmp_path)
    home.begin(0, "s")
    home.use_tool(0, "s", "c1", name, result=result)
    [tool] = of_kind(spans_of(tmp_path, tz="UTC"), "tool")
    assert tool.name == f"execute_tool {name}"


@pytest.mark.parametrize("model", ["claude-sonnet-4@20250514", "@cf/meta/llama-3.1", "qwen@v2.5"])
def test_a_model_with_an_at_sign_is_no_e_mail_address(tmp_path, model):
    home = Home(tmp_path)
    home.model = model
    home.turn(0, "s", "c1")
    assert of_kind(spans_of(tmp_path, tz="UTC"), "llm")[0].name == f"chat {model}"


@pytest.mark.parametrize(
    "session", ["the PROSE of a caller", '{"PROSE":1}', "<PROSE>", "ana.PROSE@example.com"]
)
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
