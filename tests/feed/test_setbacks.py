"""Where the clock was set back, reading afterwards still gives each turn once, and whole."""

from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_otel.feed.feed import Feed, FeedOptions
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.events import Row
from hermes_otel.model.health import Health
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


STAMPS = st.lists(st.sampled_from([0, 1.5, 4, 7, 30, 33, 600, 90_000]), max_size=14)


@settings(max_examples=60)
@given(STAMPS, STAMPS)
def test_every_line_and_row_is_given_once_whatever_its_stamp(tmp_path_factory, lines, rows):
    home = Home(tmp_path_factory.mktemp("home"))
    home.session(0, "s")
    for number, at in enumerate(lines):
        home.log(at, f"tool terminal completed (0.10s, {number} chars)", "s")
    for number, at in enumerate(rows):
        home.row(at + number / 100, "s", "user", str(number))
    feed = Feed(home_layouts(home.path)[0], FeedOptions(zone=UTC), {}, Health(), str)
    events = [event for _ in range(60) if feed.more for _, event in feed.read(0, Writer.GONE)]
    feed.close()
    assert not feed.more
    assert [one.chars for one in events if not isinstance(one, Row)] == list(range(len(lines)))
    assert [int(one.text) for one in events if isinstance(one, Row)] == list(range(len(rows)))
