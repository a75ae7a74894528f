"""Incidents on the page, and a person's verdicts on them."""

import time

import pytest
from playwright.sync_api import expect

from tests.web.browsing import follow, leave, open_view
from tests.web.history import finding, span
from tests.web.served import serving


def failed_runs(job, *times):
    runs = [span("cron", ts, 0, session_id=None, status="error") for ts in times]
    words = {"job_id": job, "job_name": job, "summary": f"The job {job} failed."}
    return [finding(run, "cron_failed", layer="environment", **words) for run in runs]


def incident(page, text):
    return page.locator(".incident", has_text=text)


def press(within, label):
    within.get_by_role("button", name=label, exact=True).click()


@pytest.mark.parametrize("token", [None, "sesame"])
def test_each_verdict_lasts_through_a_restart_and_can_be_taken_back(tmp_path, port, page, token):
    listen = f"127.0.0.1:{port}"
    verdicts = {
        "backup": ("Acknowledge", "Unacknowledge"),
        "digest": ("Resolve", "Reopen"),
        "triage": ("False alarm", "Not a false alarm"),
    }
    with serving(tmp_path, token=token, listen=listen) as served:
        start = time.time() - 3600
        served.commit(findings=[one for job in verdicts for one in failed_runs(job, start)])
        page.goto(f"{served.url}/?token={token or ''}")
        expect(page.locator(".verdict")).to_contain_text("3 alerts need a look")
        open_view(page, "Findings")
        for job, (give, take_back) in verdicts.items():
            press(incident(page, job), give)
            expect(incident(page, job).get_by_role("button", name=take_back)).to_be_focused()
        expect(page.locator(".index")).to_contain_text("Cron failed31 false alarm (33.3%)")
        open_view(page, "Overview")
        expect(page.locator(".verdict")).to_contain_text("1 incident acknowledged")
    with serving(tmp_path, token=token, listen=listen) as served:
        page.goto(f"{served.url}/findings")
        tabs = page.get_by_role("navigation", name="State").get_by_role("link")
        expect(tabs).to_have_text(
            ["Open 0", "Acknowledged 1", "Resolved 1", "False alarm 1", "All 3"]
        )
        expect(page.locator(".empty strong")).to_have_text("No open incident")
        for number, (job, (_, take_back)) in enumerate(verdicts.items(), 1):
            tabs.nth(number).click()
            expect(page.locator(".incident")).to_contain_text([job])
            press(incident(page, job), take_back)
            expect(tabs.first).to_have_text(f"Open {number}")
        expect(page.locator(".sidebar .badge")).to_have_text("3")
    press(incident(page, "triage"), "Resolve")
    expect(incident(page, "triage").get_by_role("alert")).to_contain_text("did not answer")
    leave(page, "net::ERR_")


def test_repeats_and_consequences_are_one_incident_and_a_recurrence_reopens_it(served, page):
    start = time.time() - 3600
    runs = failed_runs("backup", *(start + 60 * n for n in range(30)))
    turn = span("turn", start + 1800, 0)
    outage = finding(turn, "provider_failure", layer="environment", subject="qwen")
    served.commit([turn], [*runs, outage, finding(turn, "empty_response", cause_id=outage.id)])
    page.goto(f"{served.url}/findings")
    expect(page.locator(".incident")).to_have_count(2)
    expect(incident(page, "backup")).to_contain_text("30 findings · lasted 29 min")
    press(incident(page, "backup"), "Resolve")
    expect(incident(page, "backup")).to_contain_text("Someone resolved it.")
    served.commit(findings=failed_runs("backup", time.time()))
    expect(incident(page, "backup")).to_contain_text("31 findings")
    expect(incident(page, "backup").get_by_role("button", name="Resolve")).to_be_visible()
    page.get_by_role("navigation", name="Kinds").get_by_text("Provider failure").click()
    expect(page.locator(".incident")).to_have_count(1)
    expect(page.get_by_role("navigation", name="Kinds")).to_contain_text("Cron failed")
    page.get_by_role("link", name="Empty response").click()
    expect(page.locator(".card", has_text="What it led to").locator("h3")).to_have_text(
        "Empty response"
    )
    follow(page, "/findings?list=findings&kind=empty_response")
    expect(page.get_by_role("navigation", name="Kinds")).to_contain_text("Cron failed31")
    page.get_by_role("link", name="See its cause").click()
    expect(page.locator(".incident h2")).to_have_text("Provider failure")


def test_the_banner_counts_what_is_open_and_current_notices_too(served, page):
    now = time.time()
    turns = [span("turn", now - 60, session_id=f"s{number}") for number in range(5)]
    served.commit(turns, failed_runs("backup", now - 3 * 86_400))
    page.goto(f"{served.url}/?since=7d")
    expect(page.locator(".verdict")).to_contain_text("Everything is healthy")
    served.commit(findings=[finding(turn, "secret_exposed", "notice") for turn in turns])
    page.locator(".verdict").get_by_role("link", name="5 notices").click()
    expect(page.locator(".incident")).to_have_count(5)
