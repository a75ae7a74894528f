"""The figures, as a browser shows them."""

from datetime import date, datetime, time

import pytest
from playwright.sync_api import expect

from hermes_otel.model import attributes as a
from hermes_otel.model.prices import Price, Prices
from tests.web.history import call, span, tool
from tests.web.served import serving
from tests.web.test_time import DAY, slow_turn

# Yesterday's noon, so that the two hours before it lie within one day whenever the tests run.
NOON = datetime.combine(date.today(), time(12)).timestamp() - DAY
TWO_HOURS = f"since={NOON - 7200:.0f}&until={NOON:.0f}"
LONG_NAME = "mcp_github_list_pull_requests"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Six models. One is priced in one turn of four; a long chat was dear, but days ago."""
    with serving(tmp_path_factory.mktemp("state")) as served:
        spans = [tool(LONG_NAME, NOON - 900)]
        for number in range(16):
            facts = {a.MODEL: f"m{number % 4}", a.VERSION: f"0.2{number // 8}"}
            facts |= {a.SESSION_COST: 0.2} if number == 0 else {}
            spans += slow_turn(NOON - 3000 + 100 * number, facts, session_id=f"chat{number}")
        for start, tokens in ((NOON - 5 * DAY, 9_000_000), (NOON - 600, 1)):
            turn = span("turn", start, 2, {a.MODEL: "dear"}, session_id="long")
            spans += [call("dear", start, tokens=(tokens, 0), parent=turn), turn]
        spans.append(call("local", NOON - 500, tokens=(500_000, 0), session_id="hungry"))
        served.commit(spans, prices=Prices({"dear": Price(1, 1), "m[123]": Price(9, 9)}))
        yield served.url


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title))


def test_the_overview_shows_time_and_money_for_the_range_alone(url, page):
    page.goto(f"{url}/?{TWO_HOURS}&by=session")
    expect(page.locator(".tile", has_text="Wait for a reply")).to_contain_text("40 s")
    expect(page.locator(".tile", has_text="Cost")).to_contain_text("99.7% of tokens have no price")
    expect(card(page, "Where the time went")).to_contain_text("Waits8 min")
    spending = card(page, "Tokens and cost")
    expect(spending.get_by_role("row", name="hungry")).to_contain_text("500K")
    expect(spending.get_by_role("row").last).to_contain_text("Others")
    expect(spending).not_to_contain_text("$9.00")
    expect(spending).to_contain_text("$0.20 recorded by Hermes")
    spending.get_by_role("link", name="By day").click()
    expect(spending.get_by_role("row").last).to_contain_text("from ")
    expect(card(page, "Turns")).to_contain_text("Hermes 0.21")


def test_tools_are_named_whole_and_terminal_breaks_down_by_command(url, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{url}/tools?{TWO_HOURS}")
    name = card(page, "By tool").get_by_role("cell", name=LONG_NAME)
    assert name.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    expect(card(page, "By tool").get_by_role("row", name="terminal")).to_contain_text("16 (50%)")
    card(page, "By command").get_by_role("link", name="git").click()
    slowest = card(page, "Slowest calls of terminal: git").get_by_role("row").nth(1)
    expect(slowest).to_contain_text("terminal: git")
    expect(slowest).to_contain_text("2 s+ 23 s wait")
    slowest.get_by_role("link").click()
    expect(card(page, "Where the time went")).to_contain_text("Waits30 s75%")


def test_any_two_models_or_versions_can_be_compared(url, page):
    page.goto(f"{url}/models?{TWO_HOURS}")
    headings = page.locator(".comparison thead strong")
    for left, name in enumerate(("m1", "m2", "m3", "dear")):
        page.get_by_role("checkbox", name=name).uncheck()
        expect(headings).to_have_count(5 - left)
    expect(headings).to_have_text(["m0", "local"])
    per_turn = page.get_by_role("row", name="Cost per priced turn")
    expect(per_turn).to_contain_text("$0.201 of 4 turns priced")
    page.get_by_role("navigation", name="Compare what").get_by_text("Models").click()
    expect(headings).to_have_count(6)
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(6)
    page.get_by_role("link", name="Hermes versions").click()
    expect(headings).to_have_text(["0.20", "0.21", "Not recorded"])


def test_divided_at_leaves_no_period_empty_and_refuses_a_time_outside_the_range(url, page):
    page.goto(f"{url}/models?since=7d&model=m1")
    expect(page.locator(".comparison thead small")).to_contain_text(["2 calls", "2 calls"])
    page.get_by_label("Divided at").fill("2020-01-01T10:00")
    expect(page.locator(".empty")).to_contain_text("is outside the range")
