"""The Dockerfile's environment, command and health check, without Docker."""

import json
import re
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.support import command, outside
from tests.support.receiver import Receiver

DOCKERFILE = (outside.ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")


def instruction(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.M)[-1]


def health_check(port):
    program, *arguments = json.loads(instruction("HEALTHCHECK").partition("CMD ")[2])
    assert program == "python"
    check = [sys.executable, *(argument.replace("9470", port) for argument in arguments)]
    return subprocess.run(check, capture_output=True).returncode


def test_the_command_serves_a_locked_page_and_an_open_health_check(recording, tmp_path):
    volume = tmp_path / "volume"
    volume.mkdir()
    places = {"/hermes": str(recording("0.19.0-basic").home), "0.0.0.0:9470": "127.0.0.1:0"}
    env = {
        name: places.get(value, value.replace("/state", str(volume)))
        for name, value in (pair.split("=") for pair in instruction("ENV").split())
        if name != "PATH"
    }
    # A further name asks for a token, as listening on every address does in a container.
    env["HERMES_SIDECAR_WEB_ALLOWED_HOSTS"] = "hermes-otel"
    assert json.loads(instruction("ENTRYPOINT")) == ["hermes-otel"]

    with command.running(*json.loads(instruction("CMD")), env=env) as sidecar:
        assert health_check(sidecar.url.rpartition(":")[2]) == 0
        assert "token=" in sidecar.stderr
        with pytest.raises(HTTPError, match="401"):
            urlopen(f"{sidecar.url}/metrics")
    assert (volume / "sidecar").stat().st_mode & 0o777 == 0o700


def test_the_health_check_fails_on_any_other_answer():
    with Receiver() as server:
        server.status = 503
        assert health_check(str(server.port)) == 1


def test_the_image_runs_as_hermes_own_user():
    assert instruction("USER") == "10000:10000"
