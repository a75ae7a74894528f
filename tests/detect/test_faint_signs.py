"""Failures that Hermes does not announce, or only in passing, each beside a healthy look-alike."""

import pytest

from tests.support.homes import BASE, HOUR, JOB, JOB_ID, LOOP, MINUTE, TELEGRAM, Home, iso

CHILD = "20260721_090100_c0ffee"
LOCKED = "Session DB append_message failed: database is locked"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, database=False)
    home.start_gateway()
    return home


def test_a_failure_whose_error_has_no_text(home):
    home.chat()
    home.error("[Telegram] Failed to deliver response after 2 retries: ", BASE)
    for _ in range(2):
        home.error("MCP tool wiki/find call failed: ", "tools.mcp_tool")
    assert home.kinds() == ["mcp_down", "reply_undelivered"]


@pytest.mark.parametrize(
    ("lost", "back"),
    [
        ("[QQBot:102] Reconnect failed: no route", "[QQBot:102] Reconnected"),
        (
            "[Telegram] Updater made no getUpdates progress and is not running",
            "[Telegram] Telegram polling restarted after network error (attempt 2)",
        ),
        (
            "[Discord] Discord Gateway WebSocket remained unhealthy (stale); forcing reconnect",
            "✓ discord reconnected successfully",
        ),
        (
            "[Telegram] Telegram polling could not reconnect after 10 network error retries.",
            "✓ telegram reconnected successfully",
        ),
    ],
)
def test_a_link_that_says_when_it_is_back_and_has_not(home, lost, back):
    home.error(lost)
    assert home.kinds(HOUR) == ["platform_down"]
    home.info(back, after=30)
    assert home.kinds(HOUR) == []


@pytest.mark.parametrize(
    ("logger", "line", "platform"),
    [
        ("discord.client", "Attempting a reconnect in 240.31s", "discord"),
        ("Lark", "connect failed, err: timed out", "feishu"),
        ("gateway.platforms.weixin", "[Weixin] getUpdates failed ret=-2 (1/3)", "weixin"),
    ],
)
def test_a_link_that_backs_off_for_minutes(home, logger, line, platform):
    home.error(line, logger)
    assert home.kinds(HOUR) == []
    for _ in range(5):
        home.error(line, logger, after=4 * MINUTE)
    assert [(one.kind, one.subject) for one in home.findings()] == [("platform_down", platform)]


@pytest.mark.parametrize(("after", "expected"), [(1, ["reply_undelivered suspect"]), (90, [])])
def test_a_refused_send_that_is_not_retried(home, after, expected):
    home.chat()
    home.error("[Telegram] Failed to send Telegram message: Chat not found", TELEGRAM, after=after)
    assert home.kinds() == expected


def test_hours_of_timeouts_are_no_raised_log_level(home):
    home.begin_turn()
    for attempt in range(4):
        home.wait(30 * MINUTE)
        home.failed_call("Request timed out.", final=attempt == 3)
    assert home.kinds() == ["provider_failure"]


def test_a_start_that_never_finishes(home):
    home.stop_gateway()
    home.info("Starting Hermes Gateway...")
    assert home.kinds(5 * MINUTE) == []
    assert home.kinds(HOUR) == ["gateway_down"]
    home.stop_gateway()
    assert home.kinds(HOUR) == []


@pytest.mark.parametrize(("tries", "expected"), [(1, []), (5, ["gateway_down suspect"])])
def test_a_start_that_is_refused(home, tries, expected):
    for _ in range(tries):
        home.error("Gateway runtime lock is already held by another instance. Exiting.", after=30)
    assert home.kinds(MINUTE) == expected


def test_a_reboot_is_given_time(home):
    home.stop_gateway("Received SIGTERM — initiating shutdown")
    home.wait(5 * MINUTE)
    home.start_gateway()
    assert home.kinds() == []


def test_an_agent_that_stops_its_own_gateway(home):
    home.info("Received SIGTERM as a planned gateway stop — exiting cleanly")
    home.warn("Gateway drain timed out after 60.0s with 1 active agent(s)", after=60)
    home.info("Gateway stopped (total teardown 61.00s)")
    assert home.kinds(HOUR) == ["gateway_down suspect"]
    home.start_gateway()
    assert home.kinds(HOUR) == []


@pytest.mark.parametrize(
    "line",
    [
        "[Telegram] Failed to send media (.pdf): Request Entity Too Large",
        "Skipping unsafe MEDIA directive path: /srv/report.pdf",
        "[Telegram] Telegram flood control on send (attempt 1/3), retrying in 7200.0s: x",
    ],
)
def test_a_reply_that_went_out_in_part_or_far_too_late(home, line):
    home.warn(line, TELEGRAM)  # of no reply
    home.chat()
    home.warn("[Telegram] Telegram flood control on send (attempt 1/3), retrying in 9.0s: x")
    assert home.kinds() == []
    home.warn(line, TELEGRAM)
    home.warn(line, TELEGRAM)
    assert home.kinds() == ["reply_undelivered suspect"]


@pytest.mark.parametrize(("provider", "expected"), [("acme", 1), ("custom:lab", 0)])
def test_only_a_local_model_may_be_slow_over_its_first_prompt(home, provider, expected):
    home.begin_turn(provider=provider)
    assert home.kinds(20 * MINUTE) == ["turn_stalled suspect"] * expected


def test_a_stall_has_one_id_during_the_night_and_after_it(home):
    home.receive()
    home.begin_turn("telegram")
    home.call()
    [during] = home.findings(HOUR)
    afterwards = {one.kind: one for one in home.findings(9 * HOUR)}
    assert afterwards["turn_stalled"].id == afterwards["turn_abandoned"].cause_id == during.id


def test_tools_that_hermes_gave_up_on(home):
    with home.in_turn():
        line = "concurrent tool batch timed out after 420.0s; 1 tool(s) still running: web_extract"
        home.warn(line, LOOP, tagged=True, after=420)
    assert home.kinds() == ["turn_stalled suspect resolved"]


def test_ctrl_c_during_a_back_off(home):
    home.begin_turn()
    home.failed_call()
    home.wait(20)
    with home.in_turn():
        pass
    assert home.kinds() == []


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [([8192], "truncated_response"), ([900, 900], "truncated_response"), ([900], "empty_response")],
)
def test_a_turn_with_no_end_line_is_one_finding(home, lengths, expected):
    home.receive()
    home.begin_turn("telegram")
    for length in lengths:
        home.call(output=length)
    home.ready()
    assert home.kinds() == [f"{expected} suspect"]


def test_two_lines_about_one_dropped_stream_count_once(home):
    home.begin_turn()
    for _ in range(2):
        home.warn("Streaming failed after partial delivery, not retrying: reset", LOOP, after=30)
        home.warn("Partial stream delivered before error; returning length-truncated stub", LOOP)
    assert home.kinds(MINUTE) == []


def test_an_output_cap_is_the_providers_refusal_and_no_overflow(home):
    home.begin_turn()
    home.failed_call("HTTP 400: max_tokens is too large")
    home.error("Output-cap error not routed into compression (over cap): x", LOOP, tagged=True)
    assert home.kinds() == ["provider_failure"]


@pytest.mark.parametrize(
    "line",
    [
        "context compression returned an empty transcript; refusing to rotate session=s",
        "Compaction completed with a deterministic fallback summary. fallback_compression_streak=1",
        "Session hygiene: still ~190,000 tokens after compression",
    ],
)
def test_compression_that_came_to_nothing(home, line):
    with home.in_turn():
        home.warn(line, LOOP, tagged=True)
    assert home.kinds() == ["context_lost suspect"]


@pytest.mark.parametrize(("tool", "found"), [("delegate_task", True), ("terminal", False)])
def test_a_failed_subagent_that_the_log_does_not_call_one(home, tool, found):
    with home.in_turn():
        parent, asked = home.current, home.now
        home.begin_turn(session=CHILD, history=0)
        home.failed_call(final=True)
        home.current, seconds, home.now = parent, home.now - asked + 1, asked
        home.tool(tool, seconds)
    failed = [one.session_id for one in home.findings() if one.kind == "subagent_failed"]
    assert failed == [parent] * found


def test_a_subagent_that_stalls_has_not_come_back(home):
    home.begin_turn("subagent", CHILD)
    home.call()
    assert home.kinds(MINUTE) == []
    assert home.kinds(HOUR) == ["subagent_failed suspect", "turn_stalled suspect"]


def test_a_job_that_timed_out_is_no_empty_reply(home):
    home.begin_job()
    home.call()
    home.cron(f"Job '{JOB}' idle for 601s (inactivity limit 600s)", "ERROR")
    home.cron(f"Job '{JOB}' failed: TimeoutError", "ERROR")
    assert home.kinds() == ["cron_failed"]


def test_a_job_that_hangs_before_its_turn(home):
    home.cron(f"Running job '{JOB}' (ID: {JOB_ID})")
    assert home.kinds() == []
    [during], [given_up] = home.findings(HOUR), home.findings(9 * HOUR)
    assert (during.kind, during.id) == ("cron_failed", given_up.id)


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        (" not dispatched: cannot schedule new futures", ["cron_missed suspect"]),
        (": one-shot dispatch limit reached (1/1) — removing stale due", ["cron_missed suspect"]),
        (" not dispatched — interpreter is shutting down", []),
        (": SessionDB init did not return within 10s — proceeding", ["transcript_lost"]),
    ],
)
def test_what_the_scheduler_says_in_passing(home, tail, expected):
    for _ in range(3):
        home.cron(f"Job '{JOB}'{tail}", "ERROR")
    assert home.kinds() == expected


def test_a_gateway_that_was_stopped_and_forgotten(home):
    home.stop_gateway()
    home.jobs({"next_run_at": iso(home.now + HOUR)})
    assert home.kinds(20 * HOUR) == []
    assert home.kinds(48 * HOUR) == ["cron_missed suspect"]


def test_a_lock_that_meets_a_turns_last_save(home):
    home.begin_turn()
    home.call()
    home.warn(LOCKED, "run_agent", tagged=True)
    home.end_turn()
    assert home.kinds() == ["transcript_lost suspect"]


@pytest.mark.parametrize(("before", "expected"), [(120, ["transcript_lost suspect"]), (2, [])])
def test_a_chat_whose_history_vanishes(home, before, expected):
    home.chat(history=before)
    home.wait(MINUTE)
    home.chat(history=0)
    assert home.kinds() == expected
