"""The engine as `run` drives it: a clock that ticks, restarts, sleep and settings."""

from collections import Counter

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_otel.detect.engine import Detectors
from hermes_otel.detect.rules import KINDS, RULES
from hermes_otel.detect.settings import DetectSettings
from hermes_otel.hermes.catalogue import identify
from hermes_otel.model.errors import InputError
from hermes_otel.model.events import LogEvent
from hermes_otel.model.health import SourceHealth
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import GatewayStatus, HomeStatus, Job
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.settings import RedactSettings
from hermes_otel.settings.load import load
from tests.detect.homes import HOUR, MINUTE, START
from tests.hermes.test_catalogue import EXAMPLES
from tests.support.outside import ROOT

OUTAGE = "Fatal telegram adapter error (network): cannot reach /srv/private"


class Live:
    """An engine that is restarted from its saved state after every step, if asked."""

    def __init__(self, restarts=False, saved=None, rules=RULES, **settings):
        self.rules, self.counts = rules, Counter()
        self.settings, self.restarts, self.saved = DetectSettings(**settings), restarts, saved
        self.engine = self._start()

    def _start(self):
        redactor = Redactor(RedactSettings())
        return Detectors(
            self.settings,
            instance="i",
            profile="p",
            redactor=redactor,
            counts=self.counts,
            rules=self.rules,
            saved=self.saved,
        )

    def line(self, at, message, place=None):
        kind, fields = identify(message)
        event = LogEvent(
            START + at, f"stamp {at}", "INFO", "", "gateway.run", kind, fields, message
        )
        self.engine.on_line(event, place)
        return self._take()

    def clock(self, at, woke=None, sources=(), ends=None, **status):
        moment = Moment(
            now=START + at,
            open_turns=[],
            open_spans=[],
            sources=list(sources),
            log_ends=ends or {},
            woke_ts=woke and START + woke,
        )
        self.engine.on_clock(moment, HomeStatus(**status))
        return self._take()

    def _take(self):
        found = self.engine.take()
        if (state := self.engine.state()) is not None:
            self.saved = msgspec.json.encode(state)
        if self.restarts:
            self.engine = self._start()
        return found


@pytest.fixture(params=[False, True], ids=["running", "restarting"])
def live(request):
    return Live(restarts=request.param)


def test_a_condition_is_given_once_when_due_and_once_when_resolved(live):
    assert live.line(0, OUTAGE) == live.clock(MINUTE) == []
    [raised] = live.clock(6 * MINUTE)
    assert live.line(7 * MINUTE, OUTAGE) == live.clock(8 * MINUTE) == []
    [resolved] = live.line(9 * MINUTE, "✓ telegram reconnected successfully")
    assert (raised.ts, raised.condition, raised.resolved_ts) == (START, True, None)
    assert (resolved.id, resolved.resolved_ts) == (raised.id, START + 9 * MINUTE)
    assert live.clock(HOUR) == []


def test_a_failed_run_in_the_job_list_is_given_once(live):
    def jobs(at):
        return (Job(id="j", name="n", failed=True, last_run_ts=START + at),)

    assert [len(live.clock(at, jobs=jobs(0))) for at in (5, 10)] == [1, 0]
    assert len(live.clock(HOUR, jobs=jobs(HOUR))) == 1


def test_a_second_freeze_of_one_gateway_is_a_new_finding(live):
    live.line(0, "Starting Hermes Gateway...")
    live.line(1, "Gateway running with 1 platform(s)")
    [first] = live.clock(HOUR, heartbeat_ts=START + 30)
    [thawed] = live.clock(HOUR + 5, heartbeat_ts=START + HOUR)
    [second] = live.clock(2 * HOUR, heartbeat_ts=START + HOUR)
    assert first.id == thawed.id != second.id
    assert (bool(thawed.resolved_ts), second.resolved_ts) == (True, None)


def test_time_asleep_counts_against_nothing(live):
    job = Job(id="j", name="n", next_run_ts=START + HOUR)
    status = {"heartbeat_ts": START, "tick_ts": START, "jobs": (job,)}
    live.line(0, OUTAGE)
    assert live.clock(8 * HOUR + 5, woke=8 * HOUR, **status) == []
    late = live.clock(9 * HOUR, woke=8 * HOUR, **status)
    assert sorted(one.kind for one in late) == ["cron_missed", "gateway_down", "platform_down"]


def test_sources_that_cannot_be_read_are_one_finding(live):
    shut = [SourceHealth(profile="p", source=s, problem="denied") for s in ("logs", "database")]
    [raised] = live.clock(0, sources=shut)
    assert live.clock(5, sources=shut) == []
    [resolved] = live.clock(10)
    assert (raised.kind, resolved.id, resolved.resolved_ts) == (
        "source_blind",
        raised.id,
        START + 10,
    )


def test_a_line_from_another_log_does_not_end_it_while_the_source_stays_shut(live):
    shut = [SourceHealth(profile="p", source="logs", problem="denied")]
    assert len(live.clock(0, sources=shut)) == 1
    live.line(2, "API call #1: model=m provider=p in=1 out=1 total=2 latency=1.0s")
    assert live.clock(5, sources=shut) == []


def test_a_home_that_is_gone_is_called_so(live):
    [raised] = live.clock(0, sources=[SourceHealth(profile="p", source="home", problem="gone")])
    assert raised.summary == "Hermes' home is not there."


def test_error_text_is_quoted_but_never_saved():
    live = Live()
    live.line(0, OUTAGE)
    [found] = live.clock(HOUR)
    assert "/srv/private" in found.quotes[0]
    assert "private" not in str([found.summary, found.evidence, found.next_step, live.saved])
    assert found.next_step.endswith("`hermes-otel findings`.")


def test_an_idle_clock_leaves_nothing_to_save():
    live = Live()
    live.line(0, "Gateway running with 1 platform(s)")
    live.clock(5, heartbeat_ts=START + 5)
    saved = live.saved
    live.clock(35, heartbeat_ts=START + 35)
    assert live.saved is saved


def test_saved_state_is_bounded():
    live, sizes = Live(), []
    for number in range(1000, 1600):
        live.line(
            number, f"API call #1: model=m{number} provider=p in=1 out=1 total=2 latency=1.0s"
        )
        live.line(number, f"Job 'j{number}': delivery error: x")
        sizes.append(len(live.saved))
    assert sizes[-1] < sizes[300] + 100


@pytest.mark.parametrize("saved", [b"{}", b'{"later": 1}', b'{"cases": 3}', b"junk"])
def test_state_from_another_release_does_not_stop_detection(saved):
    live = Live(saved=saved)
    live.line(0, OUTAGE)
    assert len(live.clock(HOUR)) == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"severity": {"platform_down": "off"}}, []),
        ({"severity": {"platform_down": "notice"}}, ["notice"]),
        ({"platform_grace": "2h"}, []),
    ],
)
def test_settings_change_severity_and_thresholds(settings, expected):
    live = Live(**settings)
    live.line(0, OUTAGE)
    assert [one.severity for one in live.clock(HOUR)] == expected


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


def test_the_manual_has_every_kind_and_setting():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("findings.md", "claims.md"))
    assert [
        name for name in (*KINDS, *DetectSettings.__struct_fields__) if f"`{name}" not in manual
    ] == []


def test_a_record_read_in_one_log_before_the_other_is_no_frozen_log(live):
    ends = {"agent.log": START, "gateway.log": START + HOUR}
    assert live.clock(HOUR, ends=ends) == []
    assert live.clock(HOUR + 5, ends=ends | {"agent.log": START + HOUR}) == []


def test_a_restart_that_only_the_status_file_shows_is_healthy(live):
    for at, state in enumerate(("stopped", "starting", "running")):
        restarting = state == "stopped"
        status = GatewayStatus(state=state, restart_requested=restarting, updated_ts=START + 5 * at)
        assert live.clock(5 * at, gateway=status) == []
    assert live.clock(HOUR, gateway=status) == []


STEPS = st.tuples(
    st.sampled_from([example[0] for example in EXAMPLES]),
    st.sampled_from([0, 1, 200, 5000]),
    st.sampled_from([None, Place("s", None, None), Place("s", "t", "p")]),
)


@given(st.lists(STEPS, min_size=20, max_size=40))
def test_restarts_change_nothing_whatever_the_lines(steps):
    def told(live):
        at, found = 0, []
        for message, pause, place in steps:
            found += live.line(at := at + pause, message, place)
        found += live.clock(at + HOUR)
        return [(one.id, one.ts, one.severity, one.cause_id, one.resolved_ts) for one in found]

    assert told(Live(restarts=True)) == told(Live())


@pytest.mark.parametrize("beat", [0, HOUR])
def test_a_clock_that_steps_back_while_catching_up_resolves_nothing(live, beat):
    status = {"heartbeat_ts": START + beat, "tick_ts": START, "jobs": (Job(id="j", name="n"),)}
    assert len(live.clock(HOUR, **status)) == 1
    assert live.clock(10, **status) == live.clock(HOUR, **status) == []
