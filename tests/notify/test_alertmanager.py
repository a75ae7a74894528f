import time

import pytest

from hermes_otel.notify.check import check
from tests.notify.alertmanager import Alertmanager
from tests.notify.rig import PAGE
from tests.support.command import eventually


@pytest.fixture
def manager(tmp_path, port, rig, hook):
    made = Alertmanager(tmp_path, port, hook.url)
    rig.restart(urls=(made.url,), min_severity="suspect")
    return made


def passed_on(hook):
    return [(a["status"], a["labels"]["finding_id"]) for b in hook.bodies for a in b["alerts"]]


def test_an_incident_is_one_alert(rig, hook, manager):
    with manager.running():
        rig.event("denied", kind="write_denied", severity="notice", layer="environment")
        rig.event("claim", cause_id="denied", trace_id="a" * 32)
        rig.wait()
        (alert,) = manager.alerts
        assert eventually(lambda: passed_on(hook)) == [("firing", "claim")]
    assert alert["labels"] == {
        "alertname": "unverified_claim",
        "finding_id": "claim",
        "instance": "acme",
        "profile": "default",
        "service": "hermes",
        "severity": "alert",
    }
    assert alert["annotations"]["summary"] == "Alert on acme: write denied"
    assert alert["generatorURL"] == f"{PAGE}/traces/{'a' * 32}"


def test_an_open_condition_is_kept_alive_notifies_once_and_ends_when_it_clears(rig, hook, manager):
    with manager.running():
        rig.condition("down", ts=time.time() - 86_400)
        rig.wait()
        (first,) = manager.alerts
        eventually(lambda: passed_on(hook))
        time.sleep(0.01)  # `endsAt` is in milliseconds
        rig.wait(120)
        (second,) = manager.alerts
        assert second["endsAt"] > first["endsAt"]
        rig.resolve("down")
        rig.wait()
        assert manager.alerts == []
        eventually(lambda: len(hook.bodies) > 1)
    assert passed_on(hook) == [("firing", "down"), ("resolved", "down")]


def test_an_alertmanager_that_restarts_hears_again_of_what_is_open(rig, manager):
    with manager.running():
        rig.condition("down")
        rig.wait()
    rig.wait(120)
    assert "cannot be reached" in rig.notifier.status.problem
    with manager.running():
        rig.wait(120)
        assert [alert["labels"]["finding_id"] for alert in manager.alerts] == ["down"]
    assert rig.notifier.status.problem is None


def test_an_escalation_replaces_the_alert(rig, manager):
    with manager.running():
        for severity in ("suspect", "alert"):
            rig.condition("stall", severity=severity)
            rig.wait()
            assert [alert["labels"]["severity"] for alert in manager.alerts] == [severity]


def test_a_check_tells_alertmanager_from_another_server(rig, hook, manager):
    with manager.running():
        rig.restart(urls=(f"{manager.url}/api/v2/alerts",))
        assert check(rig.targets[0]) is None
        assert manager.alerts == []
    rig.restart(urls=(f"alertmanager+{hook.url}",))
    assert "does not answer like Alertmanager" in check(rig.targets[0])
