"""Binding, health, waking and stopping."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from hermes_otel.model.errors import InputError
from hermes_otel.model.health import DestinationHealth, SourceHealth
from tests.web.served import fetch, serving, web_server


def test_a_taken_port_names_the_remedy(served, tmp_path):
    with pytest.raises(InputError, match=r"already in use.*--listen"):
        web_server(tmp_path, listen=urlsplit(served.url).netloc)


@pytest.mark.parametrize("listen", ["9470", ":9470", "localhost", "localhost:99999", "::1:9470"])
def test_a_bad_address_shows_a_good_one(tmp_path, listen):
    with pytest.raises(InputError, match="HOST:PORT"):
        web_server(tmp_path, listen=listen)


def test_ipv6(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with serving(tmp_path, listen="[::1]:0") as served:
        assert served.url.startswith("http://[::1]:")
        assert served.fetch("/api/v1/tools").status == 200


@pytest.mark.parametrize("used", [False, True])
def test_stopping_frees_the_port(tmp_path, port, used):
    with serving(tmp_path, listen=f"127.0.0.1:{port}") as served:
        if used:
            served.fetch("/")
    web_server(tmp_path, listen=urlsplit(served.url).netloc).stop(1)


def test_starting_does_not_load_the_server():
    code = "import sys, hermes_otel.web.service; sys.exit('uvicorn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_waiting_page_learns_of_a_commit(served):
    before = served.api("page/changes")["version"]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(served.api, "page/changes", after=before)
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        served.commit()
        assert waiting.result()["version"] != before


def test_health_tells_of_lag_backlog_and_what_was_skipped(served):
    served.health.sources["logs"] = SourceHealth(profile="default", source="logs", lag_s=3)
    served.health.destinations["otlp"] = DestinationHealth(name="otlp", backlog=7)
    served.health.counts["unknown_lines"] += 2
    report = served.fetch("/healthz").json
    assert (report["status"], report["counts"]) == ("ok", {"unknown_lines": 2})
    assert (report["sources"][0]["lag_s"], report["destinations"][0]["backlog"]) == (3, 7)


def test_a_dead_backend_is_no_reason_to_restart(served):
    served.health.destinations["otlp"] = DestinationHealth(name="otlp", problem="401: fix the key")
    reply = served.fetch("/healthz")
    assert (reply.status, reply.json["status"]) == (200, "degraded")
    assert reply.json["problems"] == ["otlp: 401: fix the key"]


@pytest.mark.parametrize("fault", ["paused", "stuck"])
def test_health_fails_when_nothing_is_read(served, fault):
    if fault == "paused":
        served.health.paused = "the disk is full"
    else:
        served.health.last_pass_ts = time.time() - 3600
    reply = served.fetch("/healthz")
    assert (reply.status, reply.json["status"], len(reply.json["problems"])) == (503, "failing", 1)


def test_health_gives_strangers_no_detail(tmp_path):
    with serving(tmp_path, token="sesame") as served:
        bearer = {"Authorization": "Bearer sesame"}
        for headers in ({}, {"Host": "other.test", **bearer}, {"Origin": "null", **bearer}):
            reply = served.fetch("/healthz", headers)
            assert (reply.status, reply.json) == (200, {"status": "ok"})
        assert "sources" in served.fetch("/healthz", bearer).json


def test_an_unreadable_store_is_a_503_and_health_still_answers(tmp_path):
    server = web_server(tmp_path)
    server.start()
    try:
        assert fetch(server.url, "/api/v1/tools").status == 503
        assert fetch(server.url, "/healthz").json["counts"] == {"store_read_errors": 1}
    finally:
        server.stop(10)
