"""One sidecar for several clients: `--home NAME=DIR`."""

import shlex
import shutil
import time
from contextlib import closing

from tests.notify.rig import Hook
from tests.support.command import eventually, records, run, running
from tests.support.homes import JOB, JOB_ID, Home
from tests.support.receiver import Receiver, attributes
from tests.web.served import fetch


def test_named_homes_are_instances_of_their_own_even_when_their_files_are_alike(tmp_path):
    Home(tmp_path / "acme", start=round(time.time()) - 30).turn(0, "s", "call")
    shutil.copytree(tmp_path / "acme", tmp_path / "beta")
    homes = [f"--home={name}={tmp_path / name}" for name in ("acme", "beta")]
    with Receiver() as receiver:
        state = ("--state-dir", tmp_path / "state")
        run("run", "--once", *homes, *state, "--instance", "host", "--otlp-endpoint", receiver.url)
    by_resource = {}
    for request in receiver.requests:
        for group in request._groups() if request.signal == "traces" else ():
            spans = by_resource.setdefault(attributes(group.resource)["hermes.instance"], [])
            spans += [attributes(span)["hermes.instance"] for span in group.scope_spans[0].spans]
    assert {name: set(named) for name, named in by_resource.items()} == {
        "acme": {"acme"},
        "beta": {"beta"},
    }
    assert sorted(receiver.span_ids) == sorted(one["span_id"] for one in records("spans", *homes))
    assert len(set(receiver.span_ids)) == 2 * len(by_resource["acme"])
    metrics = next(request for request in receiver.requests if request.signal == "metrics")
    resources = {attributes(group.resource)["hermes.instance"] for group in metrics._groups()}
    assert resources == {"acme", "beta", "host"}


def test_an_alert_names_its_client_and_its_details_command_works_when_pasted(tmp_path):
    home = Home(tmp_path / "a client", start=time.time(), release="0.22")
    home.jobs({})
    flags = ("--home", f"acme={home.path}", "--state-dir", tmp_path / "state", "--tz", "UTC")
    with (
        closing(Hook()) as hook,
        running("run", *flags, "--listen", "127.0.0.1:0", "--notify", hook.url) as sidecar,
    ):
        assert sidecar.url
        home.now = time.time() + 2
        home.execution("Script exited with code 11\nstderr:\ndisk is gone", delivery="suppressed")
        [body] = eventually(lambda: hook.bodies)
        assert 'hermes_instance="acme",hermes_profile' in fetch(sidecar.url, "/metrics").text
    assert body["title"] == f"Alert on acme: cron failed, {JOB}"
    assert (body["link"], body["findings"][0]["job_id"]) == (None, JOB_ID)
    assert "11" in body["text"]
    [command] = [line for line in body["text"].splitlines() if line.startswith("Details: ")]
    assert "disk is gone" in run(*shlex.split(command)[2:]).stdout
    assert "a client" not in str(body)
    other = run("findings", "--followed", "bolt", "--state-dir", tmp_path / "state", status=2)
    assert "It follows: acme." in other.stderr
