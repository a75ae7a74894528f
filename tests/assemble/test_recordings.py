"""Spans against the truth about what real Hermes did."""

import shutil
from collections import Counter

import pytest

from tests.support import recordings
from tests.support.growing import GrowingHome, Script
from tests.support.pipelines import CALL_ID, Live, comparable, of_kind, spans_of, tools_by_id

LOGGED = [name for name in recordings.NAMES if "oneshot" not in name]


def true_tools(recorded):
    saved = [turn for turn in recorded.turns if not turn.get("unsaved")]
    return {tool["tool_call_id"]: tool for turn in saved for tool in turn["tools"]}


def assert_well_formed(spans):
    by_id = {span.span_id: span for span in spans}
    assert len(by_id) == len(spans)
    for span in spans:
        assert span.start_ts <= span.end_ts
        if span.parent_id is None:
            assert span.kind not in ("llm", "tool")
            continue
        parent = by_id[span.parent_id]
        assert parent.trace_id == span.trace_id
        assert parent.start_ts <= span.start_ts
        assert span.end_ts <= parent.end_ts or parent.kind == "tool"


@pytest.mark.parametrize("name", LOGGED + recordings.RECENT)
def test_every_tool_call_has_its_id_its_status_and_its_true_times(recording, name):
    recorded = recording(name)
    spans = spans_of(recorded.home)
    assert_well_formed(spans)
    saved = [span for span in spans if "hermes.background_review" not in span.attributes]
    tools, truth = tools_by_id(saved), true_tools(recorded)
    assert tools.keys() == truth.keys()
    # That recording was made under load: Hermes' own logged time of one call is 0.088 s off.
    slack_s = 0.1 if name == "0.22.2-gateway" else 0.08
    for call_id, true in truth.items():
        span = tools[call_id]
        assert span.name == f"execute_tool {true['name']}"
        if true["status"] == "killed":
            assert (span.status, span.duration_ms) == ("unfinished", None)
        else:
            assert (span.status, span.timing) == (true["status"], "measured")
            assert (span.start_ts, span.end_ts) == pytest.approx(
                (true["start"], true["end"]), abs=slack_s, rel=0
            )


@pytest.mark.parametrize("name", [*recordings.NAMES, "0.22.2-compression-split"])
def test_every_turn_has_its_calls_and_no_others(recording, name):
    recorded = recording(name)
    spans = spans_of(recorded.home)
    for session in recorded.truth["sessions"]:
        turns = [t for t in of_kind(spans, "turn") if t.session_id == session["session_id"]]
        assert len(turns) == len(session["turns"])
        for span, turn in zip(turns, session["turns"], strict=True):
            children = [child for child in spans if child.parent_id == span.span_id]
            assert Counter(call.status for call in of_kind(children, "llm")) == Counter(
                call["status"] for call in turn["llm_calls"]
            )
            assert {tool.attributes[CALL_ID] for tool in of_kind(children, "tool")} == {
                tool["tool_call_id"] for tool in turn["tools"]
            }


def test_a_turn_that_failed_is_never_ok(recording):
    turns = of_kind(spans_of(recording("0.19.0-silent").home), "turn")
    outcomes = [(t.status, t.attributes.get("error.type")) for t in turns if t.status != "ok"]
    assert outcomes == [
        ("error", "empty_response"),
        ("error", "truncated_response"),
        ("error", "iteration_limit"),
        ("unfinished", None),
    ]


def test_each_attempt_is_a_span_and_the_answered_one_starts_after_the_back_off(recording):
    calls = of_kind(spans_of(recording("0.19.0-retries").home), "llm")
    limited, answered = calls[1:3]
    assert limited.attributes["error.type"] == "rate_limit"
    assert limited.attributes["http.response.status_code"] == 429
    assert answered.start_ts == pytest.approx(limited.end_ts + 2.0, abs=0.01, rel=0)
    assert (answered.attributes["hermes.llm.attempt"], answered.timing) == (2, "inferred")
    fallback = next(call for call in calls if call.name == "chat orchard-small")
    assert fallback.attributes["hermes.llm.fallback_from"] == "orchard-large"
    assert fallback.duration_ms < 1500  # Hermes logs 10.5 s


@pytest.mark.parametrize("name", ["0.13.0-delegate", "0.19.0-delegate", "0.19.0-nested"])
@pytest.mark.parametrize("source", ["", "state.db"])
def test_a_subagent_is_a_child_of_the_call_that_started_it(recording, name, source):
    recorded = recording(name)
    spans = spans_of(recorded.home / source)
    assert_well_formed(spans)
    by_id = {span.span_id: span for span in spans}
    parents = {
        turn.session_id: (by_id[turn.parent_id].name, by_id[turn.parent_id].session_id)
        for turn in of_kind(spans, "turn")
        if turn.attributes["hermes.turn.origin"] == "subagent"
    }
    assert parents == {
        session["session_id"]: ("execute_tool delegate_task", session["parent_session_id"])
        for session in recorded.truth["sessions"]
        if session["relation"] == "subagent"
    }


@pytest.mark.parametrize("name", ["0.13.0-gateway", "0.16.0-gateway", "0.19.0-gateway"])
def test_messages_and_cron_runs_hold_their_turns_and_say_how_delivery_went(recording, name):
    spans = spans_of(recording(name).home)
    parents = {turn.parent_id: turn for turn in of_kind(spans, "turn")}
    messages, runs = of_kind(spans, "message"), of_kind(spans, "cron")
    sent = "attempted" if name < "0.19" else "delivered"  # from then on Hermes records it
    assert [(m.status, m.attributes["hermes.delivery"]) for m in messages] == [
        ("ok", sent),
        ("ok", sent),
        ("error", "failed"),
    ]
    assert sorted(run.status for run in runs) == ["error", "ok"]
    for container in messages + runs:
        assert parents[container.span_id].session_id == container.session_id
    for run in runs:
        assert parents[run.span_id].attributes["hermes.job.name"] == run.name.removeprefix("cron ")


def test_compressions_and_connections_are_spans(recording):
    spans = spans_of(recording("0.19.0-compression-split").home)
    turns = {turn.span_id for turn in of_kind(spans, "turn")}
    assert [
        (one.parent_id in turns, one.attributes["hermes.compression.messages_after"])
        for one in of_kind(spans, "compression")
    ] == [(True, 22), (True, 20), (True, 10)]
    (connection,) = of_kind(spans_of(recording("0.19.0-gui").home), "connection")
    assert (connection.duration_ms, connection.status) == (21312, "ok")


@pytest.mark.parametrize("source", ["", "state.db"])
@pytest.mark.parametrize("name", ["0.13.0-compression-tz", "0.19.0-compression-split"])
def test_a_parent_session_is_one_in_which_a_turn_began(recording, name, source):
    """A turn that compresses twice passes through a session of which nothing else is seen."""
    turns = of_kind(spans_of(recording(name).home / source), "turn")
    assert turns[-1].session_id != turns[-2].session_id
    assert turns[-1].attributes["hermes.session.parent_id"] == turns[-2].session_id


def test_each_profile_is_read(recording):
    spans = spans_of(recording("0.19.0-profile").home)
    assert {span.profile for span in spans} == {"default", "billing"}


@pytest.mark.parametrize("name", [name for name in recordings.NAMES if "profile" not in name])
def test_the_database_alone_gives_every_call_and_measures_none(recording, name):
    recorded = recording(name)
    spans = spans_of(recorded.home / "state.db")
    assert_well_formed(spans)
    assert tools_by_id(spans).keys() == true_tools(recorded).keys()
    assert len(of_kind(spans, "turn")) == len(recorded.turns)
    assert {span.timing for span in spans} <= {"inferred", "unknown"}
    if not name.startswith("0.19"):  # these save a turn's rows together, when it ends
        assert {span.timing for span in spans} == {"unknown"}


@pytest.mark.parametrize("name", [name for name in LOGGED if "profile" not in name])
def test_the_logs_alone_give_every_call_with_the_same_turn_ids(recording, name):
    recorded = recording(name)
    whole = spans_of(recorded.home)
    spans = spans_of(recorded.home / "logs", tz=recorded.truth["tz"])
    assert_well_formed(spans)

    def summary(spans):
        tools = [tool for tool in of_kind(spans, "tool") if tool.status != "unfinished"]
        return sorted((t.name, t.end_ts, t.status, t.parent_id) for t in tools)

    assert summary(spans) == summary(whole)


def test_one_conversation_in_the_database_and_in_transcripts_is_one_trace(recording):
    home = recording("0.13.0-gateway").home
    with_transcripts = comparable(spans_of(home))
    shutil.rmtree(home / "sessions")
    assert with_transcripts == comparable(spans_of(home))


@pytest.mark.parametrize("name", ["0.13.0-gateway", "0.13.0-compression-tz"])
def test_transcripts_stand_in_for_a_missing_database(recording, name):
    recorded = recording(name)
    whole = tools_by_id(spans_of(recorded.home))
    (recorded.home / "state.db").unlink()
    spans = spans_of(recorded.home, tz=recorded.truth["tz"])
    assert len(of_kind(spans, "turn")) == len(recorded.turns)
    assert {k: (v.span_id, v.start_ts, v.timing) for k, v in tools_by_id(spans).items()} == {
        k: (v.span_id, v.start_ts, v.timing) for k, v in whole.items()
    }


@pytest.mark.parametrize("name", ["0.13.0-delegate", "0.16.0-gateway"])
def test_a_span_that_was_shown_while_it_ran_keeps_its_id_or_names_it(recording, tmp_path, name):
    script = Script(recording(name).home)
    home = GrowingHome(tmp_path / "growing", script)
    live, shown = Live(home.path), set()
    for writes in script.transactions():
        home.write(*writes)
        shown |= {
            (s.trace_id, s.span_id, s.name)
            for s in live.step(0.05).open_spans
            if s.timing == "measured" or s.kind == "turn"
        }
    spans = live.finish()
    home.close()
    kept = {(span.trace_id, span.span_id, span.name) for span in spans}
    moved = [span for span in spans if "hermes.tool.former_span_id" in span.attributes]
    former = {(s.trace_id, s.attributes["hermes.tool.former_span_id"], s.name) for s in moved}
    assert any(name.startswith("execute_tool") for *_, name in shown & kept)
    assert shown - kept <= former
    assert all(span.attributes["hermes.tool.parallel"] for span in moved)
