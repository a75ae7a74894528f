"""The `messages` table of `state.db`, as a stream of rows without the copies."""

from collections import Counter

from msgspec import Struct

from hermes_otel.feed.buffer import RewindingBuffer
from hermes_otel.hermes.copies.rows import CopyFilter
from hermes_otel.hermes.rows import to_row
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Row
from hermes_otel.sources.connection import Record, size_of
from hermes_otel.sources.database import Database
from hermes_otel.sources.shortening import Ends

_FEWEST, _MOST = 16, 2000
_OUTLINE_ROWS = 500
_NUMBER = (float, int)
_ONE_TRANSACTION_S = 1e-3
_LARGEST_TRANSACTION_CHARS = 4 << 20


class RowsState(Struct):
    last_id: int = 0
    last_ts: float | None = None  # of that row, by which a different database is told
    newest_ts: float = 0.0
    caught_up: bool = False


class Rows(RewindingBuffer[Row]):
    def __init__(
        self, db: HermesDb, file: Database, state: RowsState, counts: Counter[str]
    ) -> None:
        super().__init__()
        self._db, self._file, self._counts, self._name = db, file, counts, file.path
        self._read = state  # as of the last row read, which may not have been taken yet
        self._copies: CopyFilter | None = None
        self._limit = _FEWEST
        self._newest_taken = state.newest_ts
        self._shortened: set[int] = set()  # the ids of huge rows, until they are counted
        self.backlog = 0

    @property
    def more(self) -> bool:
        return self.backlog > 0

    def skip_to(self, last_id: int) -> None:
        """Never backwards."""
        if last_id > self._read.last_id:
            self._read = RowsState(last_id)

    def fill(self) -> None:
        """Only when it is empty. May raise DatabaseError, and loses nothing then."""
        self._db.check()
        last_id = self._db.last_id()
        self._notice_replacement(last_id)
        read = self._read
        if self._copies is None:
            outline = self._db.outline(read.last_id, _OUTLINE_ROWS)
            self._copies = CopyFilter(self._db, outline)
        records, at_end = self._whole_transactions(read.last_id, last_id)
        self._db.load_sessions({str(record[1]) for record in records})
        if len(records) > _FEWEST:  # a few take less time than opening the file again would
            self._file.release()
        rows, newest = [], read.newest_ts
        for record in records:
            if row := to_row(record, newest):
                rows.append(row)
                newest = row.ts if row.ts > newest else newest
        self.put(self._copies.originals(rows))
        reached = records[-1][0] if records else read.last_id
        if shortened := {row_id for row_id in self._shortened if row_id <= reached}:
            self._counts["huge_messages_shortened"] += len(shortened)
            self._shortened -= shortened
        if read.caught_up and (missing := reached - read.last_id - len(records)):
            problem = f"{missing} messages were deleted from {self._name} before they were read"
            warn_and_count(self._counts, "rows_deleted_unread", problem, missing)
        self._newest_taken = read.newest_ts
        last_ts = _stamp(records[-1][3]) if records else read.last_ts
        self._read = RowsState(reached, last_ts, newest, read.caught_up or at_end)
        self.backlog = 0 if at_end else max(1, last_id - reached)
        self._limit = min(_MOST, self._limit * 4)

    def state(self) -> RowsState:
        """As of the last row that was taken."""
        if not self.events:
            return self._read
        newest = max(self._newest_taken, self.times[0] - _ONE_TRANSACTION_S)
        return RowsState(self.events[0].id - 1, None, newest, self._read.caught_up)

    def _whole_transactions(self, after_id: int, last_id: int) -> tuple[list[Record], bool]:
        """Reads on while the last rows look like part of a batch of copies.

        Only the start of a batch must not be parted from the rest, so a huge one is cut.
        """
        records, at_end = self._page(after_id, last_id, self._limit)
        room = _LARGEST_TRANSACTION_CHARS
        while not at_end and room > 0:
            following, at_end = self._page(records[-1][0], last_id, _FEWEST)
            newest = max([one[3] for one in records if isinstance(one[3], _NUMBER)], default=0.0)
            for record in following:
                later = (_stamp(record[3]) or 0.0) > newest + _ONE_TRANSACTION_S
                if later or record[1] != records[-1][1]:
                    return records, False
                records.append(record)
                room -= size_of(record) + 200
        return records, at_end

    def _page(self, after_id: int, last_id: int, limit: int) -> tuple[list[Record], bool]:
        records, complete = self._db.records_between(after_id, last_id, limit)
        if len(records) == 1 and Ends in map(type, records[0]):  # a huge row is a page by itself
            self._shortened.add(records[0][0])
        at_end = not records or records[-1][0] == last_id or (complete and len(records) < limit)
        return records, at_end

    def _notice_replacement(self, last_id: int) -> None:
        read = self._read
        found = self._db.outline(read.last_id, 1) if read.last_ts is not None else []
        altered = any(row_id == read.last_id and ts != read.last_ts for row_id, _, ts in found)
        if last_id < read.last_id or altered:
            self._read = RowsState(self._db.last_id_by(read.newest_ts), None, read.newest_ts)
            self._copies = None
            self._db.forget_rows()
            warn_and_count(
                self._counts,
                "database_replaced",
                f"{self._name} was replaced or restored; reading on from its first newer message",
            )


def _stamp(value: object) -> float | None:
    return float(value) if isinstance(value, _NUMBER) else None
