"""The status of homes written by hand, and of recordings of each release."""

import json

import pytest

from hermes_otel.cli.survey import survey
from hermes_otel.feed import periods
from hermes_otel.settings.load import load
from tests.support import recordings
from tests.support.command import run
from tests.support.homes import HOUR, JOB, MINUTE, Home, iso

DAY = 24 * HOUR
EXIT_11 = "Script exited with code 11\nstderr: /srv/secret/backup.sh: no such file"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", release="0.22")


def surveyed(path, now, **flags):
    settings = load(None, {"tz": "UTC", "instance": "acme", **flags})
    return survey(path, settings, now=now, since_ts=now - HOUR)


def status_of(home, after=10):
    with surveyed(home.path, home.now + after, state_dir=str(home.path / "none")) as found:
        return found.status


def check(status, type_, name=None):
    (found,) = [one for one in status.checks if one.type == type_ and name in (None, one.name)]
    return found


def states(status):
    return {one.name: one.state for one in status.checks if one.type != "source"}


def start(home):
    home.start_gateway()
    home.gateway_state(platforms={"telegram": {"state": "connected"}})
    home.heartbeat()


def script_runs(home, *errors, **job):
    for error in errors:
        home.wait(MINUTE)
        home.execution(error)
    last = {"last_run_at": iso(home.now - 0.1), "last_status": "error" if errors[-1] else "ok"}
    home.jobs({"no_agent": True, "last_error": errors[-1], **last, **job})


def test_a_home_used_from_the_command_line_alone_is_healthy(home):
    home.turn(0, "s1", "c1")
    status = status_of(home, after=30 * DAY)
    assert (status.state, status.summary) == ("ok", "Everything is healthy.")
    assert states(status) == {"state.db": "ok", "m": "ok"}


def test_a_gateway_is_well_while_its_heart_beats_and_takes_its_platforms_with_it(home):
    start(home)
    assert states(status_of(home)) == {"gateway": "ok", "telegram": "ok"}
    dead = status_of(home, after=31 * HOUR)
    assert states(dead) == {"gateway": "failing", "telegram": "unknown"}
    assert dead.summary == "The gateway has been down for 31 h."


def test_a_gateway_that_was_stopped_on_purpose_is_neither_well_nor_failing(home):
    start(home)
    home.stop_gateway()
    status = status_of(home, after=2 * HOUR)
    assert (status.state, status.summary) == ("stopped", "The gateway has been stopped for 2 h.")
    assert states(status) == {"gateway": "stopped", "telegram": "stopped"}


def test_a_status_file_does_not_vouch_for_a_gateway_that_has_no_heartbeat(home):
    home.start_gateway()
    home.gateway_state()
    assert check(status_of(home), "gateway").state == "ok"
    assert check(status_of(home, after=HOUR), "gateway").state == "unknown"


def test_a_platform_is_in_doubt_during_its_grace_and_then_down(home):
    start(home)
    home.wait(MINUTE)
    home.gateway_state(platforms={"telegram": {"state": "retrying", "error_message": "/srv/x"}})
    assert check(status_of(home), "platform").state == "unknown"
    home.wait(7 * HOUR)
    home.heartbeat()
    status = status_of(home)
    assert status.summary == "Telegram has been down for 7 h."
    assert "/srv/x" not in json.dumps(status.public())


def test_a_platform_that_the_last_start_passed_over_is_not_listed(home):
    home.gateway_state(platforms={"slack": {"state": "fatal"}})
    home.wait(DAY)
    home.start_gateway()
    home.heartbeat()
    assert states(status_of(home)) == {"gateway": "ok", "telegram": "ok"}


def test_a_failing_job_keeps_its_last_success_however_many_runs_ago(home):
    script_runs(home, None, *[EXIT_11] * 14)
    status = status_of(home)
    job = check(status, "job")
    assert (job.state, job.summary) == ("failing", "The last 14 runs failed: exit code 11.")
    assert (job.last_ok_ts, job.since_ts) == (home.start + MINUTE, home.start + 2 * MINUTE)
    assert (job.last_run_ts, job.duration_ms, job.next_run_ts) == (home.now, 2000, home.now + DAY)
    assert [one.outcome for one in job.runs] == ["failed"] * 10
    assert "/srv/secret" not in json.dumps(status.public())


def test_a_job_that_was_fixed_is_well_and_a_paused_one_does_not_fail(home):
    script_runs(home, EXIT_11, EXIT_11, None)
    job = check(status_of(home), "job")
    assert (job.state, [one.outcome for one in job.runs]) == ("ok", ["failed", "failed", "ok"])
    script_runs(home, EXIT_11, state="paused", enabled=False)
    status = status_of(home)
    assert (status.state, check(status, "job").state) == ("ok", "paused")


def test_a_run_that_is_logged_recorded_and_listed_counts_once(home):
    for _ in range(2):
        home.wait(5)
        home.run_job()
        home.jobs({"last_run_at": iso(home.now), "last_status": "ok"})
        home.execution(seconds=3.1)
    assert [one.outcome for one in check(status_of(home), "job").runs] == ["ok", "ok"]


def test_a_job_that_only_the_list_tells_of_has_no_duration(tmp_path):
    home = Home(tmp_path)
    home.jobs({"last_run_at": iso(home.now), "last_status": "ok"}, {"id": "2", "name": "new"})
    status = status_of(home)
    assert (status.state, states(status)) == ("ok", {JOB: "ok", "new": "unknown"})
    assert check(status, "job", JOB).duration_ms is None


def test_an_overdue_job_fails_though_its_last_run_went_well(home):
    start(home)
    script_runs(home, None, next_run_at=iso(home.now + HOUR))
    home.wait(3 * HOUR)
    home.heartbeat()
    job = check(status_of(home), "job")
    assert (job.state, job.cause) == ("failing", "cron_missed")


def test_a_run_that_hermes_calls_a_success_though_it_produced_nothing_has_failed(home):
    home.begin_job()
    home.failed_call(final=True)
    home.cron(f"Job '{JOB}' completed successfully")
    home.jobs({"last_run_at": iso(home.now), "last_status": "ok"})
    job = check(status_of(home, after=MINUTE), "job")
    assert (job.state, job.last_ok_ts) == ("failing", None)


def test_a_provider_fails_until_it_answers_or_a_person_closes_the_incident(home, tmp_path):
    home.begin_turn()
    home.failed_call("HTTP 401: bad key", final=True)
    for expected in ("failing", "unknown"):
        with surveyed(home.path, home.now + MINUTE, state_dir=str(tmp_path / "state")) as found:
            provider = check(found.status, "provider")
            assert provider.state == expected
            found.incidents.judge(provider.incident_id, "resolved", home.now + MINUTE)
    home.wait(2 * MINUTE)
    with home.in_turn():
        pass
    assert check(status_of(home), "provider").state == "ok"


def test_what_lasts_from_before_is_known_though_only_the_end_is_read(home, monkeypatch):
    monkeypatch.setattr(periods, "LONG_HISTORY_ROWS", 20)
    start(home)
    home.warn("Failed to connect to MCP server 'files' (command=x): refused", "tools.mcp_tool")
    script_runs(home, None, EXIT_11)
    for number in range(40):
        home.turn(home.wait(HOUR), f"s{number}", f"c{number}")
    home.wait(MINUTE)
    home.heartbeat()
    with surveyed(home.path, home.now) as found:
        assert found.db.execute("SELECT count(*) FROM sessions").fetchone()[0] < 30
        assert check(found.status, "mcp").state == check(found.status, "job").state == "failing"
        assert check(found.status, "job").last_ok_ts == pytest.approx(home.start + MINUTE, abs=2)


def test_a_home_that_is_missing_or_empty_hides_no_other(home, tmp_path):
    home.turn(0, "s1", "c1")
    (tmp_path / "empty").mkdir()
    homes = (f"a={home.path}", f"b={tmp_path}/empty", f"c={tmp_path}/gone")
    with surveyed(None, home.now + MINUTE, homes=homes) as found:
        assert [found.status.of(name).state for name in "abc"] == ["ok", "unknown", "unknown"]
        assert found.status.summary.startswith("Hermes has written nothing in its home (b).")
        assert str(tmp_path) not in json.dumps(found.status.public())


def test_the_command_exits_0_only_if_all_is_well(home, tmp_path):
    script_runs(home, None)
    flags = ("--now", home.now + 10 * MINUTE, "--tz", "UTC", "--state-dir", tmp_path / "state")
    assert json.loads(run("status", home.path, "--json", *flags).stdout)["state"] == "ok"
    script_runs(home, EXIT_11)
    assert "The last run failed: exit code 11." in run("status", home.path, *flags, status=1).stdout
    run("status", tmp_path / "nonesuch", status=2)
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("release", ["0.13.0", "0.16.0", "0.19.0"])
def test_each_release_shows_its_stopped_gateway_and_its_two_jobs(release, tmp_path):
    recording = recordings.unpack(f"{release}-gateway", tmp_path)
    with surveyed(recording.home, recording.day_after - 86_000, tz=None) as found:
        jobs = [one for one in found.status.checks if one.type == "job"]
        assert check(found.status, "gateway").state == "stopped"
    assert [(one.state, len(one.runs)) for one in jobs] == [("failing", 1), ("ok", 1)]


def test_the_bot_of_a_profile_that_is_not_read_can_still_fail(home):
    home.start_gateway()
    home.error("✗ telegram error (profile: garden): telegram connect timed out after 45s")
    home.wait(10 * MINUTE)
    home.heartbeat()
    assert check(status_of(home), "platform", "garden:telegram").state == "failing"


def test_a_suspected_fault_of_the_agent_is_not_called_healthy(home):
    home.turn(0, "s1", "c1")
    home.wait(5)
    home.warn("Memory provider plugin init failed: No module named 'mem0'")
    status = status_of(home)
    assert (status.state, status.summary) == (
        "ok",
        "Conversations do not reach the memory provider.",
    )
    assert status.of("acme", "default").summary == status.summary


def test_a_fallback_that_is_set_to_alert_fails_the_model_that_it_replaced(home):
    with home.in_turn():
        home.info("Fallback activated: m → spare (q)", tagged=True)
        home.model = "spare"
    flags = {"detect.severity": {"model_fallback": "alert"}, "state_dir": str(home.path / "none")}
    with surveyed(home.path, home.now + MINUTE, **flags) as found:
        models = [one for one in found.status.checks if one.type == "provider"]
    assert {one.name: one.state for one in models} == {"m": "failing", "spare": "ok"}
