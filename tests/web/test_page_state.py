"""The page says how current it is, and keeps the reader's place."""

import json
import re
import time
from datetime import datetime

import pytest
from playwright.sync_api import expect

from hermes_otel.model import attributes as a
from tests.web import history
from tests.web.browsing import PHONE, follow, leave, open_view, tile
from tests.web.history import span, tool
from tests.web.proxy import proxying
from tests.web.served import serving

TIME_LIMIT_MS = 15_000


def long_chat(start, turns, first=0, **fields):
    """A turn every ten minutes, each with one tool call. Turn 13 is the slow one."""
    spans = []
    for number in range(first, first + turns):
        ts, seconds = start + 600 * number, 90 if number == 13 else 5
        turn = span("turn", ts, seconds, content=history.said(f"Question {number}."), **fields)
        spans += [tool(f"tool_{number}_", ts + 1, parent=turn), turn]
    return spans


def top_of(locator):
    return round(locator.bounding_box()["y"])


def test_a_frozen_sidecar_is_noticed_and_old_figures_stay_under_their_own_choice(served, page):
    served.health.last_pass_ts = time.time() + 3600  # never behind, however slow the test
    served.commit([tool(f"tool_{n}_", time.time() - 60, 1 + n) for n in range(30)])
    page.set_viewport_size(PHONE)
    page.clock.install()
    condition, notice = page.locator(".condition"), page.get_by_role("alert")
    with proxying(served.url) as proxy:
        page.goto(f"{proxy.url}/tools")
        expect(condition).to_have_text("Live")
        proxy.stall()
        page.clock.run_for(3000 + TIME_LIMIT_MS)
        expect(condition).to_have_text("Offline")
        expect(tile(page, "Calls")).to_have_text("30")
        chosen = page.locator(".card", has_text="By tool").get_by_role("link", name="tool_9_")
        chosen.scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 300
        expect(notice).to_be_in_viewport(ratio=1)
        chosen.click()
        expect(page.locator(".view")).to_contain_text("Not loaded")
        expect(page.locator(".tile")).to_have_count(0)
        proxy.resume()
        expect(tile(page, "Calls")).to_have_text("1")
        expect(condition).to_have_text("Live")

        proxy.stall()  # this time the reader chooses before the page has noticed
        page.get_by_role("link", name="15m").click()
        expect(page.locator(".tiles")).to_have_css("opacity", "0")
        page.clock.run_for(TIME_LIMIT_MS)
        expect(page.locator(".view")).to_contain_text("Not loaded")
        leave(page, "net::ERR_")


def test_one_slow_answer_does_not_hold_up_the_next(served, page):
    page.clock.install(time=0)
    page.clock.pause_at(time.time())  # from here on, only the test moves the page's clock
    page.goto(f"{served.url}/sessions")
    expect(page.locator(".total")).to_have_text("0 sessions")
    held = []
    page.route("**/api/v1/sessions*", lambda route: held.append(route), times=1)
    served.commit([span("turn", time.time() - 60)])
    page.clock.run_for(3000)
    while not held:
        page.wait_for_timeout(50)
    page.clock.fast_forward(12_000)
    held[0].continue_()
    expect(page.locator(".total")).to_have_text("1 session")
    served.commit([span("turn", time.time() - 60, session_id="s2")])
    page.clock.run_for(3000)
    expect(page.locator(".total")).to_have_text("2 sessions")


def test_it_is_not_live_while_the_sidecar_reads_nothing(served, page):
    served.commit([span("turn", time.time() - 60)])
    page.goto(served.url)
    expect(page.locator(".condition")).to_have_text("Starting")
    served.health.last_pass_ts = time.time() - 100
    served.commit()
    expect(page.locator(".condition")).to_have_text("Not reading")
    expect(page.get_by_role("alert")).to_contain_text("Nothing has been read for")
    expect(page.locator(".health.is-good")).to_have_count(0)


def test_a_range_leads_to_the_slow_turn(served_with_content, page):
    served, start = served_with_content, time.time() // 600 * 600 - 70_000
    then = start + 13 * 600
    idle = [span("turn", ts, 200, session_id="idle") for ts in (start, start + 40_000)]
    served.commit([*long_chat(start, 80), *idle, span("turn", then + 700, 9, session_id="brief")])
    page.goto(f"{served.url}/sessions?since={then - 60:.0f}&until={then + 900:.0f}")
    expect(page.locator("tbody .row-link")).to_have_text(["brief", "Question 0."])
    page.get_by_label("Order").select_option("slowest")
    expect(page.locator("tbody .row-link")).to_have_text(["Question 0.", "brief"])
    clock = datetime.fromtimestamp(then).strftime("%H:%M:%S")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile(f"1 min 30 s.*{clock}"))
    page.get_by_role("link", name="Question 0.").click()
    expect(page.locator(".stack h2")).to_have_text(["Question 13.", "Question 14."])
    expect(page.locator(".stack time").first).to_contain_text(clock)
    page.get_by_role("link", name="Show the whole session").click()
    expect(page.locator(".stack h2")).to_contain_text(["Question 13.", "Question 79."])


def test_new_turns_move_neither_the_page_nor_the_focus_nor_a_link(served_with_content, page):
    served, start = served_with_content, time.time() - 40_000
    served.commit(long_chat(start, 12))
    page.goto(f"{served.url}/sessions/s1")
    row = page.get_by_role("link", name="tool_2_")  # in the page's last turn
    row.focus()
    before = top_of(row)
    served.commit(long_chat(start, 15, first=12))
    expect(page.locator(".stack h2").first).to_have_text("Question 26.")
    expect(row).to_be_focused()
    assert abs(top_of(row) - before) <= 1
    row.press("Enter")
    expect(page.locator(".panel h2")).to_have_text("tool_2_")
    page.goto(f"{page.url}&sort=recent")  # as a new visit, with no place to restore
    expect(page.locator(".span-row.chosen")).to_be_in_viewport()
    expect(page.locator(".panel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(row).to_be_focused()


def test_the_panel_follows_a_span_whose_id_changes_as_it_ends(served, page):
    turn = span("turn", time.time() - 9, 0, status="unfinished")
    running = tool("terminal", turn.start_ts, 0, parent=turn, status="unfinished")
    served.commit(open_spans=[turn, running])
    page.goto(f"{served.url}/sessions/s1?span={running.span_id}")
    expect(page.locator(".panel > header")).to_have_text("terminalrunning")
    ended = tool("terminal", turn.start_ts, 2, {a.FORMER_ID: running.span_id}, parent=turn)
    served.commit([ended], open_spans=[turn])
    expect(page.locator(".panel > header")).to_have_text("terminalok")
    expect(page.locator(".span-row.chosen")).to_have_attribute("data-key", ended.span_id)


def test_back_and_the_breadcrumb_return_to_the_search_and_the_place(served, page):
    now = time.time()
    served.commit([span("turn", now - 60 - n, session_id=f"chat-{n}-") for n in range(70)])
    page.goto(f"{served.url}/sessions?q=chat")
    row = page.get_by_role("link", name="chat-40-")
    row.scroll_into_view_if_needed()
    before = top_of(row)
    for go_back in (page.go_back, page.locator("h1 a").click):
        row.click()
        expect(page.locator(".identity")).to_contain_text("chat-40-")
        go_back()
        expect(page.get_by_role("searchbox")).to_have_value("chat")
        assert top_of(row) == before
    following = page.get_by_role("link", name="Next")
    following.press("Enter")
    expect(page.locator(".pager")).to_contain_text("70 of 70")
    expect(following).to_be_focused()
    expect(following).to_be_disabled()


def test_a_subagents_page_marks_it_and_leads_to_the_delegating_call(served, page):
    start = time.time() - 40_000
    chat = long_chat(start, 30)
    facts = {a.ORIGIN: "subagent", a.PARENT_SESSION: "s1"}
    twins = [span("turn", start + 1, 1, facts, parent=chat[0], session_id=s) for s in ("a", "b")]
    served.commit([*chat, *twins])
    page.goto(f"{served.url}/sessions/b")
    expect(page.locator(".span-row", has_text="Subagent")).to_have_count(2)
    marked = page.locator(".span-row", has_text="this subagent")
    expect(marked).to_have_attribute("data-key", twins[1].span_id)
    page.get_by_role("link", name="Parent session").click()
    expect(page.locator(".span-row.chosen")).to_contain_text("tool_0_")
    expect(page.locator(".span-row.chosen")).to_be_in_viewport()


def test_signing_in_keeps_the_link_and_never_shows_a_token(tmp_path, page):
    with serving(tmp_path, token="sesame") as served:
        link = f"{served.url}/sessions?since=7d&q=a+b"
        page.goto(f"{link}&token=stale")
        expect(page).to_have_url(link)
        expect(page.locator("form")).to_contain_text("settings file")
        for token in ("wrong", "sesame"):
            expect(page.get_by_text("That is not the token.")).to_be_visible()
            page.get_by_label("Token").fill(token)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            assert page.url == link
        expect(page.get_by_role("searchbox")).to_have_value("a b")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.request.get(f"{served.url}/api/v1/tools").status == 401
        page.goto(f"{served.url}/?token=sesame")
        expect(page.locator("h1")).to_have_text("Overview")
    expect(page.get_by_role("alert")).to_contain_text("The sidecar does not answer.")
    leave(page, "401|net::ERR_")


def test_a_link_that_cannot_be_shown_says_why_and_offers_a_way_on(served, page):
    served.commit([span("turn", time.time() - 60)])
    page.goto(f"{served.url}/sesions")
    expect(page.locator(".empty strong")).to_have_text("No such page")
    for path, title in {
        "sessions?offset=50": "This page is past the end",
        "sessions/s1?offset=50": "This page is past the end",
        "sessions?profile=wrok": "Nothing is recorded for the profile “wrok”",
        "sessions?since=1h&until=2h": "This range ends before it begins",
        "sessions?since=soon": "“soon” is not a time",
        "sessions?sort=size": "This link's “sort” is not valid",
    }.items():
        follow(page, f"/{path}")
        expect(page.locator(".empty strong")).to_have_text(title)
        page.locator(".empty a").click()
        expect(page.locator(".view :is(.tiles, table)").first).to_be_visible()
    assert served.fetch("/sesions").status == 404
    page.get_by_text("Custom").click()
    page.get_by_label("From").fill("2026-01-02T00:00")
    end = page.get_by_label("To", exact=True)
    end.fill("2026-01-01T00:00")
    page.get_by_role("button", name="Apply").click()
    assert "after the start" in end.evaluate("field => field.validationMessage")
    page.get_by_role("button", name="Apply").press("Escape")
    expect(end).to_be_hidden()
    expect(page.get_by_text("Custom")).to_be_focused()
    leave(page, "400|404")


def test_content_is_shown_as_it_was_written(served_with_content, page):
    arguments = {"chat": 1234567890123456789, "ids": [9007199254740993, 1.5], "text": 'say "12"'}
    called = tool("send", time.time() - 9, content={a.TOOL_ARGUMENTS: json.dumps(arguments)})
    served_with_content.commit([called])
    page.goto(f"{served_with_content.url}/traces/{called.trace_id}?span={called.span_id}")
    shown = ["1234567890123456789", "[ 9007199254740993, 1.5 ]", 'say "12"']
    expect(page.locator(".panel pre")).to_have_text(shown)


@pytest.mark.parametrize(("own", "advice"), [(None, "--capture content"), ("metadata", "[web]")])
def test_the_advice_on_content_names_the_setting_at_fault(tmp_path, page, own, advice):
    with serving(tmp_path, capture=own) as served:
        called = tool("ls", time.time() - 9, 1, {f"fact.{n}": n for n in range(60)})
        served.commit([called])
        page.goto(f"{served.url}/traces/{called.trace_id}?span={called.span_id}")
        expect(page.locator(".advice").get_by_text(advice)).to_be_in_viewport()
        leave(page, "^$")


def test_waits_and_tasks_are_drawn_and_a_running_turn_says_what_it_waits_for(served, page):
    start, running = time.time() - 60, {"status": "unfinished"}
    task = span("task", start, 0, {a.TASK_ID: "t_42"}, **running)
    turn = span("turn", start, 0, {a.WAITING_FOR: "model"}, parent=task, **running)
    backoff = span("wait", start + 1, 7, {a.WAIT_REASON: "backoff"}, parent=turn)
    name = "mcp__company_knowledge_base__search_documents"
    done = tool(name, start + 9, 25, {a.WAIT_MS: 23_000}, parent=turn)
    served.commit([backoff, done], open_spans=[task, turn])
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{served.url}/traces/{task.trace_id}?span={done.span_id}")
    rows = ["Task t_42", "waiting for the model", "Back-off7 s", "waited 23 s"]
    expect(page.locator(".span-row")).to_contain_text(rows)
    assert page.locator(".chosen .span-name").evaluate("e => e.scrollWidth <= e.clientWidth")
    command = tool("terminal", start + 40, 0, parent=turn, **running)
    asking = span("wait", start + 40, 0, {a.WAIT_REASON: "approval"}, parent=command, **running)
    served.commit(open_spans=[task, turn, command, asking])
    expect(page.locator(".span-row.kind-turn")).to_contain_text("waiting for approval")
    open_view(page, "Overview")
    expect(page.locator("ul.running")).to_contain_text("waiting for approval")
    open_view(page, "Tools")
    assert page.locator("td.main", has_text=name).first.evaluate(
        "e => e.scrollWidth <= e.clientWidth"
    )


def chosen_range(page, instead_of):
    expect(page).not_to_have_url(instead_of)
    return [int(ts) for ts in re.search(r"since=(\d+)&until=(\d+)", page.url).groups()]


def test_an_outlier_does_not_flatten_a_chart_and_a_drag_chooses_a_range(served, page):
    start = time.time() // 3600 * 3600 - 7200
    served.commit([tool("ls", start + 60 * n, 600 if n == 7 else 1) for n in range(50)])
    page.goto(whole := f"{served.url}/tools?since={start:.0f}&until={start + 7000:.0f}")
    chart = page.get_by_role("group", name="Latency over time")
    expect(chart.locator(".outliers")).to_contain_text("10 min")
    expect(chart.locator("> text").nth(2)).to_have_text("1 s")
    columns = chart.locator(".column")
    columns.nth(9).drag_to(columns.nth(3))
    by_mouse = chosen_range(page, whole)
    assert by_mouse[0] > start and (by_mouse[1] - by_mouse[0]) * 3 == (by_mouse[0] - start) * 7
    expect(tile(page, "Calls")).not_to_have_text("50")
    page.set_viewport_size(PHONE)
    page.go_back()
    expect(tile(page, "Calls")).to_have_text("50")
    expect(chart.locator(".outliers")).to_contain_text("10 min")
    chart.scroll_into_view_if_needed()
    touch = page.context.new_cdp_session(page)
    for step, index in (("touchStart", 3), ("touchMove", 7), ("touchMove", 9), ("touchEnd", 9)):
        box = columns.nth(index).bounding_box()
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 50}
        touch.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": [point]})
    assert chosen_range(page, whole) == by_mouse


def test_enter_chooses_the_interval_that_was_read_although_the_chart_has_moved(served, page):
    end = time.time() // 3600 * 3600 - 3600
    served.commit([tool("ls", end - 3000), tool("ls", end - 30)])
    page.goto(whole := f"{served.url}/tools?since=all&until={end - 1:.0f}")
    chart = page.get_by_role("group", name="Latency over time")
    chart.press("ArrowLeft")
    served.commit([tool("ls", end - 3500)])  # the chart now begins earlier
    expect(tile(page, "Calls")).to_have_text("3")
    page.keyboard.press("Enter")
    expect(tile(page, "Calls")).to_have_text("1")
    assert chosen_range(page, whole) == [end - 60, end]


def test_a_chart_marks_a_change(served, page):
    page.goto(f"{served.url}/sessions")
    marks = page.evaluate("""async () => {
        const { barChart } = await import("/static/js/parts/chart.js");
        const marks = [75, 25, 26, 200].map((ts) => ({ ts, label: `at ${ts}` }));
        const chart = barChart("Calls", [0, 50, 100], [{ values: [1, 2] }], String, marks);
        return [...chart.querySelector(".changes").children]
            .map((one) => one.textContent || one.getAttribute("x1"));
    }""")
    assert marks == ["25%", "at 25", "26%", "75%", "at 75"]
