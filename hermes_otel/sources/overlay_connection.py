"""Read a database through an overlay, page by page: no copy, no shared memory, no write.

Python's own SQLite cannot be given a virtual file system, so this one is APSW's.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import apsw

from hermes_otel.sources.connection import NO_LIMIT, Blob, Connection, Record, ValueTooLongError
from hermes_otel.sources.overlay import Overlay

_numbers = count()


class _File:
    """The calls that SQLite makes on an immutable file."""

    def __init__(self, database: int, other: int | None, overlay: Overlay) -> None:
        self._database, self._other, self._overlay = database, other, overlay

    def xRead(self, amount: int, offset: int) -> bytes:  # noqa: N802
        size = self._overlay.page_size
        at = self._overlay.offsets.get(offset // size + 1) if size else None
        if at is None or self._other is None:
            return os.pread(self._database, amount, offset)
        return os.pread(self._other, amount, at + offset % size)

    def xFileSize(self) -> int:  # noqa: N802
        if self._overlay.page_count is None:
            return os.fstat(self._database).st_size
        return self._overlay.page_count * self._overlay.page_size

    def xDeviceCharacteristics(self) -> int:  # noqa: N802
        return apsw.SQLITE_IOCAP_IMMUTABLE

    def xFileControl(self, operation: int, pointer: int) -> bool:  # noqa: N802
        return False

    def xSectorSize(self) -> int:  # noqa: N802
        return 4096

    def xUnlock(self, level: int) -> None:  # noqa: N802
        pass

    def xClose(self) -> None:  # noqa: N802
        pass


class _FileSystem(apsw.VFS):
    def __init__(self, file: _File) -> None:
        self.name, self._file = f"overlay-{next(_numbers)}", file
        super().__init__(self.name, "")

    def xOpen(self, name: object, flags: list[int]) -> apsw.VFSFile:  # noqa: N802
        flags[1] = apsw.SQLITE_OPEN_READONLY
        return self._file  # type: ignore[return-value]


class OverlayConnection(Connection):
    def __init__(self, database: int, other: int | None, overlay: Overlay) -> None:
        """Both are descriptors, which stay the caller's."""
        self._files = _FileSystem(_File(database, other, overlay))
        with _as_sqlite3_errors():
            flags = apsw.SQLITE_OPEN_READONLY
            self._apsw = apsw.Connection("/overlay", flags=flags, vfs=self._files.name)
            self._apsw.execute("PRAGMA temp_store = MEMORY")

    def close(self) -> None:
        self._apsw.close(True)
        self._files.unregister()

    def _execute(self, sql: str, values: Sequence[object], limit: int) -> Iterator[Record]:
        self._apsw.limit(apsw.SQLITE_LIMIT_LENGTH, limit)
        with _as_sqlite3_errors():
            try:
                records = self._apsw.execute(sql, values)
                yield from list(records) if limit == NO_LIMIT else records
            except (apsw.TooBigError, UnicodeDecodeError):
                if limit != NO_LIMIT:
                    raise ValueTooLongError from None
                yield from self._with_bad_text(sql, values)

    def _with_bad_text(self, sql: str, values: Sequence[object]) -> Iterator[Record]:
        cursor = self._apsw.execute(sql, values)
        names = [f"c{number}" for number in range(len(cursor.get_description()))]
        fields = (f"iif(typeof({name}) = 'text', cast({name} AS BLOB), {name})" for name in names)
        sql = f"WITH found({', '.join(names)}) AS ({sql}) SELECT {', '.join(fields)} FROM found"
        for record in self._apsw.execute(sql, values):
            yield tuple(v.decode(errors="replace") if isinstance(v, bytes) else v for v in record)

    def _blob(self, table: str, column: str, rowid: int) -> Blob:
        return self._apsw.blob_open("main", table, column, rowid, False)

    def _text(self, table: str, column: str, rowid: int) -> str:
        with _as_sqlite3_errors():
            return super()._text(table, column, rowid)


@contextmanager
def _as_sqlite3_errors() -> Iterator[None]:
    try:
        yield
    except apsw.Error as error:
        same = sqlite3.DatabaseError(str(error))
        same.sqlite_errorname = str(apsw.mapping_result_codes.get(getattr(error, "result", 0)))
        raise same from None
