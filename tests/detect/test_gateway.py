"""gateway_down, platform_down and reply_undelivered, each beside its healthy look-alikes."""

import pytest

from tests.support.homes import BASE, HOUR, MINUTE, SESSION, T0, TELEGRAM, Home, iso

OUTSIDE_SIGNAL = "Received SIGTERM — initiating shutdown"
RESTART = "Stopping gateway for restart..."
POLLING_FAILED = "[Telegram] Telegram network error (attempt 1/10), reconnecting in 5s. Error: x"
POLLING_BACK = "[Telegram] Telegram polling resumed after network error (attempt 1)"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, database=False)
    home.start_gateway()
    home.chat()
    home.wait(HOUR)
    return home


def test_an_idle_gateway_is_healthy(home):
    assert home.kinds(48 * HOUR) == []


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("Received SIGTERM as a planned gateway stop — exiting cleanly", []),
        ("Received SIGINT — initiating shutdown", []),
        ("Stopping gateway...", []),
        (OUTSIDE_SIGNAL, ["gateway_down suspect"]),
        (RESTART, ["gateway_down"]),
        ("Received SIGTERM as a planned --replace takeover — exiting cleanly", ["gateway_down"]),
    ],
)
def test_a_stop_is_a_fault_only_if_the_gateway_was_meant_to_come_back(home, how, expected):
    home.heartbeat()
    home.stop_gateway(how)
    assert home.kinds(2 * HOUR) == expected


@pytest.mark.parametrize("how", [OUTSIDE_SIGNAL, RESTART])
@pytest.mark.parametrize(("gap", "found"), [(20, 0), (2 * HOUR, 1)])
def test_a_restart_counts_only_when_it_takes_long(home, how, gap, found):
    home.stop_gateway(how)
    home.wait(gap)
    home.start_gateway()
    assert [bool(one.resolved_ts) for one in home.findings()] == [True] * found


def test_a_crash_has_one_id_whether_seen_by_its_heartbeat_or_at_the_next_start(home):
    home.stop_gateway()
    home.start_gateway()
    home.heartbeat()
    home.gateway_state()
    assert home.kinds(MINUTE) == []
    [during] = home.findings(HOUR)
    home.wait(HOUR)
    home.start_gateway()
    home.heartbeat()
    [afterwards] = home.findings(10)
    assert (during.kind, during.resolved_ts) == ("gateway_down", None)
    assert (afterwards.id, bool(afterwards.resolved_ts)) == (during.id, True)


def test_a_crash_loop_is_one_lasting_finding(home):
    home.stop_gateway()
    for _ in range(5):
        home.info("Starting Hermes Gateway...", after=30)
        home.error("Gateway exiting with failure: no token")
    assert home.kinds() == ["gateway_down"]


def test_a_heartbeat_left_by_an_earlier_run_is_ignored(home):
    home.heartbeat()
    home.stop_gateway()
    home.start_gateway()
    assert home.kinds(HOUR) == []


@pytest.mark.parametrize(
    ("state", "more", "expected"),
    [
        ("startup_failed", {"exit_reason": "port in use"}, ["gateway_down"]),
        ("stopped", {"restart_requested": True}, ["gateway_down"]),
        ("starting", {}, ["gateway_down"]),
        ("stopped", {}, []),
        ("draining", {}, []),
    ],
)
def test_the_status_file_is_enough_where_the_log_has_only_warnings(tmp_path, state, more, expected):
    home = Home(tmp_path, database=False)
    home.warn("No user allowlists configured.")
    home.gateway_state(state, **more)
    assert home.kinds(HOUR) == expected


def test_a_crash_explains_the_turn_and_the_message_that_it_cut_off(home):
    home.receive()
    home.begin_turn("telegram")
    home.call()
    home.wait(MINUTE)
    home.start_gateway()
    found = {one.kind: one for one in home.findings()}
    assert sorted(found) == ["gateway_down", "reply_undelivered", "turn_abandoned"]
    assert found["turn_abandoned"].cause_id == found["gateway_down"].id
    assert found["reply_undelivered"].cause_id == found["gateway_down"].id


def retry_for(home, minutes):
    for attempt in range(minutes):
        home.info(f"Reconnecting telegram (attempt {attempt})...", after=MINUTE)


@pytest.mark.parametrize(("minutes", "expected"), [(2, []), (40, ["platform_down resolved"])])
def test_an_outage_that_is_over_is_found_if_it_was_long(home, minutes, expected):
    home.error("Fatal telegram adapter error (network): timed out")
    retry_for(home, minutes)
    home.info("✓ telegram reconnected successfully")
    assert home.kinds() == expected


def test_a_laptop_that_sleeps_while_reconnecting_is_no_outage(home):
    home.warn(POLLING_FAILED, TELEGRAM)
    home.wait(8 * HOUR)
    home.warn(POLLING_FAILED, TELEGRAM)
    home.info(POLLING_BACK, logger=TELEGRAM, after=10)
    assert home.kinds() == []


@pytest.mark.parametrize(
    "line",
    [
        POLLING_FAILED,
        "✗ telegram failed to connect",
        "Giving up reconnecting telegram after 20 attempts",
        "Reconnect discord: non-retryable error (bad token), removing from retry queue",
        "slack paused after 10 consecutive failures (timeout) — fix the underlying issue",
        "No adapter available for discord",
        "[QQBot:1024] Max reconnect attempts reached",
        "[Weixin] Session expired; pausing for 10 minutes",
        "Mattermost WS auth failed (HTTP 401) — stopping reconnect",
    ],
)
def test_a_platform_that_never_comes_back(home, line):
    home.warn(line)
    assert home.kinds() == ["platform_down"]


def test_an_adapter_that_logs_no_recovery_is_not_blamed_for_one_blip(home):
    home.warn("[Slack] Socket Mode unhealthy (stale); reconnecting")
    assert home.kinds(HOUR) == []


@pytest.mark.parametrize(("pause", "expected"), [(40, ["platform_down"]), (20 * MINUTE, [])])
def test_a_link_that_keeps_breaking(home, pause, expected):
    for _ in range(12):
        home.warn("[Telegram] Telegram polling conflict (1/3), will retry in 10s", after=pause)
        home.info("[Telegram] Telegram polling resumed after conflict retry 1", after=10)
    assert home.kinds(MINUTE) == expected


@pytest.mark.parametrize(("written", "expected"), [(HOUR, ["platform_down"]), (-HOUR, [])])
def test_a_platform_entry_counts_only_if_this_gateway_wrote_it(home, written, expected):
    home.gateway_state(platforms={"slack": {"state": "fatal", "updated_at": iso(T0 + written)}})
    assert home.kinds() == expected


def test_a_platform_that_is_no_longer_configured_is_resolved(home):
    home.warn("Giving up reconnecting slack after 20 attempts")
    home.stop_gateway()
    home.start_gateway()
    assert home.kinds() == ["platform_down resolved"]


def test_an_owner_can_say_how_often_to_expect_a_message(home):
    expectation = {"expect_message": {"Telegram": "6h"}}
    assert home.kinds(4 * HOUR, **expectation) == []
    [during] = home.findings(7 * HOUR, **expectation)
    home.wait(7 * HOUR)
    home.chat()
    [afterwards] = home.findings(**expectation)
    assert (during.kind, during.subject) == ("platform_down", "telegram")
    assert (afterwards.id, bool(afterwards.resolved_ts)) == (during.id, True)


def test_no_message_is_expected_of_a_gateway_stopped_on_purpose(home):
    home.stop_gateway()
    assert home.kinds(9 * HOUR, expect_message={"telegram": "6h"}) == []
    home.wait(9 * HOUR)
    home.start_gateway()
    assert home.kinds(expect_message={"telegram": "6h"}) == []


def test_a_reply_lost_in_an_outage_is_put_beneath_it(home):
    home.receive()
    with home.in_turn("telegram"):
        home.error("Fatal telegram adapter error (network): timed out")
        retry_for(home, 6)
    home.ready()
    home.error("[Telegram] Failed to deliver response after 2 retries: timed out", BASE)
    outage, lost = home.findings()
    assert (outage.kind, lost.kind) == ("platform_down", "reply_undelivered")
    assert (lost.cause_id, lost.session_id) == (outage.id, SESSION)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["Send failed (attempt 1/2, retrying in 2.0s): Timed out", "Send succeeded on retry 1"],
            [],
        ),
        (["Send failed: bad markup — trying plain-text fallback"], []),
        (["Fallback send also failed: chat not found"], ["reply_undelivered"]),
        ([], ["reply_undelivered suspect"]),
    ],
)
def test_what_follows_a_send_that_timed_out(home, lines, expected):
    home.chat()
    home.error("[Telegram] Failed to send Telegram message: Timed out", TELEGRAM)
    for line in lines:
        home.warn(f"[Telegram] {line}", BASE)
    assert home.kinds() == expected


@pytest.mark.parametrize(
    ("chars", "expected"), [(0, "reply_undelivered"), (80, "reply_undelivered suspect")]
)
def test_a_reply_that_is_never_sent(home, chars, expected):
    home.chat(chars=chars, send=False)
    assert home.kinds() == [expected]


def test_a_streamed_reply_needs_no_send(home):
    home.receive()
    with home.in_turn("telegram"):
        pass
    home.info("Suppressing normal final send for session agent:main:telegram:dm:42: confirmed")
    home.ready(send=False)
    assert home.kinds() == []


def test_silence_on_purpose_needs_no_send(home):
    home.chat(chars=8, send=False)
    home.info("Suppressing intentional silence marker for session " + SESSION)
    assert home.kinds() == []


def test_a_message_that_starts_no_turn_is_unanswered_once_its_time_is_up(home):
    home.receive()
    assert home.kinds(MINUTE) == []
    assert home.kinds(HOUR) == ["reply_undelivered"]
    assert home.kinds(24 * HOUR) == ["reply_undelivered"]


def test_a_turn_that_ends_and_is_never_handed_to_the_platform(home):
    home.receive()
    with home.in_turn("telegram"):
        pass
    assert home.kinds(HOUR) == ["reply_undelivered"]


def test_a_request_that_the_user_stopped_needs_no_reply(home):
    home.receive()
    home.begin_turn("telegram")
    home.call()
    home.info("STOP for session agent:main:telegram:dm:42 — agent interrupted")
    home.end_turn("interrupted_by_user")
    assert home.kinds(HOUR) == home.kinds(24 * HOUR) == []


def test_an_error_in_the_gateway_quotes_the_exception(home):
    home.receive()
    home.error("Agent error in session agent:main:telegram:dm:42\nTraceback:\nKeyError: 'model'")
    [found] = home.findings(HOUR)
    assert (found.kind, found.quotes) == ("reply_undelivered", ["error: KeyError: 'model'"])


@pytest.mark.parametrize(("restarts", "expected"), [(2, []), (6, ["gateway_down suspect"])])
def test_restarts_that_are_each_clean_but_never_stop(home, restarts, expected):
    for _ in range(restarts):
        home.stop_gateway(OUTSIDE_SIGNAL)
        home.start_gateway()
        home.wait(30)
    assert home.kinds(MINUTE) == expected


def test_a_gateway_that_scales_to_zero_is_not_dead(home):
    home.heartbeat()
    home.info("scale-to-zero: gateway idle for >= 300s — going dormant (relay buffered)")
    assert home.kinds(HOUR) == []


def test_disconnected_is_a_fault_of_the_platform_only_while_the_gateway_runs(home):
    home.gateway_state(platforms={"telegram": {"state": "disconnected"}})
    assert home.kinds(HOUR) == ["platform_down"]
    home.stop_gateway(OUTSIDE_SIGNAL)
    home.gateway_state(platforms={"telegram": {"state": "disconnected"}})
    assert home.kinds(HOUR) == ["gateway_down suspect"]


def test_an_adapter_that_says_connected_does_not_overrule_the_gateway(home):
    for _ in range(10):
        home.info("[Discord] Connected as bot", after=MINUTE)
        home.warn("Reconnect discord error: timed out, next retry in 60s")
    assert home.kinds(MINUTE) == ["platform_down"]


def test_a_turn_left_by_a_restart_that_never_came_back_is_put_beneath_it(home):
    home.begin_turn("telegram")
    home.stop_gateway(RESTART)
    down, stalled = home.findings(HOUR)
    assert (stalled.kind, stalled.cause_id) == ("turn_stalled", down.id)


def test_a_message_that_is_being_answered_when_the_input_ends_is_healthy(home):
    home.receive()
    home.begin_turn("telegram")
    home.call()
    assert home.kinds(MINUTE) == []


def test_a_heartbeat_counts_though_the_gateways_start_has_been_rotated_away(tmp_path):
    home = Home(tmp_path, database=False)
    home.heartbeat()
    home.chat()
    assert home.kinds(HOUR) == ["gateway_down"]
