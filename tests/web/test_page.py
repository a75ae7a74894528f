"""The page in real Chromium. The `page` fixture also fails on errors and outside requests."""

import json
import re
import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from hermes_otel.model import attributes as a
from hermes_otel.model.health import SourceHealth
from tests.web import history
from tests.web.browsing import open_view, tile
from tests.web.history import call, finding, span, tool

VIEWS = ("Overview", "Tools", "Sessions", "Findings", "Models")
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'`<b id=planted>`/../?#%"


@pytest.fixture
def busy(served_with_content):
    """A chat message with a retry, a subagent whose tool failed, and a finding about that."""
    start = time.time() - 5400
    message = span("message", start, 40, {a.PLATFORM: "telegram"}, name="message telegram")
    turn = span("turn", start, 39, {a.MODEL: "qwen", a.SESSION_COST: 0.25}, parent=message)
    turn.content = history.said("Fix the build")
    refused = {a.HTTP_STATUS: 429, a.ERROR_TYPE: "rate_limit"}
    delegate = tool("delegate_task", start + 9, 20, parent=turn, timing="inferred")
    subagent = span(
        "turn",
        start + 10,
        18,
        {a.ORIGIN: "subagent", a.MODEL: "llama"},
        parent=delegate,
        session_id="s2",
    )
    failed = tool("terminal", start + 15, 8.25, {a.EXIT_CODE: 2}, parent=subagent, status="error")
    failed.content = {a.TOOL_ARGUMENTS: '{"command": "make test"}'}
    children = [
        call(
            "qwen", start, 1, refused, tokens=None, parent=turn, status="error", timing="inferred"
        ),
        call("qwen", start + 3, 5, {a.ATTEMPT: 2}, parent=turn),
        call("llama", start + 10, 4, parent=subagent),
        tool("read_file", start + 30, 0.05, parent=turn),
    ]
    raised = finding(failed, "contradicted_claim", model="llama")
    served_with_content.commit([*children, failed, subagent, delegate, turn, message], [raised])
    return served_with_content


def test_the_overview_leads_to_the_span_of_a_finding(busy, page):
    page.goto(busy.url)
    expect(page.locator(".verdict")).to_have_text(
        "1 alert needs a look; Hermes last worked 1 h ago."
    )
    for label, value in (("Turns", "2"), ("Tokens", "220"), ("Cost", "$0.25+")):
        expect(tile(page, label)).to_have_text(value)
    page.get_by_role("link", name="By session").click()
    expect(page.get_by_role("row", name="Fix the build")).to_contain_text("$0.25")
    page.get_by_role("link", name="Contradicted claim").click()
    page.get_by_role("link", name="Open the span").first.click()
    expect(page.locator(".span-row.chosen")).to_contain_text("terminalexit 2Contradicted claim")
    expect(page.locator(".panel pre")).to_have_text("make test")
    rows = [
        "message",
        "Turn",
        "429 rate limit",
        "attempt 2",
        "~20 s",
        "Subagent",
        "llama",
        "8.25 s",
        "50 ms",
    ]
    page.reload()
    expect(page.locator(".span-row")).to_contain_text(rows)
    expect(page.locator(".span-row.chosen .guide")).to_have_count(4)
    page.locator(".span-row", has_text="delegate_task").get_by_role("button").click()
    expect(page.locator(".span-row")).to_have_count(6)


def test_a_tool_leads_to_its_slowest_calls(busy, page):
    page.goto(f"{busy.url}/tools")
    expect(page.get_by_text("1 had no measured duration")).to_be_visible()
    expect(tile(page, "p95")).to_have_text("8.25 s")
    page.locator(".card", has_text="By tool").get_by_role("link", name="read_file").click()
    expect(tile(page, "p95")).to_have_text("50 ms")
    page.locator(".card", has_text="Slowest calls of read_file").get_by_role("link").click()
    expect(page.locator(".panel h2")).to_have_text("read_file")
    page.go_back()
    expect(tile(page, "p95")).to_have_text("50 ms")


def test_sessions_are_searched_without_losing_the_cursor(busy, page):
    page.goto(f"{busy.url}/sessions")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_role("searchbox").press_sequentially("read_f")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page).to_have_url(re.compile(r"\?q=read_f$"))
    page.get_by_role("link", name="Fix the build").click()
    page.get_by_role("link", name="Turn", exact=True).click()
    expect(page.locator(".panel pre")).to_have_text("Fix the build")


def test_findings_and_models(busy, page):
    page.goto(f"{busy.url}/models")
    own = page.get_by_role("row", name=re.compile("^Findings per 100 turns"))
    expect(page.locator("thead th")).to_contain_text(["qwen1 turn · 2 calls small sample", "llama"])
    expect(own.locator("b")).to_have_text(["0.0", "100.0"])
    page.get_by_label("Compare", exact=True).select_option("llama")
    expect(page.locator("thead th")).to_contain_text(["From"])
    expect(page.get_by_text("this model did nothing")).to_be_visible()
    own.get_by_role("link").click()
    for text in ("claim: tests passed", "Next step", "Open the span"):
        expect(page.locator(".finding")).to_contain_text(text)
    page.get_by_label("Layer").select_option("harness")
    expect(page.get_by_text("No finding matches")).to_be_visible()


def test_range_and_profile_follow_the_reader(busy, page):
    busy.commit([tool("patch", time.time() - 60, profile="work")])
    page.goto(f"{busy.url}/tools")
    expect(tile(page, "Calls")).to_have_text("4")
    page.get_by_role("link", name="1h", exact=True).click()
    expect(tile(page, "Calls")).to_have_text("1")
    page.get_by_label("Profile").select_option("default")
    expect(page.get_by_text("No tool calls in this range")).to_be_visible()
    open_view(page, "Sessions")
    expect(page).to_have_url(f"{busy.url}/sessions?since=1h&profile=default")
    with page.expect_request(re.compile(r"v1/sessions\?.*since=\d{10}")) as asked:
        page.get_by_role("link", name="Today").click()
    start = time.localtime(int(re.search(r"since=(\d+)", asked.value.url)[1]))
    assert (start.tm_hour, start.tm_min, start.tm_sec) == (0, 0, 0)
    expect(page.get_by_role("link", name="Today")).to_have_attribute("aria-current", "true")
    page.get_by_text("Custom").click()
    page.get_by_label("From").fill("2020-01-01T00:00")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("tbody tr")).to_have_count(2)


def test_new_work_arrives_without_a_reload(served, page):
    page.goto(served.url)
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    page.evaluate("window.notReloaded = true")
    turn = span("turn", time.time(), 0, {a.PLATFORM: "cli"}, status="unfinished")
    running = tool("terminal", time.time(), 0, parent=turn, status="unfinished")
    served.commit(open_spans=[turn, running])
    expect(page.locator("ul.running .step")).to_contain_text(["waiting for terminal", "terminal"])
    served.commit(findings=[finding(turn, "turn_stalled", condition=True)])
    expect(page.locator("ul.running")).to_contain_text("Turn stalled")
    page.locator("ul.running").get_by_role("link").click()
    row = page.locator(".span-row.kind-tool")
    expect(row).to_contain_text("running")
    expect(row.locator(".span-time")).not_to_have_text(row.locator(".span-time").inner_text())
    running.status, running.end_ts = "ok", running.start_ts + 1.5
    served.commit([running], open_spans=[turn])
    expect(row).to_have_text("terminal1.5 s")
    assert page.evaluate("window.notReloaded")


def test_the_banner_counts_the_lines_of_the_running_card(served, page):
    now, running = time.time(), {"status": "unfinished"}
    turn = span("turn", now, 0, **running)
    subagent = span("turn", now, 0, {a.ORIGIN: "subagent"}, parent=turn, session_id="s2", **running)
    script, gui = (
        span(kind, now, 0, session_id=None, **running) for kind in ("cron", "connection")
    )
    served.health.last_pass_ts = now + 3600  # never behind, however slow the test
    served.commit(open_spans=[turn, subagent, script, gui])
    page.goto(served.url)
    expect(page.locator(".verdict")).to_contain_text("; 1 turn and 1 job are running.")
    expect(page.locator("ul.running > li")).to_have_count(2)


def test_hostile_text_stays_text(served_with_content, page):
    served = served_with_content
    names = (a.MODEL, a.JOB_NAME, a.PLATFORM, a.INSTANCE, a.ERROR_TYPE, a.ORIGIN, HOSTILE)
    facts = dict.fromkeys(names, HOSTILE)
    turn = span(
        "turn", time.time() - 9, 5, facts, session_id=HOSTILE, profile=HOSTILE, name=HOSTILE
    )
    turn.content = history.said(HOSTILE)
    content = {a.TOOL_ARGUMENTS: json.dumps({HOSTILE: HOSTILE}), a.TOOL_RESULT: HOSTILE}
    called = tool(HOSTILE, turn.start_ts, 1, facts, parent=turn, status="error", content=content)
    words = {"summary": HOSTILE, "evidence": [HOSTILE], "next_step": HOSTILE, "subject": HOSTILE}
    served.health.sources["x"] = SourceHealth(profile=HOSTILE, source="logs", problem=HOSTILE)
    served.commit(
        [called, call(HOSTILE, turn.start_ts, 1, facts, parent=turn), turn],
        [finding(called, **words)],
    )

    def assert_inert():
        expect(page.locator(".view")).to_contain_text(HOSTILE)
        assert page.locator("main img, body script, #planted").count() == 0

    page.goto(f"{served.url}/tools?tool={quote(HOSTILE)}")
    assert_inert()
    for name in VIEWS:
        open_view(page, name)
        assert_inert()
    open_view(page, "Sessions")
    page.locator(".row-link").click()
    page.locator(".span-row.kind-tool .row-link").click()
    expect(page.locator(".panel pre")).to_have_text([HOSTILE, HOSTILE])
    page.reload()
    assert_inert()


def test_old_history_does_not_look_empty_and_a_sample_says_so(served, page):
    served.health.sample = True
    served.commit([tool("terminal", time.time() - 90 * 86_400)])
    page.goto(served.url)
    expect(tile(page, "Tool calls")).to_have_text("1")
    expect(tile(page, "Cost")).to_have_text("–")
    expect(page.get_by_text("Sample data.")).to_be_visible()


def test_each_empty_view_says_what_will_fill_it(served, page):
    page.goto(served.url)
    for name in VIEWS:
        open_view(page, name)
        expect(page.locator(".empty p")).to_contain_text("here")
    assert page.faults == []
    page.goto(f"{served.url}/traces/{'0' * 32}")
    expect(page.locator(".empty")).to_contain_text("No such trace")
    page.goto("about:blank")
    page.faults[:] = [fault for fault in page.faults if "404" not in fault]


def test_a_phone_never_scrolls_sideways_and_the_theme_is_kept(busy, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{busy.url}/sessions/s1")
    page.get_by_role("link", name="terminal").click()
    page.get_by_role("link", name="Close").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(12, 14, 19)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    for name in VIEWS:
        open_view(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name


def test_the_keyboard_reads_a_waterfall_and_a_chart(busy, page):
    page.goto(f"{busy.url}/sessions/s1")
    page.get_by_role("link", name="delegate_task").press("Enter")
    expect(page.locator(".panel h2")).to_have_text("delegate_task")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".panel h2")).to_have_text("Subagent")
    page.keyboard.press("Escape")
    expect(page.locator(".panel")).to_have_count(0)
    open_view(page, "Tools")
    page.get_by_role("group", name="Latency over time").press("ArrowLeft")
    expect(page.locator("#tooltip")).to_contain_text("p95")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"since=\d+&until=\d+"))


def test_homes_with_profiles_of_one_name_are_told_apart(page, served):
    for home, profile in (("/a", "default"), ("/b", "default"), ("/b/profiles/work", "work")):
        served.health.sources[f"{home}:logs"] = SourceHealth(profile=profile, source="logs")
    served.commit([span("turn", time.time() - 9, 5)])
    page.goto(served.url)
    for label in ("home, default: logs", "home #2, default: logs", "work: logs"):
        expect(page.locator("main")).to_contain_text(label)
