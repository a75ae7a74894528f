"""Which pages of a database are superseded by its WAL or its rollback journal.

SQLite would have to write to the folder to find that out. The formats are at
sqlite.org/fileformat2.html.
"""

import os
import struct
from collections.abc import Iterator

JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_WAL_HEADER, _FRAME_HEADER = 32, 24
_WAL_MAGIC = 0x377F0682  # with the last bit set, checksums are big-endian


class Overlay:
    def __init__(self, page_size: int = 0) -> None:
        self.page_size = page_size
        self.offsets: dict[int, int] = {}  # by page number: where the other file holds that page
        self.page_count: int | None = None  # of the database, if the other file says


class WalOverlay(Overlay):
    """The committed pages. It is kept between reads, so that each frame is looked at once."""

    def __init__(self, header: bytes) -> None:
        whole = len(header) == _WAL_HEADER and int.from_bytes(header[:4]) & ~1 == _WAL_MAGIC
        super().__init__(int.from_bytes(header[8:12]) if whole else 0)
        self.header = header
        self._end = _WAL_HEADER  # of the last commit

    @classmethod
    def updated(cls, known: "WalOverlay | None", wal: int) -> "WalOverlay":
        header = wal_header(wal)
        if known is None or known.header != header or os.fstat(wal).st_size < known._end:
            known = cls(header)
        if known.page_size:
            known._read_on(wal)
        return known

    def _read_on(self, wal: int) -> None:
        frame_size = _FRAME_HEADER + self.page_size
        frames, commits = [], []
        for at in range(self._end, os.fstat(wal).st_size - frame_size + 1, frame_size):
            header = os.pread(wal, _FRAME_HEADER, at)
            if header[8:16] != self.header[16:24]:
                break  # left from before the WAL was started again
            page, page_count = struct.unpack_from(">II", header)
            frames.append((page, at))
            if page_count:
                commits.append((len(frames), at, page_count))
        # Frames are written in order, so only the last commits can be torn.
        while commits and not self._is_sound(wal, commits[-1][1]):
            commits.pop()
        if commits:
            count, at, self.page_count = commits[-1]
            self.offsets.update((page, at + _FRAME_HEADER) for page, at in frames[:count])
            self._end = at + frame_size

    def _is_sound(self, wal: int, at: int) -> bool:
        frame = os.pread(wal, _FRAME_HEADER + self.page_size, at)
        if len(frame) < _FRAME_HEADER + self.page_size:
            return False
        before = 24 if at == _WAL_HEADER else at - self.page_size - 8
        first, second = struct.unpack(">II", os.pread(wal, 8, before).ljust(8))
        order = ">II" if self.header[3] & 1 else "<II"
        for left, right in struct.iter_unpack(order, frame[:8] + frame[_FRAME_HEADER:]):
            first = (first + left + second) & 0xFFFFFFFF
            second = (second + right + first) & 0xFFFFFFFF
        return struct.pack(">II", first, second) == frame[16:24]


def wal_header(wal: int) -> bytes:
    """It changes whenever the WAL is started again."""
    return os.pread(wal, _WAL_HEADER, 0)


def journal_overlay(journal: int) -> Overlay:
    """The pages as they were before the transaction that is unfinished."""
    header = os.pread(journal, 28, 0)
    if len(header) < 28 or not header.startswith(JOURNAL_MAGIC):
        return Overlay()
    page_count, sector, page_size = struct.unpack_from(">III", header, 16)
    if not sector or not page_size:
        return Overlay()
    overlay = Overlay(page_size)
    overlay.page_count = page_count
    for page, at in _journal_records(journal, sector, page_size):
        overlay.offsets.setdefault(page, at)
    return overlay


def _journal_records(journal: int, sector: int, page_size: int) -> Iterator[tuple[int, int]]:
    at = 0
    while len(header := os.pread(journal, 16, at)) == 16 and header.startswith(JOURNAL_MAGIC):
        count, nonce = struct.unpack_from(">II", header, 8)
        at += sector
        for _ in range(count):
            record = os.pread(journal, page_size + 8, at)
            checksum = (nonce + sum(record[page_size - 196 : 4 : -200])) & 0xFFFFFFFF
            if len(record) < page_size + 8 or checksum != int.from_bytes(record[-4:]):
                return
            yield int.from_bytes(record[:4]), at + 4
            at += page_size + 8
        at = -(-at // sector) * sector
