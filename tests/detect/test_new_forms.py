"""How Hermes 0.20 to 0.22 report the older kinds of failure, each with a healthy twin."""

import json

import pytest

from hermes_otel.hermes.outcomes import provider_reason
from tests.support.homes import BASE, HOUR, JOB, JOB_ID, LOOP, MINUTE, SESSION, Home, iso
from tests.support.pipelines import Live

KEY = "agent:main:telegram:dm:42"
PARKED = (
    "MCP server 'ledger' hit a permanent error, parking without retries; will self-probe every"
    " 300s (state: connected → parked): OAuthNonInteractiveError: needs a browser"
)
UNCLEAN = (
    "Previous gateway life (pid=7, started_at=x) exited UNCLEANLY (no exit path ran)."
    " suspected_oom=True"
)
DAMAGED = "Search failed: database disk image is malformed"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, release="0.22")
    home.start_gateway()
    return home


def only(home, kind, *args, **detect):
    [found] = [one for one in home.findings(*args, **detect) if one.kind == kind]
    return found


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ("MCP server 'ledger' keepalive failed, triggering reconnect", "mcp_down"),
        ("MCP server 'ledger': revived — session healthy again", "mcp_down resolved"),
        ("MCP server 'ledger': parked entry is disabled or gone from", "mcp_down resolved"),
    ],
)
def test_a_parked_mcp_server_is_down_until_hermes_says_otherwise(home, then, expected):
    home.warn(PARKED)
    home.warn(then, after=HOUR)
    assert home.kinds(HOUR) == [expected]
    assert "hermes mcp login" in only(home, "mcp_down").next_step


@pytest.mark.parametrize("stands_in", [False, True])
def test_a_login_that_was_spent_elsewhere(home, stands_in):
    home.chat()
    home.receive()
    home.warn("Codex OAuth refresh token is terminally invalid (already consumed); clearing")
    if stands_in:
        with home.in_turn("telegram"):
            pass
    else:
        home.warn(f"Model resolution failed for session {KEY}: No Codex credentials stored.")
    home.ready(calls=int(stands_in))
    found = [(one.kind, one.severity, one.subject, one.evidence) for one in home.findings()]
    assert found == ([] if stands_in else [("provider_failure", "alert", "m", ["reason: auth"])])


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ("HTTP 400: Your credit balance is too low to access the API", "billing"),
        ("HTTP 400: You're out of extra usage.", "billing"),
        ("HTTP 403: Budget limit exceeded (monthly limit)", "billing"),
        ("HTTP 429: You exceeded your current quota", "billing"),
        ("HTTP 404: This model requires available credits", "billing"),
        ("HTTP 403: You have reached your usage limit; it resets at 5pm", "rate_limit"),
        ("HTTP 429: too many tokens per minute for this context window", "rate_limit"),
        ("HTTP 500: the request exceeds the available context size", "context_overflow"),
        ("HTTP 400: x/y is not a valid model ID", "not_found"),
        ("HTTP 502: upstream said: Incorrect API key provided", "auth"),
        ("HTTP 400: messages must alternate", "bad_request"),
        ("HTTP 402: connection refused", "billing"),
        ("HTTP 503: timed out", "server_error"),
    ],
)
def test_a_provider_s_plain_words_outweigh_its_status(error, reason):
    assert provider_reason(error) == reason


@pytest.mark.parametrize(("tries", "expected"), [(8, []), (40, ["platform_down"])])
def test_a_slack_socket_that_retries(home, tries, expected):
    for _ in range(tries):
        line = "Failed to connect (error: Session is closed); Retrying..."
        home.error(line, "slack_bolt.AsyncApp", after=10)
        home.error(line, "some.other.library")
    assert home.kinds() == expected


@pytest.mark.parametrize(
    "line",
    [
        "✗ telegram error (profile: garden): telegram connect timed out after 45s",
        "Secondary telegram reconnect retry in 300s (profile: garden)",
        "Profile 'default' and 'garden' both configure telegram with the same credential — no",
        "[MULTIPLEX] Profile 'garden': telegram credential is held by another gateway (x)",
    ],
)
def test_a_second_profile_s_bot_is_not_the_first_one_s(home, line):
    home.error(line)
    home.wait(8 * MINUTE)
    home.chat()
    found = only(home, "platform_down")
    assert (found.subject, found.resolved_ts) == ("garden:telegram", None)
    home.info("✓ telegram reconnected (profile: garden)")
    assert home.kinds() == ["platform_down resolved"]


def test_a_platform_whose_sessions_go_on_has_reconnected(home):
    home.error("Fatal telegram adapter error (network): down")
    home.wait(8 * MINUTE)
    with home.in_turn("cli"):
        pass
    assert home.kinds() == ["platform_down"]
    with home.in_turn("telegram", session="20260721_110000_aaaaaa"):
        pass
    assert home.kinds() == ["platform_down resolved"]


@pytest.mark.parametrize(
    ("line", "sent_anew", "expected"),
    [
        ("Overflow split: stopped at 1/3 chunks delivered: 503", False, ["reply_undelivered"]),
        ("Overflow split: stopped at 1/3 chunks delivered: 503", True, []),
        ("Overflow split: stopped at 1/3 chunks delivered", False, []),
        ("Send failed after partial delivery: 400 — not re-sending", False, ["reply_undelivered"]),
    ],
)
def test_a_long_reply_that_loses_its_tail(home, line, sent_anew, expected):
    home.receive()
    with home.in_turn("telegram"):
        pass
    home.warn(f"[Telegram] {line}")
    if not sent_anew:
        home.info(f"Suppressing normal final send for session {KEY}: already confirmed")
    home.ready(send=sent_anew)
    assert home.kinds() == expected


@pytest.mark.parametrize(("after", "expected"), [(60, []), (900, ["reply_undelivered suspect"])])
def test_a_reply_that_is_sent_late_under_a_standing_goal(home, after, expected):
    home.chat(send=False)
    home.info("[Telegram] Sending response (80 chars) to 42", logger=BASE, after=after)
    assert home.kinds() == expected


@pytest.mark.parametrize("logged", [False, True])
def test_a_failed_delivery_is_one_finding_whoever_tells_of_it(home, logged):
    home.chat()
    if logged:
        home.error("[Telegram] Failed to deliver response after 2 retries: Forbidden", BASE)
    home.delivery("failed", "Forbidden: bot was blocked by the user")
    found = only(home, "reply_undelivered")
    assert (found.subject, found.evidence) == ("telegram", ["reason: auth"])


@pytest.mark.parametrize(("after", "expected"), [(30, []), (HOUR, ["reply_undelivered resolved"])])
def test_a_reply_that_hermes_sends_again(home, after, expected):
    home.chat()
    home.error("[Telegram] Failed to deliver response after 2 retries: Bad Gateway", BASE, after=5)
    home.wait(after)
    home.delivery("delivered")
    home.sql("UPDATE delivery_obligations SET attempts = 1")
    assert home.kinds() == expected


@pytest.mark.parametrize(("sent", "expected"), [(True, []), (False, ["reply_undelivered"])])
def test_a_reply_that_waits_out_flood_control(tmp_path, sent, expected):
    home = Home(tmp_path, release="0.22", database=False)
    home.chat()
    home.error("[Telegram] Server asked to retry after 240s (> 60s inline cap); returning", BASE)
    if sent:
        line = "Redelivered recovered final response to telegram:42 (obligation d1, attempt 1)"
        home.info(line, after=245)
    assert home.kinds(HOUR) == expected


@pytest.mark.parametrize(
    ("tool", "then", "expected"),
    [
        ("session_search", None, ["transcript_lost"]),
        ("session_search", 5, []),
        ("session_search", 300, ["transcript_lost resolved"]),
        ("terminal", None, []),
    ],
)
def test_a_damaged_database_that_shows_only_in_a_tool_s_result(home, tool, then, expected):
    with home.in_turn():
        home.tool(tool, error=DAMAGED)
        if then:
            home.tool(tool, seconds=then)
    assert home.kinds() == expected


def test_a_turn_that_could_not_be_saved(home):
    home.begin_turn()
    home.call()
    home.end_turn("session_persistence_failed")
    assert only(home, "turn_abandoned").cause_id == only(home, "transcript_lost").id


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sequential tool web_search timed out after 420.0s", ["turn_stalled suspect resolved"]),
        (
            f"Session stall detected: session={KEY} idle=310s (timeout=300s)",
            ["turn_stalled suspect"],
        ),
        ("sequential tool web_search abandoned due to user interrupt (3.0s elapsed)", []),
        (
            f"Turn liveness watchdog fired for session {SESSION}: no progress for 600.0s",
            ["turn_stalled resolved"],
        ),
        (
            "Context compression made no progress for 120.0s (total wait 120.0s, ceiling 600.0s);"
            " continuing without compression",
            ["context_lost suspect"],
        ),
    ],
)
def test_what_hermes_gives_up_on(home, line, expected):
    with home.in_turn():
        home.warn(line, LOOP, tagged=True)
    assert home.kinds() == expected


def test_a_fallback_counts_against_the_model_that_failed(home):
    with home.in_turn():
        home.info("Fallback activated after empty responses: now using spare on q", tagged=True)
    home.warn("Primary provider auth failed (no key). Falling back to q/spare")
    assert [(one.model, one.subject) for one in home.findings()] == [("m", "spare")] * 2


# Scheduled jobs


def test_each_failed_run_of_a_script_says_its_exit_code(home):
    error = "Script exited with code 17\nstderr:\nconnection refused"
    for outcome in (error, error, None, error):
        home.wait(MINUTE)
        home.execution(outcome, "suppressed_acked")
    last = {"last_status": "error", "last_error": error, "last_run_at": iso(home.now)}
    home.jobs({"no_agent": True, **last})
    found = {(one.summary, one.subject, one.job_id) for one in home.findings()}
    assert found == {(f"The job '{JOB}' failed with exit code 17.", JOB, JOB_ID)}
    assert home.kinds() == ["cron_failed"] * 3


def test_a_run_that_is_logged_and_recorded_is_one_failure(home):
    home.jobs({})
    home.cron(f"Running job '{JOB}' (ID: {JOB_ID})")
    home.cron(f"Job '{JOB}' failed: RuntimeError: boom", "ERROR")
    home.wait(1)
    home.execution("RuntimeError: boom")
    assert home.kinds() == ["cron_failed"]


@pytest.mark.parametrize(
    ("delivery", "expected"),
    [("delivered", []), ("queued", []), ("suppressed", []), ("failed", ["cron_undelivered"])],
)
def test_the_record_of_a_run_settles_its_delivery(home, delivery, expected):
    home.jobs({"deliver": "telegram"})
    home.run_job()
    home.wait(1)
    home.execution(delivery=delivery, seconds=4.1)
    assert home.kinds() == expected


# The gateway


def test_a_restart_of_a_gateway_that_never_logs_a_stop_is_no_crash(home):
    for _ in range(3):
        home.chat()
        home.wait(HOUR)
        home.start_gateway()
    assert home.kinds() == []
    home.stop_gateway()
    home.start_gateway()
    home.wait(HOUR)
    home.start_gateway()
    assert home.kinds() == ["gateway_down resolved"]


@pytest.mark.parametrize(("stopped", "expected"), [(False, ["gateway_down resolved"]), (True, [])])
def test_a_crash_that_hermes_states(home, stopped, expected):
    if stopped:
        home.info("Received SIGTERM as a planned gateway stop — exiting cleanly")
    home.warn(UNCLEAN, after=20)
    home.start_gateway()
    assert home.kinds() == expected


@pytest.mark.parametrize(("code", "expected"), [(0, []), (1, ["gateway_down"])])
def test_an_exit_that_only_the_lifecycle_file_shows(home, code, expected):
    home.heartbeat()
    home.lifecycle("exited", exit_code=code, exited_at=iso(home.now + 5))
    assert home.kinds(HOUR) == expected


@pytest.mark.parametrize("while_stopping", [False, True])
@pytest.mark.parametrize("resumed", [False, True])
def test_what_killing_a_gateway_cost(home, resumed, while_stopping):
    home.receive()
    home.begin_turn("telegram")
    home.call()
    if while_stopping:
        home.info("Received SIGTERM — initiating shutdown")
    home.wait(2 * MINUTE)
    home.start_gateway()
    if resumed:
        home.info("Scheduled auto-resume for 1 restart-interrupted session(s)")
    with home.in_turn("telegram"):
        pass
    crash, lost = only(home, "gateway_down"), only(home, "reply_undelivered")
    assert crash.resolved_ts
    assert (lost.cause_id, lost.session_id, lost.severity) == (crash.id, SESSION, "alert")
    assert bool(lost.resolved_ts) == bool(only(home, "turn_abandoned").resolved_ts) == resumed


def test_what_killing_a_gateway_cost_when_it_was_watched(home):
    home.receive()
    home.begin_turn("telegram")
    home.call()
    home.heartbeat()
    live = Live(home.path, detect=True, tz="UTC").settle()
    for _ in range(4):
        live.step(5 * MINUTE).restart()
    home.wait(21 * MINUTE)
    home.start_gateway()
    home.heartbeat()
    found = {one.kind: one for one in live.settle().findings.values()}
    crash, lost = found["gateway_down"], found["reply_undelivered"]
    assert crash.resolved_ts
    assert (lost.cause_id, lost.condition, lost.resolved_ts) == (crash.id, False, None)


@pytest.mark.parametrize(
    ("state", "expected"),
    [("running", {("default", "gateway_down"), ("garden", "cron_missed")}), ("stopped", set())],
)
def test_a_gateway_that_serves_two_profiles_dies_once(home, state, expected):
    garden = Home(home.path / "profiles/garden")
    garden.info("Loaded environment variables")
    garden.jobs({"next_run_at": iso(home.now + 5 * MINUTE)})
    home.heartbeat()
    home.gateway_state(state, served_profiles=["default", "garden"])
    assert {(one.profile, one.kind) for one in home.findings(HOUR)} == expected


# Whose turn it is


@pytest.mark.parametrize("asked_since", [False, True])
def test_an_error_with_no_session_just_after_a_reply_is_of_background_work(home, asked_since):
    home.chat()
    if asked_since:
        home.cron(f"Running job '{JOB}' (ID: {JOB_ID})")
    home.error("Non-retryable client error: Error code: 400", "root", after=4)
    assert only(home, "provider_failure").severity == ("alert" if asked_since else "notice")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Review the conversation above and save what matters", ["provider_failure notice"]),
        ("Review my essay", ["iteration_limit", "provider_failure"]),
    ],
)
def test_a_review_that_fails_leaves_no_user_unanswered(home, text, expected):
    home.begin_turn(text=text)
    home.call()
    home.end_turn("max_iterations_reached(16/16)")
    home.wait(MINUTE)
    home.begin_turn(text=text)
    home.failed_call(final=True)
    assert home.kinds() == expected


@pytest.mark.parametrize("tagged", [False, True])
def test_a_request_dump_is_the_same_failure_as_its_turn_s(tmp_path, tagged):
    home = Home(tmp_path, database=False)
    if tagged:
        home.begin_turn()
    home.error("Non-retryable client error: Error code: 401", "root", tagged=tagged, after=2)
    body = {"model": "m", "messages": [{"role": "user", "content": "hello"}]}
    dump = {"timestamp": iso(home.now)[:-6], "session_id": SESSION, "request": {"body": body}}
    dump |= {"reason": "non_retryable_client_error", "error": {"message": "Error code: 401"}}
    home.write(f"sessions/request_dump_{SESSION}_20260721_094002_010000.json", json.dumps(dump))
    assert home.kinds(400 * 24 * HOUR) == ["provider_failure"]
    (home.path / "logs/agent.log").write_text("")
    assert home.kinds(400 * 24 * HOUR) == ["provider_failure"]


def test_a_finding_from_a_line_names_its_session_s_chat(home):
    home.chat()
    home.wait(MINUTE)
    with home.in_turn("telegram"):
        home.info("Fallback activated: m → spare (q)", tagged=True)
    home.chat(send=False)
    home.info("Gateway running with 1 platform(s)", after=HOUR)
    found = Live(home.path, detect=True, tz="UTC").settle().findings.values()
    chats = {one.chat for one in found}
    assert len(found) == 2
    assert len(chats) == 1
    assert chats.isdisjoint({None, "42"})
