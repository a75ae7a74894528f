"""Where the clock was set back, reading afterwards still gives each turn once, and whole."""

import pytest

from tests.support.homes import Home
from tests.support.pipelines import of_kind, spans_of

TURNS = 30


@pytest.mark.parametrize("step_s", [12, 25, 30, 45, 200, 590, 1200])
@pytest.mark.parametrize("place", [1, 7, 20])
@pytest.mark.parametrize("idle_s", [0, 100], ids=["at work", "after an idle while"])
def test_a_clock_that_was_set_back_parts_no_turn_from_its_rows(tmp_path, step_s, place, idle_s):
    home, at = Home(tmp_path), 5000
    for number in range(TURNS):
        if number == place:
            at += idle_s
            for second in range(3):
                home.log(at + second, "Sent shutdown notification to telegram")
            at += 3 - step_s
        home.turn(at, f"s{number}", f"c{number}")
        at += 20
    tools = of_kind(spans := spans_of(home.path), "tool")
    assert len(of_kind(spans, "turn")) == TURNS
    found = [(one.attributes.get("gen_ai.tool.call.id", ""), one.timing) for one in tools]
    assert sorted(found) == sorted((f"c{number}", "measured") for number in range(TURNS))
