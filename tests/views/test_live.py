import pytest
from msgspec.structs import replace

from hermes_otel.views.attach.activity import BatchFilter, LiveActivity
from hermes_otel.views.attach.board import board
from hermes_otel.views.attach.events import Events
from tests.views.made import T0, batch, finding, plain, span


def shown(*batches, saves_promptly=True, height=24):
    activity = LiveActivity(lambda profile: saves_promptly)
    for one in batches:
        activity.add(one)
    return [" ".join(line.split()) for line in plain(board(activity, "home", T0 + 75, 80, height))]


def test_the_running_tool_is_timed_by_the_clock():
    turn = span("turn", status="unfinished")
    tool = span("tool", under=turn, at=60, seconds=0, status="unfinished")
    lines = shown(batch(open_spans=[tool, turn]))
    assert lines[4:] == ["turn for 1 min 15 s", "▸ terminal for 15 s"]


@pytest.mark.parametrize(
    ("saves_promptly", "waiting", "caveat"),
    [
        (True, "the model", "● s1"),
        (False, "the model or a tool", "Hermes before 0.19"),
        (None, "the model or a tool", "Without state.db"),
    ],
)
def test_only_what_is_known_is_said_of_a_waiting_turn(saves_promptly, waiting, caveat):
    turn = span("turn", seconds=70, status="unfinished")
    lines = shown(batch(open_spans=[turn]), saves_promptly=saves_promptly)
    assert lines[3].startswith(caveat)
    assert lines[-1] == f"▸ waiting for {waiting} for 5 s"


def test_a_call_is_shown_and_counted_once_as_it_becomes_final():
    call = span("llm", facts={"gen_ai.usage.input_tokens": 900, "gen_ai.usage.output_tokens": 7})
    lines = shown(batch(open_spans=[call]))
    assert "tokens 900 in, 7 out" in lines[0]
    assert shown(batch(open_spans=[call]), batch(call)) == lines


def test_a_busy_board_fits_its_screen_and_keeps_every_section():
    turns = [span("turn", f"s{n}", status="unfinished") for n in range(30)]
    lines = shown(batch(span("tool"), *map(finding, turns), open_spans=turns))
    assert len(lines) <= 24
    assert {"Running now", "Findings", "Just finished"} <= set(lines)
    assert any(line.endswith("more lines") for line in lines)


def test_each_start_and_end_is_one_event():
    tool, events = span("tool", "20260721_094211_ab12cd", status="unfinished"), Events()
    batches = [batch(open_spans=[tool])] * 2 + [batch(replace(tool, status="ok"), finding(tool))]
    lines = [line for one in batches for line in plain(events.lines(one, 80))]
    assert [" ".join(line.split()[1:]) for line in lines] == [
        "ab12cd start terminal",
        "ab12cd done terminal 1.00 s",
        "ab12cd found alert unverified_claim: No command ran.",
    ]


@pytest.mark.parametrize(("session", "chat"), [("ours", None), (None, "chat-1")])
def test_a_focus_follows_subagents_and_continuations(session, chat):
    message = span("message", None, status="unfinished")
    turn = span("turn", "ours", under=message, facts={"hermes.chat.id": "chat-1"})
    later = [
        span("turn", "helper", under=turn),
        span("turn", "next", facts={"hermes.session.parent_id": "ours"}),
    ]
    other, focus = span("turn", "other"), BatchFilter(session, chat)
    assert focus.narrow(batch(open_spans=[message, other, turn])).open_spans == [message, turn]
    narrowed = focus.narrow(batch(*later, other, finding(other), found := finding(later[0])))
    assert (narrowed.spans, narrowed.findings) == (later, [found])
