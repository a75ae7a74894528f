"""A cache and a latency, each against its own history."""

import random

import msgspec
import pytest

from hermes_otel.detect.baseline import Baseline, Setup
from tests.support.homes import HOUR, MINUTE, Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", database=False, release="0.22")


def work(home, calls=14, *, seconds=3, hit=True, output=100, tokens=20_000, pause=1, provider="p"):
    """A session of one turn for each call, whose prompt grows. `hit` may be a count of tokens."""
    home.wait(HOUR)
    session, cached = f"s{home.now:.0f}", 0
    for number in range(calls):
        home.wait(pause)
        home.begin_turn(session=session, history=2 * number, provider=provider)
        size = tokens + 500 * number
        usage = f"in={size} out={output} total={size + output} latency={seconds:.1f}s"
        usage += f" cache={cached}/{size} (9%)" * bool(cached)
        line = f"API call #1: model={home.model} provider={provider} {usage}"
        home.info(line, tagged=True, after=seconds)
        home.end_turn()
        cached = size if hit is True else hit


@pytest.mark.parametrize("hit", [False, 8000])
def test_a_cache_that_stops_hitting_is_one_condition_until_it_hits_again(home, hit):
    home.start_gateway()
    work(home)
    home.stop_gateway()
    home.start_gateway()
    work(home, 20, hit=hit)
    [found] = home.findings()
    assert (found.kind, found.severity, found.subject) == ("cache_collapse", "alert", "m")
    assert found.evidence == [
        f"cached: 98% of each prompt before, {'33' if hit else '0'}% now",
        "misses: 16 of 16 calls that should have hit",
        "since 2026-07-21 11:41 UTC",
        "changed then: the gateway was restarted",
    ]
    work(home, 8)
    assert home.kinds() == ["cache_collapse resolved"]


def test_another_provider_of_the_same_model_is_named_and_doubted(home):
    work(home)
    home.model = "maker/m"
    work(home, 20, hit=False, provider="router")
    [found] = home.findings()
    assert found.severity == "suspect"
    assert "changed then: model m → maker/m; provider p → router" in found.evidence


def test_a_miss_at_the_start_of_every_turn_counts_though_other_calls_hit(home):
    size = 20_000
    for number in range(24):
        home.begin_turn(history=2 * number)
        for call in range(6):
            home.call(tokens=size + 100, cached=0 if number > 12 and not call else size)
            size += 100
        home.end_turn()
    [found] = home.findings()
    assert found.evidence[-1] == "only the first call of each turn is counted"


def test_misses_that_are_to_be_expected(home):
    work(home)
    work(home, hit=False, pause=6 * MINUTE)  # the cache expires between turns
    work(home, hit=False, tokens=0, calls=8)  # too short to be cached
    for _ in range(10):
        work(home, 1)  # a session's first call
    work(home, 4, hit=False)
    home.model = "with-no-figures"
    work(home, 30, hit=False)
    assert home.kinds() == []


def test_a_model_that_has_become_slow_says_by_how_much(home):
    work(home)
    work(home, 8, seconds=90, provider="other")
    [found] = home.findings()
    assert (found.kind, found.severity) == ("latency_regression", "alert")
    assert found.summary == "The model m takes 30 times as long as it used to."
    assert found.evidence[-1] == "changed then: provider p → other"
    work(home, 6)
    assert home.kinds() == ["latency_regression resolved"]


@pytest.mark.parametrize(
    "later",
    [
        {"seconds": 90, "output": 4000},
        {"seconds": 40, "tokens": 200_000},
        {"seconds": 7},
        {"seconds": 90, "calls": 4},
        {"seconds": 30, "pause": 1},  # for a few minutes
    ],
    ids=str,
)
def test_longer_work_or_a_slow_spell_is_no_regression(home, later):
    work(home)
    work(home, **{"pause": 2 * MINUTE, **later})
    work(home)
    assert home.kinds() == []


def test_a_slower_model_has_a_history_of_its_own(home):
    work(home)
    home.model = "thinker"
    work(home, 30, seconds=90)
    assert home.kinds() == []


@pytest.mark.parametrize(
    ("tool", "times", "slow"),
    [
        ("session_search", [30, 60], True),
        ("session_search", [30], False),
        ("terminal", [30, 60], False),
        ("terminal", [30, 31], True),
        ("delegate_task", [30, 31], False),
    ],
)
def test_a_tool_is_slow_only_if_its_input_cannot_explain_it(home, tool, times, slow):
    for number, seconds in enumerate([0.3, *times]):
        with home.in_turn(session=f"s{number}"):
            for _ in range(12):
                home.tool(tool, seconds)
                home.call(40)
    assert home.kinds() == ["latency_regression suspect"] * slow


@pytest.mark.parametrize("bad_share", [0.01, 0.1, 0.2, 0.3, 0.5])
def test_a_series_that_was_always_erratic_never_shifts(bad_share):
    dice, baseline = random.Random(1), Baseline()
    for number in range(20_000):
        baseline.add([1.0], Setup(), number, "", bad=dice.random() < bad_share)
        assert not baseline.shifted
    assert msgspec.json.decode(msgspec.json.encode(baseline), type=Baseline) == baseline


def test_a_release_is_named_as_what_changed():
    baseline = Baseline()
    for number in range(20):
        bad = number > 10
        baseline.add([1.0], Setup(version="0.22" if bad else "0.21"), number, "", bad=bad)
    assert baseline.shifted
    assert baseline.since()[1] == "changed then: Hermes 0.21 → 0.22"
