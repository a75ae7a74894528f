import ssl
from contextlib import closing

import pytest
import trustme

from hermes_otel.notify.check import check
from hermes_otel.notify.settings import TargetSettings
from tests.notify.rig import PAGE, Hook

TRACE = "ab" * 16


def test_a_message_names_the_instance_says_what_to_do_and_links_to_the_trace(rig, hook):
    rig.event("claim", trace_id=TRACE, session_id="20260721_094211_ab12cd")
    rig.wait()
    (body,) = hook.bodies
    lines = body["text"].splitlines()
    assert lines[:5] == [
        "Alert on acme: unverified claim",
        "Summary of claim.",
        "• claim: tests passed",
        "",
        "Next: Run the tests.",
    ]
    assert lines[5].endswith(" · session 20260721_094211_ab12cd")
    assert lines[-1] == body["link"] == body["findings"][0]["link"] == f"{PAGE}/traces/{TRACE}"
    assert hook.requests[0].headers["content-type"] == "application/json"


@pytest.mark.parametrize(
    ("settings", "link"),
    [
        ({"public_url": "https://a.example/otel/"}, f"https://a.example/otel/traces/{TRACE}"),
        ({"link_template": "https://b.example/{session_id}"}, "https://b.example/a%20%2Fb"),
    ],
)
def test_the_link_can_lead_elsewhere(rig, hook, settings, link):
    rig.restart(**settings)
    rig.event("claim", trace_id=TRACE, session_id="a /b")
    rig.wait()
    assert hook.bodies[0]["link"] == link


@pytest.mark.parametrize("capture", ["metadata", "content"])
def test_the_conversation_is_quoted_only_at_the_content_level(rig, hook, capture):
    rig.restart(capture)
    rig.event("cause", severity="notice", quotes=["private words"])
    rig.event("claim", cause_id="cause", quotes=["private words"])
    rig.wait()
    assert ("private words" in str(hook.bodies)) == (capture == "content")


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(302, "final URL"), (401, "credentials"), (404, "path"), (400, "expects"), (503, "receiver")],
)
def test_what_is_not_accepted_is_held_across_a_restart(rig, hook, caplog, status, remedy):
    hook.status, hook.headers = status, {"Location": f"{hook.url}/moved"}
    rig.event("claim")
    rig.wait()
    assert remedy in rig.notifier.status.problem
    assert rig.notifier.status.backlog == 1
    rig.wait(60)
    assert caplog.text.count("are held") == 1
    hook.status = 200
    rig.restart()
    rig.wait()
    assert hook.told == [("firing", "claim")]
    assert {request.path for request in hook.requests} == {"/hook"}
    assert len({request.body["id"] for request in hook.requests}) == 1
    assert (rig.notifier.status.problem, rig.notifier.status.backlog) == (None, 0)


def test_retry_after_is_obeyed(rig, hook):
    hook.status, hook.headers = 429, {"Retry-After": "120"}
    rig.event("claim")
    rig.wait()
    rig.wait(119)
    assert len(hook.requests) == 1
    rig.wait(2)
    assert len(hook.requests) == 2


def test_a_finding_that_is_always_refused_blocks_no_other(rig, hook):
    hook.status = lambda body: 422 if "poison" in str(body) else 200
    rig.event("poison")
    rig.event("same message")
    for _ in range(12):
        rig.wait(60)
    rig.event("later")
    rig.wait(60)
    assert sorted(hook.told) == [("firing", "later"), ("firing", "same message")]
    assert rig.notifier.status.backlog == 1


def test_a_condition_that_came_and_went_during_an_outage_is_still_reported(rig, hook):
    hook.status = 503
    rig.condition("down")
    rig.wait()
    rig.resolve("down")
    hook.status = 200
    rig.wait(60)
    assert hook.told == [("resolved", "down")]


def test_credentials_travel_in_headers_and_can_be_mended_without_loss(rig, hook, caplog):
    hook.status = 401
    rig.restart(urls=(f"http://me:p%40ssword@{hook.host}/hook?token=opensesame",))
    rig.event("claim")
    rig.wait()
    assert hook.requests[0].headers["authorization"] == "Basic bWU6cEBzc3dvcmQ="
    assert hook.requests[0].path == "/hook?token=opensesame"
    for secret in ("ssword", "opensesame"):
        assert secret not in f"{caplog.text} {rig.health} {rig.targets}"
    hook.status = 200
    rig.restart(urls=(), targets=(TargetSettings(url=hook.url, headers={"X-Key": "right"}),))
    rig.wait()
    assert hook.told == [("firing", "claim")]
    assert hook.requests[-1].headers["x-key"] == "right"


def test_a_check_sends_no_request_and_notices_a_dead_receiver(rig, hook):
    assert check(rig.targets[0]) is None
    assert hook.requests == []
    hook.close()
    assert "cannot be reached" in check(rig.targets[0])


def test_a_private_ca_is_trusted_only_when_named(rig, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(Hook(context)) as secure:
        rig.restart(urls=(secure.url,))
        rig.event("claim")
        rig.wait()
        assert "SSL_CERT_FILE" in rig.notifier.status.problem
        assert "SSL_CERT_FILE" in check(rig.targets[0])
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        rig.restart(urls=(secure.url,))
        rig.wait()
        assert secure.told == [("firing", "claim")]


def test_a_wild_time_stops_no_message(rig, hook):
    rig.event("claim", ts=1e18)
    rig.wait()
    assert hook.told == [("firing", "claim")]


def test_what_was_refused_for_hours_goes_together_once_the_receiver_is_mended(rig, hook):
    hook.status = 400
    for number in range(20):
        rig.event(f"claim {number}")
    for _ in range(100):
        rig.wait(60)
    hook.status = 200
    rig.wait(60)
    rig.wait(60)
    assert [len(message) - 1 for message in hook.told] == [1, 19]
