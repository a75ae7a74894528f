"""The page is closed to strangers."""

import socket
import stat
from urllib.parse import urlsplit

import pytest

from hermes_otel.model.errors import InputError
from hermes_otel.web.access import Access
from hermes_otel.web.settings import WebSettings
from hermes_otel.web.views import API_ROUTES
from tests.web.served import serving, web_server

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PRIVATE = ["/", "/tools", "/traces/abc", "/metrics", "/api/page/changes", "/nowhere"]
PRIVATE += [route.path for route in API_ROUTES]


@pytest.fixture
def locked(tmp_path):
    with serving(tmp_path, token=TOKEN, allowed_hosts=("Hermes.example.com",)) as served:
        yield served


def test_loopback_needs_no_token(served):
    assert served.server.sign_in_url == served.url
    assert served.fetch("/").status == 200
    assert served.fetch("/metrics").text == "up 1\n"


def test_a_foreign_host_is_refused(served):
    port = urlsplit(served.url).port
    for host in (f"localhost:{port}", "LOCALHOST.", f"[::1]:{port}", "127.0.0.1:8080"):
        assert served.fetch("/api/v1/tools", {"Host": host}).status == 200, host
    for host in (
        "other.test",
        "localhost.other.test",
        "other.test@localhost",
        "192.0.2.1",
        "",
        "[",
    ):
        for path in ("/", "/api/v1/tools", "/metrics", "/static/icon.svg"):
            reply = served.fetch(path, {"Host": host})
            assert (reply.status, "web.allowed_hosts" in reply.text) == (403, True), host


def test_a_foreign_origin_is_refused(served):
    assert served.fetch("/api/v1/tools", {"Origin": served.url}).status == 200
    for origin in ("https://other.test", "null", "http://127.0.0.1:1", ""):
        reply = served.fetch("/api/v1/tools", {"Origin": origin})
        assert reply.status == 403, origin
        assert "access-control-allow-origin" not in reply.headers


def test_every_answer_has_a_strict_policy(locked):
    asked = [
        ("/", BEARER),
        ("/", {}),
        ("/api/v1/tools?limit=x", BEARER),
        ("/static/js/main.js", {}),
    ]
    for path, headers in asked:
        reply = locked.fetch(path, headers)
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "*" not in policy
        assert reply.headers["x-content-type-options"] == "nosniff"


def test_nothing_but_health_and_assets_is_open(locked):
    for path in PRIVATE:
        for headers in ({}, {"Authorization": "Bearer wröng"}, {"Authorization": TOKEN}):
            assert locked.fetch(path, headers).status == 401, path
    assert locked.fetch("/static/../api/v1/tools").status == 404
    assert locked.fetch("/static/../access.py").status == 404
    assert locked.fetch("/metrics", BEARER).text == "up 1\n"
    assert locked.fetch("/api/v1/tools", BEARER).status == 200


def test_the_sign_in_link_swaps_the_token_for_a_cookie(locked):
    reply = locked.fetch(f"/tools?since=1h&token={TOKEN}")
    cookie, *flags = reply.headers["set-cookie"].split("; ")
    assert (reply.status, reply.headers["location"]) == (303, "/tools?since=1h")
    assert {"HttpOnly", "SameSite=lax"} <= set(flags) and "Secure" not in flags
    assert TOKEN not in cookie
    assert locked.fetch("/api/v1/tools", {"Cookie": cookie}).status == 200
    assert locked.fetch("/api/v1/tools", {"Cookie": f"{cookie}0"}).status == 401
    assert "set-cookie" not in locked.fetch("/?token=wrong").headers


def test_a_needless_token_leaves_the_address_too(locked):
    reply = locked.fetch("/tools?token=old&since=1h", BEARER)
    assert (reply.status, reply.headers["location"]) == (303, "/tools?since=1h")
    assert "set-cookie" not in reply.headers


def test_only_our_own_form_signs_out(locked):
    assert "Max-Age=0" in locked.fetch("/sign-out", method="POST").headers["set-cookie"]
    assert "set-cookie" not in locked.fetch("/sign-out", BEARER).headers
    assert locked.fetch("/sign-out", {"Origin": "https://other.test"}, "POST").status == 403


def test_a_token_that_the_owner_chose_is_not_in_the_printed_link(locked):
    assert locked.server.sign_in_url == locked.url


@pytest.mark.parametrize("path", ["//other.test/", "/%2Fother.test", "/%5Cother.test", "/%09/x"])
def test_signing_in_never_leads_to_another_site(locked, path):
    location = locked.fetch(f"{path}?token={TOKEN}").headers["location"]
    assert location[0] == "/" and location[1] not in "/\\\t"


def test_a_proxy_is_allowed_by_name(locked):
    through = {"Host": "hermes.example.com", "Origin": "https://hermes.example.com"}
    assert locked.fetch("/api/v1/tools", through | BEARER).status == 200
    assert locked.fetch("/api/v1/tools", {"Host": "other.test", **BEARER}).status == 403
    signed_in = locked.fetch(f"/?token={TOKEN}", {**through, "X-Forwarded-Proto": "https"})
    assert "Secure" in signed_in.headers["set-cookie"]


def test_another_address_gets_a_token_that_is_kept(tmp_path):
    server = web_server(tmp_path, listen="0.0.0.0:0")
    server.stop(1)
    file = tmp_path / "web-token"
    token = file.read_text().strip()
    assert len(token) >= 32 and server.sign_in_url.endswith(f"/?token={token}")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    again = Access(WebSettings(), tmp_path, loopback=False)
    assert again.token == token and not again.admits("", "")
    assert again.knows_host("192.0.2.1:9470") and again.knows_host(socket.gethostname())
    assert not again.knows_host("other.test")


def test_a_proxy_in_front_of_loopback_needs_a_token_too(tmp_path):
    assert Access(WebSettings(allowed_hosts=("a.example",)), tmp_path, loopback=True).token


@pytest.mark.parametrize("host", ["*", "https://a.example", ""])
def test_an_allowed_host_must_be_a_name(tmp_path, host):
    with pytest.raises(InputError, match=r"web\.allowed_hosts"):
        web_server(tmp_path, allowed_hosts=(host,))
