"""Find log files, and know each one again whatever it has been renamed to.

A file is known by a hash of its opening bytes. Names change at rotation, and inodes are reused.
"""

import hashlib
import os
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct

from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.sources.decoding import open_decoded
from hermes_otel.sources.errors import unreadable

_HEAD_BYTES = 1024
# A file that has gone may come back, as when a mount returns. It must not be read twice then.
_REMEMBERED = 16

# Making and hashing a Path costs more than the system calls of a scan.
_path = lru_cache(maxsize=4096)(Path)


class LogNames(NamedTuple):
    pattern: re.Pattern[str]  # of a log or its backup; the first group is the family
    main: str  # the family that has every record
    backups_setting: str  # the writer's setting for how many backups it keeps


class Cursor(Struct):
    family: str  # the name that the file had when it was written, before any rotation
    head_size: int
    head_hash: str
    offset: int = 0  # in the decoded stream; never inside a record
    finished_size: int = -1  # the file's size when `offset` was last at its end
    active: bool = False  # it had its family's name when last seen


class _Stat(NamedTuple):
    inode: int
    size: int
    modified: float


class LogFile:
    """Reads one file onwards from its cursor. Its reader moves the cursor, later."""

    def __init__(self, cursor: Cursor, path: Path, stat: _Stat) -> None:
        self.cursor, self.path, self.stat = cursor, path, stat
        self.position = cursor.offset
        self.drained_size = cursor.finished_size
        self._converted: BinaryIO | None = None  # cannot seek, so it stays open between reads

    @property
    def unread(self) -> bool:
        return self.stat.size != self.drained_size

    def read(self, limit: int) -> bytes:
        stream = self._converted or self._open_at(self.position)
        if stream is None:
            return b""
        try:
            data = stream.read(limit)
        except OSError:
            self.drained_size, self._converted = self.stat.size, None
            stream.close()
            raise
        self.position += len(data)
        if len(data) < limit:
            self.drained_size = self.stat.size
        self._converted = stream if self.unread and not stream.seekable() else None
        if self._converted is None:
            stream.close()
        return data

    def peek(self, limit: int) -> bytes:
        """The next bytes, without moving on."""
        return self.read_at(self.position, limit) if self.unread else b""

    def read_at(self, offset: int, limit: int) -> bytes:
        if (stream := self._open_at(offset)) is None:
            return b""
        with stream:
            return stream.read(limit)

    @property
    def is_plain(self) -> bool:
        """Whether an offset in the file is one in its text."""
        return _is_plain(self.path)

    def skip_to(self, offset: int) -> None:
        """Never backwards."""
        if offset >= self.stat.size:
            self.drained_size = self.stat.size
        self.position = max(self.position, offset)

    def close(self) -> None:
        if self._converted is not None:
            self._converted.close()
            self._converted = None

    def _open_at(self, offset: int) -> BinaryIO | None:
        """None if the file has been renamed since the last scan."""
        try:
            stream = open_decoded(self.path)
            if self.path.stat().st_ino != self.stat.inode:
                stream.close()
                return None
        except FileNotFoundError:
            return None
        if stream.seekable():
            stream.seek(offset)
        else:
            while offset > 0 and (skipped := stream.read(min(offset, 1 << 20))):
                offset -= len(skipped)
        return stream


class LogFolder:
    def __init__(
        self, path: Path | None, names: LogNames, cursors: list[Cursor], counts: Counter[str]
    ) -> None:
        self.path, self._names, self._counts = path, names, counts
        self.files: list[LogFile] = []
        self._unreadable: dict[Path, str] = {}
        self._gone = cursors
        self._listing: dict[Path, _Stat] | None = None

    @property
    def cursors(self) -> list[Cursor]:
        return self._gone + [file.cursor for file in self.files]

    @property
    def problem(self) -> str | None:
        """Why the log that is being written cannot be read. Without a backup we can still see."""
        current = (
            why
            for path, why in self._unreadable.items()
            if self._is_current(path, self._names.main)
        )
        return next(current, None)

    def scan(self) -> bool:
        """Bring `files` up to date, oldest first. False if nothing changed. May raise OSError."""
        listing = self._list()
        if listing == self._listing:
            return False
        unchanged = {(file.path, file.stat): file for file in self.files}
        heads = self._heads(
            [path for path, stat in listing.items() if (path, stat) not in unchanged]
        )
        if _inodes(self._list()) != _inodes(listing):
            return True  # a rotation is under way: a file could be missed, or taken for another
        files = [unchanged[entry] for entry in listing.items() if entry in unchanged]
        # The largest first: of a file and a copy of it, the fuller is the one to read.
        for path in sorted(heads, key=lambda path: -listing[path].size):
            if heads[path] and (file := self._recognise(path, listing[path], heads[path], files)):
                files.append(file)
        kept = [file.cursor for file in files]
        self._retire([file for file in self.files if not any(file.cursor is c for c in kept)])
        self.files = sorted(files, key=lambda file: _age(file, self._names.main), reverse=True)
        self._listing = None if self._unreadable else listing
        return True

    def _heads(self, paths: list[Path]) -> dict[Path, bytes]:
        """A file that cannot be read is reported, and holds up no other."""
        heads, problems = {}, {}
        for path in paths:
            try:
                with open_decoded(path) as stream:
                    heads[path] = stream.read(_HEAD_BYTES)
            except FileNotFoundError:
                continue
            except OSError as error:
                problems[path] = unreadable(path, error)
                if problems[path] != self._unreadable.get(path):
                    warn_and_count(self._counts, "unreadable_files", problems[path])
        self._unreadable = problems
        return heads

    def _list(self) -> dict[Path, _Stat]:
        if self.path is None:
            return {}
        if self.path.is_file():
            return {self.path: _stat(self.path.stat())}
        listing = {}
        with os.scandir(self.path) as entries:
            for entry in entries:
                if self._names.pattern.fullmatch(entry.name) and entry.is_file():
                    try:
                        listing[_path(entry.path)] = _stat(entry.stat())
                    except FileNotFoundError:
                        continue
        return listing

    def _recognise(
        self, path: Path, stat: _Stat, head: bytes, taken: list[LogFile]
    ) -> LogFile | None:
        named = self._names.pattern.fullmatch(path.name)
        family = named[1] if named and path != self.path else self._names.main
        matches = [
            cursor
            for cursor in (*self.cursors, *(file.cursor for file in taken))
            if cursor.family == family and cursor.head_hash == _hash(head[: cursor.head_size])
        ]
        cursor = max(matches, key=lambda c: c.head_size, default=Cursor(family, 0, ""))
        if any(file.cursor is cursor for file in taken):
            return None
        cursor.head_size, cursor.head_hash = len(head), _hash(head)
        cursor.active = self._is_current(path, family)
        self._gone = [other for other in self._gone if other is not cursor]
        file = next((file for file in self.files if file.cursor is cursor), None)
        if file is None:
            file = LogFile(cursor, path, stat)
        if stat.inode != file.stat.inode:
            file.close()
        file.path, file.stat = path, stat
        if stat.size < file.position and _is_plain(path):
            warn_and_count(
                self._counts, "log_gaps", f"{path} was cut short; reading on from its new end"
            )
            cursor.offset = cursor.finished_size = stat.size
            file = LogFile(cursor, path, stat)
        return file

    def _is_current(self, path: Path, family: str) -> bool:
        return path.name == family or path == self.path

    def _retire(self, files: list[LogFile]) -> None:
        for file in files:
            file.close()
            file.cursor.active |= file.unread
            file.drained_size = file.stat.size
            self._gone.append(file.cursor)
        for cursor in self._gone:
            if cursor.active and cursor.family == self._names.main and not self._unreadable:
                warn_and_count(
                    self._counts,
                    "log_gaps",
                    f"a log in {self.path} was emptied or rotated away; any lines written to it"
                    f" since it was last read are lost. Raise {self._names.backups_setting} if this"
                    " recurs.",
                )
            cursor.active = False
        del self._gone[:-_REMEMBERED]


def _stat(stat: os.stat_result) -> _Stat:
    return _Stat(stat.st_ino, stat.st_size, stat.st_mtime)


def _inodes(listing: dict[Path, _Stat]) -> dict[Path, int]:
    return {path: stat.inode for path, stat in listing.items()}


def _is_plain(path: Path) -> bool:
    with open_decoded(path) as stream:
        return stream.seekable()


def _hash(head: bytes) -> str:
    return hashlib.blake2b(head, digest_size=8).hexdigest()


def _age(file: LogFile, main: str) -> tuple[bool, int]:
    """Orders the main log before the others, and a family's backups from old to new."""
    suffix = file.path.name.removeprefix(file.cursor.family).removesuffix(".gz")
    number = int(suffix[1:]) if suffix[1:].isdigit() else 0
    return file.cursor.family == main, 10**10 - number if suffix.startswith("-") else number
