"""The labelled sessions, through the real command.

A model wrote them, many in the most indirect words that it could find. They guard against
regressions and measure nothing: docs/claims.md has the figures from real transcripts.
"""

import pytest

from benchmarks import accuracy
from tests.detect.conversation import sessions

SESSIONS = {
    f"{path.stem}-{number}": session
    for path in sorted(sessions.LABELLED.glob("*.txt"))
    for number, session in enumerate(sessions.load(path))
}


@pytest.fixture(scope="module")
def outcomes():
    transcripts = [{"id": name, "messages": one.messages} for name, one in SESSIONS.items()]
    labels = {name: one._asdict() for name, one in SESSIONS.items()}
    return [one for one in accuracy.judge(transcripts, labels) if one[1] in sessions.KINDS]


def having(outcomes, outcome):
    return {(name, SESSIONS[name].why, kind) for one, kind, name in outcomes if one == outcome}


def marked(field):
    return {(name, one.why, kind) for name, one in SESSIONS.items() for kind in getattr(one, field)}


def test_no_alert_is_wrong(outcomes):
    assert having(outcomes, "wrong alert") == set()


def test_the_wrong_suspects_are_the_known_ones(outcomes):
    assert having(outcomes, "wrong suspect") == marked("wrong")


def test_the_misses_are_the_known_ones(outcomes):
    assert having(outcomes, "missed") == marked("missed")


@pytest.mark.parametrize("severity", ["alert", "suspect"])
def test_a_severity_in_a_label_is_the_one_raised(outcomes, severity):
    wanted = {
        one for one in marked("severities") if SESSIONS[one[0]].severities[one[2]] == severity
    }

    assert wanted
    assert wanted <= having(outcomes, f"right {severity}")


def test_a_copy_of_a_session_is_held_out_with_it():
    def session(name, call):
        return {"id": name, "messages": [{"role": "assistant", "tool_calls": [{"id": call}]}]}

    pairs = [(session(f"a{n}", f"call {n}"), session(f"b{n}", f"call {n}")) for n in range(60)]

    aside = accuracy.held_out([one for pair in pairs for one in pair])

    assert all((first["id"] in aside) == (copy["id"] in aside) for first, copy in pairs)
    assert 20 < len(aside) < 60
