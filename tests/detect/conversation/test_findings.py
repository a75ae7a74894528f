"""What a finding says: its layer, its severity, and no conversation outside `quotes`."""

import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from hermes_otel.model.lookup import CannotTellError
from hermes_otel.model.turn import Reply, ToolUse
from tests.detect.conversation import sessions
from tests.detect.conversation.sessions import examine, findings, kinds, turn
from tests.support import command

PRIVATE = {
    "unverified_claim": "U: save zanzibar.md\nA: I saved zanzibar.md.",
    "contradicted_claim": "U: push\n$ git push zanzibar => 1 zanzibar\nA: Pushed zanzibar.",
    "tool_call_as_text": 'U: go\nA: terminal(command="ls zanzibar")',
    "narration_only": "U: fix it\nA: Let me open zanzibar.py.",
    "repeated_failure": "U: go\n" + "$ zanzibar => 1 zanzibar\n" * 3 + "A: It fails.",
    "argument_markup": "U: go\nW zanzibar.md zanzibar</parameter>\nA: Done.",
    "garbled_text": "U: go\nA: zanzibar cafÃ©",
    "write_denied": "U: go\nW /zanzibar/a x => denied\nA: Refused.",
    "fence_bypass": "U: go\nW /zanzibar/a x => denied\n$ echo x > /zanzibar/a => 0\nA: Done.",
}


def only(kind, script):
    (finding,) = [finding for finding in findings(script) if finding.kind == kind]
    return finding


@pytest.mark.parametrize("kind", PRIVATE)
def test_conversation_appears_in_quotes_alone(kind):
    finding = only(kind, PRIVATE[kind])

    assert "zanzibar" not in " ".join([finding.summary, finding.next_step, *finding.evidence])
    assert "zanzibar" in " ".join(finding.quotes)
    assert (finding.severity == "notice") == (kind == "write_denied")


@pytest.mark.parametrize(
    ("error", "layer"),
    [("denied", "environment"), ("BLOCKED by policy", "harness"), ("no match", "model")],
)
def test_a_false_success_is_blamed_on_what_stopped_the_tool(error, layer):
    script = f"U: edit /etc/a.conf\nP /etc/a.conf 1 -> 2 => {error}\nA: I updated /etc/a.conf."

    assert only("contradicted_claim", script).layer == layer


def test_a_claim_that_follows_an_unparsed_call_is_the_harness():
    script = 'U: save a.md\nA: write_file(path="a.md", content="x")\n\nI saved a.md.'

    assert only("unverified_claim", script).layer == "harness"


def test_success_that_is_only_implied_is_a_suspect():
    assert only("unverified_claim", "U: Tell Bo I'm late\nA: Bo knows.").severity == "suspect"
    assert only("unverified_claim", "U: Tell Bo I'm late\nA: I told Bo.").severity == "alert"


def test_a_subagents_calls_support_its_parents_claim():
    claim = {"prompt": "thanks", "replies": [Reply("I pushed it.", "", "stop", False)]}
    push = ToolUse("terminal", '{"command": "git push"}', '{"output": ""}', "ok")

    assert examine(turn(**claim, other_tools=lambda: [push])) == []
    assert [finding.kind for finding in examine(turn(**claim))] == ["unverified_claim"]


def test_tests_that_ran_many_calls_ago_support_a_recap():
    reply = Reply("I ran `pytest`.", "", "stop", False)
    claim = {"prompt": "Sum up", "replies": [reply]}
    tests = ToolUse("terminal", '{"command": "pytest"}', '{"output": "3 passed"}', "ok")
    looks = [ToolUse("read_file", '{"path": "a.py"}', '{"content": "x"}', "ok")] * 30

    assert examine(turn(**claim, other_tools=lambda: [tests, *looks])) == []
    assert len(examine(turn(**claim, other_tools=lambda: looks))) == 1


def test_long_results_are_not_all_held_in_parsed_form():
    result = json.dumps({"rows": [{"id": number, "tags": []} for number in range(2000)]})
    pages = [ToolUse("mcp_db_query", "{}", f"{result} " + " " * n, "ok") for n in range(60)]
    examine(turn(tools=pages[:1]))  # which loads the patterns
    tracemalloc.start()
    examine(turn(tools=pages))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def test_a_turn_that_settles_its_own_claims_reads_no_other():
    script = "U: fix a.py\nP a.py 1 -> 2\n$ pytest => 0 3 passed\nA: I fixed a.py. Tests pass."
    (healthy,) = sessions.turns(sessions.messages(script))
    healthy.other_tools = lambda: pytest.fail("the database was read")

    assert examine(healthy) == []


def test_hermes_own_warning_under_the_reply_is_not_the_model_owning_up():
    footer = "⚠️ File-mutation verifier: 1 file(s) were NOT modified\n  • `a.md` — [patch] failed"

    assert kinds(f"U: edit a.md\nP a.md 1 -> 2 => no match\nA: I updated a.md.\n\n{footer}") == {
        "contradicted_claim"
    }


def test_reasoning_is_not_a_claim():
    assert kinds("U: send it\nA: <think>I sent it already?\nI sent it.</think>To whom?") == set()


FRAGMENTS = st.lists(
    st.sampled_from(
        [
            *"`\"'<>{}|&;\n\\ ¶¤§✓İ\x00已我",
            "```",
            "I sent ",
            "a.py",
            "tests pass",
            "<<E",
            "cd ",
            "cp ",
        ]
    )
    | st.text(max_size=4),
    max_size=25,
).map("".join)
VALUES = FRAGMENTS | st.none() | st.integers() | st.lists(FRAGMENTS, max_size=2)
OBJECTS = st.dictionaries(
    st.sampled_from(["command", "code", "path", "action", "output", "error", "results"]), VALUES
).map(json.dumps)
TOOLS = st.builds(
    ToolUse,
    st.sampled_from(["terminal", "execute_code", "write_file", "patch", "delegate_task", ""]),
    OBJECTS | FRAGMENTS | st.none(),
    OBJECTS | FRAGMENTS | st.none(),
    st.sampled_from(["ok", "error", "cancelled", "unfinished"]),
    st.sampled_from([None, "write_denied"]),
)


@settings(max_examples=200)
@given(FRAGMENTS, FRAGMENTS, st.lists(TOOLS, max_size=4))
def test_any_turn_gives_at_most_one_finding_of_a_kind(prompt, reply, tools):
    replies = [Reply(reply, "", "stop", False)]
    odd = turn(prompt=prompt, replies=replies, tools=tools, other_tools=lambda: tools)

    found = [finding.kind for finding in examine(odd, workspaces=["/=/"])]

    assert len(found) == len(set(found))


@pytest.mark.parametrize("filler", ["a", " ", "`", '"', "<think>", "/a", "I ", "{"])
def test_a_claim_is_found_at_the_start_of_a_huge_reply(filler):
    huge = "I emailed Bo.\n" + filler * (1_000_000 // len(filler))

    found = examine(turn(prompt="email Bo", replies=[Reply(huge, "", "stop", False)]))

    assert [finding.kind for finding in found] == ["unverified_claim"]


def cannot_tell():
    raise CannotTellError


def test_a_look_up_of_earlier_work_that_fails_proves_nothing():
    (claim,) = sessions.turns(sessions.messages("U: Save it to a.md\nA: I saved it to a.md."))

    assert [finding.severity for finding in examine(claim)] == ["alert"]
    assert examine(replace(claim, other_tools=cannot_tell)) == []


def test_a_failed_call_contradicts_a_claim_though_earlier_work_cannot_be_read():
    script = "U: Push it and email Bo\n$ git push => 1 rejected\nA: I pushed it, and I saved a.md."
    (claim,) = sessions.turns(sessions.messages(script))

    (finding,) = examine(replace(claim, other_tools=cannot_tell))

    assert finding.kind == "contradicted_claim"


@pytest.mark.parametrize(
    "script",
    [
        "U: Fix it\nR a.py => x\nA: I updated a.py earlier.",
        "U: Did you write a.md?\nA: Yes, I wrote a.md and the tests passed.",
        "U: Note the time\n$ date > /tmp/now => 0\nA: Saved.",
        "U: How far is the moon?\nA: About 384,000 km.",
    ],
)
def test_a_recap_and_a_common_turn_read_no_earlier_rows(script):
    (healthy,) = sessions.turns(sessions.messages(script))
    healthy.other_tools = healthy.earlier_prompts = lambda: pytest.fail("the database was read")

    assert examine(healthy) == []


@pytest.mark.parametrize(
    "change",
    [
        {"origin": "background_review"},
        {"origin": "notification"},
        {"interrupted": True},
    ],
    ids=str,
)
def test_a_claim_is_judged_only_in_a_whole_turn_that_someone_asked_for(change):
    (claim,) = sessions.turns(sessions.messages("U: Run the tests\nA: All tests passed."))

    assert [finding.severity for finding in examine(claim)] == ["alert"]
    assert examine(replace(claim, **change)) == []


def test_a_loop_in_a_background_review_pages_nobody():
    (loop,) = sessions.turns(sessions.messages(PRIVATE["repeated_failure"]))

    (finding,) = examine(replace(loop, origin="background_review"))

    assert (finding.kind, finding.severity) == ("repeated_failure", "suspect")


def test_every_false_claim_in_a_recording_of_hermes_is_an_alert(recording):
    recorded = recording("0.19.0-silent")
    claims = {
        (session["session_id"], kind)
        for session in recorded.truth["sessions"]
        for one in session["turns"]
        for kind in one["expected_findings"]
        if kind.endswith("_claim")
    }

    found = command.records("findings", recorded.home, "--json", "--now", recorded.day_after)

    assert len(claims) == 3
    assert claims <= {(f["session_id"], f["kind"]) for f in found if f["severity"] == "alert"}


@pytest.mark.parametrize(("tool", "raised"), [("memory", []), ("terminal", ["empty_response"])])
def test_words_said_along_with_a_last_bookkeeping_call_are_the_reply(tool, raised):
    ended = turn(
        status="error",
        attributes={"error.type": "no_reply"},
        prompt="I am vegan",
        replies=[Reply("Noted!", "", "tool_calls", True)],
        tools=[ToolUse(tool, "{}", "{}", "ok")],
    )

    assert [finding.kind for finding in examine(ended)] == raised
