"""A real MLflow server takes a recording. It is too slow to install and start for every CI run."""

import json
import os
import subprocess
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest

from tests.support import command
from tests.support.outside import TOOLS

MLFLOW = TOOLS / "mlflow/bin"

pytestmark = pytest.mark.skipif(not MLFLOW.is_dir(), reason="run: scripts/install-tools BIN mlflow")


@pytest.fixture
def mlflow(tmp_path, port):
    url = f"http://127.0.0.1:{port}"
    environment = {
        "PATH": f"{MLFLOW}:{os.defpath}",
        "HOME": str(tmp_path),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    flags = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///mlflow.db"
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(
            [MLFLOW / "mlflow", "server", *flags.split()],
            env=environment,
            cwd=tmp_path,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def is_up():
        assert server.poll() is None, (tmp_path / "log").read_text()
        with suppress(OSError):
            return urlopen(f"{url}/health").read()

    try:
        command.eventually(is_up, seconds=200)
        yield url
    finally:
        os.killpg(server.pid, 9)
        server.wait()


def stored_spans(url):
    where = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "0"}}
    body = json.dumps({"locations": [where], "max_results": 500}).encode()
    api = f"{url}/api/3.0/mlflow/traces"
    search = Request(f"{api}/search", body, {"Content-Type": "application/json"})
    for info in json.load(urlopen(search))["traces"]:
        yield from json.load(urlopen(f"{api}/get?trace_id={info['trace_id']}"))["trace"]["spans"]


def test_doctor_passes_and_every_span_arrives(mlflow, recording, tmp_path):
    home = recording("0.19.0-gateway").home
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": mlflow,
        "OTEL_EXPORTER_OTLP_HEADERS": "x-mlflow-experiment-id=0",
    }
    flags = ("--home", home, "--state-dir", tmp_path / "state", "--capture", "content")
    assert "accepted a request" in " ".join(command.run("doctor", *flags, env=env).stdout.split())
    command.run("run", "--once", *flags, env=env)
    expected = sorted(span["name"] for span in command.records("spans", home))
    assert sorted(span["name"] for span in stored_spans(mlflow)) == expected
