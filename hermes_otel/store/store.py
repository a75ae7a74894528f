"""The database in the state folder: its one writer, and connections for everyone else."""

import logging
import os
import secrets
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from hermes_otel.model.errors import InputError
from hermes_otel.model.health import Health
from hermes_otel.store import batch as batches
from hermes_otel.store import folder, migrations
from hermes_otel.store.damage import DamageCheck, move_aside
from hermes_otel.store.errors import StoreCorrupt, StoreFull, translated
from hermes_otel.store.incidents import group_released_findings
from hermes_otel.store.retention import Retention
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.transactions import BUSY_TIMEOUT_S, WAL_BYTES, Wal, transaction

DATABASE = "sidecar.db"

log = logging.getLogger(__name__)


def connect(state_dir: Path) -> sqlite3.Connection:
    """A connection for one thread. It commits each statement, unless inside `transaction`."""
    db = _connect(state_dir, "mode=rw")
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute(f"PRAGMA journal_size_limit = {2 * WAL_BYTES}")
    except sqlite3.Error:
        db.close()
        raise
    return db


def _connect(state_dir: Path, mode: str) -> sqlite3.Connection:
    uri = f"{(state_dir / DATABASE).absolute().as_uri()}?{mode}"
    return sqlite3.connect(uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None)


def open_for_incidents(state_dir: Path) -> sqlite3.Connection:
    """As `open_readonly`. A store of format 1 is left as it is, and grouped in memory."""
    stored = open_readonly(state_dir)
    if migrations.version_of(stored) > 1:
        return stored
    with closing(stored):
        db = sqlite3.connect(":memory:", isolation_level=None)
        migrations.migrate(db)
        rows = stored.execute("SELECT * FROM findings")
        db.executemany(
            f"INSERT INTO findings VALUES (?{', ?' * (len(rows.description) - 1)})", rows
        )
        group_released_findings(db, spans_from=stored)
    return db


def open_readonly(state_dir: Path) -> sqlite3.Connection:
    """The store of a sidecar that may be running. Only one from a newer release is refused."""
    if not os.access(state_dir / DATABASE, os.R_OK):
        if os.path.exists(state_dir / DATABASE) or (  # noqa: PTH110 (Path.exists can raise)
            os.path.isdir(state_dir) and not os.access(state_dir, os.X_OK)  # noqa: PTH112
        ):
            raise InputError(f"cannot read {state_dir}. Run this as the sidecar's own user.")
        raise InputError(
            f"there is no store in {state_dir}. Start 'hermes-otel run', or check --state-dir."
        )
    try:
        _checked_version(state_dir)
    except StoreFull as error:
        raise InputError(
            f"cannot read the store in {state_dir}: {error.__cause__}. Check the disk."
        ) from None
    # On a read-only mount SQLite cannot make the files that a reader of a WAL needs.
    frozen = not os.access(state_dir, os.W_OK) and not _has_wal(state_dir)
    return _connect(state_dir, "immutable=1" if frozen else "mode=ro")


def _has_wal(state_dir: Path) -> bool:
    return (state_dir / f"{DATABASE}-wal").exists()


def _checked_version(state_dir: Path) -> int:
    """The store's version, read without writing. A newer one than ours is refused."""
    mode = "mode=ro" if _has_wal(state_dir) else "immutable=1"
    with translated(), closing(_connect(state_dir, mode)) as db:
        version = migrations.version_of(db)
        if version > migrations.newest_version():
            raise InputError(
                f"the store in {state_dir} was written by a newer hermes-otel (schema {version}; "
                f"this one knows {migrations.newest_version()}). "
                "Upgrade, or choose another --state-dir."
            )
        (has_tables,) = db.execute("SELECT EXISTS (SELECT 1 FROM sqlite_master)").fetchone()
    if version < 0 or bool(has_tables) != bool(version):
        raise StoreCorrupt
    return version


class Store:
    """The writer. Other threads and commands read through their own `connect`."""

    def __init__(self, state_dir: Path, settings: StoreSettings, health: Health) -> None:
        self.state_dir = state_dir
        self._settings = settings
        self._health = health
        self._wal = Wal(state_dir / f"{DATABASE}-wal")
        self._inspector = DamageCheck(health.counts)
        self._history_ts = 0.0
        self._lock = folder.claim(state_dir)
        try:
            try:
                self._db = self._open()
            except StoreCorrupt:
                self._db = self._start_over()
        except BaseException:
            self._lock.close()
            raise

    def commit(self, batch: batches.Batch) -> batches.Stored:
        """Cursors, open work, spans and the outbox advance together, or not at all."""
        with translated():
            self._wal.keep_small(self._db)  # first, so that an error means nothing was written
            with transaction(self._db):
                stored = batches.write(self._db, batch)
        if self._health.catching_up:
            self._history_ts = time.time()
        return stored

    def progress(self, home: str) -> dict[str, bytes]:
        with translated():
            return dict(self._db.execute("SELECT key, state FROM progress WHERE home = ?", (home,)))

    def is_nearly_full(self) -> bool:
        with translated():
            return Retention(self._db, self._settings, self._health).share_used() > 0.9

    def prune(self, now: float) -> None:
        """Drop what is too old or too much, and give the space back."""
        with translated():
            self._inspector.inspect(self._db, now)
            # On a full disk, the room that the log already has is all there is to delete with.
            self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            Retention(self._db, self._settings, self._health).apply(now, self._history_ts)
            self._wal.empty(self._db)
            self._db.execute("PRAGMA shrink_memory")

    def set_aside(self) -> None:
        """Replace a damaged database with an empty one. Close every other connection first."""
        self._db.close()
        self._db = self._start_over()

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    def _open(self) -> sqlite3.Connection:
        path = self.state_dir / DATABASE
        with folder.writable(self.state_dir):
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its other files the same mode
            _checked_version(self.state_dir)
            path.chmod(0o600)
        with translated():
            db = connect(self.state_dir)
            try:
                _prepare(db)
            except BaseException:
                db.close()
                raise
        return db

    def _start_over(self) -> sqlite3.Connection:
        with folder.writable(self.state_dir):
            kept = move_aside(self.state_dir / DATABASE)
        self._health.counts["store_rebuilds"] += 1
        log.error(
            "The store was damaged, and is now %s. A new one is being built from Hermes' files; "
            "what Hermes no longer has is lost. Check the disk.",
            kept,
        )
        return self._open()


def _prepare(db: sqlite3.Connection) -> None:
    if migrations.version_of(db) == 0:  # neither can be changed once there is a table
        db.execute("PRAGMA page_size = 16384")
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA cache_size = -8192")  # KiB
    migrations.migrate(db)
    with transaction(db):
        group_released_findings(db, spans_from=db)
    db.execute(
        "INSERT OR IGNORE INTO meta VALUES ('store_id', ?), ('first_start_ts', ?)",
        (secrets.token_hex(8), time.time()),
    )
    # Each home that is still followed gives its own again. A full disk must not stop the start.
    with suppress(sqlite3.OperationalError):
        db.execute("DELETE FROM open_spans")
