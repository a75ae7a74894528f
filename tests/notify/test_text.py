"""Text from a conversation stays text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_otel.notify.inert import inert

HOSTILE = (
    "@everyone <!channel> <@U1> &lt;b&gt; [x](https://evil.example) <img src=x> **b** _i_ `c` "
    "~~s~~ ||s|| www.evil.example \u202e\r\nBcc: evil\x1b[2J"
)
ACTIVE = re.compile(r"[@<>*`\r\n\x1b\u202e]|&\w+;|\]\(|://|~~|\|\||\bwww\.|(?<!\w)_|_(?!\w)")


@given(st.lists(st.sampled_from([*HOSTILE, "\u200b", "://", "www.", "&amp;"]), max_size=30))
def test_no_arrangement_of_markup_survives(pieces):
    assert not ACTIVE.search(inert("".join(pieces), 200))


def test_commands_ids_and_other_languages_are_left_as_they_are():
    text = (
        "hermes-otel tree ~/.hermes --session 20260721_094211_ab12cd | less; 测试通过 é [REDACTED]"
    )
    assert inert(text, 200) == text


def test_every_field_of_a_message_is_made_harmless(rig, hook):
    rig.restart("content", urls=(f"json://{hook.host}/",))
    fields = dict.fromkeys(("summary", "next_step", "job_name", "profile", "session_id"), HOSTILE)
    fields |= {"evidence": [HOSTILE], "quotes": [HOSTILE], "trace_id": "a" * 32}
    rig.event("cause", **fields)
    rig.event("consequence", cause_id="cause", **fields)
    rig.event("other", **fields)
    rig.wait()
    (body,) = hook.bodies
    *lines, link = body["message"].split("\n")
    assert link.endswith("/traces/" + "a" * 32)
    assert "everyone" in body["title"]
    assert not any(
        ACTIVE.search(line) or line.startswith("Bcc") for line in [body["title"], *lines]
    )


@pytest.mark.parametrize(("form", "expected"), [("html", "&amp;"), ("markdown", "\\#1")])
def test_apprise_converts_to_the_form_that_a_service_wants(rig, hook, form, expected):
    rig.restart(urls=(f"json://{hook.host}/?format={form}",))
    rig.condition("down", summary="a & b #1")
    rig.wait()
    (body,) = hook.bodies
    assert expected in body["message"]
    assert (body["type"], body["title"]) == ("failure", "Alert on acme: gateway down")


def test_a_long_message_loses_its_end_and_keeps_its_link(rig, hook):
    long = "word " * 400
    rig.event("cause", summary=long, evidence=[long] * 9, next_step=long, trace_id="a" * 32)
    for number in range(9):
        rig.event(f"effect {number}", summary=long, cause_id="cause")
    rig.wait()
    (body,) = hook.bodies
    assert len(body["text"]) < 2000
    assert body["text"].endswith(body["link"])


def test_apprise_follows_no_redirect_and_its_log_stays_out_of_ours(rig, hook, caplog, capfd):
    hook.status, hook.headers = 302, {"Location": hook.url}
    rig.restart(urls=(f"json://me:opensesame@{hook.host}/",))
    rig.event("claim")
    rig.wait()
    assert "HTTP 302" in rig.notifier.status.problem
    assert rig.notifier.status.backlog == 1
    assert [record.name for record in caplog.records] == ["hermes_otel.notify.notifier"]
    assert capfd.readouterr() == ("", "")
