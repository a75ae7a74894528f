"""An open SQLite database, and reads from it that are bounded in bytes."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import length_hint
from typing import Any, NamedTuple, Protocol

from hermes_otel.sources.shortening import Ends, spliced

Record = tuple[Any, ...]

LARGEST_VALUE_BYTES = 512 << 10  # of a longer one, only the two ends are read
_HEAD_BYTES, _TAIL_BYTES = 96 << 10, 32 << 10
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_PAGE_CHARS = 1 << 20
NO_LIMIT = 1_000_000_000


class Selection(NamedTuple):
    """A query whose result is read a page at a time."""

    table: str
    columns: Sequence[str]  # names, or "NULL"
    condition: str  # with its ORDER BY and LIMIT
    values: Sequence[object]
    fields: Sequence[str] | None = None  # SQL to select instead, to leave out what is not needed


class RecordPage(NamedTuple):
    records: list[Record]
    complete: bool  # or else the selection has more, beyond the last of these


class Reader(Protocol):
    def query(
        self, sql: str, values: Sequence[object] = (), *, growing: bool = False
    ) -> list[Record]:
        """For small results. `growing`: it is a maximum, so an earlier answer stays good."""

    def page(self, selection: Selection) -> RecordPage:
        """The first records, up to about a megabyte."""


class ValueTooLongError(Exception):
    """A value is longer than the limit, or cannot be decoded."""


class Blob(Protocol):
    def read(self, length: int = ..., /) -> bytes: ...
    def seek(self, offset: int, origin: int = ..., /) -> None: ...
    def tell(self) -> int: ...
    def close(self) -> None: ...


class Connection:
    """Raises sqlite3.Error."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def query(
        self, sql: str, values: Sequence[object] = (), *, growing: bool = False
    ) -> list[Record]:
        try:
            return list(self._execute(sql, values, NO_LIMIT))
        except sqlite3.OperationalError as error:
            if "decode" not in str(error):
                raise
        self._connection.text_factory = _decoded
        return list(self._execute(sql, values, NO_LIMIT))

    def page(self, selection: Selection) -> RecordPage:
        table, columns, condition, values, fields = selection
        sql = f"SELECT {', '.join(fields or columns)} FROM {table} WHERE {condition}"
        records: list[Record] = []
        chars = 0
        try:
            for record in self._execute(sql, values, LARGEST_VALUE_BYTES):
                records.append(record)
                chars += size_of(record)
                if chars > _PAGE_CHARS:
                    return RecordPage(records, False)
        except ValueTooLongError:
            if not records:
                first = f"SELECT rowid FROM (SELECT rowid FROM {table} WHERE {condition}) LIMIT 1"
                records = [self._one(table, columns, one) for (one,) in self.query(first, values)]
            return RecordPage(records, False)
        return RecordPage(records, True)

    def close(self) -> None:
        self._connection.close()

    def _execute(self, sql: str, values: Sequence[object], limit: int) -> Iterator[Record]:
        """SQLite refuses a value over the limit before it loads it."""
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limit)
        try:
            yield from self._connection.execute(sql, values)
        except (sqlite3.DataError, sqlite3.OperationalError) as error:
            refused = isinstance(error, sqlite3.DataError) or "decode" in str(error)
            if refused and limit != NO_LIMIT:
                raise ValueTooLongError from None
            raise

    def _blob(self, table: str, column: str, rowid: int) -> Blob:
        return self._connection.blobopen(table, column, rowid, readonly=True)

    def _one(self, table: str, columns: Sequence[str], rowid: int) -> Record:
        """A record of any size."""
        is_text = "typeof({0}) IN ('text', 'blob')"
        fields = (f"{is_text}, iif({is_text}, NULL, {{0}})".format(name) for name in columns)
        sql = f"SELECT {', '.join(fields)} FROM {table} WHERE rowid = ?"
        found = next(iter(self.query(sql, (rowid,))), None)
        if found is None:
            raise sqlite3.OperationalError("a row went while it was being read")
        return tuple(
            self._text(table, name, rowid) if textual else value
            for name, textual, value in zip(columns, found[::2], found[1::2], strict=True)
        )

    def _text(self, table: str, column: str, rowid: int) -> str:
        blob = self._blob(table, column, rowid)
        try:
            blob.seek(0, 2)
            size = blob.tell()
            blob.seek(0)
            if size <= LARGEST_VALUE_BYTES:
                return _decoded(blob.read())
            head = blob.read(_HEAD_BYTES)
            pieces = chain([head], iter(lambda: blob.read(_PAGE_CHARS), b""))
            chars = sum(map(_chars_in, pieces))
            blob.seek(size - _TAIL_BYTES)
            ends = Ends(spliced(head.decode(errors="ignore"), blob.read().decode(errors="ignore")))
            ends.whole_chars = chars
            return ends
        finally:
            blob.close()


def size_of(record: Record) -> int:
    return sum(map(length_hint, filter(None, record)))  # which is 0 for a number


def _chars_in(data: bytes) -> int:
    return len(data if data.isascii() else data.translate(None, _CONTINUATION_BYTES))


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace")
