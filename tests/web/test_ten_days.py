"""On a home of ten days, the API, `stats` and a sum of what was written agree.

The first three days' logs have rotated away, the next three are history, and the last four are
followed live, with restarts in mid-turn.
"""

import math
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import pytest

from hermes_otel.cli.reading import read
from hermes_otel.model.prices import Price
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.scratch import scratch_store
from hermes_otel.views import period
from hermes_otel.views.stats.figures import GROUPINGS, rows
from tests.support.command import records
from tests.support.homes import HOUR, Home, shell_result
from tests.support.pipelines import FAR_FUTURE, Live, settings
from tests.web.oracle import nearest_rank
from tests.web.served import serving

DAY = 24 * HOUR
START = 1_784_592_000.0  # a midnight in UTC
RANGES = [
    (0, math.inf),
    (START + 1.5 * DAY, START + 4.5 * DAY),
    (START + 5 * DAY, START + 8 * DAY + 10 * HOUR),
    (START + 9 * DAY, math.inf),
]
# Hermes prices "large" in one chat alone. "rescuer" is in the settings, "small" in Hermes' list.
HERMES_RATE = 2e-6
RATES = {"rescuer": (10, 1, 30), "small": (1, 0.25, 4)}  # input, cached, output
GIVEN = {"prices": {"rescuer": Price(10, 30, 1)}}
CHATS = {"long_priced": "cli", "long_unpriced": "api_server"}


class Call(NamedTuple):
    ts: float
    session: str
    platform: str
    model: str
    task: str
    used: tuple[int, int, int]
    recorded_usd: float | None

    @property
    def usd(self):
        if self.recorded_usd is not None or self.model not in RATES:
            return self.recorded_usd
        (used_in, cached, used_out), (fresh, cheap, output) = self.used, RATES[self.model]
        return ((used_in - cached) * fresh + cached * cheap + used_out * output) / 1e6

    @property
    def day(self):
        return datetime.fromtimestamp(self.ts, UTC).date().isoformat()


class Story:
    """Writes the home, and notes what it wrote."""

    def __init__(self, path):
        self.home, self.dice = Home(path, start=START, release="0.22"), random.Random(0)
        self.calls, self.tools, self.turns, self.live = [], [], [], None
        listed = {"cost": {"input": 1, "cache_read": 0.25, "output": 4}}
        self.home.write("models_dev_cache.json", {"p": {"models": {"small": listed}}})

    def day(self, day):
        for hour, session in enumerate([*CHATS, *CHATS, f"short_{day}", f"short_{day}"]):
            self.turn(day * DAY + (4 + 3 * hour) * HOUR + 600, session, falls_back=hour == 4)
            if self.live:
                self.live.settle()

    def turn(self, at, session, falls_back):
        home, platform = self.home, CHATS.get(session, "cli")
        home.model, logged = "large" if session in CHATS else "small", at > 3 * DAY
        is_first = session not in {call.session for call in self.calls}
        home.begin(at, session, f"Prompt {at}", platform)
        self.call(at + 1.01, session)
        home.asks(at + 1.014, session, (f"c{at}", "read_file"))
        seconds = self.dice.randrange(300, 900) / 100
        home.tool_line(at + 1.02 + seconds, session, "read_file", seconds, shell_result())
        home.result(at + 1.024 + seconds, session, f"c{at}", shell_result())
        self.tools.append((START + at, round(seconds * 1000) if logged else None))
        if self.live and falls_back:
            self.live.step(1).restart()
        home.model, at = "rescuer" if falls_back else home.model, at + 2.03 + seconds
        self.call(at, session)
        home.reply(at + 0.004, session)
        home.end_line(at + 0.006, session)
        self.turns.append(self.calls[-1])
        if is_first:
            home.model = "small"
            self.call(at + 1, session, "title_generation")

    def call(self, at, session, task=""):
        # Without the log, only equal calls can be told exactly from their sum.
        size = self.dice.randrange(1, 20) if at > 3 * DAY else 8
        used = (1000 * size, 600 * size, 10 * size)
        priced = session == "long_priced" and not task
        usd = (used[0] + used[2]) * HERMES_RATE if priced else None
        if not task:
            self.home.call_line(at, session, tokens=used[0], cached=used[1], output=used[2])
        self.home.usage(
            at, session, used[0], cached=used[1], output=used[2], usd=usd or 0, task=task
        )
        platform = CHATS.get(session, "cli")
        self.calls.append(Call(START + at, session, platform, self.home.model, task, used, usd))


@pytest.fixture(scope="module")
def ten_days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ten_days")
    story = Story(folder / "home")
    with serving(folder / "state") as served:
        for day in range(10):
            if day == 3:
                (story.home.path / "logs" / "agent.log").unlink()
            elif day == 6:
                story.live = Live(story.home.path, store=served.store, **GIVEN).settle()
            story.day(day)
        story.live.pipeline.close()
        batches = read(story.home.path, settings(**GIVEN), now=FAR_FUTURE, detect=False)
        with scratch_store(batches) as db:
            yield story, served, db


def summed(calls, key):
    groups = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return {
        name: (
            *map(sum, zip(*(call.used for call in group), strict=True)),
            pytest.approx(sum(costs)) if (costs := [c.usd for c in group if c.usd]) else None,
            sum(call.used[0] + call.used[2] for call in group if call.usd is None),
        )
        for name, group in groups.items()
    }


def shown(found, by):
    fields = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "unpriced_tokens")
    return {row[by]: tuple(row[field] for field in fields) for row in found if row["input_tokens"]}


def asked(since, until):
    return {"since": since, "tz": "UTC"} | ({"until": until} if until < math.inf else {})


@pytest.mark.parametrize(("since", "until"), RANGES)
def test_every_grouping_agrees(ten_days, since, until):
    story, served, db = ten_days
    calls = [call for call in story.calls if since <= call.ts < until]
    turns = [call for call in story.turns if since <= call.ts < until]
    fixed = {"instance": "test", "profile": "default", "version": None, "chat": None}
    for by in GROUPINGS.keys() - {"tool", "command", "job"}:

        def key(call, by=by):
            return fixed[by] if by in fixed else getattr(call, by)

        for found in (
            served.api("v1/stats", by=by, **asked(since, until))["rows"],
            rows(db, Scope(since, until), by, UTC),
        ):
            assert shown(found, by) == summed(calls, key), by
            if by != "model":
                assert {row[by]: row["calls"] for row in found} == Counter(map(key, turns))
    for by, field, key in (
        ("job", "platform", lambda call: call.platform),
        ("model", "model", lambda call: call.model),
        ("task", "task", lambda call: call.task or None),
        ("session", "session_id", lambda call: call.session),
        ("day", "day", lambda call: call.day),
    ):
        overview = served.api("page/overview", by=by, **asked(since, until))
        assert shown(overview["breakdown"], field) == summed(calls, key), by
    ms = [ms for ts, ms in story.tools if since <= ts < until and ms]
    for (row,) in (
        served.api("v1/stats", **asked(since, until))["rows"],
        rows(db, Scope(since, until), "tool"),
    ):
        assert (row["measured"], row["p95_ms"]) == (len(ms), nearest_rank(ms, 95))


def test_each_cost_has_its_source_and_the_cache_its_saving(ten_days):
    story, served, db = ten_days
    sources = Counter()
    for call in story.calls:
        source = {"rescuer": "settings", "small": "price_list"}.get(call.model, "hermes")
        sources[source] += call.usd or 0
    saving = sum(c.used[1] * (r[0] - r[1]) for c in story.calls if (r := RATES.get(c.model))) / 1e6
    for spend in (served.api("page/overview")["spend"], period.spend(db, Scope())):
        assert spend["cost_sources"] == pytest.approx(dict(sources))
        assert spend["cache_saving_usd"] == pytest.approx(saving)
    listed = {s["session_id"]: s["cost_usd"] for s in served.api("v1/sessions")["sessions"]}
    assert listed == {
        name: row[3] for name, row in summed(story.calls, lambda c: c.session).items()
    }


def test_a_partly_priced_model_says_how_many_turns_and_a_rescuer_has_its_own(ten_days):
    _, served, _ = ten_days
    models = {row["model"]: row for row in served.api("v1/models")["models"]}
    assert (models["large"]["priced_turns"], models["large"]["turns_with_tokens"]) == (20, 40)
    assert (models["rescuer"]["priced_turns"], models["rescuer"]["turns_with_tokens"]) == (10, 10)


def test_the_command_takes_both_ends_of_a_range(ten_days, tmp_path):
    story, (since, until) = ten_days[0], RANGES[1]
    (tmp_path / "c.toml").write_text("prices.rescuer = {input = 10, cached_input = 1, output = 30}")
    ends = [datetime.fromtimestamp(ts, UTC).isoformat() for ts in (since, until)]
    flags = ("--since", ends[0], "--until", ends[1], "--config", tmp_path / "c.toml")
    found = records("stats", story.home.path, "--by", "model", "--json", *flags)
    calls = [call for call in story.calls if since <= call.ts < until]
    assert shown(found, "model") == summed(calls, lambda call: call.model)
