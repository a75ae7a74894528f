"""The ways in which a naive join of the logs and the database goes wrong, one test each."""

import json
from zoneinfo import ZoneInfo

import pytest

from hermes_otel.assemble import grace
from hermes_otel.assemble.join import tool_spans
from hermes_otel.hermes.outcomes import tool_outcome
from hermes_otel.model.health import Health
from hermes_otel.model.prices import Price
from tests.support.homes import T0, Home, shell_result
from tests.support.pipelines import CALL_ID, Live, of_kind, spans_of, tools_by_id

NOT_FOUND = json.dumps({"error": "File not found: a"})


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def old_home(tmp_path):
    """Hermes 0.13, which saves a turn's rows together when it ends."""
    return Home(tmp_path / "home", version=11)


def durations(spans):
    return {call: (tool.duration_ms, tool.timing) for call, tool in tools_by_id(spans).items()}


def save_turn(home, at, session, prompt, *calls, reply="Done."):
    home.row(at, session, "user", prompt)
    for number, (call_id, result) in enumerate(calls, 1):
        home.asks(at + number * 0.002 - 0.001, session, (call_id, "terminal"))
        home.result(at + number * 0.002, session, call_id, result)
    home.reply(at + 0.02, session, reply)


def test_calls_join_by_name_and_order_though_text_was_appended_to_a_result(home):
    home.begin(0, "s")
    home.call_line(1, "s")
    home.asks(1.004, "s", ("a", "terminal"), ("b", "terminal"))
    for at, call, seconds in ((3, "a", 2), (3.5, "b", 0.5)):
        home.tool_line(at, "s", "terminal", seconds, shell_result())
        home.result(at + 0.004, "s", call, shell_result() + "\n\n[A hint]")
    home.finish(3.5, "s")
    assert durations(spans_of(home.path)) == {"a": (2000, "measured"), "b": (500, "measured")}


def test_a_log_stamp_is_an_end_and_a_rows_stamp_is_no_time_at_all(old_home):
    old_home.session(0, "s")
    old_home.start_line(0, "s")
    old_home.call_line(1, "s")
    old_home.tool_line(4, "s", "terminal", 3, shell_result())
    old_home.call_line(60, "s", 56)
    save_turn(old_home, 60.01, "s", "Go.", ("a", shell_result()))
    old_home.end_line(60.04, "s")
    tool = tools_by_id(spans_of(old_home.path))["a"]
    assert (tool.start_ts, tool.end_ts) == (T0 + 1, T0 + 4)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Asia/Kathmandu", "Pacific/Pago_Pago"])
def test_the_zone_of_the_stamps_is_found_from_the_database(tmp_path, zone):
    home = Home(tmp_path / "home", zone=ZoneInfo(zone))
    home.turn(0, "s", "a")
    (turn,) = of_kind(spans_of(home.path), "turn")
    assert (turn.start_ts, turn.timing) == (T0, "measured")


def test_a_record_in_two_logs_counts_once_and_twice_in_one_log_counts_twice(tmp_path):
    home = Home(tmp_path / "home", database=False)
    home.start_line(0, "s")
    home.call_line(1, "s")
    for _ in range(2):
        line = f"Tool read_file returned error (0.00s): {NOT_FOUND}"
        home.log(1.01, line, "s", "WARNING", files=("agent.log", "errors.log"))
    assert len(of_kind(spans_of(home.path), "tool")) == 2


def test_the_other_logs_supply_what_agent_log_has_rotated_away(home):
    inbound = "inbound message: platform=slack user=A chat=C1 msg='Hi'"
    home.log(-9000, inbound, logger="gateway.run", files=["gateway.log"])
    home.turn(0, "s", "a")
    assert [span.start_ts for span in of_kind(spans_of(home.path), "message")] == [T0 - 9000]


def overlapping_batches(home, results):
    """Two sessions read two files each, at the same time. The last asked for is the first done."""
    for session, at in (("x", 0), ("y", 0.05)):
        home.begin(at, session)
    for session, at in (("x", 1), ("y", 1.05)):
        home.call_line(at, session)
        home.asks(at + 0.004, session, (f"{session}1", "read_file"), (f"{session}2", "read_file"))
    for call, at, seconds in (
        ("y2", 1.26, 0.2),
        ("x2", 1.41, 0.4),
        ("y1", 1.66, 0.6),
        ("x1", 1.81, 0.8),
    ):
        home.tool_line(at, "", "read_file", seconds, results[call])
    for at, call in ((1.82, "x1"), (1.821, "x2"), (1.822, "y1"), (1.823, "y2")):
        home.result(at, call[0], call, results[call])
    home.finish(1.9, "x")
    home.finish(2.0, "y")


def test_parallel_calls_of_overlapping_sessions_each_get_their_own_time(home):
    overlapping_batches(home, {"x1": "a", "x2": "bb", "y1": "ccc", "y2": "dddd"})
    tools = tools_by_id(spans_of(home.path))
    assert {call: (tool.session_id, tool.duration_ms) for call, tool in tools.items()} == {
        "x1": ("x", 800),
        "x2": ("x", 400),
        "y1": ("y", 600),
        "y2": ("y", 200),
    }


def test_parallel_calls_that_cannot_be_told_apart_are_not_called_measured(home):
    overlapping_batches(home, {"x1": "same", "x2": "same", "y1": "c", "y2": "dd"})
    assert durations(spans_of(home.path)) == {
        "x1": (800, "inferred"),
        "x2": (800, "inferred"),
        "y1": (600, "measured"),
        "y2": (200, "measured"),
    }


@pytest.mark.parametrize(
    ("end", "seconds"), [(1.5, 0.49), (2.5, 1.49)], ids=["among its tools", "into its next call"]
)
@pytest.mark.parametrize("neighbour", [False, True], ids=["alone", "nearer than its owner"])
def test_a_parallel_line_that_no_saved_reply_asked_for_is_no_call(home, neighbour, end, seconds):
    if neighbour:
        home.begin(-0.1, "other")
    home.begin(0, "s")
    if neighbour:
        home.call_line(0.9, "other")
    home.call_line(1, "s")
    home.asks(1.004, "s", ("a", "terminal"))
    home.tool_line(1.2, "s", "terminal", 0.19, shell_result())
    home.result(1.204, "s", "a", shell_result())
    home.tool_line(end, "", "read_file", seconds, "{}")
    home.finish(2, "s")
    tools = of_kind(spans_of(home.path), "tool")
    assert [tool.name for tool in tools if tool.session_id == "s"] == ["execute_tool terminal"]


def test_without_the_database_the_session_of_such_a_call_is_marked_as_a_guess(home):
    overlapping_batches(home, {"x1": "a", "x2": "bb", "y1": "ccc", "y2": "dddd"})
    tools = of_kind(spans_of(home.path / "logs"), "tool")
    assert [(t.timing, t.attributes["hermes.tool.session_guessed"]) for t in tools] == [
        ("inferred", True)
    ] * 4


@pytest.mark.parametrize("source", ["", "logs"])
def test_a_parallel_failure_is_logged_twice_and_happened_once(home, source):
    home.begin(0, "s")
    home.call_line(1, "s")
    home.asks(1.004, "s", ("bad", "read_file"), ("slow", "search_files"))
    home.log(1.11, f"tool read_file failed (0.10s): {NOT_FOUND}")
    home.tool_line(6.01, "", "search_files", 5, "{}")
    home.error_line(6.012, "s", "read_file", 0.1, NOT_FOUND)
    home.result(6.014, "s", "bad", NOT_FOUND)
    home.result(6.016, "s", "slow", "{}")
    home.finish(6.1, "s")
    spans = spans_of(home.path / source, tz="UTC")
    (failed,) = [tool for tool in of_kind(spans, "tool") if tool.status == "error"]
    assert (failed.end_ts, failed.attributes["error.type"]) == (T0 + 1.11, "not_found")


GAVE_UP = "API call failed after 3 retries. HTTP 503: busy | provider=p model=m msgs=2 tokens=~9"
READY = "response ready: platform=slack chat=C1 time=9.0s api_calls=1 response=9 chars"


@pytest.mark.parametrize(
    ("closing", "status", "reason"),
    [
        (lambda home: home.log(9, GAVE_UP, "s", "ERROR"), "error", "server_error"),
        (lambda home: home.gateway(9, READY), "error", "no_reply"),
        (lambda home: home.begin(9, "s", "Hello?", "slack", 3), "unfinished", None),
        (lambda home: home.gateway(9, "Starting Hermes Gateway..."), "unfinished", None),
        (lambda home: [home.turn(h * 3600, "other", f"b{h}") for h in (7, 9)], "unfinished", None),
    ],
    ids=["final error", "response ready", "next turn", "restart", "silence"],
)
def test_a_turn_with_no_end_line_is_closed_by_what_follows(home, closing, status, reason):
    home.gateway(0, "inbound message: platform=slack user=A chat=C1 msg='Go.'")
    home.begin(0.1, "s", platform="slack")
    home.use_tool(0.2, "s", "a")
    live = Live(home.path).settle()
    assert not of_kind(live.spans, "turn")
    closing(home)
    turn = of_kind(live.step().settle().spans, "turn")[0]
    assert (turn.session_id, turn.status) == ("s", status)
    assert turn.attributes.get("error.type") == reason


def test_a_background_review_is_marked_and_kept_apart_from_the_turn_that_it_overlaps(home):
    home.turn(0, "s", "a")
    home.start_line(3.1, "s", "Review the conversation above and update two things:", history=4)
    home.begin(4, "s", "Next.", history=4)
    home.call_line(5.01, "s", 1.0, tokens=222)
    home.asks(5.014, "s", ("b", "terminal"))
    home.call_line(6.1, "s", 3.0, tokens=999)
    home.tool_line(6.2, "s", "memory", 0.1, "{}")
    home.tool_line(7.02, "s", "terminal", 2, "{}")
    home.result(7.024, "s", "b", "{}")
    home.call_line(7.7, "s", 1.5, tokens=999)
    home.end_line(7.71, "s", "Saved.")
    home.finish(7.03, "s")
    spans = spans_of(home.path)
    _, review, turn = of_kind(spans, "turn")
    assert review.attributes["hermes.background_review"] is True
    assert "hermes.background_review" not in turn.attributes
    assert (review.attributes["hermes.turn.input_tokens"], review.status) == (1998, "ok")
    assert (turn.attributes["hermes.turn.input_tokens"], turn.status) == (322, "ok")
    assert {t.name: t.parent_id for t in of_kind(spans, "tool")[1:]} == {
        "execute_tool terminal": turn.span_id,
        "execute_tool memory": review.span_id,
    }


def test_a_turn_can_start_under_one_session_and_end_under_another(old_home):
    """Hermes 0.13 keeps the old tag, and saves the whole history again under the new id."""
    home = old_home
    home.session(0, "old", ended_at=T0 + 14, end_reason="compression")
    home.start_line(0, "old", "First.")
    home.call_line(1, "old")
    home.tool_line(2, "old", "terminal", 1, "one")
    home.call_line(3, "old")
    save_turn(home, 3.01, "old", "First.", ("a", "one"))
    home.end_line(3.04, "old")
    home.start_line(10, "old", "Second.", history=4)
    home.call_line(11, "old")
    home.tool_line(13, "old", "terminal", 2, "two")
    home.log(13.1, "context compression started: session=old messages=7 tokens=~9,000", "old")
    home.session(14.001, "new", parent_session_id="old")
    home.log(14.1, "context compression done: session=new messages=7->6 tokens=~900", "old")
    home.call_line(15.1, "old")
    save_turn(home, 15.11, "new", "First.", ("a", "one"))
    home.row(15.135, "new", "user", "[CONTEXT COMPACTION — REFERENCE ONLY] ...")
    save_turn(home, 15.14, "new", "Second.", ("b", "two"))
    home.end_line(15.2, "new", tag="old")
    spans = spans_of(home.path)
    assert [(t.session_id, t.status) for t in of_kind(spans, "turn")] == [("old", "ok")] * 2
    assert durations(spans) == {"a": (1000, "measured"), "b": (2000, "measured")}


def test_a_stale_tag_on_a_line_of_the_gateway_opens_no_turn(home):
    home.turn(0, "s", "a")
    home.log(50, "Running job 'x' (ID: j1)", "s", logger="cron.scheduler")
    home.log(51, "Empty response (no content or reasoning) — retry 1/3 (model=m)", "s", "WARNING")
    assert len(of_kind(spans_of(home.path), "turn")) == 1


@pytest.mark.parametrize("live", [False, True])
def test_rows_that_a_retry_writes_again_are_not_new_turns(home, live):
    home.turn(0, "s", "a", "First.")
    home.turn(10, "s", "b", "Second.", history=4)
    follower = Live(home.path).settle() if live else None
    kept = home.sql("SELECT role, content, tool_call_id, tool_calls FROM messages LIMIT 4")
    home.sql("DELETE FROM messages")
    for number, (role, content, call_id, calls) in enumerate(kept):
        home.row(20 + number * 1e-6, "s", role, content, tool_call_id=call_id, tool_calls=calls)
    home.turn(21, "s", "c", "Second.", history=4)
    spans = follower.finish() if live else spans_of(home.path, tz="UTC")
    assert [turn.start_ts - T0 for turn in of_kind(spans, "turn")] == [0, 10, 21]
    assert len(of_kind(spans, "tool")) == 3


def test_a_branch_copies_its_history_and_is_no_child_span(home):
    home.turn(0, "s", "a", "First.")
    home.session(10, "fork", parent_session_id="s", model_config='{"_branched_from": "s"}')
    save_turn(home, 10.01, "fork", "First.", ("a", shell_result("a")))
    home.turn(20, "fork", "b", "First.", history=4)
    spans = spans_of(home.path)
    assert [(t.session_id, t.parent_id) for t in of_kind(spans, "turn")] == [
        ("s", None),
        ("fork", None),
    ]
    assert list(tools_by_id(spans)) == ["a", "b"]


@pytest.mark.parametrize("source", ["", "state.db"])
def test_a_person_and_a_model_may_repeat_themselves_exactly(home, source):
    for at in (0, 10):
        home.begin(at, "s", "Again.", history=at)
        home.use_tool(at + 0.01, "s", "call_0")
        home.use_tool(at + 2.1, "s", "call_0")
        home.finish(at + 4.2, "s")
    spans = spans_of(home.path / source)
    assert len(of_kind(spans, "turn")) == 2
    tools = of_kind(spans, "tool")
    assert [tool.attributes.get("hermes.tool.redundant") for tool in tools] == [None, True] * 2


def test_an_empty_reply_has_no_row_and_a_reply_without_usage_has_no_line(old_home):
    home = old_home
    home.session(0, "s")
    home.start_line(0, "s")
    home.tool_line(2, "s", "terminal", 1, "one")
    home.call_line(3, "s", tokens=300)
    home.log(3.01, "Empty response after tool calls — nudging model to continue processing", "s")
    home.call_line(4, "s", tokens=400)
    home.tool_line(6, "s", "terminal", 2, "three")
    home.call_line(7, "s", tokens=500)
    save_turn(home, 7.01, "s", "Go.", ("a", "one"), ("b", "three"))
    home.end_line(7.04, "s")
    spans = spans_of(home.path)
    assert durations(spans) == {"a": (1000, "measured"), "b": (2000, "measured")}
    assert {
        call.attributes.get("gen_ai.usage.input_tokens"): (
            call.timing,
            call.attributes.get("gen_ai.response.finish_reasons"),
        )
        for call in of_kind(spans, "llm")
    } == {
        None: ("unknown", ["tool_calls"]),
        300: ("measured", None),
        400: ("measured", ["tool_calls"]),
        500: ("measured", ["stop"]),
    }


def test_a_background_subagent_outlives_its_call_and_is_told_by_its_goal(home):
    home.begin(0, "p")
    for at, call, goal in ((1, "d1", "Count the rows."), (2, "d2", "Read the report.")):
        home.call_line(at, "p", 0.5)
        home.asks(at + 0.004, "p", (call, "delegate_task", {"goal": goal}))
        home.tool_line(at + 0.2, "p", "delegate_task", 0.19, '{"status": "dispatched"}')
        home.result(at + 0.204, "p", call, '{"status": "dispatched"}')
    home.finish(2.3, "p")
    home.session(30, "c", "subagent", parent_session_id="p")
    home.turn(30, "c", "a", "Count the rows.", platform="subagent")
    spans = spans_of(home.path)
    call, child = tools_by_id(spans)["d1"], of_kind(spans, "turn")[1]
    assert (child.parent_id, child.trace_id) == (call.span_id, call.trace_id)
    assert child.end_ts > call.end_ts


def test_a_killed_turn_of_an_older_hermes_has_lines_and_no_rows(old_home):
    old_home.session(0, "s")
    old_home.start_line(0, "s")
    old_home.call_line(1, "s")
    old_home.tool_line(2, "s", "terminal", 1, "one")
    spans = spans_of(old_home.path)
    assert [(span.kind, span.status, span.duration_ms) for span in spans] == [
        ("llm", "ok", 1000),
        ("tool", "ok", 1000),
        ("turn", "unfinished", 2000),
    ]


@pytest.mark.parametrize("version", [11, 22])
def test_a_log_that_begins_in_mid_turn_joins_the_right_rows(tmp_path, version):
    home = Home(tmp_path / "home", version=version)
    home.session(0, "s")
    if version == 22:
        home.row(0, "s", "user", "Go.")
        home.asks(1, "s", ("lost", "terminal"))
        home.result(2, "s", "lost", "x")
        home.use_tool(2, "s", "kept", seconds=3, result="yy")
        home.finish(6.1, "s")
    else:
        home.call_line(3, "s")
        home.tool_line(6, "s", "terminal", 3, "yy")
        home.call_line(7, "s")
        save_turn(home, 7.01, "s", "Go.", ("lost", "x"), ("kept", "yy"))
        home.end_line(7.04, "s")
    spans = spans_of(home.path)
    assert [turn.timing for turn in of_kind(spans, "turn")] == ["inferred"]
    assert durations(spans)["kept"] == (3000, "measured")
    assert durations(spans)["lost"][1] != "measured"


def test_a_message_finds_its_turn_by_chat_where_the_texts_are_equal(home):
    for at, chat in ((0, "C1"), (0.1, "C2")):
        home.gateway(at, f"inbound message: platform=slack user=A B chat={chat} msg='Hi'")
        home.session(at, f"in-{chat}", "slack", chat_id=chat)
    home.turn(1, "in-C2", "a", "Hi", platform="slack")
    home.turn(5, "in-C1", "b", "Hi", platform="slack")
    messages = of_kind(spans_of(home.path), "message")
    assert [message.session_id for message in messages] == ["in-C1", "in-C2"]


def test_a_queued_message_is_answered_under_the_one_before_it(home):
    home.gateway(0, "inbound message: platform=slack user=A chat=C1 msg='One'")
    home.turn(0.1, "s", "a", "One", platform="slack")
    home.turn(3.5, "s", "b", "Two", platform="slack", history=4)
    home.gateway(9, READY)
    spans = spans_of(home.path)
    (message,) = of_kind(spans, "message")
    assert [turn.parent_id for turn in of_kind(spans, "turn")] == [message.span_id] * 2


def test_words_of_success_do_not_hide_a_failure(home):
    session = "cron_j1_20260721_094000"
    home.log(0, "Running job 'digest' (ID: j1)", logger="cron.scheduler")
    home.begin(1, session, platform="cron")
    home.call_line(2, session)
    home.end_line(2.1, session, "(empty)", "empty_response_exhausted")
    home.log(2.2, "Job 'digest' completed successfully", logger="cron.scheduler")
    (run,) = of_kind(spans_of(home.path), "cron")
    assert (run.status, run.attributes["error.type"]) == ("error", "empty_response")


@pytest.mark.parametrize("source", ["", "logs"])
def test_an_exit_code_that_hermes_explains_as_harmless_is_no_error(home, source):
    result = shell_result(exit_code=1, exit_code_meaning="No matches found (not an error)")
    home.begin(0, "s")
    home.call_line(1, "s")
    home.asks(1.004, "s", ("grep", "terminal"))
    home.error_line(1.1, "s", "terminal", 0.09, result)
    home.result(1.104, "s", "grep", result)
    (tool,) = of_kind(spans_of(home.path / source), "tool")
    assert (tool.status, tool.attributes["hermes.tool.exit_code"]) == ("ok", 1)


def test_a_prompt_that_the_log_masked_and_cut_still_joins_its_rows(home):
    prompt = "Use\tghp_" + "a1" * 18 + "\nfor it's \u200b" + "long " * 30
    home.start_line(0, "s", "Use\tghp_a1...a1a1 for it's \u200b" + "long " * 6 + "...")
    home.session(0, "s")
    home.row(0.004, "s", "user", prompt)
    home.use_tool(0.01, "s", "a")
    home.finish(2.1, "s")
    spans = spans_of(home.path)
    assert (len(of_kind(spans, "turn")), durations(spans)) == (1, {"a": (1000, "measured")})


def test_a_log_line_inside_a_tools_output_is_not_taken_for_one(home):
    quoted = "2020-01-01 00:00:00,000 INFO [s] run_agent: tool fake completed (9.00s, 1 chars)"
    home.begin(0, "s")
    home.call_line(1, "s")
    home.error_line(2, "s", "shell", 1, f"Error: see\n{quoted}")
    home.finish(2, "s")
    assert [tool.name for tool in of_kind(spans_of(home.path), "tool")] == ["execute_tool shell"]


def test_cost_is_the_sessions_total_or_from_the_price_table_and_never_a_made_up_zero(home):
    home.session(0, "priced", estimated_cost_usd=0.25, cost_status="estimated")
    home.session(10, "unknown", estimated_cost_usd=0.0, cost_status="unknown")
    home.turn(0, "priced", "a")
    home.turn(10, "unknown", "b")
    spans = spans_of(home.path)
    assert [t.attributes.get("hermes.session.cost_usd") for t in of_kind(spans, "turn")] == [
        0.25,
        None,
    ]
    assert not any("hermes.cost_usd" in span.attributes for span in spans)
    calls = of_kind(spans_of(home.path, prices={"m*": Price(input=10, output=100)}), "llm")
    assert {call.attributes["hermes.cost_usd"] for call in calls} == {0.0015}


def test_a_tool_leaves_while_its_turn_runs_and_a_running_one_shows_as_open(home):
    home.begin(0, "s")
    home.use_tool(0.01, "s", "done")
    home.call_line(3, "s")
    home.asks(3.004, "s", ("running", "terminal"))
    live = Live(home.path).step()
    assert list(tools_by_id(live.spans)) == ["done"]
    assert [(s.kind, s.status, s.attributes.get(CALL_ID)) for s in live.open_spans] == [
        ("tool", "unfinished", "running"),
        ("turn", "unfinished", None),
    ]


def test_open_work_past_its_limit_is_closed_and_counted(home, monkeypatch):
    monkeypatch.setattr(grace, "MAX_OPEN_CONVERSATIONS", 3)
    for number in range(6):
        home.begin(number * 10, f"s{number}")
    live = Live(home.path).settle()
    assert [span.session_id for span in live.spans] == ["s0", "s1", "s2"]
    assert live.health.counts["open_work_dropped"] == 3


def test_a_reply_that_is_cut_off_for_good_ends_its_turn_though_no_line_does(home):
    home.begin(0, "s")
    home.row(4, "s", "assistant", "It has three", finish_reason="length")
    home.row(4.003, "s", "user", "[System: Your previous response was truncated")
    home.row(4.006, "s", "assistant", "layers, of", finish_reason="length")
    (turn,) = of_kind(Live(home.path).settle().spans, "turn")
    assert (turn.status, turn.attributes["error.type"]) == ("error", "truncated_response")


def test_a_turn_that_used_every_iteration_ran_out_whatever_reason_is_given(home):
    home.begin(0, "s")
    counts = "api_calls=9/9 budget=9/9 tool_turns=9 last_msg_role=tool response_len=0"
    home.log(5, f"Turn ended: reason=unknown model=m {counts} session=s", "s")
    assert [span.attributes["error.type"] for span in spans_of(home.path)] == ["iteration_limit"]


@pytest.mark.contains_bugs
def test_a_bug_met_in_one_turn_costs_that_turn_alone(home, monkeypatch):
    def faulty(name, result):
        assert "poison" not in result, result
        return tool_outcome(name, result)

    monkeypatch.setattr(tool_spans, "tool_outcome", faulty)
    for number, call in enumerate(["a", "poison", "b"]):
        home.turn(10 * number, f"s{number}", call)
    live = Live(home.path).settle()
    assert list(tools_by_id(live.restart().finish())) == ["a", "b"]
    assert live.health.counts["internal_errors"] == 1


def test_unknown_lines_are_counted_and_change_nothing(home):
    home.begin(0, "s")
    home.log(0.5, "something new in a later release", "s")
    home.finish(1, "s")
    health = Health()
    assert [span.kind for span in spans_of(home.path, health=health)] == ["llm", "turn"]
    assert health.counts["unknown_lines"] == 1
