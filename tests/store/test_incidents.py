"""Findings become incidents, whatever their order, and what people say of them lasts."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_otel.incidents.grouping import assign_incidents
from hermes_otel.incidents.ignoring import IgnoreRule
from hermes_otel.model.health import Health
from hermes_otel.store.batch import Batch
from hermes_otel.store.lists import IGNORE_RULES
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store, connect
from tests.store.records import T0, finding, span

DAY = 86_400


def failed_run(minute, **fields):
    about = {
        "kind": "cron_failed",
        "job_id": "j1",
        "job_name": "backup",
        "session_id": f"s{minute}",
    }
    return finding(f"run {minute}", ts=T0 + 60 * minute, **about | fields)


def good_run(minute, instance="acme"):
    run = span(60 * minute)
    run.kind, run.attributes = "cron", {"hermes.job.id": "j1", "hermes.instance": instance}
    return run


class Desk:
    """A store, and its incidents as a person finds them."""

    def __init__(self, state):
        self.state = state
        self.store = Store(state, StoreSettings(), Health(catching_up=False))

    def add(self, *records):
        spans = [one for one in records if hasattr(one, "timing")]
        findings = [one for one in records if one not in spans]
        self.store.commit(Batch(home="home", spans=spans, findings=findings))

    def listed(self):
        with closing(connect(self.state)) as db:
            return Incidents(db, self.state).in_scope(Scope(), T0)

    def only(self):
        (incident,) = self.listed()
        return incident

    def judge(self, state, now=T0 + 3600):
        with closing(connect(self.state)) as db:
            Incidents(db, self.state).judge(self.only().id, state, now)


@pytest.fixture
def desk(state):
    desk = Desk(state)
    yield desk
    desk.store.close()


def test_a_job_that_fails_every_minute_is_one_incident_until_it_runs(desk):
    desk.add(*map(failed_run, range(224)), good_run(-5), good_run(300, instance="another"))
    incident = desk.only()
    assert (incident.state, incident.count) == ("open", 224)
    assert (incident.first_ts, incident.last_ts) == (T0, T0 + 223 * 60)
    desk.add(good_run(224), good_run(225))
    incident = desk.only()
    assert (incident.state, incident.resolution) == ("resolved", "The job ran.")
    assert incident.resolved_ts == T0 + 224 * 60 + 1


def test_consequences_join_their_cause_and_a_provider_is_shared_by_sessions(desk):
    for minute in range(3):
        cause = finding(
            f"p{minute}", kind="provider_failure", subject="big", session_id=f"s{minute}"
        )
        desk.add(cause, failed_run(minute, cause_id=cause.id))
    incident = desk.only()
    assert (incident.lead.kind, incident.consequences) == ("provider_failure", {"cron_failed": 3})


def test_findings_about_a_conversation_repeat_only_within_their_session(desk):
    desk.add(*(finding(f"{n}", session_id=f"s{n % 2}", subject="terminal") for n in range(5)))
    assert sorted(one.count for one in desk.listed()) == [2, 3]


def test_an_event_stays_open_but_is_current_for_a_day_and_a_condition_for_good(desk):
    desk.add(finding("claim", session_id="s"), finding("down", kind="gateway_down", condition=True))
    current = {one.lead.id: (one.is_current(T0), one.is_current(T0 + DAY)) for one in desk.listed()}
    assert current == {"claim": (True, False), "down": (True, True)}
    assert {one.state for one in desk.listed()} == {"open"}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["ok", "failed", "provider"]), max_size=6), st.randoms())
def test_the_order_of_storing_does_not_matter(tmp_path_factory, runs, random):
    def records():
        for minute, run in enumerate(runs):
            if run == "provider":
                yield finding(f"p{minute}", kind="provider_failure", ts=T0 + 60 * minute - 1)
            cause_id = f"p{minute}" if run == "provider" else None
            yield good_run(minute) if run == "ok" else failed_run(minute, cause_id=cause_id)

    shuffled = list(records())
    random.shuffle(shuffled)
    results = []
    for ordered in (list(records()), shuffled):
        desk = Desk(tmp_path_factory.mktemp("state"))
        for record in ordered:
            desk.add(record)
        results.append(desk.listed())
        desk.store.close()
    assert results[0] == results[1]
    at_hand = [one for one in records() if hasattr(one, "summary")]
    assign_incidents(at_hand)
    assert {one.incident_id for one in at_hand} == {one.id for one in results[0]}


@pytest.mark.parametrize("verdict", ["resolved", "false_alarm"])
def test_a_recurrence_opens_what_a_person_closed(desk, verdict):
    desk.add(failed_run(0))
    desk.judge(verdict)
    closed = desk.only()
    desk.add(failed_run(1))
    assert (closed.state, desk.only().state, desk.only().id) == (verdict, "open", closed.id)
    assert desk.only().was_false_alarm == (verdict == "false_alarm")


def test_an_acknowledgement_holds_through_repeats_and_not_past_a_recovery(desk):
    desk.add(failed_run(0))
    desk.judge("acknowledged")
    states = []
    for record in (failed_run(1), good_run(2), failed_run(3)):
        desk.add(record)
        states.append(desk.only().state)
    assert states == ["acknowledged", "resolved", "open"]
    assert desk.only().opened_ts == T0 + 180


def test_a_verdict_can_be_taken_back(desk):
    desk.add(failed_run(0))
    desk.judge("false_alarm")
    desk.judge("open")
    assert (desk.only().state, desk.only().was_false_alarm) == ("open", False)


def test_a_verdict_outlives_retention_and_a_rebuild(desk):
    desk.add(finding("claim", session_id="unjudged", kind="narration_only"))
    desk.store.prune(T0 + 10_000 * DAY)
    assert desk.listed() == []
    desk.add(failed_run(0))
    desk.judge("false_alarm")
    desk.store.prune(T0 + 10_000 * DAY)
    assert desk.only().state == "false_alarm"
    desk.store.set_aside()
    assert desk.only().state == "false_alarm"
    desk.add(failed_run(0.1))  # the same failure, dated by another source this time
    assert desk.only().state == "false_alarm"


def test_an_incident_is_ignored_only_while_a_rule_matches_all_of_it(desk):
    with IGNORE_RULES.editing(desk.state) as rules:
        rules.append(IgnoreRule(id=1, chat="blocked"))
    lost = {"kind": "reply_undelivered", "subject": "telegram"}
    desk.add(finding("a", chat="blocked", **lost), finding("c", chat="blocked", ts=T0 + 9, **lost))
    assert desk.only().state == "ignored"
    desk.add(finding("b", chat="customer", ts=T0 + 5, **lost))
    assert desk.only().state == "open"


def test_a_fallback_lasts_until_the_model_that_failed_answers(desk):
    def answer(minute, model):
        call = span(60 * minute)
        call.kind = "llm"
        call.attributes = {"gen_ai.request.model": model, "hermes.instance": "acme"}
        return call

    desk.add(finding("f", ts=T0, kind="model_fallback", model="chosen", subject="spare"))
    desk.add(answer(1, "spare"))
    assert desk.only().state == "open"
    desk.add(answer(2, "chosen"))
    assert desk.only().state == "resolved"


def test_a_lost_reply_that_hermes_sends_again_resolves_its_incident(desk):
    lost = {"kind": "reply_undelivered", "subject": "telegram", "chat": "customer"}
    desk.add(finding("lost", **lost))
    desk.add(finding("lost", resolved_ts=T0 + 60, **lost))
    assert (desk.only().state, desk.only().resolved_ts) == ("resolved", T0 + 60)
