"""Open work across restarts, upgrades and damage."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from hermes_otel.assemble import grace
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.health import Health
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.profile import ProfilePipeline
from tests.support import command
from tests.support.homes import Home, shell_result
from tests.support.outside import DATA
from tests.support.pipelines import (
    CALL_ID,
    Live,
    comparable,
    of_kind,
    settings,
    spans_of,
    tools_by_id,
)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


def test_a_state_folder_of_the_first_release_carries_on_in_mid_turn(tmp_path):
    """Commit 9581545 wrote it, and was killed during a parallel batch, with Slack down."""
    folder, state = tmp_path / "frozen", tmp_path / "frozen/state"
    with tarfile.open(DATA / "first-release-mid-turn.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    home = Home(tmp_path / "unused", database=False)
    home.path = (folder / "home").resolve()
    home.start = home.sql("SELECT timestamp FROM messages WHERE id = 1")[0][0] - 10.004
    with closing(sqlite3.connect(state / "sidecar.db", isolation_level=None)) as store:
        for table in ("progress", "open_spans"):
            store.execute(f"UPDATE {table} SET home = ?", [str(home.path)])
        [(finding_id,)] = store.execute("SELECT id FROM findings WHERE resolved_ts IS NULL")
    home.tool_line(988.01, "", "search_files", 2, "[1]")
    home.result(988.012, "s", "b", "{}")
    home.result(988.014, "s", "c", "[1]")
    home.finish(988.02, "s")
    home.gateway(
        989.1, "response ready: platform=telegram chat=42 time=9.1s api_calls=3 response=5 chars"
    )
    home.gateway(989.2, "[Telegram] Sending response (5 chars) to 42")
    home.gateway(1030, "✓ slack reconnected successfully")
    home.gateway(1500, "Stopping gateway...")
    (config := tmp_path / "settings.toml").write_text("[store]\nkeep_days = 36500\n")

    args = ("--home", home.path, "--state-dir", state, "--config", config, "--instance", "test")
    done = command.run("run", *args, "--once")

    assert "cannot resume" not in done.stderr
    with closing(sqlite3.connect(state / "sidecar.db")) as store:
        stored = sorted(span_id for (span_id,) in store.execute("SELECT span_id FROM spans"))
        sql = "SELECT id, resolved_ts IS NOT NULL FROM findings WHERE kind = 'platform_down'"
        assert store.execute(sql).fetchall() == [(finding_id, True)]
    # The first release saved no back-offs, so the one that it had passed gets no span.
    expected = [span for span in spans_of(home.path) if span.kind != "wait"]
    assert {span.status for span in of_kind(expected, "turn")} == {"ok"}
    assert stored == sorted(span.span_id for span in expected)


@pytest.mark.parametrize(
    "damage",
    [
        b"\xff{",
        b"[]",
        b'{"sessions": []}',
        b'{"version": 2, "state": {"sessions": ["s"], "turns": [{"key": 7}]}}',
        b'{"version": 99, "state": {}}',
    ],
)
def test_saved_work_that_cannot_be_read_is_counted_once_and_the_rest_goes_on(home, damage):
    home.gateway(0, "inbound message: platform=slack user=A chat=C1 msg='Go.'")
    home.begin(0.1, "s", platform="slack")
    home.begin(0.2, "other")
    live = Live(home.path).settle()
    (key,) = [key for key, state in live.saved.items() if b'"sessions":["s"]' in state]
    live.saved[key] = damage
    live.restart().step().restart()
    home.finish(1, "other")
    home.gateway(9, "response ready: platform=slack chat=C1 time=9.0s api_calls=1 response=0 chars")
    live.settle().step(grace.DELIVERY_S)
    assert live.health.counts["unreadable_saved_state"] == 1
    assert [(span.kind, span.status) for span in live.spans] == [
        ("llm", "ok"),
        ("turn", "ok"),
        ("message", "ok"),
    ]


def test_a_turn_with_more_text_than_the_budget_gives_the_same_spans(home, monkeypatch):
    home.begin(0, "s")
    for number in range(40):
        result = shell_result(f"{number} 🚀 word " * 2000, exit_code=number % 2)
        home.use_tool(0.01 + number * 2.1, "s", f"c{number}", result=result)
    whole = Live(home.path, capture="content").settle()
    monkeypatch.setattr(grace, "MAX_OPEN_BYTES", 1 << 20)
    live = Live(home.path, capture="content").settle().restart()
    home.finish(90, "s")

    spans = live.finish()

    assert live.health.counts["open_text_trimmed"]
    assert not live.health.counts["open_work_dropped"]
    assert comparable(spans) == comparable(whole.finish())
    assert [tool.status for tool in of_kind(spans, "tool")] == ["ok", "error"] * 20


def test_profiles_share_one_budget_and_give_it_back(tmp_path, monkeypatch):
    for name, size in (("MAX", 1 << 20), ("SHARED", 1 << 20), ("LEAST", 100_000)):
        monkeypatch.setattr(grace, f"{name}_OPEN_BYTES", size)
    homes = [Home(tmp_path), Home(tmp_path / "profiles/p")]
    config = make_config(settings(tz="UTC"), [], Health(), capture="metadata", stateful=False)
    time, pipelines = ClockReading(0.0, 0.0), []
    for home, layout in zip(homes, home_layouts(tmp_path), strict=True):
        assert not config.health.counts["open_text_trimmed"]  # one such turn fits
        home.begin(0, "s")
        for number in range(8):
            home.use_tool(number * 3, "s", f"c{number}", result=shell_result("word " * 20_000))
        pipelines.append(pipeline := ProfilePipeline(layout, config, None, time))
        while pipeline.more:
            pipeline.step(time, Writer.PAUSED)
    assert config.health.counts["open_text_trimmed"]
    assert sum(config.open_bytes.values()) < 1 << 20
    for pipeline in pipelines:
        pipeline.close()
    assert config.open_bytes == {}


def test_a_call_that_was_shortened_before_it_could_leave_has_no_content(tmp_path, monkeypatch):
    monkeypatch.setattr(grace, "MAX_OPEN_BYTES", 100_000)
    home = Home(tmp_path / "home", version=11)
    home.row(0, "s", "user", "Go.")
    for number in range(10):
        home.asks(1 + number / 100, "s", (f"c{number}", "terminal"))
        home.result(1.005 + number / 100, "s", f"c{number}", shell_result("word " * 4000, 1))
    home.reply(2, "s")
    tools = tools_by_id(spans_of(home.path, capture="content"))
    assert {(t.status, t.attributes["hermes.tool.result_chars"]) for t in tools.values()} == {
        ("error", len(shell_result("word " * 4000, 1)))
    }
    assert "gen_ai.tool.call.result" not in tools["c0"].content
    assert json.loads(tools["c9"].content["gen_ai.tool.call.result"])["exit_code"] == 1


@pytest.mark.parametrize("followed", [True, False])
def test_a_night_of_sleep_does_not_split_a_turn(home, followed):
    night = 10 * 3600
    home.begin(0, "s")
    home.use_tool(0.01, "s", "before")
    live = Live(home.path)
    if followed:
        live.time = live.time._replace(epoch=home.start + 3)
        live.restart().settle()
        live.time = live.time._replace(epoch=live.time.epoch + night)
        live.step().step(60)
    home.gateway(night + 80, "Starting something else")
    home.turn(night + 81, "other", "x")
    home.use_tool(night + 90, "s", "after")
    home.finish(night + 93, "s")
    spans = live.finish()
    (turn,) = [one for one in of_kind(spans, "turn") if one.session_id == "s"]
    calls = [t.attributes[CALL_ID] for t in of_kind(spans, "tool") if t.parent_id == turn.span_id]
    assert (turn.status, calls) == ("ok", ["before", "after"])


@pytest.mark.parametrize(("renewed", "statuses"), [(False, ["unfinished"]), (True, [])])
def test_a_quiet_turn_lives_as_long_as_its_lease(tmp_path, renewed, statuses):
    home = Home(tmp_path / "home", release="0.22")
    home.begin(0, "s")
    lease = {"conversation_id": "s", "acquired_at": home.start, "expires_at": home.start + 300}
    home.insert("session_turn_leases", lease)
    live = Live(home.path).settle()
    for hours in (0.2, 5.7, 0.2):
        if renewed:
            expiry = home.start + live.time.steady + hours * 3600 + 200
            home.sql("UPDATE session_turn_leases SET expires_at = ?", expiry)
        live.step(hours * 3600)
        assert [turn.status for turn in of_kind(live.spans, "turn")] == statuses
