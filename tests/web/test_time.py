"""Where the time went: waits, the split of a turn, commands, and changes of model or version."""

from hypothesis import given
from hypothesis import strategies as st

from hermes_otel.model import attributes as a
from hermes_otel.model.timesplit import split_of
from hermes_otel.views.tree.drawing import draw
from tests.views.made import plain, story
from tests.web.history import call, finding, span, tool

START, DAY = 1_780_000_000, 86_400
PARTS = ("model_ms", "tool_ms", "wait_ms", "overhead_ms")


def slow_turn(start=START, facts=None, **fields):
    """40 s: 7 of back-off, 23 of approval, 4 of two tools at once, 3 of the model, 3 left over."""
    facts = {a.MODEL: "m", a.ORIGIN: "user", **(facts or {})}
    turn = span("turn", start, 40, facts, **fields)
    asked = facts | {a.WAIT_MS: 23_000, a.COMMAND: "git"}
    approved = tool("terminal", start + 10, 25, asked, parent=turn)
    approved.name = "execute_tool terminal"
    return [
        span("wait", start, 7, {a.WAIT_REASON: "backoff"}, parent=turn),
        call(facts[a.MODEL], start + 7, 3, facts, parent=turn),
        span("wait", start + 10, 23, {a.WAIT_REASON: "approval"}, parent=approved),
        approved,
        tool("terminal", start + 34, 3, facts | {a.COMMAND: "pytest"}, parent=turn, status="error"),
        turn,
    ]


@given(st.lists(st.tuples(st.sampled_from("ltw"), st.integers(-5, 40), st.integers(0, 20))))
def test_each_second_of_a_turn_counts_once(work):
    turn, kinds = span("turn", START, 30), {"l": "llm", "t": "tool", "w": "wait"}
    children = [
        span(kinds[kind], START + at, length, {a.WAIT_REASON: "backoff"}, parent=turn)
        for kind, at, length in work
    ]
    seconds = [
        next((k for k in "twl" if any(k == w[0] and w[1] <= s < w[1] + w[2] for w in work)), "o")
        for s in range(30)
    ]
    assert list(split_of(turn, children)) == [seconds.count(kind) * 1000 for kind in "ltwo"]


def test_a_wait_is_no_latency_and_a_turn_splits_however_it_was_stored(served):
    spans = slow_turn()
    subagent = span("turn", START + 34, 2, {a.ORIGIN: "subagent"}, parent=spans[4], session_id="s2")
    for one in (subagent, *spans):
        served.commit([one])
    commands = served.api("v1/stats", by="command")["rows"]
    assert {row["command"]: row["max_ms"] for row in commands} == {"git": 2000, "pytest": 3000}
    assert [one["latency_ms"] for one in served.api("page/tool")["slowest"]] == [3000, 2000]
    overview = served.api("page/overview")
    in_trace = served.api(f"v1/traces/{spans[-1].trace_id}")["time_by_turn"][spans[-1].span_id]
    for time in (overview["time"], in_trace, served.api("v1/stats", by="day")["rows"][0]):
        assert [time[part] for part in PARTS] == [3000, 4000, 30_000, 3000]
    waits = {one["reason"]: one["total_ms"] for one in overview["waits"]}
    assert waits == {"approval": 23_000, "backoff": 7000}
    drawn = "\n".join(plain(draw(story(*spans), 100)))
    assert "time  model 3.00 s, tools 4.00 s, waits 30.0 s, overhead 3.00 s" in drawn
    assert "terminal after a wait of 23.0 s 2.00 s" in " ".join(drawn.split())


def test_an_untimed_model_call_does_not_pass_for_overhead(served):
    turn = span("turn", START, 9, timing="inferred")
    served.commit([call("m", START + 9, 0, parent=turn, timing="unknown"), turn])
    assert served.api("page/overview")["time"] == {"split_turns": 0, **dict.fromkeys(PARTS)}


def test_a_person_waits_from_the_message_on_and_nobody_waits_for_a_job(served):
    message = span("message", START, 50)
    served.commit([span("turn", START + 40, 9, {a.ORIGIN: "user"}, parent=message), message])
    served.commit([span("turn", START, 5, {a.ORIGIN: origin}) for origin in ("user", "cron")])
    replies = served.api("page/overview")["replies"]
    assert (replies["measured"], replies["p50_ms"], replies["max_ms"]) == (2, 5000, 50_000)


def test_charts_mark_a_change_but_not_models_in_use_side_by_side(served):
    for day in range(10):
        version = {a.VERSION: "0.21.5" if day < 6 else "0.22.2"}
        for platform, model in (("cli", "new" if day >= 3 else "old"), ("slack", f"m{day % 2}")):
            facts = version | {a.MODEL: model, a.PLATFORM: platform}
            served.commit(slow_turn(START + day * DAY, facts, session_id=platform))
    for route in ("page/overview", "page/tool"):
        marks = [(mark["ts"] - 40, mark["label"]) for mark in served.api(route)["marks"]]
        assert marks == [(START + 3 * DAY, "new"), (START + 6 * DAY, "Hermes 0.22.2")]


def test_two_versions_compare_as_two_models_do(served):
    old, new = (slow_turn(START + n * DAY, {a.VERSION: f"0.2{n}"}) for n in (1, 2))
    served.commit([*old, *new], [finding(new[-1])])
    first, second = served.api("v1/models", by="version")["models"]
    assert (first["version"], first["turns"]["calls"], first["tool_calls"]) == ("0.21", 1, 2)
    assert (first["findings"]["model"], second["findings"]["model"]) == (
        {},
        {"unverified_claim": 1},
    )
    assert (second["input_tokens"], second["time"]["wait_ms"]) == (100, 30_000)
