import tracemalloc

import pytest

from hermes_otel.model.errors import InputError
from hermes_otel.views.tree.choice import AmbiguousError, SessionChoice
from tests.views.made import batch, choice, finding, span, story


def delegation(session, subagent, at=0.0):
    """Children first, and linked by their trace alone, as when there are only logs."""
    message = span("message", None, at=at)
    turn = span("turn", session, under=message, at=at)
    call = span("tool", session, under=turn, at=at)
    child = span("turn", subagent, under=call, at=at, facts={"hermes.turn.origin": "subagent"})
    return [span("tool", subagent, under=child, at=at), child, call, turn, message]


def ids(spans):
    return {one.span_id for one in spans}


def test_a_session_has_its_subagents_its_continuations_and_what_is_above_its_turns():
    ours = delegation("first", "helper")
    ours.append(span("turn", "second", at=9, facts={"hermes.session.parent_id": "first"}))
    for wanted in ("first", "seco"):
        named = choice(*ours, *delegation("other", "aide"), wanted=wanted).named()
        assert named.family.head.id == "first"
        assert ids(named.spans) == ids(ours)


def test_a_subagent_is_shown_in_the_trace_that_started_it():
    ours = delegation("parent", "helper")
    named = choice(*ours, *delegation("parent", "aide", at=9), wanted="helper").named()
    assert ids(named.spans) == ids(ours)


def test_a_whole_id_wins_and_a_part_of_several_is_refused():
    spans = [span("turn", "job_1"), span("turn", "job_12")]
    assert choice(*spans, wanted="job_1").named().family.head.id == "job_1"
    with pytest.raises(AmbiguousError, match="2 session ids"):
        choice(*spans, wanted="job").named()
    with pytest.raises(InputError, match="no session id holds 'chat'"):
        choice(*spans, wanted="chat").named()


def test_the_most_recent_is_the_last_to_be_active_and_sessions_come_before_other_traces():
    tab = span("connection", None, at=99)
    spans = [span("turn", "long"), span("turn", "short", at=5), span("turn", "long", at=9), tab]
    assert [one.head.id for one in choice(*spans).families] == ["long", "short", tab.trace_id]


def test_a_condition_is_shown_once_as_it_last_stood():
    turn = span("turn")
    raised, cleared = finding(turn, id="stall"), finding(turn, id="stall", resolved_ts=turn.end_ts)
    assert story(raised, turn, cleared).findings == [cleared]


@pytest.mark.parametrize(
    ("wanted", "spans", "readings"), [("old", 5, 2), ("s250", 1, 1), (None, 1, 1)]
)
def test_a_long_history_is_not_held_and_is_read_again_only_when_it_must_be(wanted, spans, readings):
    def read():
        done.append(True)
        yield oldest
        for number in range(500):
            yield batch(span("turn", f"s{number}", at=number))

    done, oldest = [], batch(*delegation("old", "helper"))
    chosen = SessionChoice(read, wanted, lambda profile, session_id: [], held=20)
    told = chosen.named() if wanted else chosen.stories(chosen.families[:1])[0]
    assert (len(told.spans), len(done)) == (spans, readings)


def test_memory_does_not_grow_with_the_spans():
    def peak(batches):
        def read():
            for number in range(batches):
                turn = span("turn", f"s{number % 10}")
                yield batch(*(span("tool", turn.session_id, under=turn) for _ in range(100)), turn)

        tracemalloc.start()
        try:
            SessionChoice(read, None, lambda profile, session_id: [], held=500)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(100) < 1.5 * peak(10)
