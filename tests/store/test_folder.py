import stat

import pytest

from hermes_otel.model.errors import InputError
from hermes_otel.store.folder import pseudonym_key
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store
from tests.store.records import spans


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("exists", [False, True])
def test_the_folder_and_every_file_are_private(state, open_store, exists):
    if exists:
        state.mkdir()
        state.chmod(0o755)
    open_store().commit(spans(0, 3))
    pseudonym_key(state, create=True)
    assert mode(state) == 0o700
    assert {path.name: mode(path) for path in state.iterdir()} == dict.fromkeys(
        ["sidecar.db", "sidecar.db-wal", "sidecar.db-shm", "sidecar.lock", "pseudonym.key"], 0o600
    )


def test_a_folder_that_others_use_is_left_open_with_a_warning(state, open_store, caplog):
    (state / "theirs").mkdir(parents=True)
    state.chmod(0o755)
    open_store()
    assert mode(state) == 0o755
    assert "open to other users" in caplog.text


def test_a_second_sidecar_is_refused_until_the_first_has_gone(open_store):
    first = open_store()
    with pytest.raises(InputError, match=r"another sidecar \(process \d+\) is using .*--state-dir"):
        open_store()
    first.commit(spans(0, 1))
    first.close()
    assert open_store().commit(spans(0, 2)).spans == spans(1, 1).spans


@pytest.mark.parametrize("below", ["", "state"])
def test_a_folder_that_cannot_be_made_is_refused(tmp_path, health, below):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"cannot write to the state folder .*--state-dir"):
        Store(tmp_path / "file" / below, StoreSettings(), health)


def test_the_key_is_made_only_when_asked_and_outlives_a_rebuild(state, open_store):
    assert pseudonym_key(state, create=False) is None
    assert not state.exists()
    key = pseudonym_key(state, create=True)
    open_store().set_aside()
    assert len(key) == 64
    assert pseudonym_key(state, create=False) == pseudonym_key(state, create=True) == key
