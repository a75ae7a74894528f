"""Whose turn it is, and that a call in several files or sessions is one span."""

import json
from collections import Counter

import pytest

from tests.support.homes import T0, Home, iso, shell_result
from tests.support.pipelines import CALL_ID, of_kind, spans_of

REVIEW = "Review the conversation above and consider saving to memory if appropriate."
SUMMARY = {"role": "user", "content": "[CONTEXT COMPACTION] Earlier turns were compacted."}
GAVE_UP = "API call failed after 3 retries. HTTP 503: busy | provider=p model=m msgs=2 tokens=~9"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", database=False)


def unique(name):
    return f"call_{name:_>24}"


def user(text):
    return {"role": "user", "content": text}


def reply(text="Done."):
    return {"role": "assistant", "content": text, "finish_reason": "stop"}


def call(call_id):
    request = {"id": call_id, "function": {"name": "terminal", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": call_id, "content": shell_result()}
    return [{"role": "assistant", "tool_calls": [request], "finish_reason": "tool_calls"}, result]


def turn(name):
    return [user(f"Do {name}."), *call(unique(name)), reply(f"Did {name}.")]


def snapshot(home, session, messages, at=0):
    document = {"session_id": session, "session_start": iso(T0 + at), "messages": messages}
    home.write(f"sessions/session_{session}.json", json.dumps(document))


def dump(home, session, messages, number=0):
    error = {"status_code": 503, "type": "InternalServerError", "message": "busy"}
    document = {"session_id": session, "timestamp": iso(T0), "error": error}
    name = f"sessions/request_dump_{session}_20260721_094000_{number}.json"
    home.write(name, json.dumps(document | {"request": {"body": {"messages": messages}}}))


def counted(home):
    """The calls by their short names, and the turns by session, origin and status."""
    spans = spans_of(home.path, tz="UTC")
    calls = sorted(tool.attributes[CALL_ID].rpartition("_")[2] for tool in of_kind(spans, "tool"))
    turns = of_kind(spans, "turn")
    return calls, Counter(
        (t.session_id, t.attributes["hermes.turn.origin"], t.status) for t in turns
    )


def test_each_of_many_reviews_adds_only_its_own_turn(home):
    history = [user("Hello."), reply("Hello!")]
    for number in range(8):
        history += turn(str(number))
        snapshot(home, f"review{number}", [*history, user(REVIEW), reply("Nothing.")], 10 + number)
    snapshot(home, "chat", history)
    reviews = {(f"review{number}", "background_review", "ok"): 1 for number in range(8)}
    assert counted(home) == (list("01234567"), {("chat", "user", "ok"): 9} | reviews)


def test_a_review_of_a_session_in_the_database_adds_only_its_own_turn(tmp_path):
    home = Home(tmp_path / "home")
    home.turn(0, "chat", "a")
    snapshot(
        home, "review", [user("Go."), *call("a"), reply(), user(REVIEW), *call("r"), reply()], 4
    )
    turns = {("chat", "user", "ok"): 1, ("review", "background_review", "ok"): 1}
    assert counted(home) == (["a", "r"], turns)


def test_a_review_that_overwrote_its_sessions_snapshot_keeps_the_history_and_joins_its_lines(home):
    home.start_line(5, "chat", REVIEW, history=4)
    home.call_line(6, "chat")
    home.end_line(6.1, "chat")
    snapshot(home, "chat", [*turn("a"), user(REVIEW), reply()])
    turns = {("chat", "user", "ok"): 1, ("chat", "background_review", "ok"): 1}
    assert counted(home) == (["a"], turns)


def test_a_continuation_that_names_no_parent_adds_only_what_is_new(home):
    halfway = [user("Do c."), *call(unique("c"))]
    snapshot(home, "first", [*turn("a"), *turn("b"), *halfway])
    rest = [*call(unique("d")), reply(), *turn("e")]
    snapshot(home, "second", [*turn("a")[:3], SUMMARY, *halfway, *rest])
    calls, turns = counted(home)
    assert (calls, turns["second", "user", "ok"]) == (list("abcde"), 2)
    assert not [status for *_, status in turns if status == "error"]


def test_runs_of_a_job_that_repeat_each_other_are_all_counted(home):
    for number in range(3):
        snapshot(
            home, f"run{number}", [user("Check."), *call("call_0123456789ab"), reply()], number
        )
    assert len(counted(home)[0]) == 3


def test_a_session_in_several_files_has_the_union_of_their_calls(home):
    noted = [user("[Ada] Do b."), reply("Did b!")]
    lines = [json.dumps(message) for message in (*turn("a"), *noted, *turn("d"))]
    home.write("sessions/s.jsonl", "\n".join(lines))
    snapshot(home, "s", [SUMMARY, *turn("d"), *turn("e")])
    dump(home, "s", [*turn("a"), *turn("b"), *turn("c")[:3]])
    calls, turns = counted(home)
    assert calls == list("abcde")
    assert turns == {("s", "user", "ok"): 4, ("s", "user", "error"): 1}


def test_a_dump_of_a_request_that_was_answered_after_all_is_no_failure(home):
    dump(home, "s", turn("a")[:3])
    snapshot(home, "s", turn("a"))
    assert counted(home) == (["a"], {("s", "user", "ok"): 1})


@pytest.mark.parametrize("sent", ["Go.", "[Context for this message] Go."])
def test_a_dump_is_the_same_failure_as_its_logged_turns(home, sent):
    home.start_line(0, "s", "Go.", history=4)
    home.log(9, GAVE_UP, "s", "ERROR")
    dump(home, "s", [*turn("a"), user(sent)])
    assert counted(home) == (["a"], {("s", "user", "ok"): 1, ("s", "user", "error"): 1})
    assert [one.status for one in of_kind(spans_of(home.path), "llm")].count("error") == 1


def test_a_copy_is_told_by_its_uid_though_its_text_has_changed(tmp_path):
    home = Home(tmp_path / "home", release="0.22")
    home.row(0, "s", "user", "Go.", message_uid="u1")
    home.reply(2, "s")
    home.row(0, "s", "user", "Go. [shortened]", message_uid="u1")
    assert counted(home) == ([], {("s", "user", "ok"): 1})


@pytest.mark.parametrize(
    ("following", "after", "status"),
    [
        ("No, the CSV.", 4, "cancelled"),
        (
            "[System note: Your previous turn was interrupted before you could.] Hi",
            900,
            "cancelled",
        ),
        ("Hello?", 900, "unfinished"),
    ],
)
def test_without_a_log_the_next_prompt_tells_an_interrupted_turn(
    tmp_path, following, after, status
):
    home = Home(tmp_path / "home")
    home.row(0, "s", "user", "Go.")
    home.asks(1, "s", ("a", "terminal"))
    home.result(2, "s", "a", shell_result())
    home.row(2 + after, "s", "user", following)
    home.reply(4 + after, "s")
    assert [turn.status for turn in of_kind(spans_of(home.path), "turn")] == [status, "ok"]


def test_hermes_own_notes_are_no_prompts_and_no_replies(home):
    notice = user("[SYSTEM: MCP servers have been reloaded. 4 MCP tool(s) now available.]")
    sent = {"role": "assistant", "content": "[Sent audio attachment]"}
    snapshot(home, "s", [notice, user("Hi."), reply(), sent, notice])
    assert [(s.kind, s.status) for s in spans_of(home.path)] == [("llm", "ok"), ("turn", "ok")]


def test_a_review_whose_start_has_rotated_away_is_told_by_its_budget(home):
    home.call_line(1, "s")
    counts = "api_calls=16/16 budget=16/16 tool_turns=9 last_msg_role=tool response_len=0 session=s"
    home.log(2, f"Turn ended: reason=max_iterations_reached(16/16) model=m {counts}", "s")
    assert counted(home)[1] == {("s", "background_review", "error"): 1}
