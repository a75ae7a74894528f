import threading
import time
from contextlib import closing, contextmanager

import pytest

from hermes_otel.notify.heartbeat import Heartbeat
from hermes_otel.store.damage import READ_ERRORS
from tests.notify.rig import Hook
from tests.support.command import eventually


@contextmanager
def started(notifiers):
    notifiers.start()
    try:
        yield notifiers
    finally:
        notifiers.stop(30)


def test_a_notifier_that_hangs_holds_up_no_other(rig, hook):
    release = threading.Event()
    with closing(Hook()) as slow, started(rig.notifiers(urls=(slow.url, hook.url))) as notifiers:
        slow.status = lambda _: release.wait(60) and 200
        rig.event("claim")
        notifiers.wake()
        assert eventually(lambda: hook.told) == [("firing", "claim")]
        assert slow.told == []
        release.set()
        assert eventually(lambda: slow.told) == [("firing", "claim")]


def test_a_drain_waits_for_nothing_and_says_whether_all_was_sent(rig, hook):
    rig.health.catching_up = True
    rig.condition("down")
    hook.status = 503
    assert not rig.notifiers(group_wait_s=600).drain()
    hook.status = 200
    for _ in range(2):
        assert rig.notifiers(group_wait_s=600).drain()
    assert hook.told == [("firing", "down")]


def test_a_store_that_cannot_be_read_shows_in_the_health(rig, hook):
    rig.db.execute("ALTER TABLE findings RENAME TO hidden")
    with started(rig.notifiers()):
        eventually(lambda: rig.health.destinations[f"webhook {hook.host}"].problem)
    assert rig.health.counts[READ_ERRORS]


def test_the_heartbeat_repeats(rig, hook):
    rig.health.last_pass_ts = time.time()
    with started(rig.notifiers(heartbeat_url=hook.url, heartbeat_s=0.05)):
        eventually(lambda: len(hook.requests) >= 3)
    assert hook.requests[0].method == "GET"


@pytest.mark.parametrize("fault", ["stalled", "paused", "unheard"])
def test_the_heartbeat_stops_when_the_sidecar_does_not_work(rig, hook, fault):
    with closing(Hook()) as monitor:
        heartbeat = Heartbeat(monitor.url, 60, rig.health, [rig.notifier])
        rig.health.last_pass_ts = rig.now
        heartbeat.beat(rig.now)
        hook.status = 401 if fault == "unheard" else 200
        rig.event("claim")
        rig.wait()
        rig.wait(600)
        rig.health.paused = "the disk is full" if fault == "paused" else None
        if fault != "stalled":
            rig.health.last_pass_ts = rig.now
        heartbeat.beat(rig.now)
        assert len(monitor.requests) == 1
