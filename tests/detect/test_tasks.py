"""The kanban board: cards that fail, wait or loop, and their healthy twins."""

import json

import pytest

from tests.support.homes import HOUR, MINUTE, Home


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home", release="0.22")
    home.start_gateway()
    return home


def card(home, status, name="t_1", assignee="default", **columns):
    row = {"id": name, "title": "Private", "assignee": assignee, "status": status}
    home.insert("tasks", row | {"created_at": int(home.start)} | columns, "kanban.db")


def event(home, kind, name="t_1", **payload):
    home.wait(1)
    row = {"task_id": name, "kind": kind, "payload": json.dumps(payload)}
    home.insert("task_events", row | {"created_at": int(home.now)}, "kanban.db")


def run(home, outcome, name="t_1"):
    row = {"task_id": name, "profile": "default", "started_at": int(home.now), "outcome": outcome}
    home.wait(MINUTE)
    home.insert("task_runs", row | {"ended_at": int(home.now)}, "kanban.db")
    event(home, outcome, name)


def test_a_card_that_was_given_up_has_failed_until_it_is_done(home):
    run(home, "crashed")
    run(home, "crashed")
    event(home, "gave_up", error="pid 7 exited with code 1")
    card(home, "blocked", consecutive_failures=2)
    [found] = home.findings(24 * HOUR)
    assert (found.kind, found.subject, found.resolved_ts) == ("task_failed", "t_1", None)
    assert found.quotes == ["title: Private", "error: pid 7 exited with code 1"]
    event(home, "unblocked")
    run(home, "completed")
    card(home, "done")
    assert home.kinds() == ["task_failed resolved"]


def test_a_crash_counts_only_if_no_retry_follows(home):
    run(home, "crashed")
    card(home, "ready", consecutive_failures=1)
    assert home.kinds(MINUTE) == []
    assert home.kinds(12 * MINUTE) == ["task_failed suspect"]
    run(home, "completed")
    card(home, "done")
    assert home.kinds(HOUR) == []


def test_a_card_that_waits_for_a_person_is_healthy(home):
    for _ in range(5):
        event(home, "unblocked")
        run(home, "blocked")
    card(home, "blocked")
    card(home, "review", "t_2")
    card(home, "ready", "t_3", assignee=None)
    assert home.kinds(24 * HOUR) == []


def test_idle_cards_are_one_finding_and_a_busy_queue_is_none(home):
    for name in ("t_1", "t_2", "t_3"):
        card(home, "ready", name)
    assert home.kinds(10 * MINUTE) == []
    assert home.kinds(20 * MINUTE) == ["task_stuck"]
    home.wait(3 * HOUR)
    home.warn("kanban dispatcher stuck: ready queue non-empty for 180 consecutive ticks")
    card(home, "running", "t_4", last_heartbeat_at=int(home.now))
    assert home.kinds() == []
    run(home, "completed", "t_4")
    card(home, "done", "t_4")
    assert home.kinds(2 * MINUTE) == []


def test_nothing_is_due_while_the_gateway_is_stopped_on_purpose(home):
    card(home, "ready")
    home.stop_gateway()
    assert home.kinds(24 * HOUR) == []


@pytest.mark.parametrize(
    ("reason", "expected"),
    [("blocker_auth", ["task_stuck"]), ("active_pr", ["task_stuck suspect"]), ("other", [])],
)
def test_a_hold_that_does_not_lift_counts_even_in_a_busy_queue(home, reason, expected):
    card(home, "ready")
    card(home, "running", "t_2")
    event(home, "respawn_guarded", reason=reason)
    assert home.kinds(2 * HOUR) == expected


def test_a_misspelt_assignee_and_a_silent_worker_are_suspected_after_an_hour(home):
    card(home, "ready", assignee="biulder")
    assert [home.kinds(after) for after in (HOUR, 2 * HOUR)] == [[], ["task_stuck suspect"]]
    card(home, "running", last_heartbeat_at=int(home.now))
    assert [home.kinds(after) for after in (HOUR, 2 * HOUR)] == [[], ["task_stuck suspect"]]


@pytest.mark.parametrize(
    ("outcome", "runs", "severity"),
    [("blocked", 4, ""), ("reclaimed", 4, ""), ("rate_limited", 12, " suspect")],
)
def test_a_card_that_runs_again_and_again_loops(home, outcome, runs, severity):
    card(home, "todo")
    for _ in range(runs - 1):
        run(home, outcome)
    assert home.kinds() == []
    run(home, outcome)
    assert home.kinds() == [f"task_stuck{severity}"]
    run(home, "completed")
    assert home.kinds() == [f"task_stuck{severity} resolved"]


def test_a_dispatcher_that_fails_at_every_tick(home):
    for ticks, expected in ((2, []), (6, ["task_stuck"])):
        for _ in range(ticks):
            home.error("kanban dispatcher: tick failed on board default", after=MINUTE)
        assert home.kinds() == expected
