import pytest

from tests.support.command import run, unread


@pytest.fixture
def mute(rig):
    return lambda *args, **options: run("mute", "--state-dir", rig.state_dir, *args, **options)


def test_a_mute_drops_matching_events_while_the_sidecar_runs(rig, hook, mute):
    rig.wait()
    mute("--kind", "cron_failed", "--job", "Backup", "--for", "1h")
    rig.event("muted", kind="cron_failed", job_name="backup")
    rig.event("other job", kind="cron_failed", job_name="report")
    rig.event("other kind", kind="cron_missed", job_name="backup")
    rig.wait()
    rig.wait(7200)
    assert sorted(hook.told) == [("firing", "other job"), ("firing", "other kind")]
    assert rig.health.counts["alerts_muted"] == 1


def test_a_condition_is_told_when_its_mute_ends_and_resolved_in_spite_of_one(rig, hook, mute):
    mute("--for", "1h")
    rig.condition("down")
    rig.wait(3000)
    assert hook.told == []
    rig.wait(3000)
    mute("--for", "1d")
    rig.resolve("down")
    rig.wait()
    assert hook.told == [("firing", "down"), ("resolved", "down")]


def test_mutes_are_listed_extended_and_lifted(mute):
    mute("--kind", "mcp_down", "--for", "1h")
    mute("--job", "backup", "--for", "1h")
    assert "--lift 1" in mute("--kind", "mcp_down", "--for", "3h").stdout
    mute("--lift", "2")
    (line,) = mute("--list").stdout.splitlines()
    assert line.startswith("1: mcp_down alerts for ")


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        (["--kind", "mcp_down"], "--for 2h"),
        (["--kind", "cron_fail", "--for", "1h"], "'cron_failed'"),
        (["--for", "99999999w"], "a year"),
        (["--job", "", "--for", "1h"], "name or id"),
        (["--lift", "7"], "--list"),
    ],
)
def test_a_wrong_mute_is_refused_in_one_line(mute, args, remedy):
    (line,) = mute(*args, status=2).stderr.splitlines()
    assert remedy in line


def test_a_damaged_list_of_mutes_silences_nothing(rig, hook, caplog):
    (rig.state_dir / "mutes.json").write_text("[{")
    rig.event("claim")
    rig.wait()
    assert hook.told == [("firing", "claim")]
    assert "Going on without mutes.json" in caplog.text


def test_a_test_alert_goes_to_each_notifier_and_reports_each(hook):
    hook.status = lambda body: 200 if "findings" in body else 401
    urls = ("--notify", f"alertmanager+{hook.url}", "--notify", hook.url)
    done = run("test-alert", "--instance", "acme", *urls, status=1)
    assert done.stdout == f"webhook {hook.host}: accepted\n"
    assert f"alertmanager {hook.host}: it answered HTTP 401" in done.stderr
    assert hook.bodies[0]["title"] == "Alert on acme: test alert"
    assert "--notify" in run("test-alert", status=2).stderr


def test_a_closed_pipe_skips_no_notifier(hook):
    hook.status = lambda body: 200 if "findings" in body else 401
    status, said = unread(
        "test-alert", "--notify", hook.url, "--notify", f"alertmanager+{hook.url}"
    )
    assert (status, "1 of 2 notifiers" in said) == (1, True)
