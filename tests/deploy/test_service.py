"""`service`, with a stand-in for systemctl that only notes how it was called."""

import json
import os
import plistlib
import stat
import subprocess
import sys

import pytest

from hermes_otel.service.managers import Launchd
from tests.support import outside
from tests.support.command import run

HOOK = 'https://hooks.example.test/T0k3nOfTheHook?a=$b&c="d"'


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    systemctl = tmp_path / "systemctl"
    systemctl.write_text(f'#!/bin/sh\necho "$*" >>{tmp_path}/calls\nexit ${{STATUS:-0}}\n')
    systemctl.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CONFIG_HOME": str(tmp_path / "100%")}
    return lambda *args, status=0, **more: run("service", *args, status=status, env=env | more)


def test_the_unit_is_valid_and_its_settings_are_private_and_whole(service, tmp_path):
    flags = ("--home", "acme=my home", "--state-dir", "state", "--notify", HOOK, "--no-web")
    service("install", *flags, HERMES_SIDECAR_WEB_TOKEN="t0k3n of the page")
    unit = tmp_path / "100%/systemd/user/hermes-otel.service"
    assert (tmp_path / "calls").read_text().endswith("--user enable --now hermes-otel\n")
    assert "0k3n" not in unit.read_text() + service("show").stdout
    verify = [outside.program("systemd-analyze"), "verify", unit]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr

    variables = tmp_path / "100%/hermes-otel/service.env"
    assert stat.S_IMODE(variables.stat().st_mode) == 0o600
    load = (
        "import json; from hermes_otel.settings.load import load; s = load();"
        "print(json.dumps([s.homes, s.state_dir, s.notify.urls, s.web.token, s.web.enabled]))"
    )
    # systemd reads double quotes as the shell does.
    script = ["/bin/sh", "-ac", '. "$1"; exec "$2" -c "$3"', "sh", variables, sys.executable, load]
    loaded = json.loads(subprocess.check_output(script, cwd="/", env={}))
    homes, state = [f"acme={tmp_path}/my home"], f"{tmp_path}/state"
    assert loaded == [homes, state, [HOOK], "t0k3n of the page", False]

    service("uninstall")
    assert not unit.exists() and not variables.exists()
    assert "not installed" in service("show", status=1).stderr


def test_a_service_that_could_not_be_started_is_not_called_started(service):
    done = service("install", status=1, STATUS="1")
    assert "installed but not started" in done.stderr
    assert "Started" not in done.stdout


def test_a_bad_setting_installs_nothing(service, tmp_path):
    assert "not a URL" in service("install", "--notify", "nonsense", status=2).stderr
    assert not (tmp_path / "100%").exists()


def test_a_launchd_agent_has_its_secrets_in_its_environment_and_does_not_show_them(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    launchd = Launchd()
    [(path, data)] = launchd.contents({"HERMES_SIDECAR_NOTIFY_URLS": HOOK}).items()
    agent = plistlib.loads(data)
    assert agent["EnvironmentVariables"] == {"HERMES_SIDECAR_NOTIFY_URLS": HOOK}
    assert agent["ProgramArguments"][-1] == "run"
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    assert "T0k3n" not in launchd.without_secrets()
