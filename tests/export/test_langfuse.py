"""Langfuse, against stand-ins for a new and an old server, through the real `langfuse` package."""

import json
import time

import pytest

from hermes_otel.export import delivery
from tests.export.rig import DAY, TRACE, check, destinations, finding, span
from tests.export.standins import Langfuse
from tests.support.command import eventually
from tests.support.receiver import Answer, attributes

JSON = {"Content-Type": "application/json"}
ASKED, ANSWERED = '[{"role":"user","parts":[]}]', '[{"role":"assistant","parts":[]}]'


@pytest.fixture
def langfuse(setenv, request):
    with Langfuse(batches=getattr(request, "param", True)) as langfuse:
        setenv(**langfuse.variables)
        yield langfuse


both_servers = pytest.mark.parametrize("langfuse", [True, False], ids=["new", "old"], indirect=True)


def conversation():
    """A chat message whose turn calls the model and delegates. In the order that they end."""
    now = time.time()
    chat = {"hermes.instance": "acme", "hermes.platform": "telegram", "hermes.user.id": "u1"}
    usage = {
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.cache_read.input_tokens": 60,
        "gen_ai.usage.output_tokens": 7,
        "hermes.cost_usd": 0.25,
    }
    said = {"gen_ai.input.messages": ASKED, "gen_ai.output.messages": ANSWERED}
    used = {"gen_ai.tool.call.arguments": '{"goal":"x"}', "hermes.error.message": "it broke"}

    def part(number, kind, parent, start, extra=None, **changes):
        changes.setdefault("attributes", chat | (extra or {}))
        parent_id = None if parent is None else span(parent).span_id
        return span(number, kind=kind, parent_id=parent_id, start_ts=now - 60 + start, **changes)

    subagent = {"session_id": "child", "attributes": {"hermes.platform": "subagent"}}
    return {
        "call": part(2, "llm", 1, 2, usage),
        "subagent": part(
            4,
            "turn",
            3,
            4,
            status="unfinished",
            content={"gen_ai.input.messages": "[]"},
            **subagent,
        ),
        "tool": part(3, "tool", 1, 3, {"error.type": "timeout"}, status="error", content=used),
        "turn": part(1, "turn", 0, 1, {"hermes.findings": ["empty_response"]}, content=said),
        "message": part(0, "message", None, 0),
    }


def observed(rig, langfuse, **options):
    """Each span goes in a run of its own, so nothing can rest on what is in memory."""
    parts = conversation()
    for part in parts.values():
        rig.add([part])
        assert rig.drain(**options)
    return {name: langfuse.observations[part.span_id] for name, part in parts.items()}


def test_types_and_levels(rig, langfuse):
    seen = observed(rig, langfuse)
    assert {name: (o["type"], o["level"], o.get("status_message")) for name, o in seen.items()} == {
        "message": ("span", "DEFAULT", None),
        "turn": ("agent", "WARNING", "empty_response"),
        "call": ("generation", "DEFAULT", None),
        "tool": ("tool", "ERROR", "timeout"),
        "subagent": ("agent", "WARNING", "unfinished"),
    }
    assert not any("input" in each or "output" in each for each in seen.values())
    assert b"it broke" not in langfuse.everything


def test_every_span_has_the_facts_of_its_trace_even_a_subagents(rig, langfuse, setenv):
    setenv(LANGFUSE_RELEASE="v7")
    shared = {
        "session.id": "session-1",
        "user.id": "u1",
        "trace.name": "hermes telegram",
        "trace.tags": ["hermes", "instance:acme", "profile:default", "platform:telegram"],
        "trace.metadata.instance": "acme",
        "environment": "default",
        "release": "v7",
    }
    for each in observed(rig, langfuse).values():
        assert {key: each[key] for key in shared} == shared


@pytest.mark.parametrize("parent", ["still open", "stored next", "never stored"])
def test_a_subagent_that_is_stored_first_joins_its_parents_session(
    rig, langfuse, monkeypatch, parent
):
    monkeypatch.setattr(
        delivery, "LONGEST_WAIT_FOR_MORE_S", 0.05 if parent == "never stored" else 600
    )
    parts = conversation()
    still_open = [parts["turn"]] if parent == "still open" else []
    (subagent,) = rig.add([parts["subagent"]], open_spans=still_open)
    with rig.running() as exporters:
        if parent == "stored next":
            eventually(lambda: rig.health.destinations["langfuse"].backlog)
            rig.add([parts["call"]])
            exporters.wake()
        seen = eventually(lambda: langfuse.observations)[subagent]
    assert seen["session.id"] == ("child" if parent == "never stored" else "session-1")


def test_usage_is_on_the_generation_alone_with_cached_tokens_counted_once(rig, langfuse):
    seen = observed(rig, langfuse)
    call = seen.pop("call")
    assert json.loads(call["usage_details"]) == {
        "input": 40,
        "input_cached_tokens": 60,
        "output": 7,
    }
    assert json.loads(call["cost_details"]) == {"total": 0.25}
    assert not any("usage_details" in each or "cost_details" in each for each in seen.values())


def test_only_a_call_with_usage_has_a_model_that_langfuse_could_price(rig, langfuse):
    model, said = {"gen_ai.request.model": "gpt-5"}, {"gen_ai.input.messages": ASKED}
    counted, *others = rig.add(
        [
            span(0, kind="llm", attributes=model | {"gen_ai.usage.input_tokens": 9}, content=said),
            span(1, kind="llm", attributes=model, content=said),
            span(2, kind="turn", attributes=model, content=said),
        ]
    )
    assert rig.drain(capture="content")
    assert [s.span_id.hex() for s in langfuse.spans if model.keys() & attributes(s)] == [counted]
    assert [langfuse.observations[each]["metadata.model"] for each in others] == ["gpt-5"] * 2


def test_tool_calls_and_reasoning_go_in_the_forms_that_langfuse_reads(rig, langfuse):
    result = {"type": "tool_call_response", "id": "c0", "response": "ok"}
    parts = [
        {"type": "reasoning", "content": "Hm."},
        {"type": "text", "content": "Looking."},
        {"type": "tool_call", "id": "c1", "name": "terminal", "arguments": {"command": "ls"}},
        {"type": "tool_call", "id": None, "name": "todo", "arguments": "{broken"},
    ]
    content = {
        "gen_ai.input.messages": json.dumps([{"role": "tool", "parts": [result]}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}]),
    }
    short = {"gen_ai.input.messages": ASKED[:9]}
    whole, cut = rig.add([span(0, kind="llm", content=content), span(1, kind="llm", content=short)])
    assert rig.drain(capture="content")
    seen = langfuse.observations
    assert seen[cut]["input"] == ASKED[:9]
    assert json.loads(seen[whole]["input"]) == [
        {"role": "tool", "tool_call_id": "c0", "content": "ok"}
    ]
    calls = [("c1", "terminal", '{"command":"ls"}'), ("", "todo", "{broken")]
    assert json.loads(seen[whole]["output"]) == [
        {
            "role": "assistant",
            "content": "Looking.",
            "thinking": [{"type": "thinking", "content": "Hm."}],
            "tool_calls": [
                {"id": key, "type": "function", "function": {"name": name, "arguments": text}}
                for key, name, text in calls
            ],
        }
    ]


def test_a_task_wraps_its_turn_and_a_wait_gives_its_reason(rig, langfuse):
    card = {"hermes.task.id": "t_1"}
    root = span(0, kind="task", parent_id=None, attributes=card | {"hermes.task.outcome": "done"})
    said = {"gen_ai.input.messages": ASKED}
    turn = span(1, kind="turn", parent_id=root.span_id, attributes=card, content=said)
    wait = span(2, kind="wait", attributes={"hermes.wait.reason": "approval"})
    rig.add([wait, turn, root])
    assert rig.drain(capture="content")
    task, waited = (langfuse.observations[each.span_id] for each in (root, wait))
    assert (task["trace.name"], task["metadata.task_outcome"]) == ("hermes task", "done")
    assert task["input"] == langfuse.observations[turn.span_id]["input"]
    assert (waited["type"], waited["metadata.wait_reason"]) == ("span", "approval")


def test_at_content_the_root_has_the_input_and_output_of_its_turn(rig, langfuse):
    seen = observed(rig, langfuse, capture="content")
    for name in ("message", "turn"):
        assert json.loads(seen[name]["input"]) == [{"role": "user", "content": ""}]
        assert json.loads(seen[name]["output"]) == [{"role": "assistant", "content": ""}]
    assert seen["tool"]["input"] == '{"goal":"x"}'
    assert seen["tool"]["status_message"] == "timeout: it broke"
    assert not any("gen_ai.input.messages" in attributes(each) for each in langfuse.spans)


@pytest.mark.parametrize(
    ("variables", "environment"),
    [
        ({"LANGFUSE_TRACING_ENVIRONMENT": "Prod EU"}, "prod-eu"),
        ({"LANGFUSE_TRACING_ENVIRONMENT": "langfuse-" + "x" * 50}, "x" * 40),
        ({"OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=staging"}, "staging"),
    ],
)
def test_spans_and_scores_share_an_environment(rig, langfuse, setenv, variables, environment):
    setenv(**variables)
    (span_id,) = rig.add([span(0)], findings=[finding()])
    assert rig.drain()
    assert langfuse.observations[span_id]["environment"] == environment
    assert langfuse.scores[0]["environment"] == environment


@both_servers
def test_findings_become_scores_on_their_span_or_else_their_session(rig, langfuse):
    nowhere = {"trace_id": None, "span_id": None}
    rig.add(
        findings=[
            finding("a"),
            finding("b", **nowhere),
            finding("c", **nowhere, session_id=None),
            *(finding(f"more-{n}") for n in range(6)),
        ]
    )
    assert rig.drain()
    first, second, *rest = langfuse.scores
    assert len(rest) == 6
    assert (first["id"], first["name"], first["value"]) == ("a", "hermes.unverified_claim", "alert")
    assert (first["traceId"], first["observationId"]) == (TRACE, "f" * 16)
    assert first["dataType"] == "CATEGORICAL"
    assert first["comment"].startswith(finding().summary)
    assert second["sessionId"] == "session-1"
    assert b"QUOTED" not in langfuse.everything


def test_quotes_go_into_a_score_only_at_content(rig, langfuse):
    rig.add(findings=[finding()])
    assert rig.drain(capture="content")
    assert "QUOTED WORDS" in langfuse.scores[0]["comment"]


@both_servers
def test_a_finding_that_escalates_on_another_day_is_still_one_score(rig, langfuse):
    for severity, age in (("suspect", 2 * DAY), ("alert", 0)):
        rig.add(findings=[finding(severity=severity, ts=time.time() - age)])
        assert rig.drain(backfill=True)
        assert [score["value"] for score in langfuse.scores] == [severity]


@both_servers
def test_scores_outlast_a_rate_limit_and_a_lost_connection(rig, langfuse):
    langfuse.interruptions = [Answer(429, b"slow down", {"Retry-After": "0"}), None, Answer(503)]
    rig.add(findings=[finding("a"), finding("b")])
    assert rig.drain()
    assert [score["id"] for score in langfuse.scores] == ["a", "b"]


def test_scores_that_are_partly_rejected_are_counted_and_not_retried(rig, langfuse):
    body = {"accepted": 1, "rejected": 1, "errors": [{"message": "bad config"}]}
    langfuse.interruptions = [Answer(207, json.dumps(body).encode(), JSON)]
    rig.add(findings=[finding("a"), finding("b")])
    assert not rig.drain()
    assert rig.health.counts == {"rejected_findings": 1}
    assert sum(request.signal == "scores" for request in langfuse.attempts) == 1


@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, b"<html>", {"Content-Type": "text/html"}),
        Answer(200, b'{"message": "please sign in"}', JSON),
        Answer(302, headers={"Location": "/login"}),
        Answer(404, b"{}", JSON),
    ],
)
def test_an_answer_that_is_not_langfuses_holds_the_scores(rig, langfuse, answer):
    langfuse.interruptions = [answer] * 1000
    rig.add(findings=[finding()])
    assert not rig.drain()
    assert "/api/public/scores" in rig.problem("langfuse")
    assert "OTLP" not in rig.problem("langfuse")
    langfuse.interruptions = []
    assert rig.drain()
    assert len(langfuse.scores) == 1


def test_a_wrong_key_or_host_is_named(langfuse, setenv):
    assert check(destinations()[0]) is None
    setenv(LANGFUSE_BASE_URL=f"{langfuse.url}/project/1")
    assert "there is no receiver at" in check(destinations()[0])
    setenv(LANGFUSE_SECRET_KEY="sk-lf-other")
    assert "Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY" in check(destinations()[0])
    assert not langfuse.requests
