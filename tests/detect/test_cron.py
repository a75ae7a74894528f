"""cron_missed, cron_failed and cron_undelivered, each beside its healthy look-alikes."""

import pytest

from tests.support.homes import HOUR, JOB, JOB_ID, MINUTE, Home, iso


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, database=False)
    home.start_gateway()
    home.wait(HOUR)
    return home


@pytest.mark.parametrize(
    ("job", "after", "expected"),
    [
        ({}, MINUTE, []),
        ({}, HOUR, ["cron_missed"]),
        ({"state": "paused"}, HOUR, []),
        ({"enabled": False}, HOUR, []),
        ({"state": "error", "next_run_at": None}, MINUTE, ["cron_missed"]),
    ],
)
def test_an_overdue_job(home, job, after, expected):
    home.jobs({"next_run_at": iso(home.now)} | job)
    assert home.kinds(after) == expected


def test_no_job_is_missed_while_the_gateway_is_stopped_on_purpose(home):
    home.jobs({"next_run_at": iso(home.now + HOUR)})
    home.stop_gateway()
    assert home.kinds(9 * HOUR) == []


def test_jobs_missed_by_a_dead_gateway_are_one_incident(home):
    due = {"next_run_at": iso(home.now + MINUTE)}
    home.jobs(due, due | {"id": "b", "name": "backup"})
    home.heartbeat()
    cause, *missed = home.findings(HOUR)
    assert cause.kind == "gateway_down"
    assert [(one.job_name, one.cause_id) for one in missed] == [
        (JOB, cause.id),
        ("backup", cause.id),
    ]


def test_a_job_is_not_missed_while_it_runs(home):
    home.jobs({"next_run_at": iso(home.now)})
    home.begin_job()
    for _ in range(10):
        home.call(100)
    assert home.kinds(10) == []


def test_a_dead_ticker_is_found_before_any_job_is_due(home):
    home.jobs({})
    home.write("cron/ticker_heartbeat", str(home.now))
    home.heartbeat()
    assert home.kinds(10) == []
    home.wait(HOUR)
    home.heartbeat()
    assert home.kinds(10) == ["cron_missed"]


@pytest.mark.parametrize(("ticks", "expected"), [(1, []), (5, ["cron_missed"])])
def test_ticks_that_fail(home, ticks, expected):
    for _ in range(ticks):
        home.error("Cron tick error: permission denied", "cron.scheduler_provider", after=MINUTE)
    assert home.kinds(10) == expected


@pytest.mark.parametrize(
    ("action", "awake", "expected"),
    [
        ("Fast-forwarding to next run: x", True, ["cron_missed resolved"]),
        ("Fast-forwarding to next run: x", False, ["cron_missed suspect resolved"]),
        ("Running now; next run provisionally set to: x", True, ["cron_missed resolved"]),
        ("Running now; next run provisionally set to: x", False, []),
    ],
)
def test_a_late_run_is_no_alert_if_the_machine_may_have_slept(home, action, awake, expected):
    due = iso(home.now)
    home.wait(2 * HOUR)
    if awake:
        home.chat()
    home.wait(2 * HOUR)
    home.cron(f"Job '{JOB}' missed its scheduled time ({due}, grace=7200s). {action}")
    assert home.kinds() == expected


def test_a_missed_run_keeps_its_id_once_hermes_has_noticed_it(home):
    due = iso(home.now)
    home.jobs({"next_run_at": due})
    [during] = home.findings(HOUR)
    home.wait(3 * HOUR)
    home.cron(f"Job '{JOB}' missed its scheduled time ({due}, grace=7200s). Fast-forwarding")
    home.jobs({})
    assert [one.id for one in home.findings()] == [during.id]


@pytest.mark.parametrize(("skips", "expected"), [(1, []), (4, ["cron_missed suspect"])])
def test_runs_skipped_behind_one_that_never_ends(home, skips, expected):
    for _ in range(skips):
        home.wait(HOUR)
        home.cron(f"Job '{JOB}' already running — skipping")
    assert home.kinds() == expected


@pytest.mark.parametrize(
    "verdict",
    [f"Job '{JOB}' failed: RuntimeError: HTTP 503", f"Job '{JOB}' completed successfully"],
)
def test_a_failed_run_is_one_finding_beneath_its_cause_whatever_hermes_calls_it(home, verdict):
    home.begin_job()
    home.failed_call(final=True)
    home.cron(verdict)
    home.jobs({"last_status": "error", "last_error": "HTTP 503", "last_run_at": iso(home.now)})
    cause, failed = home.findings()
    assert (cause.kind, failed.kind) == ("provider_failure", "cron_failed")
    assert (failed.cause_id, failed.layer) == (cause.id, "environment")
    assert (failed.job_id, failed.job_name) == (JOB_ID, JOB)


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"last_status": "error", "last_error": "Script exited with code 1"}, ["cron_failed"]),
        ({"last_status": "ok", "last_delivery_error": "chat not found"}, ["cron_undelivered"]),
        ({"last_status": "error", "state": "paused"}, []),
        ({"last_status": "ok"}, []),
    ],
)
def test_a_script_job_is_known_only_from_its_entry(home, job, expected):
    home.jobs({"last_run_at": iso(home.now)} | job)
    assert home.kinds() == expected


@pytest.mark.parametrize(
    "line",
    [
        f"Job '{JOB}' (ID: {JOB_ID}): blocked by prompt-injection scanner — x",
        f"Job '{JOB_ID}': SKIPPED — global inference config drifted since creation (x)",
        f"Error processing job {JOB_ID}: disk full",
    ],
)
def test_a_job_whose_agent_never_ran(home, line):
    home.cron(line, "WARNING")
    home.jobs({"last_status": "error", "last_run_at": iso(home.now)})
    assert home.kinds() == ["cron_failed"]


def test_a_run_cut_off_by_a_crash(home):
    home.begin_job()
    home.call()
    home.start_gateway()
    assert home.kinds() == ["cron_failed", "gateway_down resolved", "turn_abandoned"]


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("delivery error: Telegram send failed: chat not found", ["cron_undelivered"]),
        ("no delivery target resolved for deliver=telegram", ["cron_undelivered"]),
        ("platform 'slack' not configured/enabled", ["cron_undelivered"]),
        ("delivery to telegram:42 failed: timed out", ["cron_undelivered"]),
        ("deliver=origin but no origin or home channels — skipping", ["cron_undelivered suspect"]),
        ("live adapter delivery to telegram:42 failed: x, falling back to standalone", []),
        ("configured workdir '/x' no longer exists — running without it", []),
        ("agent returned [SILENT] — skipping delivery", []),
    ],
)
def test_notes_about_a_finished_run(home, note, expected):
    home.run_job()
    home.cron(f"Job '{JOB_ID}': {note}", "WARNING")
    home.jobs({"last_run_at": iso(home.now), "last_delivery_error": note if expected else None})
    assert home.kinds() == expected


@pytest.mark.parametrize(
    ("last_run", "expected"), [(0, []), (-5 * HOUR, []), (-24 * HOUR, ["cron_missed suspect"])]
)
def test_a_run_that_vanished_while_the_schedule_moved_on(home, last_run, expected):
    schedule = {"kind": "cron", "expr": "0 10 * * *"}
    home.jobs({"schedule": schedule, "last_run_at": iso(home.now + last_run)})
    assert home.kinds(3 * HOUR) == expected


def test_a_one_off_whose_time_passed_unnoticed(home):
    home.jobs({"schedule": {"kind": "once", "run_at": iso(home.now)}, "next_run_at": None})
    assert home.kinds(HOUR) == ["cron_missed"]


@pytest.mark.parametrize(
    ("deliver", "logged", "expected"),
    [
        ("telegram", False, ["cron_undelivered suspect"]),
        ("telegram", True, []),
        ("local", False, []),
    ],
)
def test_a_run_with_no_word_of_its_delivery(home, deliver, logged, expected):
    home.run_job()
    if logged:
        home.cron(f"Job '{JOB_ID}': delivered to telegram:42")
    home.jobs({"deliver": deliver, "last_run_at": iso(home.now)})
    assert home.kinds() == expected


def test_a_crash_that_is_over_does_not_explain_a_later_failure(home):
    home.stop_gateway()
    home.start_gateway()
    home.start_gateway()
    home.cron(f"Error processing job {JOB_ID}: disk full")
    assert [(one.kind, one.cause_id) for one in home.findings()] == [
        ("gateway_down", None),
        ("cron_failed", None),
    ]
