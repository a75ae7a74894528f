"""Time in which nothing ran, and what a running turn shows of itself."""

import json

import pytest

from tests.support.homes import T0, Home, shell_result
from tests.support.pipelines import Live, of_kind, spans_of, tools_by_id

KEY = "agent:main:telegram:dm:42"
GRANTED = shell_result(approval="Command required approval (rm) and was approved by the user.")
FAILED = "API call failed (attempt 1/3) error_type=E provider=p model=m summary=HTTP 503"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", release="0.22")


def waits(spans):
    return [
        (w.attributes["hermes.wait.reason"], round(w.start_ts - T0, 1), round(w.end_ts - T0, 1))
        for w in of_kind(spans, "wait")
    ]


def flush(home, at):
    home.gateway(at, f"[Telegram] Flushing text batch {KEY} (3 chars)")


def inbound(home, at, text="Go.", chat=42):
    home.gateway(at, f"inbound message: platform=telegram user=A chat={chat} msg={text!r}")


def ready(home, at, seconds):
    home.gateway(
        at,
        f"response ready: platform=telegram chat=42 time={seconds}s api_calls=1 response=5 chars",
    )


@pytest.mark.parametrize("name", ["0.22.2-everyday", "0.22.2-multiplex"])
def test_each_wait_that_hermes_logs_has_its_true_times_and_there_is_no_other(recording, name):
    recorded = recording(name)
    spans = spans_of(recorded.home)
    by_id = {span.span_id: span for span in spans}
    true = [w for t in recorded.turns if t["label"] != "queued" for w in t.get("waits", ())]
    true.sort(key=lambda wait: wait["start"])
    for span, wait in zip(of_kind(spans, "wait"), true, strict=True):
        parent = by_id[span.parent_id]
        assert span.attributes["hermes.wait.reason"] == wait["kind"]
        assert (span.start_ts, span.end_ts) == pytest.approx(
            (wait["start"], wait["end"]), abs=0.25, rel=0
        )
        assert (
            parent.kind == {"approval": "tool", "backoff": "turn", "queue": "message"}[wait["kind"]]
        )
        if parent.kind == "tool":
            assert parent.attributes["hermes.tool.wait_ms"] == span.duration_ms


def test_automatic_recovery_is_a_back_off_and_no_part_of_the_next_attempt(home):
    home.begin(0, "s")
    home.log(1, FAILED, "s", "WARNING")
    home.log(
        1.1,
        "Provider unavailable (server_error) — auto-recovery cycle 1/5, retrying in 15s",
        "s",
        "WARNING",
    )
    home.call_line(17.1, "s", 17.1)
    home.reply(17.104, "s")
    home.end_line(17.106, "s")
    spans = spans_of(home.path)
    assert waits(spans) == [("backoff", 1.1, 16.1)]
    assert of_kind(spans, "llm")[-1].duration_ms == 1000


def test_a_stop_cuts_a_back_off_short(home):
    home.begin(0, "s")
    home.log(1, FAILED, "s", "WARNING")
    home.log(1.1, "Retrying API call in 60s (attempt 1/3)", "s", "WARNING")
    home.end_line(5, "s", "", "interrupted_by_user")
    spans = spans_of(home.path)
    assert (waits(spans), of_kind(spans, "wait")[0].status) == ([("backoff", 1.1, 5)], "cancelled")


def test_an_answer_that_two_turns_could_have_asked_for_goes_to_the_tool_that_shows_it(home):
    for session, chat in (("asks", 1), ("builds", 2)):
        inbound(home, chat / 10, session, chat)
        home.begin(chat / 10 + 0.05, session, session, "telegram")
    for session in ("asks", "builds"):
        home.call_line(1, session, 0.7)
        home.asks(1.004 + len(session) / 1000, session, (session, "terminal"))
    home.gateway(8, "User approved 1 dangerous command(s) via /approve (once)")
    for session, at, result in (("asks", 9, GRANTED), ("builds", 20, shell_result())):
        home.tool_line(at + 0.01, session, "terminal", at - 1, result)
        home.result(at + 0.014, session, session, result)
        home.finish(at + 0.02, session)
    tools = tools_by_id(spans_of(home.path))
    assert [tools[one].attributes.get("hermes.tool.wait_ms") for one in ("asks", "builds")] == [
        6990,
        None,
    ]


@pytest.mark.parametrize(
    ("result", "timing", "expected"),
    [
        (GRANTED, "inferred", []),
        (
            json.dumps({"error": "BLOCKED: User denied. Do NOT retry."}),
            "measured",
            [("approval", 1, 24)],
        ),
        (json.dumps({"error": "BLOCKED: Command flagged as dangerous"}), "measured", []),
    ],
)
def test_an_approval_at_a_terminal_never_counts_as_the_tools_latency(
    home, result, timing, expected
):
    home.begin(0, "s")
    home.use_tool(0.01, "s", "a", seconds=23, result=result)
    home.finish(24.1, "s")
    spans = spans_of(home.path)
    assert (tools_by_id(spans)["a"].timing, waits(spans)) == (timing, expected)


def test_a_message_that_interrupts_a_turn_gets_a_span_of_its_own(home):
    inbound(home, 0)
    home.begin(0.1, "s", platform="telegram")
    flush(home, 3)
    home.end_line(5, "s", "", "interrupted_by_user")
    home.begin(5.1, "s", "No, this.", "telegram", 2)
    home.finish(5.2, "s")
    ready(home, 6.3, 6.3)
    spans = spans_of(home.path)
    messages = of_kind(spans, "message")
    assert waits(spans) == [("queue", 3, 5.1)]
    assert [message.status for message in messages] == ["cancelled", "ok"]
    assert [turn.parent_id for turn in of_kind(spans, "turn")] == [m.span_id for m in messages]


def test_a_message_that_the_gateway_logs_late_starts_when_it_came(home):
    home.gateway(
        0, "Queued inbound message during gateway startup restore: platform=telegram chat=42"
    )
    inbound(home, 7)
    home.turn(7.1, "s", "a", platform="telegram")
    ready(home, 10.2, 3.2)
    spans = spans_of(home.path)
    assert (waits(spans), of_kind(spans, "message")[0].start_ts) == ([("queue", 0, 7)], T0)


def test_a_running_turn_says_what_it_waits_for(home):
    live, seen = Live(home.path), []
    for write in (
        lambda: home.begin(0, "s"),
        lambda: (
            home.log(1, FAILED, "s", "WARNING"),
            home.log(1.1, "Retrying API call in 2s", "s", "WARNING"),
        ),
        lambda: (home.call_line(4, "s", 4), home.asks(4.004, "s", ("a", "terminal"))),
        lambda: (home.tool_line(5, "s", "terminal", 1, "{}"), home.result(5.004, "s", "a", "{}")),
        lambda: home.log(6, "context compression started: session=s messages=9 tokens=~9 model=m"),
    ):
        write()
        (turn,) = of_kind(live.step(1).step(1).open_spans, "turn")
        seen.append(turn.attributes["hermes.turn.waiting_for"])
    assert seen == ["model", "backoff", "tool", "model", "compression"]


def test_a_chat_turn_is_not_shown_under_an_id_that_its_start_line_will_change(home):
    home.session(0, "s", "telegram")
    home.row(0, "s", "user", "Go.")
    live = Live(home.path).settle()
    assert not live.open_spans
    home.start_line(1.5, "s", platform="telegram")
    (shown,) = live.settle().open_spans
    home.finish(1.6, "s")
    assert of_kind(live.finish(), "turn")[0].span_id == shown.span_id


def test_a_queued_message_gets_its_turn_though_the_reply_before_it_took_long_to_send(home):
    home.session(0, "s", "telegram", chat_id="42")
    inbound(home, 0)
    home.begin(0.1, "s", platform="telegram")
    flush(home, 1)
    home.finish(1.1, "s")
    home.gateway(2.2, f"Queued follow-up for session {KEY}: sending first response")
    home.gateway(40, "[Telegram] Sending 1 file")
    home.turn(50, "s", "a", "And this.", platform="telegram", history=2)
    ready(home, 53.1, 53.1)
    spans = spans_of(home.path)
    assert waits(spans) == [("queue", 1, 50)]
    assert [message.status for message in of_kind(spans, "message")] == ["ok", "ok"]
