import shutil
import sqlite3

import pytest

from hermes_otel.model.errors import InputError
from hermes_otel.store import migrations
from hermes_otel.store.store import open_readonly
from tests.store.records import spans

NOW = migrations.newest_version()


@pytest.fixture
def add_version(tmp_path, monkeypatch):
    """Stands for installing a later release."""
    schema = shutil.copytree(migrations.SCHEMA, tmp_path / "schema")
    monkeypatch.setattr(migrations, "SCHEMA", schema)

    def add(version, script):
        (schema / str(version)).mkdir()
        (schema / str(version) / "1_change.sql").write_text(script)

    return add


def test_an_older_store_is_upgraded_step_by_step_and_keeps_its_data(
    state, open_store, query, add_version
):
    old = open_store()
    old.commit(spans(0, 2))
    old.close()
    origin = query("SELECT value FROM meta")
    add_version(NOW + 1, "ALTER TABLE spans ADD COLUMN mark; -- ends in a comment")
    add_version(NOW + 2, "UPDATE spans SET mark = seq * 10;")
    open_store()
    assert query("SELECT mark FROM spans ORDER BY seq") == [10, 20]
    assert query("PRAGMA user_version") == [NOW + 2]
    assert query("SELECT value FROM meta") == origin


def test_an_upgrade_that_fails_changes_nothing(open_store, query, add_version):
    old = open_store()
    old.commit(spans(0, 2))
    old.close()
    add_version(NOW + 1, "DELETE FROM spans; SELECT * FROM absent;")
    with pytest.raises(sqlite3.OperationalError):
        open_store()
    assert query("SELECT count(*) FROM spans") == [2]
    assert query("PRAGMA user_version") == [NOW]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_newer_store_is_refused_untouched(tmp_path, state, open_store, query, crashed):
    store = open_store()
    query(f"PRAGMA user_version = {NOW + 1}")
    image = shutil.copytree(state, tmp_path / "image")  # the version is only in its WAL
    store.close()
    if crashed:
        shutil.copytree(image, state, dirs_exist_ok=True)

    def contents():
        return {p.name: p.read_bytes() for p in state.glob("sidecar.db*") if p.suffix != ".db-shm"}

    before = contents()
    for opening in (open_store, lambda: open_readonly(state)):
        with pytest.raises(InputError, match="newer hermes-otel"):
            opening()
    assert contents() == before


def test_other_commands_read_a_running_store_and_cannot_write(state, open_store):
    with pytest.raises(InputError, match="there is no store"):
        open_readonly(state)
    open_store().commit(spans(0, 2))
    db = open_readonly(state)
    assert db.execute("SELECT count(*) FROM spans").fetchone() == (2,)
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        db.execute("DELETE FROM spans")
    db.close()
