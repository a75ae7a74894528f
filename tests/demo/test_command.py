import json
import signal
import socket
import urllib.request

import pytest

from tests.support.command import eventually, run, running
from tests.support.receiver import Receiver


def get(url):
    with urllib.request.urlopen(url) as response:
        return json.load(response)


def test_it_is_live_and_labelled_sends_nothing_and_leaves_nothing(tmp_path):
    scratch, config = tmp_path / "scratch", tmp_path / "sidecar.toml"
    scratch.mkdir()
    with Receiver() as outside:
        config.write_text(
            f'[[export.destinations]]\nname = "mine"\nendpoint = "{outside.url}"\n'
            f'[[notify.targets]]\nurl = "{outside.url}/table"\n'
        )
        env = {
            "TMPDIR": str(scratch),
            "OTEL_EXPORTER_OTLP_ENDPOINT": outside.url,
            "LANGFUSE_BASE_URL": outside.url,
            "LANGFUSE_PUBLIC_KEY": "pk-lf-1",
            "LANGFUSE_SECRET_KEY": "sk-lf-1",
            "HERMES_SIDECAR_NOTIFY_HEARTBEAT_URL": f"{outside.url}/beat",
            "HERMES_SIDECAR_NOTIFY_GROUP_WAIT_S": "0",
        }
        flags = ("--config", config, "--state-dir", tmp_path / "state", "--notify", outside.url)
        with running("demo", "--listen", "127.0.0.1:0", *flags, env=env) as demo:
            api = f"{demo.url}/api/v1"

            def kinds():
                return {finding["kind"] for finding in get(f"{api}/findings")["findings"]}

            eventually(lambda: "Read the history" in demo.stderr)
            # The first is in the history, and the second is played after the start.
            eventually(lambda: {"subagent_failed", "unverified_claim"} <= kinds())
            assert get(f"{demo.url}/healthz")["sample"] is True
            assert len(get(f"{api}/tools")["tools"]) == 6
            demo.process.send_signal(signal.SIGINT)
            assert demo.process.wait() == 0
            assert "The demo ignores --state-dir, --notify." in demo.stderr
    assert outside.attempts == []
    assert sorted(tmp_path.rglob("*")) == [scratch, config]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_its_folder_goes_when_it_is_stopped_while_starting(tmp_path, ending):
    with running("demo", "--no-web", env={"TMPDIR": str(tmp_path)}) as demo:
        eventually(lambda: list(tmp_path.glob("*/home")))
        demo.process.send_signal(ending)
        assert demo.process.wait() == 0
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_gets_its_remedy_and_leaves_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        done = run("demo", "--listen", listen, status=2, env={"TMPDIR": str(tmp_path)})
    assert "pass --listen with another" in done.stderr.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []
