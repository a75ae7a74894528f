"""token_burn, mcp_down, transcript_lost, secret_exposed and source_blind."""

import pytest

from tests.support.homes import HOUR, LOOP, MINUTE, Home

MCP = "tools.mcp_tool"
PARKED = "MCP server 'wiki' failed after 5 reconnection attempts, parking; will self-probe: refused"
REVIVING = "MCP server 'wiki': attempting revival from parked state"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path, database=False)


def spend(home, calls, tokens, cached=0, pause=10):
    with home.in_turn():
        for _ in range(calls):
            home.call(pause, tokens, cached)
            home.tool()


@pytest.mark.parametrize(("cached", "expected"), [(0, ["token_burn suspect"]), (145_000, [])])
def test_cached_tokens_count_for_little(home, cached, expected):
    spend(home, 30, 150_000, cached)
    assert home.kinds() == expected


@pytest.mark.parametrize(("usual", "expected"), [(10_000, ["token_burn"]), (300_000, [])])
def test_a_burn_is_judged_by_this_agents_normal(home, usual, expected):
    spend(home, 60, usual, pause=10 * MINUTE)
    home.wait(2 * HOUR)
    spend(home, 20, 200_000)
    assert home.kinds() == expected


def test_a_burn_is_resolved_an_hour_after_it_ends(home):
    spend(home, 30, 150_000)
    assert home.kinds(2 * HOUR) == ["token_burn suspect resolved"]


def test_a_budget_is_passed_once_a_day(home):
    spend(home, 9, 10_000)
    assert home.kinds(token_budget=100_000) == []
    spend(home, 9, 10_000)
    assert home.kinds(token_budget=100_000) == ["token_burn"]
    home.wait(24 * HOUR)
    spend(home, 9, 10_000)
    assert home.kinds(token_budget=100_000) == ["token_burn resolved"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["MCP server 'wiki' connection lost (attempt 1/5), reconnecting in 1s: x"], []),
        (["MCP server 'wiki' failed after 5 reconnection attempts, giving up: x"], ["mcp_down"]),
        (["MCP server 'wiki' failed initial OAuth authentication, not retrying: x"], ["mcp_down"]),
        (["Failed to connect to MCP server 'wiki' (command=npx): not found"], ["mcp_down"]),
        (
            ["Failed to connect to MCP server 'wiki': x", "MCP server 'wiki' (stdio): registered"],
            [],
        ),
        (["MCP tool wiki/find call failed: ClosedResourceError"], []),
        (["MCP tool wiki/find call failed: ClosedResourceError"] * 2, ["mcp_down"]),
    ],
)
def test_mcp_lines(home, lines, expected):
    for line in lines:
        home.warn(line, MCP, after=10)
    assert home.kinds(HOUR) == expected


@pytest.mark.parametrize(("probes", "expected"), [(1, []), (3, ["mcp_down resolved"])])
def test_a_parked_server_that_revives_without_a_word(home, probes, expected):
    for _ in range(probes):
        home.warn(PARKED, MCP)
        home.info(REVIVING, logger=MCP, after=5 * MINUTE)
    assert home.kinds(HOUR) == expected


@pytest.mark.parametrize("tool", ["mcp_my_wiki_find", "mcp__my_wiki__find"])
def test_a_call_that_works_shows_that_a_server_is_back(home, tool):
    with home.in_turn():
        home.tool(tool, error="MCP server 'my-wiki' is not connected")
    assert home.kinds() == ["mcp_down"]
    home.wait(HOUR)
    with home.in_turn():
        home.tool(tool)
    assert home.kinds() == ["mcp_down resolved"]


LOCKED = "Session DB append_message failed: database is locked"
DAMAGED = "state.db schema is malformed (x) — attempting automatic repair"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([LOCKED], []),
        ([LOCKED] * 3, ["transcript_lost"]),
        (
            ["Session DB append_message failed: database or disk is full"],
            ["disk_full", "transcript_lost"],
        ),
        (["SQLite session store not available: database is locked"], ["transcript_lost"]),
        (["Session DB compression split failed — new session will NOT be"], ["transcript_lost"]),
        ([DAMAGED], ["transcript_lost"]),
        ([DAMAGED, "state.db schema repaired by de-duplicating sqlite_master"], []),
    ],
)
def test_failed_saves(home, lines, expected):
    with home.in_turn():
        for line in lines:
            home.warn(line, "run_agent", tagged=True)
    assert home.kinds() == expected


@pytest.mark.parametrize(("growth", "expected"), [(0, ["transcript_lost suspect"]), (2, [])])
def test_a_chat_with_no_memory(home, growth, expected):
    for number in range(4):
        home.chat(history=number * growth)
        home.wait(MINUTE)
    assert home.kinds() == expected


def test_a_pasted_secret_is_one_finding_without_the_value(home):
    secret = "glpat-" + "Zq81LmX0vTr4Kc7Wb2Ns"
    home.chat(f"use {secret}")
    [found] = home.findings()
    assert (found.kind, found.severity) == ("secret_exposed", "notice")
    assert secret[6:] not in repr(found)


def test_a_secret_that_hermes_masked_is_not_exposed(home):
    home.chat("use sk-abc...uvwx and MY_TOKEN=***")
    assert home.kinds() == []


def test_a_frozen_log_is_one_finding_and_no_storm(home):
    home.logs = ["agent.log", "gateway.log"]
    home.start_gateway()
    home.chat()
    home.logs = ["gateway.log"]
    for _ in range(5):
        home.wait(HOUR)
        home.chat()
    [during] = home.findings(HOUR)
    home.logs = ["agent.log", "gateway.log"]
    home.chat()
    [afterwards] = home.findings()
    assert (during.kind, during.resolved_ts) == ("source_blind", None)
    assert (afterwards.id, bool(afterwards.resolved_ts)) == (during.id, True)


def test_a_gateway_log_that_reaches_further_back_is_normal(home):
    home.logs = ["gateway.log"]
    for _ in range(5):
        home.chat()
        home.wait(HOUR)
    home.logs = ["agent.log", "gateway.log"]
    home.chat()
    assert home.kinds() == []


def test_a_line_in_a_new_form_is_one_finding_and_no_storm(home):
    for _ in range(5):
        home.begin_turn()
        home.call()
        home.info("Turn ended (ok) after 1 call", logger=LOOP, tagged=True)
        home.wait(HOUR)
    assert home.kinds(24 * HOUR) == ["source_blind"]


def test_a_log_in_wholly_new_words(home):
    home.current = "s1"
    for step in range(20):
        home.info(f"step {step} of the loop", logger=LOOP, tagged=True)
    assert home.kinds() == ["source_blind"]


def test_a_raised_log_level(home):
    home.current = "s1"
    for tool in ("terminal", "patch", "read_file"):
        home.tool(tool, error="no such file")
        home.wait(HOUR)
    [found] = home.findings()
    assert (found.kind, "logging.level" in found.next_step) == ("source_blind", True)


@pytest.mark.parametrize("junk", ["", "{", "3", '{"jobs": 3}', "[" * 100_000])
def test_a_job_list_that_cannot_be_read(home, junk):
    home.start_gateway()
    home.write("cron/jobs.json", junk)
    assert home.kinds() == ["source_blind suspect"]


def test_a_server_whose_every_probe_hangs_before_it_fails(home):
    for _ in range(3):
        home.warn(PARKED, MCP, after=MINUTE)
        home.info(REVIVING, logger=MCP, after=5 * MINUTE)
        for attempt in (1, 2):
            line = f"MCP server 'wiki' initial connection failed (attempt {attempt}/3), retrying"
            home.warn(line, MCP, after=MINUTE)
    assert home.kinds(10) == ["mcp_down"]


@pytest.mark.parametrize(("again", "expected"), [(True, "mcp_down"), (False, "mcp_down resolved")])
def test_a_server_that_a_new_gateway_does_not_mention_is_no_longer_wanted(home, again, expected):
    failure = "Failed to connect to MCP server 'wiki': not found"
    home.warn(failure, MCP)
    home.wait(HOUR)
    home.start_gateway()
    if again:
        home.warn(failure, MCP)
    assert home.kinds(HOUR) == [expected]
