import random
import subprocess
import sys
import time
from contextlib import closing
from unittest.mock import ANY

import pytest

from hermes_otel.store import transactions
from hermes_otel.store.batch import Batch
from hermes_otel.store.findings import open_conditions
from hermes_otel.store.store import connect
from tests.store.records import T0, finding, span, spans
from tests.support.outside import ROOT

WRITER = """
import resource, sys, time
from pathlib import Path
from hermes_otel.model.health import Health
from hermes_otel.store.errors import StoreFull
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store
from tests.store.records import spans

store = Store(Path(sys.argv[1]), StoreSettings(), Health())

def write():
    first = int(store.progress("home").get("next", 0))
    batch = spans(first, 50, "x" * 500)
    batch.progress = {"next": b"%d" % (first + 50)}
    store.commit(batch)
"""


def writer(state, script):
    command = [sys.executable, "-c", WRITER + script, state]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def assert_in_step(open_store, query):
    """The cursor has advanced by exactly the spans that are stored."""
    count = int(open_store().progress("home")["next"])
    assert query("SELECT span_id FROM spans ORDER BY seq") == [f"{n:016x}" for n in range(count)]
    assert query("PRAGMA integrity_check") == ["ok"]


def test_a_span_is_stored_once_however_often_it_is_read(open_store, query):
    store = open_store()
    store.commit(Batch(home="home", spans=[span(0), span(1), span(1)]))
    assert store.commit(spans(0, 3)).spans == [span(2)]
    assert query("SELECT seq FROM spans ORDER BY seq") == [1, 2, 3]


def test_a_condition_is_raised_escalated_and_resolved_once_each(state, open_store, query):
    store = open_store()

    def changed(**fields):
        given = finding("down", condition=True, **fields)
        return store.commit(Batch(home="home", findings=[given])).findings == [given]

    assert changed(severity="suspect")
    assert not changed(severity="suspect")
    assert changed(severity="alert")
    with closing(connect(state)) as db:
        assert open_conditions(db) == [finding("down", condition=True, incident_id=ANY)]
        assert changed(resolved_ts=T0 + 5)
        assert not changed()
        assert open_conditions(db) == []
    changes = query("SELECT change FROM finding_changes ORDER BY seq")
    assert changes == ["raised", "escalated", "resolved"]


def test_a_batch_that_fails_half_way_leaves_nothing(open_store, query):
    batch = spans(0, 3)
    batch.findings = [finding("bad", evidence=[object()])]
    with pytest.raises(TypeError):
        open_store().commit(batch)
    assert query("SELECT count(*) FROM spans") == [0]


def test_after_kill_9_the_cursor_and_the_spans_agree(state, open_store, query):
    rng = random.Random(4)
    for _ in range(6):
        with writer(state, "write(); print(flush=True)\nwhile True: write()") as process:
            assert process.stdout.readline()
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
    assert_in_step(open_store, query)


def test_a_full_disk_writes_nothing_and_the_store_goes_on_once_there_is_room(
    state, open_store, query
):
    script = """
_, unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, unlimited))
try:
    for _ in range(1000):
        write()
except StoreFull as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
store.prune(time.time())
write()
"""
    with writer(state, script) as process:
        assert "Free some space" in process.stdout.read()
    assert process.returncode == 0
    assert_in_step(open_store, query)


def test_a_reader_that_holds_on_stops_nothing_and_the_log_shrinks_after_it(
    state, open_store, monkeypatch
):
    monkeypatch.setattr(transactions, "WAL_BYTES", 1 << 20)
    store, wal = open_store(), state / "sidecar.db-wal"
    with closing(connect(state)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM spans").fetchall()
        for first in range(0, 400, 100):
            store.commit(spans(first, 100, "x" * 10_000))
        assert wal.stat().st_size > 4 << 20
    for first in range(400, 700, 100):
        store.commit(spans(first, 100, "x" * 10_000))
    assert wal.stat().st_size < 4 << 20
