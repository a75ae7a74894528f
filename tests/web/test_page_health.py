"""The Health view, and the Overview's sentence."""

import json
import shlex
import time
from contextlib import closing
from types import SimpleNamespace

from playwright.sync_api import expect

from hermes_otel.model.check import RunResult
from hermes_otel.web.api import routes
from tests.notify.rig import Hook
from tests.support.command import eventually, run, running
from tests.support.gateway import current_hermes
from tests.support.homes import HOUR, Home
from tests.web.browsing import PHONE, leave, open_view
from tests.web.history import finding, span
from tests.web.served import check
from tests.web.test_accessibility import violations


def show_a_bad_day(served, now):

    def job(name, state, summary, outcomes, **more):
        runs = tuple(
            RunResult(start_ts=None, end_ts=now - HOUR * hours, duration_ms=2400, outcome=outcome)
            for hours, outcome in zip(range(len(outcomes), 0, -1), outcomes, strict=True)
        )
        last = {"last_run_ts": now - HOUR, "duration_ms": 2400, "next_run_ts": now + 1500}
        return check("job", name, state, summary, runs=runs, **(last if runs else {}), **more)

    served.health.checks["home"] += [
        check("gateway", "gateway", summary="The gateway is running.", since_ts=now - 50 * HOUR),
        check("platform", "telegram", summary="It is connected.", last_ok_ts=now - 300),
        check("mcp", "files", "unknown", "Hermes has lost it.", since_ts=now - 70),
        job(
            "backup",
            "failing",
            "The last 3 runs failed: exit code 11.",
            ["ok"] * 7 + ["failed"] * 3,
            since_ts=now - 3 * HOUR,
            last_ok_ts=now - 4 * HOUR,
        ),
        job("morning briefing", "ok", "The last run succeeded.", ["undelivered", "ok", "ok"]),
        job("tidy", "paused", "It is paused.", []),
    ]
    night = span("turn", now - 10 * HOUR, 0)
    outage = {"condition": True, "resolved_ts": now - 3 * HOUR, "subject": "telegram"}
    served.commit([night], [finding(night, "platform_down", **outage)])


def test_the_overview_names_the_worst_thing_and_leads_to_each_check(served, page, monkeypatch):
    show_a_bad_day(served, now := time.time())
    # The page words times by the sidecar's clock, which must not run on while they are read.
    monkeypatch.setattr(routes, "time", SimpleNamespace(time=lambda: now + 1))
    page.clock.set_fixed_time(now + 1)
    page.goto(served.url)
    expect(page.locator(".health.is-bad .verdict")).to_have_text(
        "The job 'backup' has been failing for 3 h."
    )
    expect(page.locator(".earlier")).to_have_text("Telegram was down for 7 h. It cleared 3 h ago.")
    page.locator(".verdict a").click()
    backup = page.get_by_role("row").filter(has_text="backup")
    for size in (page.viewport_size, PHONE):
        page.set_viewport_size(size)
        for text in ("failing", "exit code 11", "2.4 s", "4 h ago", "in 25 min"):
            expect(backup.get_by_text(text)).to_be_visible()
        expect(backup.get_by_role("img", name="failed")).to_have_count(3)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        assert violations(page) == []
    assert [job["name"] for job in served.api("v1/jobs")["jobs"]] == [
        "backup",
        "tidy",
        "morning briefing",
    ]


def test_the_page_is_not_green_before_anything_has_been_seen(served, page):
    served.health.checks.clear()
    served.commit([span("turn", time.time() - 60, 5)])
    page.goto(served.url)
    expect(page.locator(".health.is-warn .verdict")).to_have_text(
        "The sidecar is still catching up."
    )


def test_a_lasting_fault_of_the_agent_keeps_the_view_from_being_green(served, page):
    turn = span("turn", time.time() - 60, 5)
    served.commit([turn], [finding(turn, "tool_broken", condition=True, summary="It is broken.")])
    page.goto(f"{served.url}/health")
    expect(page.locator(".health.is-bad .verdict")).to_contain_text("is broken")
    expect(page.locator(".checks")).to_contain_text("Agent")


def sidecar(tmp_path, home, *more):
    flags = ("--home", home, "--state-dir", tmp_path / "state", "--listen", "127.0.0.1:0")
    return running("run", *flags, *more)


def test_the_view_follows_a_change_to_a_status_file_alone(tmp_path, page):
    home = Home(tmp_path / "home", start=time.time() - 2)
    home.start_gateway()
    home.jobs({})
    with sidecar(tmp_path, home.path, "--tz", "UTC") as live:
        page.goto(f"{live.url}/health")
        job = page.get_by_role("row").filter(has_text="digest")
        expect(job).to_contain_text("It has not run yet.")
        home.jobs({"state": "paused"})
        expect(job).to_contain_text("It is paused.")
        leave(page, "net::ERR_")


def test_the_details_command_works_when_pasted(tmp_path, page):
    home = Home(tmp_path / "a client's", start=time.time() - 60, release="0.22")
    home.jobs({})
    home.execution("Script exited with code 11\nstderr:\ndisk is gone")
    with sidecar(tmp_path, f"acme={home.path}", "--tz", "UTC") as live:
        page.goto(f"{live.url}/findings")
        command = page.locator(".incident code", has_text="hermes-otel findings").inner_text()
        leave(page, "net::ERR_")
    assert "disk is gone" in run(*shlex.split(command)[1:]).stdout


def test_a_real_job_fails_three_times_and_is_fixed(tmp_path, page):
    home = tmp_path / "home"
    with current_hermes(home, script=None) as hermes, closing(Hook()) as hook:
        hermes.add_job("backup", script="exit 11")
        (job,) = json.loads((home / "cron/jobs.json").read_text())["jobs"]
        with sidecar(tmp_path, home, "--notify", hook.url) as live:
            page.goto(f"{live.url}/health")
            for _ in range(3):
                hermes.run("cron", "run", job["id"])
            expect(page.locator(".checks")).to_contain_text("The last 3 runs failed: exit code 11.")
            open_view(page, "Overview")
            expect(page.locator(".health.is-bad")).to_contain_text("The job 'backup' has been fail")
            eventually(lambda: hook.bodies)
            page.evaluate("window.neverReloaded = true")

            (home / "scripts/backup.sh").write_text("echo done")
            hermes.run("cron", "run", job["id"])
            expect(page.locator(".health.is-good")).to_contain_text("The job 'backup' was failing")
            assert page.evaluate("window.neverReloaded")
            eventually(lambda: hook.bodies[-1]["status"] == "resolved")
            leave(page, "net::ERR_")
        assert [body["status"] for body in hook.bodies] == ["firing", "resolved"]
