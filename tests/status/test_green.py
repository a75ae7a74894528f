"""Green means seen to be well."""

import json
import time
from contextlib import closing

import pytest

from hermes_otel.model.health import SourceHealth
from hermes_otel.notify.heartbeat import Heartbeat
from tests.notify.rig import Hook
from tests.status.test_status import DAY, start
from tests.support.command import eventually, records, run, running
from tests.support.homes import Home
from tests.web.served import fetch, serving


def sidecar(tmp_path, *homes, **variables):
    flags = ("--state-dir", tmp_path / "state", "--listen", "127.0.0.1:0", "--tz", "UTC")
    return running("run", *(f"--home={home}" for home in homes), *flags, env=variables)


def test_an_empty_or_missing_home_is_not_ok_and_sends_no_heartbeat_until_hermes_writes(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    homes = (f"acme={empty}", f"bolt={tmp_path / 'gone'}")
    with closing(Hook()) as monitor:
        beat = {"HERMES_SIDECAR_NOTIFY_HEARTBEAT_URL": monitor.url}
        with sidecar(tmp_path, *homes, **beat) as live:
            eventually(lambda: fetch(live.url, "/healthz").json["last_pass_ts"])
            first_pass_ts = time.time()
            eventually(lambda: fetch(live.url, "/healthz").json["last_pass_ts"] > first_pass_ts + 2)
            health, status = fetch(live.url, "/healthz"), fetch(live.url, "/api/v1/status")
            assert (health.json["status"], status.json["state"]) == ("degraded", "unknown")
            assert "<home of bolt> is not there. Check --home, or the mount." in health.text
            assert str(tmp_path) not in health.text + status.text
            assert monitor.requests == []
            for path in (empty, tmp_path / "gone"):
                Home(path, start=time.time() - 9).turn(0, "s1", "c1")
            eventually(lambda: monitor.requests)


def test_a_gateway_that_died_yesterday_is_never_green_after_a_start(tmp_path):
    home = Home(tmp_path / "home", release="0.22", start=time.time() - DAY)
    start(home)
    seen = set()
    with sidecar(tmp_path, f"acme={home.path}") as live:

        def state():
            seen.add(found := fetch(live.url, "/api/v1/status").json["state"])
            return found

        eventually(lambda: state() == "failing")
        gauges = fetch(live.url, "/metrics").text.splitlines()
    assert "ok" not in seen
    (gauge,) = [line for line in gauges if 'hermes_check_type="gateway"' in line]
    assert gauge.endswith(" 4.0")


@pytest.mark.parametrize("stuck", ["on the database", "altogether"])
def test_a_sidecar_that_is_stuck_knows_nothing_and_sends_no_heartbeat(stuck, tmp_path):
    with serving(tmp_path) as served, closing(Hook()) as monitor:
        health, now = served.health, time.time()
        source = SourceHealth(instance="acme", profile="default", source="database")
        health.sources["/home:database"], health.last_pass_ts = source, now
        heartbeat = Heartbeat(monitor.url, 60, health, [])
        heartbeat.beat(now)
        assert served.api("v1/status")["state"] == served.fetch("/healthz").json["status"] == "ok"
        if stuck == "altogether":
            health.last_pass_ts -= 150
        else:
            source.stalled_s = 150
        heartbeat.beat(now)
        assert served.api("v1/status")["state"] == "unknown"
        assert served.fetch("/healthz").json["status"] == "degraded"
        assert len(monitor.requests) == 1


@pytest.mark.parametrize("how", ["stopped", "dead"])
def test_doctor_says_that_the_gateway_is_not_running(how, tmp_path):
    home = Home(tmp_path / "home", release="0.22", start=time.time() - DAY)
    start(home)
    if how == "stopped":
        home.stop_gateway()
    flags = ("--state-dir", tmp_path / "state", "--no-web", "--tz", "UTC", "--json")
    (gateway,) = [one for one in records("doctor", home.path, *flags) if one["check"] == "gateway"]
    assert (gateway["status"], how in gateway["found"]) == ("warn", True)


def test_a_session_that_does_not_exist_is_no_clean_bill_of_health(tmp_path):
    home = Home(tmp_path)
    home.turn(0, "s1", "c1")
    run("findings", home.path, "--session", "s1", "--fail-on", "alert")
    done = run("findings", home.path, "--session", "nonesuch", "--fail-on", "alert", status=2)
    assert "nothing is known of that session" in done.stderr


def test_a_lasting_alert_of_any_kind_fails_the_status_until_it_is_withdrawn(tmp_path):
    home = Home(tmp_path / "home", start=time.time() - 60)
    home.turn(0, "s1", "c1")
    home.wait(5)
    home.warn("Memory provider plugin init failed: No module named 'mem0'")
    (config := tmp_path / "c.toml").write_text('[detect.severity]\nmemory_write_failed = "alert"')
    state = ("--state-dir", tmp_path / "state")
    flags = ("--home", home.path, *state, "--config", config, "--tz", "UTC")
    run("run", "--once", *flags)
    [status] = records("status", *flags, "--json", status=1)
    [check] = [one for one in status["checks"] if one["type"] == "agent"]
    assert (status["state"], check["state"]) == ("failing", "failing")
    assert status["summary"] == "Conversations do not reach the memory provider."
    run("incidents", "resolve", check["incident_id"], *state)
    assert records("status", *flags, "--json")[0]["summary"] == "Everything is healthy."


def test_the_gauges_leave_out_what_a_person_has_closed(tmp_path):
    home = Home(tmp_path / "home", release="0.22", start=time.time() - 30)
    home.start_gateway()
    home.heartbeat()
    home.gateway_state(platforms={"telegram": {"state": "fatal"}})
    with sidecar(tmp_path, home.path, HERMES_SIDECAR_DETECT_PLATFORM_GRACE="1s") as live:

        def total(name):
            lines = fetch(live.url, "/metrics").text.splitlines()
            return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

        eventually(lambda: total("hermes_incidents_open") == 1)
        assert total("hermes_findings_open") == 1
        (incident,) = json.loads(fetch(live.url, "/api/v1/incidents").text)["incidents"]
        run("incidents", "false-alarm", incident["id"], "--state-dir", tmp_path / "state")
        assert total("hermes_incidents_open") == total("hermes_findings_open") == 0
