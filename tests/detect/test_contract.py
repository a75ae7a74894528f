"""What the engine promises every rule: its own errors, its own state, and silence when blind."""

import json
import re
from typing import ClassVar

import pytest

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.rules import KINDS, RULES
from hermes_otel.detect.saving import SavedState
from tests.detect.conversation.sessions import turn
from tests.detect.test_engine import OUTAGE
from tests.support.engine import Engine
from tests.support.homes import HOUR, T0
from tests.support.outside import ROOT

RELEASED = (ROOT / "tests/data/detectors-9581545.json").read_bytes()
RECONNECTED = "✓ telegram reconnected successfully"
TOY = Kind(name="toy", severity="notice", layer="model", next_step="Nothing.")


class Broken(Rule):
    name, kinds = "broken", (TOY,)

    def lines(self):
        return {"platform_failed": self.on_clock}

    def on_clock(self, *_):
        raise KeyError("private words")


class Count(SavedState):
    outages: int = 0


class Counting(Rule):
    name, kinds = "counting", (TOY,)
    depends_on = ("message_ready",)
    state: Count

    def lines(self):
        return {"platform_failed": self._failed, "gateway_stopped": self._lose_sight}

    def _failed(self, event, place):
        self.state.outages += 1
        self.findings.report(Draft(TOY, str(self.state.outages), []), at_line(event, place))

    def _lose_sight(self, event, place):
        self.history.changed.append("message_ready")


@pytest.mark.contains_bugs
def test_a_rule_that_raises_silences_no_other(caplog):
    engine = Engine(rules=(Broken, *RULES))
    engine.line(0, OUTAGE)
    assert [one.kind for one in engine.clock(HOUR)] == ["platform_down"]
    assert engine.counts["internal_errors"] == 2
    assert "the rule broken" in caplog.text
    assert "private" not in caplog.text


@pytest.mark.contains_bugs
def test_a_rule_that_raises_on_one_of_many_turns_still_examines_the_others(caplog):
    class Picky(Rule):
        name, kinds = "picky", (TOY,)

        def examine(self, exchange):
            return Draft(TOY, str(6 // int(exchange.turn.prompt)), [])

    engine = Engine(rules=(Picky, *RULES))
    examined = engine.engine.examine([turn(prompt=prompt) for prompt in "302"])
    assert [[(rule, one.summary) for rule, one in drafts] for drafts in examined] == [
        [("picky", "2")],
        [],
        [("picky", "3")],
    ]
    assert engine.counts["internal_errors"] == 1
    assert "the rule picky" in caplog.text


def test_a_condition_closes_when_its_kind_is_turned_off_and_returns_when_it_is_on():
    engine = Engine()
    engine.line(0, OUTAGE)
    [raised] = engine.clock(HOUR)
    off = Engine(saved=engine.saved, severity={"platform_down": "off"})
    [closed] = off.clock(2 * HOUR)
    assert (closed.id, closed.resolved_ts) == (raised.id, T0 + 2 * HOUR)
    on = Engine(saved=off.saved)
    [again] = on.clock(3 * HOUR)
    [resolved] = on.line(4 * HOUR, RECONNECTED)
    assert (again.resolved_ts, resolved.id) == (None, again.id)


def test_a_dead_gateway_has_one_layer_whether_or_not_it_was_watched():
    def layers(*, watched):
        engine, found = Engine(), []
        engine.line(-1, "Gateway stopped (total teardown 0.87s)")
        engine.line(0, "Starting Hermes Gateway...")
        engine.line(1, "Gateway running with 1 platform(s)")
        if watched:
            found += engine.clock(HOUR, heartbeat_ts=T0 + 30)
        found += engine.line(2 * HOUR, "Starting Hermes Gateway...")
        return {(one.id, one.layer) for one in found}

    assert layers(watched=True) == layers(watched=False) != set()


def test_the_first_release_s_state_is_read_whole():
    engine = Engine(saved=RELEASED)
    [resolved] = engine.line(2 * HOUR, RECONNECTED)
    assert (resolved.kind, resolved.ts) == ("platform_down", T0 - 2400 + 5)
    assert f'"{resolved.id}"'.encode() in RELEASED
    assert b"900.0" in engine.saved  # the model's slowest call
    assert not engine.counts


@pytest.mark.parametrize(
    "part", [{"version": 9, "state": {}}, {"version": 1, "state": {"renamed": 1}}, 3]
)
def test_one_rule_s_unreadable_state_costs_no_other_its_own(part):
    engine = Engine(rules=(*RULES, Counting))
    engine.line(0, OUTAGE)
    saved = json.loads(engine.saved)
    saved["state"]["platform_down"] = part
    engine = Engine(rules=(*RULES, Counting), saved=json.dumps(saved).encode())
    assert [one.summary for one in engine.line(1, OUTAGE)] == ["2"]
    assert engine.counts == {"unreadable_saved_state": 1}


def test_a_rule_s_state_is_migrated_once():
    class Doubled(Counting):
        migrations: ClassVar = (lambda old: {"outages": 2 * old["outages"]},)

    engine = Engine(rules=(Counting,))
    engine.line(0, OUTAGE)
    engine = Engine(rules=(Doubled,), saved=engine.saved, restarts=True)
    assert [engine.line(at, OUTAGE)[0].summary for at in (1, 2)] == ["3", "4"]


def test_a_rule_is_silent_while_what_it_depends_on_has_changed():
    engine = Engine(rules=(*RULES, Counting), restarts=True)
    engine.line(0, "Gateway stopped (total teardown 0.87s)")
    engine.line(1, "Starting Hermes Gateway...")
    engine.line(2, "Gateway running with 1 platform(s)")
    assert [one.kind for one in engine.line(3, OUTAGE) + engine.clock(HOUR)] == ["platform_down"]


def test_rules_have_distinct_names_and_name_only_kinds_that_exist():
    assert len({rule.name for rule in RULES} - {"history", "tracker"}) == len(RULES)
    for kind in (kind for rule in RULES for kind in rule.kinds):
        assert kind is KINDS[kind.name]
        assert {*kind.caused_by, *kind.caused_during, *kind.explains} <= KINDS.keys()


def test_the_contributing_page_s_rule_works():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)[1], names)
    engine = Engine(rules=(names["SlowCall"],), restarts=True)
    line = "API call #1: model=m provider=p in=1 out=1 total=2 latency=99.0s"
    found = [one for at in (0, 1) for one in engine.line(at, line)]
    assert [one.evidence for one in found] == [["so far: 1"], ["so far: 2"]]
