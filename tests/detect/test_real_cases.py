"""Homes that real Hermes wrote, and public bug reports rebuilt as homes."""

import json
import shutil

import pytest

from hermes_otel.cli.reading import read
from hermes_otel.settings.load import load
from tests.support import outside, recordings

REPORTS = sorted((outside.ROOT.parent / "shared/reports").glob("*/expect.json"))


def findings(home, now, **flags):
    batches = read(home, load(None, flags), now=now)
    return list({one.id: one for batch in batches for one in batch.findings}.values())


@pytest.mark.parametrize("name", recordings.NAMES)
def test_a_recording_gives_its_failures_and_nothing_else(recording, name):
    recorded = recording(name)
    expected = {
        (session["session_id"], kind)
        for session in recorded.truth["sessions"]
        for turn in session["turns"]
        for kind in turn["expected_findings"]
    }
    found = findings(recorded.home, recorded.day_after)
    assert {(one.session_id, one.kind) for one in found} == expected


def test_the_reports_are_there():
    assert len(list(outside.shared("reports").glob("*/expect.json"))) == len(REPORTS) > 0


@pytest.mark.parametrize("name", [path.parent.name for path in REPORTS])
def test_each_report_is_caught_and_each_control_is_quiet(tmp_path, name):
    case = outside.shared("reports") / name
    expected = json.loads((case / "expect.json").read_text())
    home = shutil.copytree(case / "home", tmp_path / name)
    kinds = {one.kind for one in findings(home, expected["now"], tz="UTC")}
    wanted = set(expected["expect_any"])
    assert kinds <= wanted | set(expected["allow"])
    assert kinds & wanted or not wanted
