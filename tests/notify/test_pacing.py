"""A storm is few messages, and still loses nothing."""

from hermes_otel.notify import notifier


def ids(hook):
    return sorted(name for message in hook.told for name in message[1:])


def test_repeats_come_ever_more_rarely_and_each_is_accounted_for(rig, hook):
    names = [f"{number:03}" for number in range(120)]
    for name in names:
        rig.event(name)
        rig.wait(30)
        rig.restart()
    rig.wait(3600)
    assert [len(message) - 1 for message in hook.told] == [1, 1, 1, 2, 10, 30, 75]
    assert ids(hook) == names
    assert "• and 69 more" in hook.bodies[-1]["text"]


def test_repeats_of_one_trouble_do_not_hold_up_another(rig, hook):
    for number in range(8):
        rig.event(f"backup {number}", kind="cron_failed", job_id="backup")
        rig.wait()
    rig.event("report", kind="cron_failed", job_id="report")
    rig.wait()
    assert hook.told[-1] == ("firing", "report")


def test_different_troubles_stay_within_the_hourly_limit(rig, hook):
    rig.restart(max_per_hour=6)
    names = [f"{number:02}" for number in range(60)]
    for name in names:
        rig.event(name, kind="cron_failed", job_id=name)
        rig.wait(59)
    assert 4 <= len(hook.told) <= 6
    rig.wait(1200)
    assert ids(hook) == names


def test_the_last_word_on_a_flapping_condition_is_soon_true(rig, hook):
    for number in range(40):
        rig.condition(f"flap {number}")
        rig.wait(30)
        rig.resolve(f"flap {number}")
        rig.wait(30)
    rig.condition("for good")
    rig.wait(300)
    assert len(hook.told) < 25
    assert hook.told[-1][:2] == ("firing", "for good")


def test_a_storm_larger_than_the_queue_waits_in_the_store(rig, hook, monkeypatch):
    monkeypatch.setattr(notifier, "QUEUE_LIMIT", 100)
    names = [f"{number:03}" for number in range(450)]
    for name in names:
        rig.event(name)
    hook.status = 503
    for _ in range(3):
        rig.wait(60)
    assert rig.health.destinations[f"webhook {hook.host}"].backlog < 450
    hook.status = 200
    for _ in range(5):
        rig.wait(1000)
    assert ids(hook) == names


def test_a_clock_that_is_set_back_delays_nothing(rig, hook):
    start = rig.now
    rig.now += 86_400
    for number in range(6):
        rig.event(f"claim {number}")
        rig.wait()
    rig.now = start
    rig.wait()
    assert len(ids(hook)) == 6
