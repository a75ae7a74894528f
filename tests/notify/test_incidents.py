"""One incident is one notification, led by its cause."""

import pytest

from hermes_otel.incidents.ignoring import IgnoreRule
from hermes_otel.notify.settings import TargetSettings
from hermes_otel.store.lists import IGNORE_RULES
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.queries.scope import Scope


@pytest.mark.parametrize("order", [1, -1])
def test_cause_and_consequence_are_one_message_whichever_comes_first(rig, hook, order):
    for name, cause in [("provider", None), ("no reply", "provider")][::order]:
        rig.event(name, cause_id=cause, kind="reply_undelivered" if cause else "provider_failure")
        rig.wait(2)
    rig.wait()
    assert hook.told == [("firing", "provider", "no reply")]
    assert "provider failure" in hook.bodies[0]["title"]
    assert "As a result:\n• Summary of no reply." in hook.bodies[0]["text"]


def test_a_cause_too_slight_to_notify_still_leads_its_consequence(rig, hook):
    rig.event("denied", kind="write_denied", severity="notice")
    rig.wait(60)
    rig.event("claim", cause_id="denied")
    rig.wait()
    assert hook.told == [("firing", "denied", "claim")]
    assert hook.bodies[0]["title"] == "Alert on acme: write denied"


def test_a_consequence_waits_a_little_longer_for_its_cause_but_not_for_ever(rig, hook):
    rig.event("no reply", cause_id="never stored")
    rig.wait(4)
    assert hook.told == []
    rig.wait(2)
    assert hook.told == [("firing", "no reply")]


def test_later_consequences_of_what_was_told_are_no_news(rig, hook):
    rig.condition("down")
    rig.wait(86_400)
    rig.event("missed", kind="cron_missed", cause_id="down")
    rig.condition("platform", kind="platform_down", cause_id="down")
    rig.wait()
    rig.resolve("down")
    rig.wait(20)
    rig.resolve("platform", kind="platform_down", cause_id="down")
    rig.wait(600)
    assert hook.told == [("firing", "down"), ("resolved", "down")]
    assert rig.health.counts["alerts_folded"] == 1


def test_a_consequence_that_outlasts_its_cause_is_told_by_itself(rig, hook):
    rig.condition("down")
    rig.condition("platform", kind="platform_down", cause_id="down")
    rig.wait()
    rig.resolve("down")
    rig.wait()
    rig.wait(600)
    rig.resolve("platform", kind="platform_down", cause_id="down")
    rig.wait()
    assert hook.told == [
        ("firing", "down", "platform"),
        ("resolved", "down"),
        ("firing", "platform"),
        ("resolved", "platform"),
    ]


def test_a_stall_that_ends_in_failure_is_not_just_resolved(rig, hook):
    turn = {"trace_id": "a" * 32}
    rig.condition("stall", kind="turn_stalled", **turn)
    rig.wait()
    rig.resolve("stall", kind="turn_stalled", **turn)
    rig.event("provider", kind="provider_failure", cause_id="stall", **turn)
    rig.wait()
    rig.event("no reply", kind="reply_undelivered", cause_id="stall", **turn)
    rig.wait()
    assert hook.told == [("firing", "stall"), ("resolved", "stall"), ("firing", "provider")]


def test_a_graver_consequence_is_news(rig, hook):
    rig.restart(min_severity="suspect")
    rig.event("fallback", severity="suspect")
    rig.wait()
    rig.event("claim", cause_id="fallback")
    rig.wait()
    assert hook.told == [("firing", "fallback"), ("firing", "fallback", "claim")]


def test_findings_of_one_trace_share_a_message_in_the_order_of_blame(rig, hook):
    rig.event("claim", trace_id="a" * 32)
    rig.event("file", kind="missing_file", layer="environment", trace_id="a" * 32)
    rig.event("job", kind="cron_failed", trace_id="b" * 32)
    rig.wait()
    assert sorted(hook.told) == [("firing", "file", "claim"), ("firing", "job")]


def test_findings_that_blame_each_other_are_still_told(rig, hook):
    rig.event("a", cause_id="b")
    rig.event("b", cause_id="a")
    rig.wait()
    assert [sorted(message[1:]) for message in hook.told] == [["a", "b"]]


BACKUP = {"kind": "cron_failed", "job_id": "j1", "job_name": "backup"}


def test_a_job_that_keeps_failing_is_one_alert_and_one_resolved(rig, hook):
    for number in range(30):
        rig.event(f"run {number}", **BACKUP)
        rig.wait(3600)
        rig.restart()
    rig.success("cron", **{"hermes.job.id": "another"})
    rig.wait()
    assert hook.told == [("firing", "run 0")]
    rig.success("cron", **{"hermes.job.id": "j1"})
    rig.wait()
    rig.wait(86_400)
    assert hook.told == [("firing", "run 0"), ("resolved", "run 0")]
    assert "The job ran, after" in hook.bodies[-1]["text"]

    rig.event("relapse", **BACKUP)
    rig.wait()
    assert hook.told[-1] == ("firing", "relapse")


def test_a_success_between_two_failures_is_no_all_clear(rig, hook):
    rig.event("first", **BACKUP)
    rig.wait()
    rig.success("cron", **{"hermes.job.id": "j1"})
    rig.event("second", **BACKUP)
    rig.wait()
    rig.wait()
    assert hook.told == [("firing", "first")]


def test_a_failure_after_a_long_quiet_is_told_again(rig, hook):
    rig.event("first", **BACKUP)
    rig.wait()
    rig.wait(7 * 86_400)
    rig.event("second", **BACKUP)
    rig.wait()
    assert hook.told == [("firing", "first"), ("firing", "second")]


@pytest.mark.parametrize("found_after_s", [0, 30])
def test_what_an_outage_cost_is_told_when_it_clears(rig, hook, found_after_s):
    rig.condition("down")
    began = rig.now
    rig.wait(600)
    rig.resolve("down", ts=began)
    rig.wait(found_after_s)
    rig.event("lost", kind="reply_undelivered", cause_id="down", ts=began + 1)
    rig.wait()
    rig.wait()
    if found_after_s:
        assert hook.told[1:] == [("resolved", "down"), ("firing", "lost")]
    else:
        assert hook.told[1:] == [("resolved", "down")]
        assert "Still undone:\n• Summary of lost." in hook.bodies[-1]["text"]
        assert [one["id"] for one in hook.bodies[-1]["undone"]] == ["lost"]


@pytest.mark.parametrize("found_after_s", [0, 30])
def test_a_loss_that_was_told_is_taken_back_if_hermes_makes_it_good(rig, hook, found_after_s):
    rig.condition("down")
    began = rig.now
    rig.wait(600)
    rig.resolve("down", ts=began)
    rig.wait(found_after_s)
    lost = {"kind": "reply_undelivered", "cause_id": "down", "ts": began + 1}
    rig.event("lost", **lost)
    rig.wait()
    rig.wait()
    before = len(hook.told)
    rig.event("lost", resolved_ts=rig.now, **lost)
    rig.wait()
    rig.wait(600)
    assert hook.told[before:] == [("resolved", "lost")]


def judge(rig, state):
    incidents = Incidents(rig.db, rig.state_dir)
    (incident,) = incidents.in_scope(Scope(), rig.now)
    incidents.judge(incident.id, state, rig.now)


@pytest.mark.parametrize("state", ["resolved", "false_alarm"])
def test_a_verdict_closes_what_was_told_and_a_recurrence_is_news(rig, hook, state):
    rig.event("claim", session_id="chat")
    rig.wait()
    judge(rig, state)
    rig.wait()
    rig.event("again", session_id="chat")
    rig.wait()
    assert hook.told == [("firing", "claim"), ("resolved", "claim"), ("firing", "again")]
    assert "Someone" in hook.bodies[1]["text"]


def test_a_recurrence_right_after_a_verdict_is_news(rig, hook):
    rig.event("first", **BACKUP)
    rig.wait()
    judge(rig, "resolved")
    rig.now += 1
    rig.event("second", **BACKUP)
    rig.wait()
    assert hook.told == [("firing", "first"), ("firing", "second")]


def test_an_acknowledged_incident_is_quiet_and_still_resolves(rig, hook):
    rig.event("first", **BACKUP)
    rig.wait()
    judge(rig, "acknowledged")
    rig.event("second", **BACKUP)
    rig.wait()
    rig.success("cron", **{"hermes.job.id": "j1"})
    rig.wait()
    assert hook.told == [("firing", "first"), ("resolved", "first")]


def test_an_ignored_finding_tells_nobody(rig, hook):
    with IGNORE_RULES.editing(rig.state_dir) as rules:
        rules.append(IgnoreRule(id=1, kind="reply_undelivered", chat="blocked"))
    for chat in ("blocked", "customer"):
        rig.event(chat, kind="reply_undelivered", subject="telegram", chat=chat)
        rig.wait()
    assert hook.told == [("firing", "customer")]
    assert rig.health.counts["alerts_ignored"] == 1


def test_a_notifier_can_be_limited_to_instances_and_profiles(rig, hook):
    limited = TargetSettings(url=rig.url, instances=("beta",), profiles=("billing",))
    rig.restart(urls=(), targets=(limited,))
    for instance, profile in [("acme", "billing"), ("beta", "default"), ("beta", "billing")]:
        rig.event(f"{instance} {profile}", instance=instance, profile=profile)
    rig.wait()
    assert hook.told == [("firing", "beta billing")]
    assert hook.bodies[0]["instance"] == "beta"
    assert hook.bodies[0]["title"].startswith("Alert on beta:")


def test_an_event_after_the_clock_was_set_back_is_not_taken_for_history(rig, hook):
    rig.wait()
    rig.now -= 86_400
    rig.event("claim")
    rig.wait()
    rig.restart()
    rig.event("another")
    rig.wait()
    assert hook.told == [("firing", "claim"), ("firing", "another")]
