"""Who is told what, and only once."""

import time

import pytest

from hermes_otel.notify.settings import TargetSettings

YESTERDAY = time.time() - 86_400


def test_an_event_is_told_once_across_restarts_and_rebuilds(rig, hook):
    for disturb in (rig.restart, rig.rebuild, rig.restart):
        rig.event("claim")
        rig.wait()
        disturb()
    assert hook.told == [("firing", "claim")]


@pytest.mark.parametrize("disturb", ["restart", "rebuild"])
def test_a_condition_is_told_once_and_resolved_once(rig, hook, disturb):
    for give in (rig.condition, rig.condition, rig.resolve, rig.resolve):
        give("down")
        rig.wait()
        getattr(rig, disturb)()
    assert hook.told == [("firing", "down"), ("resolved", "down")]


def test_history_is_not_told_but_a_fault_that_goes_on_is(rig, hook):
    rig.health.catching_up = True
    rig.event("old claim", ts=YESTERDAY)
    rig.condition("old outage", ts=YESTERDAY)
    rig.condition("still down", ts=YESTERDAY)
    rig.wait(600)
    rig.resolve("old outage")
    rig.wait()
    assert hook.told == []
    rig.health.catching_up = False
    rig.wait()
    assert hook.told == [("firing", "still down")]


def test_an_event_from_while_the_sidecar_was_down_does_not_wait_for_the_catching_up(rig, hook):
    rig.wait()
    rig.now += 7200
    rig.restart()
    rig.health.catching_up = True
    rig.event("claim", ts=rig.now - 3600)
    rig.wait()
    assert hook.told == [("firing", "claim")]


def test_a_notifier_added_later_hears_only_what_is_still_wrong(rig, hook):
    rig.event("claim")
    rig.condition("down")
    rig.health.started_ts = time.time() + 60
    rig.restart()
    rig.wait()
    assert hook.told == [("firing", "down")]


def test_a_blip_is_not_told(rig, hook):
    rig.condition("down")
    rig.wait(1)
    rig.resolve("down")
    rig.wait()
    assert hook.told == []


def test_a_suspect_is_told_when_it_becomes_an_alert(rig, hook):
    rig.condition("stall", severity="suspect")
    rig.wait()
    assert hook.told == []
    rig.condition("stall")
    rig.wait()
    assert hook.told == [("firing", "stall")]


def test_whoever_asks_for_suspects_hears_of_the_escalation_too(rig, hook):
    rig.restart(min_severity="suspect")
    for severity in ("notice", "suspect", "alert"):
        rig.condition("stall", severity=severity)
        rig.wait()
    assert [body["severity"] for body in hook.bodies] == ["suspect", "alert"]


def test_a_notifier_can_be_limited_to_some_kinds(rig, hook):
    rig.restart(urls=(), targets=(TargetSettings(url=hook.url, kinds=("cron_failed",)),))
    rig.event("claim")
    rig.event("job", kind="cron_failed")
    rig.wait()
    assert hook.told == [("firing", "job")]


def test_a_damaged_ledger_costs_a_repeat_and_not_the_alerts(rig, hook, caplog):
    rig.condition("down")
    rig.wait()
    next(rig.state_dir.glob("alerts-*.json")).write_bytes(b"\xff{")
    rig.restart()
    rig.wait()
    assert hook.told == [("firing", "down")] * 2
    assert "unreadable" in caplog.text


def test_alerts_go_on_when_the_ledger_cannot_be_written(rig, hook, caplog):
    rig.wait()
    state = next(rig.state_dir.glob("alerts-*.json"))
    state.with_name(f"{state.name}.draft").mkdir()
    rig.event("claim")
    rig.wait()
    rig.wait()
    assert hook.told == [("firing", "claim")]
    assert caplog.text.count("a restart may repeat alerts") == 1
