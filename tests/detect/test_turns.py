"""The kinds that concern one turn, each beside its healthy look-alikes."""

import pytest

from tests.support.homes import HOUR, LOOP, MINUTE, SESSION, Home
from tests.support.secrets import noise

COMPRESSOR = "agent.context_compressor"
CHILD = "20260721_090005_cd34ef"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path, database=False)


def work(home, turns, seconds=3):
    for _ in range(turns):
        home.begin_turn()
        home.call(seconds)
        home.end_turn()


@pytest.mark.parametrize(
    ("turns", "seconds", "silence", "expected"),
    [
        (25, 3, 5 * MINUTE, []),
        (25, 3, 20 * MINUTE, ["turn_stalled"]),
        (2, 3, 20 * MINUTE, ["turn_stalled suspect"]),
        (2, 10 * MINUTE, 20 * MINUTE, []),
        (2, 10 * MINUTE, 40 * MINUTE, ["turn_stalled suspect"]),
        (0, 0, 20 * MINUTE, []),
        (0, 0, 40 * MINUTE, ["turn_stalled suspect"]),
    ],
)
def test_a_stall_is_judged_by_the_models_own_history(home, turns, seconds, silence, expected):
    work(home, turns, seconds)
    home.begin_turn(provider="custom")
    assert home.kinds(silence) == expected


def test_a_tool_that_has_been_slow_before_is_given_time(home):
    with home.in_turn():
        home.tool(seconds=20 * MINUTE)
    home.begin_turn()
    home.call()
    assert home.kinds(30 * MINUTE) == []


@pytest.mark.parametrize(("silence", "expected"), [(MINUTE, 0), (HOUR, 1)])
def test_a_stall_that_the_user_ended_is_found_afterwards(home, silence, expected):
    home.begin_turn()
    home.call()
    home.tool()
    home.wait(silence)
    home.end_turn("interrupted_during_api_call")
    assert home.kinds() == ["turn_stalled suspect resolved"] * expected


@pytest.mark.parametrize(("kills", "expected"), [(1, []), (3, ["turn_stalled"])])
def test_streams_that_keep_going_stale(home, kills, expected):
    home.begin_turn()
    for _ in range(kills):
        line = "Stream stale for 180s (threshold 180s) — no chunks received. model=m"
        home.warn(line, "agent.chat_completion_helpers", tagged=True, after=180)
    assert home.kinds(MINUTE) == expected


def test_the_gateways_own_timeout_is_one_stall(home):
    home.start_gateway()
    home.receive()
    home.begin_turn("telegram")
    home.call()
    idle = "Agent idle for 1800s (timeout 1800s) in session agent:main:telegram:dm:42 | tool=none"
    home.error(idle, after=1800)
    home.ready()
    home.end_turn("interrupted_during_api_call")
    assert home.kinds() == ["turn_stalled resolved"]


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("cli", ["turn_abandoned suspect"]),
        ("api_server", ["turn_abandoned", "turn_stalled suspect resolved"]),
    ],
)
def test_six_hours_of_silence(home, platform, expected):
    home.begin_turn(platform)
    home.call()
    assert home.kinds(7 * HOUR) == expected


def test_a_background_review_is_nobodys_turn(home):
    work(home, 1)
    home.begin_turn(text="Review the conversation above and consider saving a skill")
    home.call()
    assert home.kinds(HOUR) == home.kinds(7 * HOUR) == []


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("max_iterations_reached(90/90)", ["iteration_limit"]),
        ("budget_exhausted", ["iteration_limit"]),
        ("text_response(finish_reason=length)", ["truncated_response"]),
        ("partial_stream_recovery", ["truncated_response suspect"]),
        ("local_processing_error(boom)", ["turn_abandoned suspect"]),
        ("interrupted_by_user", []),
    ],
)
def test_how_a_turn_ended(home, reason, expected):
    home.begin_turn()
    home.call()
    home.end_turn(reason)
    assert home.kinds() == expected


def test_a_dropped_stream_that_was_continued_is_no_truncation(home):
    with home.in_turn():
        home.warn("Stream ended with no finish_reason after delivering text", LOOP)
    assert home.kinds() == []


@pytest.mark.parametrize(
    ("error", "evidence"),
    [
        ("HTTP 401: bad key", "reason: auth (HTTP 401)"),
        ("HTTP 402: pay up", "reason: billing (HTTP 402)"),
        ("Connection error.", "reason: connection"),
    ],
)
def test_a_provider_that_fails_for_good(home, error, evidence):
    home.begin_turn()
    home.failed_call(error, final=True)
    [found] = home.findings()
    assert (found.kind, found.layer, found.session_id) == (
        "provider_failure",
        "environment",
        SESSION,
    )
    assert evidence in found.evidence
    assert error in found.quotes[0]


def test_a_retry_that_works_is_no_failure(home):
    with home.in_turn():
        home.failed_call()
    assert home.kinds() == []


def test_a_final_error_counts_though_its_turn_is_not_in_the_log(home):
    home.current = SESSION
    home.error("Non-retryable client error: Error code: 401", LOOP, tagged=True)
    assert home.kinds() == ["provider_failure"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], "provider_failure"),
        (["Fallback provider resolved: b model=c"], "model_fallback notice"),
    ],
)
def test_a_gateway_that_cannot_sign_in(home, lines, expected):
    home.warn("Primary provider auth failed: token revoked — trying fallback")
    for line in lines:
        home.info(line)
    assert home.kinds() == [expected]


def test_a_fallback_names_both_models(home):
    with home.in_turn():
        home.failed_call("HTTP 429: slow down")
        home.info("Fallback activated: big → small (other)", logger=LOOP, tagged=True)
    [found] = home.findings()
    assert (found.kind, found.summary) == ("model_fallback", "Hermes fell back from big to small.")


FAILED_SUMMARY = "Failed to generate context summary: Connection error."


@pytest.mark.parametrize(
    ("warnings", "done", "expected"),
    [
        ([], True, []),
        (["Summary model 'x' failed (503). Falling back to main model 'big'"], True, []),
        ([FAILED_SUMMARY, "Summary generation failed — inserting"], True, ["context_lost"]),
        (["Context compression: no provider available for summary."], True, ["context_lost"]),
        (
            [FAILED_SUMMARY, "Summary generation failed — aborting compression"],
            False,
            ["context_lost suspect"],
        ),
        (
            ["Compression skipped — last 2 compressions saved <10%"] * 3,
            False,
            ["context_lost suspect"],
        ),
    ],
)
def test_compression(home, warnings, done, expected):
    with home.in_turn():
        started = f"context compression started: session={SESSION} messages=90 tokens=~99,000"
        home.info(started, logger=COMPRESSOR, tagged=True)
        for warning in warnings:
            home.warn(warning, COMPRESSOR, tagged=True)
        if done:
            finished = f"context compression done: session={SESSION} messages=90->12"
            home.info(finished, logger=COMPRESSOR, tagged=True)
    assert home.kinds() == expected


def test_a_context_that_cannot_be_compressed_further(home):
    home.begin_turn()
    home.failed_call("HTTP 400: maximum context length")
    home.error(
        "Context length exceeded: 200,000 tokens. Cannot compress further.", LOOP, tagged=True
    )
    assert home.kinds() == ["context_lost"]


@pytest.mark.parametrize(
    ("seconds", "error", "expected"),
    [
        (300.1, "BLOCKED: Command timed out without user response.", ["approval_timeout"]),
        (0.1, "BLOCKED: Failed to send approval request to user.", ["approval_timeout"]),
        (60.1, "BLOCKED: User denied this command.", ["approval_timeout suspect"]),
        (12.0, "BLOCKED: User denied this command.", []),
        (180.0, "Command timed out after 180 seconds", []),
    ],
)
def test_approvals(home, seconds, error, expected):
    with home.in_turn():
        home.tool(seconds=seconds, error=error)
    assert home.kinds() == expected


def dispatch(home):
    with home.in_turn():
        line = "Dispatched async delegation batch deleg_1 (1 task(s), session_key=k)"
        home.info(line, logger="tools.async_delegation", tagged=True)
        home.tool("delegate_task")
    with home.in_turn("subagent", CHILD):
        pass


def test_a_background_result_that_never_arrives(home):
    dispatch(home)
    assert home.kinds(MINUTE) == []
    [found] = home.findings(HOUR)
    assert (found.kind, found.session_id) == ("subagent_failed", SESSION)


def test_a_background_result_that_arrives(home):
    dispatch(home)
    with home.in_turn(text="[ASYNC DELEGATION BATCH COMPLETE — deleg_1] A background fan-out"):
        pass
    assert home.kinds(HOUR) == []


def test_a_background_result_that_hermes_loses(home):
    dispatch(home)
    home.error("Async delegation batch deleg_1 crashed", "tools.async_delegation")
    assert home.kinds(HOUR) == ["subagent_failed"]


def test_a_turn_that_ends_on_a_dropped_stream(home):
    home.begin_turn()
    home.warn("Streaming failed after partial delivery, not retrying: reset", LOOP)
    home.end_turn()
    assert home.kinds() == ["truncated_response suspect"]


@pytest.mark.parametrize(("drops", "expected"), [(1, []), (4, ["truncated_response"])])
def test_continuations_that_all_drop_leave_no_end_line(home, drops, expected):
    home.begin_turn()
    for _ in range(drops):
        home.warn("Stream ended with no finish_reason after delivering text", LOOP, after=30)
    assert home.kinds() == expected


def test_continuations_that_all_hit_the_limit_leave_no_end_line(home):
    home.begin_turn()
    for _ in range(4):
        line = "API call #1: model=m provider=acme in=900 out=4096 total=4996 latency=9.0s"
        home.info(line, logger=LOOP, tagged=True, after=9)
    assert home.kinds(MINUTE) == ["truncated_response suspect"]


@pytest.mark.parametrize(("tries", "expected"), [(3, []), (8, ["provider_failure suspect"])])
def test_retries_that_go_on_and_on(home, tries, expected):
    home.begin_turn()
    for _ in range(tries):
        home.wait(MINUTE)
        home.failed_call()
    assert home.kinds(10) == expected


def test_a_loop_is_found_while_it_runs_and_keeps_its_id(home):
    home.begin_turn()
    for _ in range(5):
        home.call()
        home.tool("patch", error="old_string is required")
    [during] = home.findings(10)
    home.end_turn()
    assert (during.kind, [one.id for one in home.findings()]) == ("repeated_failure", [during.id])


@pytest.mark.parametrize(
    ("left", "expected"), [("30,000", []), ("98,000", ["context_lost suspect"])]
)
def test_compressing_again_and_again(home, left, expected):
    with home.in_turn():
        for step in (
            "started: session={} messages=9 tokens=~99,000",
            "done: session={} messages=9->8 tokens=~{}",
        ) * 5:
            line = "context compression " + step.format(SESSION, left)
            home.info(line, logger=COMPRESSOR, tagged=True, after=20)
    assert home.kinds() == expected


def test_a_secret_in_a_message_that_joined_a_running_turn_is_found(tmp_path):
    home = Home(tmp_path / "steered", release="0.22")
    home.begin(0, SESSION)
    home.use_tool(0.01, SESSION, "call_1")
    home.row(2.1, SESSION, "user", f"Use glpat-{noise('steer', 36)}", display_kind="steer")
    home.finish(2.2, SESSION)
    assert home.kinds() == ["secret_exposed notice"]
