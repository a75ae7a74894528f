"""Hermes' other tables, as events in time order and as present state."""

import json
import random
from collections import Counter

import msgspec
import pytest

from hermes_otel.feed import tables
from hermes_otel.feed.feed import Feed, FeedOptions
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.events import LogEvent, Row
from hermes_otel.model.facts import Delivery, JobRun, ModelUsage, TaskEvent, TaskRun
from hermes_otel.model.health import Health
from tests.support.homes import JOB, SCHEMAS_0_22, T0, Home, iso

RUNS, BOARD = "cron/executions.db", "kanban.db"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", release="0.22")


class Reader:
    """One profile's feed, restarted from its saved cursors after every step."""

    def __init__(self, home, profile=0):
        self.layout, self.saved, self.health = home_layouts(home.path)[profile], {}, Health()

    def events(self):
        found, more = [], True
        while more:
            self.feed = Feed(self.layout, FeedOptions(), self.saved, self.health, str)
            while not (events := self.feed.read(0, Writer.PAUSED)) and self.feed.more:
                pass
            found, more = found + [event for _, event in events], self.feed.more
            self.saved |= {k: msgspec.json.encode(v) for k, v in self.feed.state().items()}
            self.status = self.feed.status()
            self.feed.close()
        return found

    def facts(self, kind=object):
        facts = (one for one in self.events() if not isinstance(one, LogEvent | Row))
        return [one for one in facts if isinstance(one, kind)]


def owe(home, name, state, at=0, key="agent:main:telegram:dm:1"):
    row = {"obligation_id": name, "session_key": key, "platform": "telegram", "chat_id": "1"}
    times = {"created_at": T0 + at, "updated_at": T0 + at + 1}
    home.insert("delivery_obligations", row | times | {"state": state})


def card(home, name, status, *events, file=BOARD, assignee="default"):
    row = {"id": name, "title": "Tidy up", "assignee": assignee, "status": status}
    home.insert("tasks", row | {"created_at": T0}, file)
    for at, kind, payload in events:
        event = {"task_id": name, "kind": kind, "payload": json.dumps(payload)}
        home.insert("task_events", event | {"created_at": T0 + at}, file)


def test_a_row_that_changes_in_place_gives_each_state_once(home):
    reader, change = Reader(home), "UPDATE delivery_obligations SET state = ?, updated_at = ?"
    owe(home, "a", "pending")
    assert [one.state for one in reader.facts()] == ["sending"]
    home.sql(change, "attempting", T0 + 1)
    assert reader.facts() == []
    for at, state in enumerate(("failed", "failed", "delivered"), 2):
        home.sql(change, state, T0 + at)
        assert [(one.state, one.ts) for one in reader.facts()] == [(state, T0 + at)]
        assert reader.facts() == []
    assert [one.state for one in Reader(home).facts()] == ["sending", "delivered"]


def test_runs_that_overlap_come_once_and_in_time_order_among_the_lines(home, monkeypatch):
    monkeypatch.setattr(tables, "_ROWS_PER_READ", 4)
    dice = random.Random(3)
    for number in range(20):
        began, ended = T0 + 10 * number, T0 + 10 * number + dice.randrange(1, 90)
        home.execution(id=str(number), started_at=iso(began), finished_at=iso(ended))
        home.log(10 * number + 0.5, "Something happened", level="WARNING")
    events = Reader(home).events()
    runs = Counter((one.id, one.state) for one in events if isinstance(one, JobRun))
    assert runs == {(str(number), state): 1 for number in range(20) for state in ("running", "ok")}
    assert len(events) == 60
    assert [one.ts for one in events] == sorted(one.ts for one in events)


def test_a_run_is_followed_from_its_claim_to_its_exit_code(home):
    home.jobs({"no_agent": True})
    reader = Reader(home)
    home.execution(status="claimed", started_at=None, finished_at=None)
    assert reader.facts() == []
    home.sql("UPDATE executions SET status = 'running', started_at = claimed_at", file=RUNS)
    assert [(one.state, one.job_name, one.script_only) for one in reader.facts()] == [
        ("running", JOB, True)
    ]
    end = (
        "UPDATE executions SET status = 'failed', finished_at = ?, error = ?, delivery_outcome = ?"
    )
    home.sql(end, iso(T0), "Script exited with code 17\nstderr:\n", "suppressed_acked", file=RUNS)
    assert [(one.state, one.exit_code, one.delivery) for one in reader.facts()] == [
        ("failed", 17, "not_sent")
    ]
    assert reader.status.records_job_runs


def test_each_profile_gets_its_own_replies_runs_and_platforms(home):
    (home.path / "profiles/billing").mkdir(parents=True)
    for at, profile in enumerate(("main", "billing", "deleted")):
        owe(home, profile, "pending", at, f"agent:{profile}:telegram:dm:1")
        run = {"task_id": profile, "profile": profile, "started_at": T0 + at}
        home.insert("task_runs", run, BOARD)
    card(home, "billing", "blocked", (9, "gave_up", {"error": "crashed thrice"}))
    platforms = {"telegram": {"state": "connected"}, "billing:slack": {"state": "retrying"}}
    home.gateway_state(platforms=platforms, served_profiles=["default", "billing"])
    home.lifecycle()
    default, billing = Reader(home), Reader(home, 1)
    for reader, names in ((default, ["main", "deleted"]), (billing, ["billing"])):
        facts = reader.facts()
        assert [one.id for one in facts if isinstance(one, Delivery)] == names
        assert [one.task_id for one in facts if isinstance(one, TaskRun)] == names
        given_up = [one.reason for one in facts if isinstance(one, TaskEvent)]
        assert given_up == ["crashed thrice"] * (reader is default)
        assert reader.status.lifecycle.running
        assert reader.status.gateway.shared == (reader is billing)
    assert [one.name for one in default.status.gateway.platforms] == ["telegram"]
    [slack] = billing.status.gateway.platforms
    assert (slack.name, slack.state) == ("slack", "retrying")
    assert billing.status.queue is None


def test_the_queue_has_the_open_cards_of_every_board(home):
    other = "kanban/boards/ops/kanban.db"
    (home.path / other).parent.mkdir(parents=True)
    with home.connect(other) as db:
        db.executescript(SCHEMAS_0_22[BOARD])
    guarded = (90, "respawn_guarded", {"reason": "blocker_auth"})
    card(home, "held", "review", (10, "review_requested", {}), guarded, (95, "commented", {}))
    card(home, "freed", "ready", guarded, (99, "unblocked", {}), assignee="a person", file=other)
    card(home, "finished", "done")
    home.insert("task_runs", {"task_id": "held", "started_at": T0, "ended_at": T0 + 10}, BOARD)
    reader = Reader(home)
    reader.events()
    queue = reader.status.queue
    assert [(t.board, t.id, t.since_ts - T0, t.held_back, t.has_worker) for t in queue.tasks] == [
        ("default", "held", 10, "blocker_auth", True),
        ("ops", "freed", 99, "", False),
    ]
    assert queue.last_end_ts == T0 + 10
    (home.path / other).write_bytes(b"garbage" * 999)
    reader.events()
    assert reader.status.queue is None
    assert "is corrupt" in reader.feed.health["kanban"].problem


@pytest.mark.parametrize("rows_per_sweep", [1, 100])
def test_the_totals_of_an_old_session_come_again_when_it_resumes(home, monkeypatch, rows_per_sweep):
    monkeypatch.setattr(tables, "_ROWS_PER_SWEEP", rows_per_sweep)
    for at, session in enumerate("abc"):
        home.usage(at, session, 100, cached=90)
    reader = Reader(home)
    first = reader.facts(ModelUsage)
    assert [(one.session_id, one.input_tokens, one.cost_usd) for one in first[:3]] == [
        (session, 100, None) for session in "abc"
    ]
    change = "UPDATE session_model_usage SET api_call_count = 2, last_seen = ? WHERE rowid = 1"
    home.sql(change, T0 + 9e5)
    assert {(one.key, one.calls) for one in reader.facts() if one.session_id == "a"} == {
        (first[0].key, 2)
    }


def test_a_table_that_was_made_anew_is_read_from_its_first_newer_row(home):
    reader = Reader(home)
    owe(home, "a", "delivered")
    owe(home, "b", "delivered", 10)
    assert len(reader.facts()) == 4
    home.sql("DELETE FROM delivery_obligations")
    for at, name in ((10, "b"), (20, "c"), (30, "d")):
        owe(home, name, "delivered", at)
    assert [one.id for one in reader.facts()] == ["c", "c", "d", "d"]


def test_a_column_that_is_gone_is_named_and_holds_up_nothing_else(home):
    home.turn(0, "s", "a")
    home.execution()
    home.sql("ALTER TABLE executions RENAME COLUMN status TO phase", file=RUNS)
    reader = Reader(home)
    assert {type(one) for one in reader.events()} >= {Row}
    assert reader.feed.health["cron"].missing_columns == ("executions.status",)
    assert reader.feed.health["database"].problem is None


def test_leases_and_the_release_are_known_only_where_they_are_recorded(home, tmp_path):
    lease = {"conversation_id": "s", "acquired_at": T0, "expires_at": T0 + 300}
    home.insert("session_turn_leases", lease)
    home.gateway_state(code_version="0.22.2")
    home.lifecycle(started_at=iso(T0))
    reader = Reader(home)
    reader.events()
    lookup = reader.feed.lookup
    assert (lookup.lease_expiry("s"), lookup.lease_expiry("t")) == (T0 + 300, None)
    assert (lookup.hermes_version(T0 - 1), lookup.hermes_version(T0 + 1)) == ("", "0.22.2")
    older = Reader(Home(tmp_path / "older"))
    older.events()
    assert older.status.leases is older.status.queue is None
    assert not older.status.records_deliveries
