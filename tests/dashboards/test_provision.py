import copy
import json
import socket
import subprocess
import sys

import pytest

from tests.dashboards import signoz_api, signoz_rules
from tests.dashboards.signoz_rules import documents
from tests.support import command, outside


@pytest.fixture
def signoz():
    with signoz_api.SignozApi() as server:
        yield server


def provision(url, *flags, key=signoz_api.KEY, status=0):
    env = {"SIGNOZ_URL": url, "SIGNOZ_API_KEY": key}
    done = command.run("provision", "signoz", *flags, env=env, status=status)
    assert signoz_api.KEY not in done.stdout + done.stderr
    assert status == 0 or done.stderr.count("\n") == 1
    return done


def channels_of(rule):
    return rule["condition"]["thresholds"]["spec"][0]["channels"]


def test_a_second_run_updates_and_makes_no_copies(signoz):
    first = provision(signoz.url + "/")
    created = copy.deepcopy((signoz.dashboards, signoz.rules))
    assert list(signoz.dashboards.values()) == documents("dashboards")
    assert list(signoz.rules.values()) == documents("alerts")
    assert "notify nobody" in first.stderr

    for board in signoz.dashboards.values():
        board["spec"]["panels"] = {}
    assert provision(signoz.url).stdout == first.stdout.replace("created", "updated")
    assert signoz.dashboards == created[0]
    assert signoz.rules.keys() == created[1].keys()


def test_its_dashboards_are_found_past_the_first_page_and_others_are_left_alone(signoz):
    signoz.dashboards = {str(n): {"name": f"theirs-{n}"} for n in range(450)}
    signoz.rules = {"old": {"alert": "Theirs", "labels": None, "condition": {"target": 1}}}
    provision(signoz.url)
    assert "created" not in provision(signoz.url).stdout
    assert len(signoz.dashboards) == 450 + len(documents("dashboards"))
    assert signoz.rules["old"] == {"alert": "Theirs", "labels": None, "condition": {"target": 1}}


def test_channels_are_set_and_what_the_operator_chose_survives(signoz):
    signoz.channels = ["slack", "pager", "mail"]
    provision(signoz.url)
    assert provision(signoz.url, "--channel", "slack", "--channel", "pager").stderr == ""
    (mine, rule), *_ = signoz.rules.items()
    rule.update(alert="Renamed", disabled=True)
    rule["labels"]["team"] = "ops"
    channels_of(rule)[:] = ["mail"]
    chosen = copy.deepcopy(rule)
    next(iter(signoz.dashboards.values()))["locked"] = True

    done = provision(signoz.url)
    assert "skipped locked dashboard" in done.stdout
    assert signoz.rules.pop(mine) == chosen
    assert len(signoz.rules) == len(documents("alerts")) - 1
    for rule in signoz.rules.values():
        assert sorted(channels_of(rule)) == ["pager", "slack"]
        assert not rule["notificationSettings"]["usePolicy"]
        signoz_rules.schema("rule").validate(rule)


@pytest.mark.parametrize("known", [[], ["slack"]])
def test_a_missing_channel_is_named_before_anything_changes(signoz, known):
    signoz.channels = known
    said = provision(signoz.url, "--channel", "slak", status=2).stderr
    assert "no channel 'slak'" in said
    assert ("'slack'" in said) == bool(known)
    assert not signoz.dashboards


def test_a_wrong_key_and_a_viewers_key_are_told_apart(signoz):
    assert "does not accept the API key" in provision(signoz.url, key="wrong", status=1).stderr
    signoz.may_write = False
    assert "Editor role" in provision(signoz.url, status=1).stderr


REFUSAL = {"message": "not valid", "errors": [{"message": f"bad\nfield {signoz_api.KEY}"}]}


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (200, b"<!doctype html>", "upgrade SigNoz"),
        (200, b"\xff\xfe", "as SigNoz does"),
        (404, b"404 page not found", "not of its OTLP receiver"),
        (302, b"", "redirects"),
        (502, b"Bad Gateway", "once SigNoz is up"),
        (200, b'{"status": "success", "data": [1]}', "unknown form"),
        (400, json.dumps({"status": "error", "error": REFUSAL}).encode(), "not valid; bad"),
    ],
)
def test_any_other_answer_is_explained_and_not_followed(signoz, status, body, words):
    signoz.fixed_answer = status, body
    assert words in provision(signoz.url, status=1).stderr
    assert len(signoz.attempts) == 1


def test_a_server_that_is_down_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert f"cannot reach {url}" in provision(url, status=1).stderr


@pytest.mark.parametrize(
    "form", ["", "{}", "ftp://{}", "http://me:pw@{}", "http://{}x", "http://["]
)
def test_an_unusable_address_is_refused(signoz, form):
    url = form.format(signoz.url.removeprefix("http://"))
    assert "--url" in provision(url, status=2).stderr


@pytest.mark.parametrize("key", ["", "two\nlines", "clé"])
def test_an_unusable_key_is_refused(signoz, key):
    assert "API key" in provision(signoz.url, key=key, status=2).stderr


def test_it_works_from_a_wheel(signoz, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=outside.ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site"], check=True)
    # `python -m` looks in the working folder first, so this runs the wheel's copy.
    flags = ["provision", "signoz", "--url", signoz.url, "--api-key", signoz_api.KEY]
    subprocess.run([*command.COMMAND, *flags], cwd=tmp_path / "site", check=True)
    assert list(signoz.dashboards.values()) == documents("dashboards")
    assert list(signoz.rules.values()) == documents("alerts")
