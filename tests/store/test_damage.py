import random
import sqlite3
import time
from contextlib import closing

import pytest

from hermes_otel.store.batch import Batch
from hermes_otel.store.damage import READ_ERRORS
from hermes_otel.store.errors import StoreCorrupt
from hermes_otel.store.outbox import Outbox, Window
from hermes_otel.store.outbox_rows import SPANS
from hermes_otel.store.store import connect, open_readonly
from tests.store.records import finding, spans

PAGE = 16384


@pytest.fixture
def database(state, open_store):
    """A closed store with some spans in it."""
    store = open_store()
    store.commit(spans(0, 500, "x" * 200))
    store.close()
    return state / "sidecar.db"


def spoil_page(path, number):
    with path.open("r+b") as file:
        file.seek((number - 1) * PAGE)
        file.write(random.Random(number).randbytes(PAGE))


def replace_with_another_programs(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE theirs (x)")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[: 3 * PAGE + 7]),
        lambda path: spoil_page(path, 1),
        replace_with_another_programs,
    ],
)
def test_a_store_that_cannot_be_opened_is_set_aside_loudly(
    state, database, open_store, query, health, caplog, spoil
):
    origin = query("SELECT value FROM meta")
    spoil(database)
    damaged = database.read_bytes()
    with pytest.raises(StoreCorrupt):
        open_readonly(state)
    assert len(open_store().commit(spans(0, 2)).spans) == 2
    assert (state / "damaged.db").read_bytes() == damaged
    assert set(query("SELECT value FROM meta")).isdisjoint(origin)
    assert health.counts["store_rebuilds"] == 1
    assert "The store was damaged" in caplog.text


@pytest.mark.parametrize(
    ("table", "use"),
    [
        ("spans", lambda store: store.commit(spans(900, 1))),
        ("spans", lambda store: store.prune(time.time())),
        ("sqlite_autoindex_progress_1", lambda store: store.progress("home")),
    ],
)
def test_damage_that_is_met_later_is_named_and_can_be_mended(
    database, open_store, query, table, use
):
    spoil_page(database, *query(f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'"))
    store = open_store()
    with pytest.raises(StoreCorrupt):
        use(store)
    store.set_aside()
    use(store)
    assert query("PRAGMA integrity_check") == ["ok"]


def test_the_writer_confirms_damage_that_only_a_reader_has_met(database, open_store, query, health):
    spoil_page(
        database, *query("SELECT rootpage FROM sqlite_master WHERE name = 'open_conditions'")
    )
    store = open_store()
    store.prune(time.time())
    health.counts[READ_ERRORS] += 1
    with pytest.raises(StoreCorrupt):
        store.prune(time.time())


def test_a_garbled_finding_in_a_sound_page_is_damage_too(open_store, query, health):
    store = open_store()
    store.commit(Batch(home="home", findings=[finding("claim")]))
    query("UPDATE findings SET body = x'7b00ff'")
    health.counts[READ_ERRORS] += 1
    with pytest.raises(StoreCorrupt):
        store.prune(time.time())


def test_damage_in_front_of_a_destination_is_found_unasked(state, database, open_store):
    data = database.read_bytes()
    spoil_page(database, data.index(b'"span_id":"%016x"' % 250) // PAGE + 1)
    store = open_store()
    store.prune(time.time())
    with closing(connect(state)) as db:
        Outbox(db, state, "backend", SPANS, Window(backfill=True))
    with pytest.raises(StoreCorrupt):
        store.prune(time.time())


def test_a_reader_error_alone_does_not_condemn_a_sound_store(database, open_store, query, health):
    store = open_store()
    health.counts[READ_ERRORS] += 1
    store.prune(time.time())
    assert query("SELECT count(*) FROM spans") == [500]


def test_only_the_latest_damaged_store_is_kept(state, open_store):
    store = open_store()
    for _ in range(3):
        store.set_aside()
    assert [path.name for path in state.glob("damaged*")] == ["damaged.db"]
