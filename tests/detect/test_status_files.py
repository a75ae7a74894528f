"""Hermes' status files are read as Hermes wrote them, and junk in them harms nothing."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_otel.feed.status import StatusReader
from hermes_otel.hermes import status
from hermes_otel.model.status import HomeStatus

JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("version", ["0.13.0", "0.16.0", "0.19.0"])
def test_the_files_of_a_real_gateway(recording, version):
    found = StatusReader(recording(f"{version}-gateway").home).read()
    assert (found.gateway.state, found.gateway.restart_requested) == ("stopped", False)
    assert "telegram" in [platform.name for platform in found.gateway.platforms]
    assert sorted(job.failed for job in found.jobs) == [False, True]
    assert all(job.next_run_ts > job.last_run_ts for job in found.jobs)
    assert (found.tick_ts is not None) == (version == "0.19.0")


def test_a_home_without_them(tmp_path):
    assert StatusReader(tmp_path).read() == HomeStatus()


def test_a_file_is_parsed_again_only_when_it_changes_and_a_torn_one_keeps_the_last(tmp_path):
    file, reader = tmp_path / "gateway_state.json", StatusReader(tmp_path)
    file.write_text('\ufeff{"gateway_state": "running"}')
    first = reader.read().gateway
    assert reader.read().gateway is first
    file.write_text('{"gateway_st')
    assert reader.read() == HomeStatus(gateway=first, unreadable=("gateway_state.json",))
    file.write_text('{"gateway_state": "stopped"}')
    assert (reader.read().gateway.state, reader.read().unreadable) == ("stopped", ())
    file.unlink()
    assert reader.read() == HomeStatus()


def test_a_pipe_in_a_files_place_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "gateway_state.json")
    assert StatusReader(tmp_path).read().unreadable == ("gateway_state.json",)


@given(st.fixed_dictionaries(dict.fromkeys(("name", "state", "enabled", "next_run_at"), JUNK)))
def test_junk_in_a_job_loses_only_that_field(fields):
    [job] = status.jobs(json.dumps({"jobs": [None, {"id": 7, **fields}]}).encode())
    assert job.id == "7"
    assert job.next_run_ts is None or 0 < job.next_run_ts < 1e12
