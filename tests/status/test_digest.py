"""The digest: what it says, and that each notifier gets its own once."""

import json
import time
from datetime import datetime

import pytest

from hermes_otel.model import attributes as a
from hermes_otel.model.errors import InputError
from hermes_otel.notify.schedule import parse_schedule
from hermes_otel.notify.settings import NotifySettings, TargetSettings
from hermes_otel.notify.targets import resolve
from hermes_otel.store.batch import Batch
from tests.notify.conftest import hook, rig  # noqa: F401
from tests.status.test_status import DAY, EXIT_11, script_runs
from tests.support.command import run
from tests.support.homes import HOUR, Home
from tests.web.history import span
from tests.web.served import check

# ruff: noqa: F811 (the fixtures)


def test_the_command_sets_a_day_beside_the_one_before(tmp_path):
    home = Home(tmp_path / "home", release="0.22")
    for number, hours in enumerate((0, 10, 10, 30, 1, 1)):
        home.turn(home.wait(hours * HOUR + 60), f"s{number}", f"c{number}")
    script_runs(home, EXIT_11, EXIT_11, None)
    flags = ("--home", f"acme={home.path}", "--now", home.now + HOUR, "--tz", "UTC")
    digest = json.loads(run("digest", *flags, "--json").stdout)
    assert (digest["figures"]["turns"], digest["previous"]["turns"]) == (3, 2)
    assert digest["jobs"] == [{"name": "digest", "runs": 3, "failed": 2}]
    assert digest["figures"]["cost_usd"] is None
    text = run("digest", *flags).stdout
    for line in (
        "Digest for acme: healthy, 1 incident",
        "Incidents: 1 (before: none)",
        "• Cleared: The job 'digest' was failing for 2 min.",
        "• digest: 2 of 3 failed",
        "Turns: 3 (+50%)",
        "Cost: not known",
        "• Tool terminal: 1.00 s (no change)",
    ):
        assert line in text.splitlines(), text


@pytest.fixture
def daily(rig):
    owners = (("acme", "default"), ("acme", "work"), ("bolt", "default"))
    rig.health.checks["all"] = [check("source", "home", instance=i, profile=p) for i, p in owners]
    rig.restart(digest="daily")
    return rig


def digests(hook):
    return [body for body in hook.bodies if body["status"] == "digest"]


def test_each_instance_gets_one_when_it_is_due_and_no_second_after_a_restart(daily, hook):
    daily.wait()
    assert digests(hook) == []
    daily.wait(DAY)
    daily.restart(digest="daily")
    daily.wait(0)
    assert [body["instance"] for body in digests(hook)] == ["acme", "bolt"]


def test_one_that_fell_due_while_the_sidecar_was_down_covers_the_gap(daily, hook):
    daily.wait(0)
    daily.now += 3 * DAY
    daily.restart(digest="daily")
    daily.wait(0)
    acme, _ = (body["digest"] for body in digests(hook))
    assert acme["until_ts"] - acme["since_ts"] == pytest.approx(3 * DAY, abs=HOUR)


def test_one_that_is_not_accepted_is_sent_again(daily, hook):
    hook.status = 503
    daily.wait(DAY)
    assert daily.notifier.backlog == 2
    hook.status = 200
    daily.wait(60)
    assert (len(digests(hook)), daily.notifier.backlog) == (2, 0)


def test_a_notifier_hears_of_its_own_profiles_alone_with_their_suspects(daily, hook):
    target = TargetSettings(url=hook.url, instances=("acme",), profiles=("work",), digest="daily")
    daily.restart(urls=(), targets=(target,))
    daily.wait(0)
    ts = parse_schedule("daily", "").last_due(daily.now) + HOUR
    for profile in ("default", "work"):
        summary = f"@everyone in {profile}."
        daily.event(profile, ts=ts, profile=profile, severity="suspect", summary=summary)
        turn = span("turn", ts, 5, {a.INSTANCE: "acme"}, profile=profile)
        daily.store.commit(Batch(home="home", spans=[turn]))
    daily.wait(DAY)
    (body,) = hook.bodies
    assert "Suspects: 1\n• Open (profile work): ＠everyone in work." in body["text"]
    assert body["digest"]["figures"]["turns"] == 1
    assert "in default" not in json.dumps(body)


@pytest.mark.parametrize(("severity", "word"), [("alert", "failing"), ("suspect", "needs a look")])
def test_a_lasting_fault_of_the_agent_is_not_called_healthy(daily, hook, severity, word):
    summary = "The tool web_search always fails."
    daily.condition("tool", kind="tool_broken", severity=severity, summary=summary)
    daily.wait(DAY)
    acme, bolt = digests(hook)
    assert acme["title"].startswith("Digest for acme: " + word)
    assert "web_search" in acme["digest"]["summary"]
    assert bolt["title"] == "Digest for bolt: healthy"


def test_a_long_digest_keeps_every_part_within_a_chat_message(daily, hook):
    daily.wait(0)
    ts = parse_schedule("daily", "").last_due(daily.now) + HOUR
    for number in range(40):
        severity = ("alert", "suspect")[number % 2]
        daily.event(f"f{number}", ts=ts, severity=severity, summary=f"{number} {'long ' * 99}")
    daily.wait(DAY)
    text = digests(hook)[0]["text"]
    assert len(text) < 2000
    assert all(part in text for part in ("Incidents: 20", "Suspects: 20", "Turns: 0", "http://"))


def test_apprise_gets_it_as_information(daily, hook):
    daily.restart(urls=(f"json://{hook.host}/hook",), digest="weekly")
    del daily.health.checks["all"][2]
    daily.wait(7 * DAY)
    (body,) = hook.bodies
    assert (body["type"], body["title"]) == ("info", "Digest for acme: healthy")


def test_it_wakes_nobody(daily, hook):
    pager, manager = "pagerduty://routing@apikey", f"alertmanager+http://{hook.host}"
    targets = resolve(NotifySettings(urls=(pager, manager), digest="daily"), "metadata")
    assert [target.digest for target in targets] == [None, None]
    with pytest.raises(InputError, match="would open an incident"):
        resolve(NotifySettings(targets=(TargetSettings(url=pager, digest="daily"),)), "metadata")
    daily.restart(urls=(), targets=(TargetSettings(url=manager, digest="daily"),))
    daily.wait(DAY)
    assert hook.bodies[0][0]["labels"]["severity"] == "notice"


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("daily", "2026-03-29 08:00"),  # the day on which the clocks went forward
        ("Daily 9:30", "2026-03-28 09:30"),
        ("weekly", "2026-03-23 08:00"),
        ("weekly friday 17:00", "2026-03-27 17:00"),
    ],
)
def test_a_schedule_keeps_to_the_local_clock(text, due, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Europe/Berlin")
            time.tzset()
            ts = parse_schedule(text, "").last_due(datetime(2026, 3, 29, 9).timestamp())
            assert f"{datetime.fromtimestamp(ts):%Y-%m-%d %H:%M}" == due
    finally:
        time.tzset()


@pytest.mark.parametrize("text", ["hourly", "daily 25:00", "daily mon", ""])
def test_a_bad_schedule_is_refused_at_the_start(text):
    with pytest.raises(InputError, match=r"notify\.digest.*not a schedule"):
        resolve(NotifySettings(digest=text), "metadata")
