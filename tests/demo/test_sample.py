"""The sample says what the recordings said, however it is paced and mixed."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from hermes_otel.demo.home import SampleHome
from hermes_otel.demo.replay import Replay
from hermes_otel.demo.scene import SCENES, Take
from scripts import cut_sample
from tests.support.command import records

START = 1_784_626_931.25


def played(home, writes, now):
    with closing(SampleHome(home)) as sample:
        sample.write(writes)
    flags = (home, "--tz", "UTC", "--now", now)
    quiet = {"HERMES_SIDECAR_DETECT_SEVERITY": '{token_burn = "off"}'}
    return records("spans", *flags), records("findings", "--json", *flags, env=quiet)


def shapes(spans):
    """Each span without its times and ids, beside its parent's name."""
    names = {span["span_id"]: span["name"] for span in spans}
    return Counter(
        (span["name"], span["status"], span["timing"], names.get(span["parent_id"]))
        for span in spans
    )


def test_the_scenes_are_what_the_script_cuts(tmp_path):
    cut_sample.main(tmp_path)
    assert {path.name: path.read_bytes() for path in SCENES.iterdir()} == {
        path.name: path.read_bytes() for path in tmp_path.iterdir()
    }


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    spans = []
    for name, cuts in cut_sample.CUTS.items():
        home = cut_sample.unpack(name, tmp_path_factory.mktemp("recorded")).home
        found = records("spans", home)
        traces = {span["trace_id"] for span in found if span["session_id"] in cuts}
        spans += [span for span in found if span["trace_id"] in traces]
    for span in spans:
        if span["kind"] == "cron":
            span["name"] = f"cron {cut_sample.JOB_NAMES[span['name'].split()[1]]}"
    return spans


@pytest.mark.parametrize("slowness", [0.56, 1, 2.5])
def test_at_any_pace_the_scenes_give_the_spans_of_the_recordings(recorded, slowness, tmp_path):
    scenes = sorted(path.stem for path in SCENES.iterdir())
    takes = [Take(START + 600 * n, scene, slowness) for n, scene in enumerate(scenes)]
    writes = [write for take in takes for write in take.writes()]
    spans, _ = played(tmp_path / "home", writes, writes[-1].at + 600)
    assert shapes(spans) == shapes(recorded)


def test_only_the_staged_failures_are_found_and_three_come_in_the_first_half_minute(tmp_path):
    replay = Replay(START)
    writes = [write for second in range(0, 700, 10) for write in replay.due(START + second)]
    spans, findings = played(tmp_path / "home", writes, START + 690)

    def kinds(earliest, latest):
        return sorted(f["kind"] for f in findings if earliest <= f["ts"] - START < latest)

    assert kinds(-86_400, 0) == [
        *("auxiliary_failure", "cache_collapse", "gateway_degraded", "model_fallback"),
        *("provider_failure", "repeated_failure", "reply_undelivered", "subagent_failed"),
    ]
    assert kinds(0, 30) == ["contradicted_claim", "model_fallback", "unverified_claim"]
    assert kinds(30, 700) == ["cron_failed", "narration_only", "provider_failure"]
    turns = [(s["start_ts"], s["end_ts"]) for s in spans if s["kind"] == "turn"]
    assert all(any(began < START + n < ended for began, ended in turns) for n in range(60))


def test_the_home_stops_growing(tmp_path):
    replay = Replay(START)
    replay.due(START)
    with closing(SampleHome(tmp_path / "home", log_bytes=50_000, rows=100)) as home:
        for second in range(0, 1200, 10):
            home.write(replay.due(START + second))
    logs = sorted((tmp_path / "home/logs").iterdir())
    assert [log.name for log in logs] == ["agent.log", "agent.log.1"]
    assert all(log.stat().st_size < 70_000 for log in logs)
    with closing(sqlite3.connect(tmp_path / "home/state.db")) as db:
        for table in ("sessions", "messages"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (100,)


def test_hours_of_sleep_are_not_made_up_for():
    replay = Replay(START)
    replay.due(START)
    woke = START + 8 * 3600
    times = [write.at for write in replay.due(woke)]
    assert max(times) > woke - 60
    assert not [at for at in times if START + 300 < at < woke - 60]
