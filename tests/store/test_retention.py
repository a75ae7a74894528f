import time
from contextlib import closing

import pytest

from hermes_otel.model.health import DestinationHealth
from hermes_otel.model.record import LogRecord
from hermes_otel.store import retention
from hermes_otel.store.batch import Batch
from hermes_otel.store.outbox import Outbox, Window
from hermes_otel.store.outbox_rows import LOG_RECORDS, SPANS
from hermes_otel.store.store import connect
from tests.store.records import T0, finding, spans

DAY = 86_400
TEXT = "x" * 10_000


@pytest.fixture
def deliver(state):
    """Gives a destination so many rows of a table. It is owed the rest."""

    def run(count, source=SPANS):
        with closing(connect(state)) as db:
            outbox = Outbox(db, state, "backend", source, Window(backfill=True))
            while count:
                batch = outbox.next(count)
                outbox.delivered(batch)
                count -= len(batch.seqs)

    return run


def megabytes(state):
    return sum(path.stat().st_size for path in state.glob("sidecar.db*")) / 2**20


def test_age_counts_from_when_a_span_was_stored(open_store, query):
    store = open_store(keep_days=7)
    store.commit(spans(0, 10))  # they ended years ago
    store.prune(time.time() + 6 * DAY)
    assert query("SELECT count(*) FROM spans") == [10]
    store.prune(time.time() + 8 * DAY)
    for table in ("spans", "blocks", "sessions"):
        assert query(f"SELECT count(*) FROM {table}") == [0]
    store.commit(spans(10, 1))
    assert query("SELECT seq FROM spans") == [11]  # a destination's place still means the same


def test_age_spares_what_is_undelivered(open_store, query, deliver):
    store = open_store()
    store.commit(spans(0, 10))
    deliver(7)
    store.prune(time.time() + 365 * DAY)
    assert query("SELECT seq FROM spans ORDER BY seq") == [8, 9, 10]


def test_a_history_that_expires_at_once_goes_over_several_calls(open_store, query, monkeypatch):
    monkeypatch.setattr(retention, "STEP_ROWS", 10)
    store = open_store()
    store.commit(spans(0, 80))
    for left in (30, 0):
        store.prune(time.time() + 31 * DAY)
        assert query("SELECT count(*) FROM spans") == [left]


def test_old_findings_go_but_an_open_condition_stays(open_store, query):
    store = open_store()
    findings = [
        finding("open", condition=True),
        finding("event"),
        finding("cleared", condition=True, resolved_ts=T0),
    ]
    store.commit(Batch(home="home", findings=findings))
    store.prune(time.time())
    assert query("SELECT count(*) FROM findings") == [3]
    store.prune(time.time() + 31 * DAY)
    assert query("SELECT id FROM findings") == query("SELECT finding_id FROM finding_changes")
    assert query("SELECT id FROM findings") == ["open"]


def test_log_records_go_as_soon_as_they_are_delivered(open_store, query, deliver):
    store = open_store()
    store.commit(Batch(home="home", log_records=[LogRecord(T0, "INFO", "a", "", "i", "p")] * 5))
    deliver(3, LOG_RECORDS)
    store.prune(time.time())
    assert query("SELECT seq FROM log_records") == [4, 5]


def test_size_takes_the_oldest_delivered_spans_and_gives_the_space_back(
    state, open_store, query, deliver, health, caplog
):
    store = open_store(max_mb=3)
    store.commit(spans(0, 600, TEXT))
    deliver(550)
    assert megabytes(state) > 6
    store.prune(time.time())
    assert 2.5 < megabytes(state) < 3.1
    kept = query("SELECT seq FROM spans ORDER BY seq")
    assert kept == list(range(kept[0], 601))
    assert health.counts == {"spans_pruned_for_size": 600 - len(kept)}
    assert not caplog.records


def test_size_takes_the_oldest_of_a_history_that_was_stored_newest_first(open_store, query, health):
    store = open_store(max_mb=3)
    for first in (500, 400, 200, 0, 600):  # and at last, what happens live
        batch = spans(first, 200 if first < 400 else 100, TEXT)
        for span in batch.spans:
            span.session_id = f"s{first}" if first < 400 else "s1"
        store.commit(batch)
    store.prune(time.time())
    kept = [round(end - T0) for end in query("SELECT end_ts FROM spans ORDER BY end_ts")]
    assert 400 < kept[0] < 600
    assert kept == list(range(kept[0], 701))
    assert health.counts == {"spans_pruned_for_size": 700 - len(kept)}
    assert query("SELECT id FROM sessions") == ["s1"]
    traces = query("SELECT count(DISTINCT trace_key) FROM spans")
    assert query("SELECT count(*) FROM trace_parts") == traces
    assert query("SELECT sum(length(entries)) / 32 FROM blocks") == [len(kept)]  # four doubles each


def test_undelivered_spans_go_last_and_loudly(state, open_store, query, deliver, health, caplog):
    store = open_store(max_mb=3)
    store.commit(spans(0, 600, TEXT))
    deliver(100)
    store.prune(time.time())
    (kept,) = query("SELECT count(*) FROM spans")
    assert megabytes(state) < 3.1
    assert health.counts == {"spans_pruned_for_size": 100, "undelivered_spans_dropped": 500 - kept}
    assert f"{500 - kept} spans were dropped before every destination had them" in caplog.text


def test_a_backfill_may_pass_the_size_limit_while_its_destination_works(
    open_store, query, deliver, health
):
    store = open_store(max_mb=1)
    health.catching_up = True
    store.commit(spans(0, 300, TEXT))
    deliver(0)
    for health.catching_up in (True, False):
        store.prune(time.time())
        assert query("SELECT count(*) FROM spans") == [300]
    health.destinations["backend"] = DestinationHealth(name="backend", problem="it is down")
    store.prune(time.time())
    assert health.counts["undelivered_spans_dropped"] > 200
