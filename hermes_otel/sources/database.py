"""Query a SQLite database of Hermes' without writing to its folder or getting in its way."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hermes_otel.sources.access import DatabaseAccess

# The bytes that SQLite locks to say "I have this file open" (sqlite.org/lockingv3.html).
_SHARED_START, _SHARED_LENGTH = 0x40000002, 510
_TRIES = 3
# File times are coarse, so a file that changed this recently may change again unnoticed.
_UNSETTLED_S = 1.0
_STALE_JOURNAL_S = 5.0

Signature = tuple[int, int, int] | None
Record = tuple[Any, ...]
Query = Callable[[str, Sequence[object]], list[Record]]


class DatabaseError(Exception):
    """The message gives the cause and the remedy."""


class DatabaseBusyError(DatabaseError):
    """Hermes is writing. It is worth trying again soon."""


class Database:
    def __init__(self, path: Path, access: DatabaseAccess, copies: Path | None = None) -> None:
        """A copy, where one is needed, is kept under `copies`, or else in a temporary folder."""
        self.path = path
        self._access, self._copies = access, copies
        self._wal, self._shm, self._journal = (
            Path(f"{os.path.realpath(path)}-{suffix}") for suffix in ("wal", "shm", "journal")
        )
        self._connection: sqlite3.Connection | None = None
        self._guard: int | None = None
        self._unlocked: Signature = None  # the file as it was, while it is read without a lock
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        self._copied: list[Signature] = [None, None, None]

    @property
    def wanted(self) -> bool:
        return self._access != "off"

    def exists(self) -> bool:
        signature = _signature(self.path) if self.wanted else None
        return signature is not None and signature[1] > 0

    def version(self) -> object:
        """Equal to an earlier answer only if nothing has been written since."""
        now = (_signature(self.path), _signature(self._wal))
        recent = any(abs(time.time() - part[2] / 1e9) < _UNSETTLED_S for part in now if part)
        return object() if recent else now

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Record]:
        for _ in range(_TRIES):
            try:
                records = _fetch(self._connection or self._connect(), sql, parameters)
            except sqlite3.Error as error:
                torn = self._was_written_meanwhile()
                self.release()
                if not torn:
                    raise self._explained(error) from None
            except OSError as error:
                self.release()
                if not isinstance(error, BlockingIOError | FileNotFoundError):
                    raise DatabaseError(
                        f"cannot read {self.path}: {error.strerror}. Run as Hermes' own user."
                    ) from None
            else:
                if not self._was_written_meanwhile():
                    return records
                self.release()
        raise DatabaseBusyError(f"{self.path} is being written. Try again.")

    def release(self) -> None:
        """Call after each round of queries: an open connection holds back Hermes' clean-up."""
        if self._connection is not None:
            self._connection.close()
        if self._guard is not None:
            os.close(self._guard)
        self._connection = self._guard = self._unlocked = None

    def close(self) -> None:
        self.release()
        if self._copy is not None:
            self._copy.cleanup()
        self._copy, self._copied = None, [None, None, None]

    def _connect(self) -> sqlite3.Connection:
        path, mode = self._choose()
        self._connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?{mode}", uri=True, timeout=0.05, isolation_level=None
        )
        return self._connection

    def _choose(self) -> tuple[Path, str]:
        journal = _signature(self._journal)
        if journal and journal[1] and time.time() - journal[2] / 1e9 < _STALE_JOURNAL_S:
            raise BlockingIOError
        # SQLite could only read these by changing the folder: it is left to do so in a copy.
        if self._access == "copy" or (journal and journal[1]):
            return self._fresh_copy(), "mode=rw" if journal else "mode=ro"
        if self._wal.exists():
            # Were Hermes to close just now and delete its WAL, we would make a new one. It leaves
            # the WAL alone while anyone holds the lock that every reader takes, so take it first.
            self._guard = os.open(self.path, os.O_RDONLY)
            fcntl.lockf(self._guard, fcntl.LOCK_SH | fcntl.LOCK_NB, _SHARED_LENGTH, _SHARED_START)
            if self._wal.exists() and self._shm.exists():
                return self.path, "mode=ro"
            self.release()
            if (wal := _signature(self._wal)) and wal[1]:
                return self._fresh_copy(), "mode=ro"
        self.path.open("rb").close()  # for the reason, if it is closed to us
        self._unlocked = _signature(self.path)
        return self.path, "mode=ro&immutable=1"

    def _was_written_meanwhile(self) -> bool:
        return self._unlocked is not None and _signature(self.path) != self._unlocked

    def _fresh_copy(self) -> Path:
        if self._copy is None:
            if self._copies is not None:
                self._copies.mkdir(mode=0o700, exist_ok=True)
            self._copy = tempfile.TemporaryDirectory(dir=self._copies)
        copy = Path(self._copy.name) / "state.db"
        originals = {"": self.path, "-wal": self._wal, "-journal": self._journal}
        wanted = [_signature(original) for original in originals.values()]
        before, self._copied = self._copied, [None, None, None]
        for (suffix, original), was, now in zip(originals.items(), before, wanted, strict=True):
            if now is None:
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
            elif now != was:
                shutil.copyfile(original, f"{copy}{suffix}")
        Path(f"{copy}-shm").unlink(missing_ok=True)
        # A WAL that grew meanwhile is still whole up to its last commit. A changed database is not.
        if _signature(self.path) != wanted[0]:
            raise BlockingIOError
        self._copied = wanted
        return copy

    def _explained(self, error: sqlite3.Error) -> DatabaseError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")):
            return DatabaseBusyError(f"{self.path} is locked. Try again when Hermes has done.")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return DatabaseError(
                f"{self.path} is corrupt ({error}). Restore it from a backup, or read the logs"
                " alone with --database off."
            )
        return DatabaseError(
            f"cannot read {self.path}: {error}. Run as Hermes' own user; on Docker Desktop or NFS,"
            " use --database copy."
        )


def _fetch(connection: sqlite3.Connection, sql: str, parameters: Sequence[object]) -> list[Record]:
    try:
        return connection.execute(sql, parameters).fetchall()
    except sqlite3.OperationalError as error:
        if "decode" not in str(error):
            raise
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection.execute(sql, parameters).fetchall()


def _signature(path: Path) -> Signature:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
