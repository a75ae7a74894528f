"""Query another program's SQLite database without writing to its folder or getting in its way.

A database with a live WAL is read as any reader would. Any other is read with no lock at all, and
a result counts only if the file did not change meanwhile, or if a second read gives the same.
"""

import fcntl
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from operator import eq
from pathlib import Path
from typing import TypeVar

from hermes_otel.model.errors import AS_OWNER
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.sources.connection import Connection, Record, RecordPage, Selection
from hermes_otel.sources.errors import unreadable
from hermes_otel.sources.overlay import (
    JOURNAL_MAGIC,
    Overlay,
    WalOverlay,
    journal_overlay,
    wal_header,
)

T = TypeVar("T")
Signature = tuple[int, int, int] | None
Query = Callable[[str, Sequence[object]], list[Record]]

# The bytes that SQLite locks to say "I have this file open" (sqlite.org/lockingv3.html).
_SHARED_START, _SHARED_LENGTH = 0x40000002, 510
_CHANGE_COUNTER_AT = 24
_FEWEST_TRIES, _RETRY_FOR_S, _RETRY_PAUSE_S = 3, 0.1, 0.002
# File times are coarse, so a file that changed this recently may change again unnoticed.
_UNSETTLED_S = 1.0
_STALE_JOURNAL_S = 1.0
# The writer refuses repairs while another process has the file open.
_OPEN_SHARE, _LONGEST_REST_S, _MOST_OWED_S = 1 / 7, 0.5, 10.0
_MOST_CREDIT_S = 3.0  # of earlier rest, so that a short burst of reads needs none


# By file, for all its readers together: when it will have been closed for long enough.
_rested_at: defaultdict[Path, float] = defaultdict(float)


class DatabaseError(Exception):
    """The message gives the cause and the remedy."""


class DatabaseBusyError(DatabaseError):
    """It is being written. It is worth trying again soon."""


class Database:
    def __init__(self, path: Path, access: DatabaseAccess) -> None:
        self.path, self._access = path, access
        self._wal, self._shm, self._journal = (
            Path(f"{os.path.realpath(path)}-{suffix}") for suffix in ("wal", "shm", "journal")
        )
        self._held = ExitStack()
        self._connection: Connection | None = None
        self._is_unchanged: Callable[[], bool] = lambda: True
        self._wal_overlay: WalOverlay | None = None
        self._journal_overlay: tuple[Signature, Overlay] | None = None
        self._opened_at: float | None = None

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

    def query(
        self, sql: str, values: Sequence[object] = (), *, growing: bool = False
    ) -> list[Record]:
        return self._read(lambda one: one.query(sql, values), _no_lower if growing else eq)

    def page(self, selection: Selection) -> RecordPage:
        return self._read(lambda one: one.page(selection), eq)

    def release(self) -> None:
        """Call after each round of queries: an open file holds back the writer's clean-up."""
        if self._opened_at is not None:
            self._held.close()
            self._connection = None
            now = time.monotonic()
            owed = (now - self._opened_at) / _OPEN_SHARE
            rested_at = max(_rested_at[self.path], self._opened_at - _MOST_CREDIT_S) + owed
            _rested_at[self.path], self._opened_at = min(rested_at, now + _MOST_OWED_S), None

    def rest(self) -> None:
        """Call between the rounds of a long read, so that the file is closed most of the time."""
        self.release()
        time.sleep(max(0.0, min(_LONGEST_REST_S, _rested_at[self.path] - time.monotonic())))

    close = release

    def _read(self, read: Callable[[Connection], T], confirms: Callable[[T, T], bool]) -> T:
        unconfirmed: list[T] = []
        tries, give_up_at = 0, time.monotonic() + _RETRY_FOR_S
        while tries < _FEWEST_TRIES or time.monotonic() < give_up_at:
            tries += 1
            try:
                result = read(self._connect())
                if self._is_unchanged():
                    return result
                if unconfirmed and confirms(unconfirmed[0], result):
                    return unconfirmed[0]
                unconfirmed = [result]
            except sqlite3.Error as error:
                if self._is_unchanged():
                    self.release()
                    raise self._explained(error) from None
            except (BlockingIOError, FileNotFoundError):
                self.release()
                time.sleep(_RETRY_PAUSE_S)
            except OSError as error:
                self.release()
                raise DatabaseError(unreadable(self.path, error)) from None
        self.release()
        if _signature(self.path) is None:  # it went away in mid-read, and may come back
            raise DatabaseBusyError(f"{self.path} is not there. Check --home, or the mount.")
        raise DatabaseBusyError(f"{self.path} is being written without a pause. Try again.")

    def _connect(self) -> Connection:
        if self._connection is None or not self._is_unchanged():
            self.release()
            self._opened_at, self._is_unchanged = time.monotonic(), lambda: True
            self._connection = self._held.enter_context(closing(self._choose()))
        return self._connection

    def _choose(self) -> Connection:
        main = self._open(self.path)
        if self._wal.exists():
            # The writer deletes its WAL when it closes, unless someone holds the lock that every
            # reader takes. So take it first: then we neither make a new WAL nor hold a deleted one.
            self._lock(main)
            if self._access == "direct" and self._wal.exists() and self._shm.exists():
                return self._sqlite("mode=ro")
            return self._through_wal(main)
        before = self._state(main)
        self._is_unchanged = lambda: self._state(main) == before
        if not self._is_committing():
            return self._sqlite("mode=ro&immutable=1")
        signature = _signature(self._journal)
        if signature is None or abs(time.time() - signature[2] / 1e9) < _STALE_JOURNAL_S:
            raise BlockingIOError
        journal = self._open(self._journal)  # its writer has crashed, or is taking long
        if self._journal_overlay is None or self._journal_overlay[0] != signature:
            self._journal_overlay = signature, journal_overlay(journal)
        expected = before, signature
        self._is_unchanged = lambda: (self._state(main), _signature(self._journal)) == expected
        return _overlaid(main, journal, self._journal_overlay[1])

    def _through_wal(self, main: int) -> Connection:
        before, wal = self._state(main), self._open(self._wal)
        overlay = self._wal_overlay = WalOverlay.updated(self._wal_overlay, wal)
        # A WAL that has grown is still good up to our commit. A checkpoint changes the main file.
        self._is_unchanged = lambda: (
            (self._state(main), wal_header(wal)) == (before, overlay.header)
        )
        return _overlaid(main, wal, overlay)

    def _sqlite(self, mode: str) -> Connection:
        uri = f"{self.path.absolute().as_uri()}?{mode}"
        return Connection(sqlite3.connect(uri, uri=True, timeout=0.05, isolation_level=None))

    def _open(self, path: Path) -> int:
        descriptor = os.open(path, os.O_RDONLY)
        self._held.callback(os.close, descriptor)
        return descriptor

    def _lock(self, main: int) -> None:
        try:
            fcntl.lockf(main, fcntl.LOCK_SH | fcntl.LOCK_NB, _SHARED_LENGTH, _SHARED_START)
        except (BlockingIOError, PermissionError):
            raise BlockingIOError from None
        except OSError:
            return  # the mount has no locks

    def _is_committing(self) -> bool:
        """A journal gets its header just before the database itself is first written."""
        try:
            with self._journal.open("rb", buffering=0) as journal:
                return journal.read(len(JOURNAL_MAGIC)) == JOURNAL_MAGIC
        except FileNotFoundError:
            return False

    def _state(self, main: int) -> object:
        return _signature(self.path), os.pread(main, 4, _CHANGE_COUNTER_AT)

    def _explained(self, error: sqlite3.Error) -> DatabaseError:
        name = getattr(error, "sqlite_errorname", None) or "SQLITE_BUSY"
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")):
            return DatabaseBusyError(f"{self.path} is locked. Try again in a moment.")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return DatabaseError(
                f"{self.path} is corrupt ({error}). Restore it from a backup, or read the logs"
                " alone with --database off."
            )
        return DatabaseError(
            f"cannot read {self.path}: {error}. {AS_OWNER}; on Docker Desktop or NFS,"
            " use --database copy."
        )


def _overlaid(main: int, other: int, overlay: Overlay) -> Connection:
    from hermes_otel.sources.overlay_connection import OverlayConnection  # few homes need APSW

    return OverlayConnection(main, other, overlay)


def _no_lower(first: list[Record], second: list[Record]) -> bool:
    return bool((first[0][0] or 0) <= (second[0][0] or 0))


def _signature(path: Path) -> Signature:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
