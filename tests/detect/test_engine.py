"""The engine as `run` drives it: a clock that ticks, restarts, sleep and settings."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hermes_otel.detect.rules import KINDS
from hermes_otel.model.errors import InputError
from hermes_otel.model.health import SourceHealth
from hermes_otel.model.moment import Place
from hermes_otel.model.status import GatewayStatus, Job
from hermes_otel.settings.load import load
from tests.hermes.test_catalogue import EXAMPLES
from tests.support.engine import Engine
from tests.support.homes import HOUR, MINUTE, T0
from tests.support.outside import ROOT

OUTAGE = "Fatal telegram adapter error (network): cannot reach /srv/private"


@pytest.fixture(params=[False, True], ids=["running", "restarting"])
def engine(request):
    return Engine(restarts=request.param)


def test_a_condition_is_given_once_when_due_and_once_when_resolved(engine):
    assert engine.line(0, OUTAGE) == engine.clock(MINUTE) == []
    [raised] = engine.clock(6 * MINUTE)
    assert engine.line(7 * MINUTE, OUTAGE) == engine.clock(8 * MINUTE) == []
    [resolved] = engine.line(9 * MINUTE, "✓ telegram reconnected successfully")
    assert (raised.ts, raised.condition, raised.resolved_ts) == (T0, True, None)
    assert (resolved.id, resolved.resolved_ts) == (raised.id, T0 + 9 * MINUTE)
    assert engine.clock(HOUR) == []


def test_a_failed_run_in_the_job_list_is_given_once(engine):
    def jobs(at):
        return (Job(id="j", name="n", failed=True, last_run_ts=T0 + at),)

    assert [len(engine.clock(at, jobs=jobs(0))) for at in (5, 10)] == [1, 0]
    assert len(engine.clock(HOUR, jobs=jobs(HOUR))) == 1


def test_a_second_freeze_of_one_gateway_is_a_new_finding(engine):
    engine.line(0, "Starting Hermes Gateway...")
    engine.line(1, "Gateway running with 1 platform(s)")
    [first] = engine.clock(HOUR, heartbeat_ts=T0 + 30)
    [thawed] = engine.clock(HOUR + 5, heartbeat_ts=T0 + HOUR)
    [second] = engine.clock(2 * HOUR, heartbeat_ts=T0 + HOUR)
    assert first.id == thawed.id != second.id
    assert (bool(thawed.resolved_ts), second.resolved_ts) == (True, None)


def test_time_asleep_counts_against_nothing(engine):
    job = Job(id="j", name="n", next_run_ts=T0 + HOUR)
    status = {"heartbeat_ts": T0, "tick_ts": T0, "jobs": (job,)}
    engine.line(0, OUTAGE)
    assert engine.clock(8 * HOUR + 5, woke=8 * HOUR, **status) == []
    late = engine.clock(9 * HOUR, woke=8 * HOUR, **status)
    assert sorted(one.kind for one in late) == ["cron_missed", "gateway_down", "platform_down"]


def test_sources_that_cannot_be_read_are_one_finding(engine):
    shut = [SourceHealth(profile="p", source=s, problem="denied") for s in ("logs", "database")]
    [raised] = engine.clock(0, sources=shut)
    assert engine.clock(5, sources=shut) == []
    [resolved] = engine.clock(10)
    assert (raised.kind, resolved.id, resolved.resolved_ts) == (
        "source_blind",
        raised.id,
        T0 + 10,
    )


def test_a_line_from_another_log_does_not_end_it_while_the_source_stays_shut(engine):
    shut = [SourceHealth(profile="p", source="logs", problem="denied")]
    assert len(engine.clock(0, sources=shut)) == 1
    engine.line(2, "API call #1: model=m provider=p in=1 out=1 total=2 latency=1.0s")
    assert engine.clock(5, sources=shut) == []


def test_a_home_that_is_gone_is_called_so(engine):
    gone = SourceHealth(profile="p", source="home", present=False, problem="gone")
    engine.line(0, "Starting Hermes Gateway...")
    [raised] = engine.clock(0, sources=[gone])
    assert raised.summary == "Hermes' home is not there."


def test_error_text_is_quoted_but_never_saved():
    engine = Engine()
    engine.line(0, OUTAGE)
    [found] = engine.clock(HOUR)
    assert "/srv/private" in found.quotes[0]
    assert "private" not in str([found.summary, found.evidence, found.next_step, engine.saved])
    assert found.next_step.endswith("`hermes-otel findings`.")


def test_an_idle_clock_leaves_nothing_to_save():
    engine = Engine()
    engine.line(0, "Gateway running with 1 platform(s)")
    engine.clock(5, heartbeat_ts=T0 + 5)
    saved = engine.saved
    engine.clock(35, heartbeat_ts=T0 + 35)
    assert engine.saved is saved


def test_saved_state_is_bounded():
    engine, sizes = Engine(), []
    for number in range(1000, 1600):
        engine.line(
            number, f"API call #1: model=m{number} provider=p in=1 out=1 total=2 latency=1.0s"
        )
        engine.line(number, f"Job 'j{number}': delivery error: x")
        sizes.append(len(engine.saved))
    assert sizes[-1] < sizes[300] + 100


@pytest.mark.parametrize("saved", [b"{}", b'{"later": 1}', b'{"cases": 3}', b"junk"])
def test_state_from_another_release_does_not_stop_detection(saved):
    engine = Engine(saved=saved)
    engine.line(0, OUTAGE)
    assert len(engine.clock(HOUR)) == 1


@pytest.mark.parametrize(
    ("given_settings", "expected"),
    [
        ({"severity": {"platform_down": "off"}}, []),
        ({"severity": {"platform_down": "notice"}}, ["notice"]),
        ({"platform_grace": "2h"}, []),
    ],
)
def test_settings_change_severity_and_thresholds(given_settings, expected):
    engine = Engine(**given_settings)
    engine.line(0, OUTAGE)
    assert [one.severity for one in engine.clock(HOUR)] == expected


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("severity", {"mcp_dwon": "off"}, "the nearest is mcp_down"),
        ("stall_after", "soon", "stall_after: 'soon' is not a duration"),
        ("expect_message", {"slack": "12"}, "expect_message.slack"),
        ("token_budget", 0, "detect.token_budget"),
    ],
)
def test_a_bad_setting_is_named(name, value, remedy):
    with pytest.raises(InputError, match=remedy):
        load(None, {f"detect.{name}": value})


def test_the_manual_has_every_kind():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("findings.md", "claims.md"))
    assert [name for name in KINDS if f"`{name}`" not in manual] == []


def test_a_record_read_in_one_log_before_the_other_is_no_frozen_log(engine):
    ends = {"agent.log": T0, "gateway.log": T0 + HOUR}
    assert engine.clock(HOUR, ends=ends) == []
    assert engine.clock(HOUR + 5, ends=ends | {"agent.log": T0 + HOUR}) == []


def test_a_restart_that_only_the_status_file_shows_is_healthy(engine):
    for at, state in enumerate(("stopped", "starting", "running")):
        restarting = state == "stopped"
        status = GatewayStatus(state=state, restart_requested=restarting, updated_ts=T0 + 5 * at)
        assert engine.clock(5 * at, gateway=status) == []
    assert engine.clock(HOUR, gateway=status) == []


STEPS = st.tuples(
    st.sampled_from([example[0] for example in EXAMPLES]),
    st.sampled_from([0, 1, 200, 5000]),
    st.sampled_from([None, Place("s", None, None), Place("s", "t", "p")]),
)


@settings(phases=[Phase.generate], max_examples=40)  # shrinking such a list takes minutes
@given(st.lists(STEPS, min_size=20, max_size=40))
def test_restarts_change_nothing_whatever_the_lines(steps):
    def told(engine):
        at, found = 0, []
        for message, pause, place in steps:
            found += engine.line(at := at + pause, message, place)
        found += engine.clock(at + HOUR)
        return [(one.id, one.ts, one.severity, one.cause_id, one.resolved_ts) for one in found]

    assert told(Engine(restarts=True)) == told(Engine())


@pytest.mark.parametrize("beat", [0, HOUR])
def test_a_clock_that_steps_back_while_catching_up_resolves_nothing(engine, beat):
    status = {"heartbeat_ts": T0 + beat, "tick_ts": T0, "jobs": (Job(id="j", name="n"),)}
    assert len(engine.clock(HOUR, **status)) == 1
    assert engine.clock(10, **status) == engine.clock(HOUR, **status) == []
