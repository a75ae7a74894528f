"""What each destination has still to be sent."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Generic, NamedTuple

import msgspec
from msgspec import Struct

from hermes_otel.store import served
from hermes_otel.store.outbox_rows import LOG_RECORDS, OutboxTable, Record

FIRST_START_S = 86_400
BATCH_BYTES = 1_000_000  # as stored; well below gRPC's usual 4 MiB and Langfuse Cloud's 5 MB
_SERVED = "served"


class Window(NamedTuple):
    """How much history this run exports."""

    since_ts: float | None = None
    backfill: bool = False


class ExportBatch(Struct, Generic[Record]):
    seqs: list[int] = []
    times: list[float] = []
    records: list[Record] = []
    damaged: int = 0  # rows that have a seq but no record: SQLite keeps no checksums


class _Position(Struct):
    floor_ts: float  # a plain `run` passes over what is older
    address: str = ""
    # Each (floor, seq) says: every row up to seq that is no older than floor has been dealt with.
    sweeps: list[tuple[float, int]] = []
    # What the destination had from a store that has since been rebuilt.
    inherited: list[served.Stretch] = []


class Outbox(Generic[Record]):
    """One destination's place in one table. It moves only when told what became of a batch."""

    def __init__(
        self,
        db: sqlite3.Connection,
        state_dir: Path,
        destination: str,
        source: OutboxTable[Record],
        window: Window,
    ) -> None:
        self.source = source
        self._db = db
        self._key = (destination, source.table)
        self._file = state_dir / _SERVED / f"{destination}.{source.table}.json"
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        earlier = served.load(self._file)
        self._position = position = self._stored_position() or _first_position(earlier, window)
        if window.since_ts is not None:
            position.floor_ts = min(position.floor_ts, window.since_ts)
        self._served = served.Served(position.floor_ts, earlier.stretches if earlier else [])
        everything = window.backfill and window.since_ts is None
        self._floor = 0.0 if everything else position.floor_ts
        self._seq = max((seq for floor, seq in position.sweeps if floor <= self._floor), default=0)
        self._wanted, self._wanted_values = self._condition()
        self._needed = True
        self._counted_seq, self._backlog = self._seq, 0
        db.execute(
            "DELETE FROM set_aside WHERE destination = ? AND source = ? "
            f"AND seq NOT IN (SELECT seq FROM {source.table})",
            self._key,
        )
        # Retention spares the rows from this one on, until `release_set_aside`.
        self._first_spared: int | None = db.execute(
            "SELECT min(seq) FROM set_aside WHERE destination = ? AND source = ?", self._key
        ).fetchone()[0]
        self._unsaved = True
        self.save()

    def backlog(self) -> int:
        """Rows that wait. Each is counted once, so asking often is cheap."""
        newest = self._newest_seq()
        if newest > self._counted_seq:
            self._backlog += self._db.execute(
                f"SELECT count(*) FROM {self.source.table} "
                f"WHERE seq > ? AND seq <= ? AND {self._wanted}",
                (self._counted_seq, newest, *self._wanted_values),
            ).fetchone()[0]
            self._counted_seq = newest
        return self._backlog

    def next(self, limit: int) -> ExportBatch[Record]:
        """The oldest rows that wait. Unwanted rows before them are passed over for good."""
        self.backlog()
        self.save()  # nothing more leaves while what has left cannot be written down
        if self._counted_seq <= self._seq:
            return ExportBatch()
        batch = self._read(
            f"seq > ? AND seq <= ? AND {self._wanted}",
            (self._seq, self._counted_seq, *self._wanted_values),
            limit,
        )
        if not batch.seqs:
            self._backlog = 0
        self._move_to(batch.seqs[0] - 1 if batch.seqs else self._counted_seq)
        return batch

    def delivered(self, batch: ExportBatch[Record]) -> None:
        self._served.add(batch.times)
        self._backlog -= len(batch.seqs)
        self._move_to(batch.seqs[-1])

    def set_aside(self, batch: ExportBatch[Record]) -> None:
        (seq,) = batch.seqs
        self._db.execute("REPLACE INTO set_aside VALUES (?, ?, ?)", (*self._key, seq))
        self._backlog -= 1
        self._first_spared = self._first_spared or seq
        self._move_to(seq)

    def release_set_aside(self) -> None:
        """The receiver works and still refuses them, so retention need not wait for them."""
        self._unsaved |= self._first_spared is not None
        self._first_spared = None
        self.save()

    def next_set_aside(self, after_seq: int) -> ExportBatch[Record]:
        return self._read(
            """seq IN (SELECT seq FROM set_aside
                WHERE destination = ? AND source = ? AND seq > ? AND seq <= ?)""",
            (*self._key, after_seq, self._seq),
            1,
        )

    def count_set_aside(self) -> int:
        count: int = self._db.execute(
            f"SELECT count(*) FROM set_aside JOIN {self.source.table} USING (seq) "
            "WHERE destination = ? AND source = ?",
            self._key,
        ).fetchone()[0]
        return count

    def delivered_after_all(self, batch: ExportBatch[Record]) -> None:
        self._db.execute(
            "DELETE FROM set_aside WHERE destination = ? AND source = ? AND seq = ?",
            (*self._key, *batch.seqs),
        )
        self._served.add(batch.times)
        self._unsaved = True
        self.save()

    def set_needed(self, needed: bool) -> None:
        """Whether retention should spare the rows that wait."""
        self._unsaved |= needed != self._needed
        self._needed = needed
        self.save()

    def change_address(self, address: str) -> str | None:
        """Returns the former address, if there was another and it has been sent something."""
        former, self._position.address = self._position.address, address
        self._unsaved |= former != address
        self.save()
        return former if former not in ("", address) and self._served.stretches else None

    def save(self) -> None:
        if self._unsaved:
            self._served.save(self._file)
            done = min(self._seq, self._first_spared - 1) if self._first_spared else self._seq
            self._db.execute(
                "REPLACE INTO outbox VALUES (?, ?, ?, ?, ?)",
                (*self._key, done, self._needed, msgspec.json.encode(self._position)),
            )
            self._unsaved = False

    def _move_to(self, seq: int) -> None:
        if seq > self._seq:
            self._seq = seq
            others = [(f, s) for f, s in self._position.sweeps if f < self._floor or s > seq]
            self._position.sweeps = [*others, (self._floor, seq)]
            self._unsaved = True
            self.save()

    def _stored_position(self) -> _Position | None:
        query = "SELECT position FROM outbox WHERE destination = ? AND source = ?"
        row = self._db.execute(query, self._key).fetchone()
        return msgspec.json.decode(row[0], type=_Position) if row else None

    def _condition(self) -> tuple[str, list[float]]:
        ts = self.source.ts
        clauses, values = [f"{ts} >= ?"], [self._floor]
        for floor, seq in self._position.sweeps:
            clauses.append(f"NOT ({ts} >= ? AND seq <= ?)")
            values += floor, seq
        for stretch in self._position.inherited:
            clauses.append(f"{ts} NOT BETWEEN ? AND ?")
            values += stretch
        # The plus keeps SQLite on `seq`, whatever index there may be on the time.
        return "+" + " AND ".join(clauses), values

    def _newest_seq(self) -> int:
        return self._db.execute(f"SELECT max(seq) FROM {self.source.table}").fetchone()[0] or 0

    def _read(self, condition: str, values: tuple[object, ...], limit: int) -> ExportBatch[Record]:
        source, size = self.source, 0
        batch: ExportBatch[Record] = ExportBatch()
        query = (
            f"SELECT seq, {source.ts}, {source.body} AS stored, {source.extra} FROM {source.table} "
            f"WHERE {condition} AND stored IS NOT NULL ORDER BY seq LIMIT ?"
        )
        with closing(self._db.execute(query, (*values, limit))) as rows:
            for seq, ts, body, extra in rows:
                try:
                    batch.records.append(source.decode(body, extra))
                except (msgspec.DecodeError, UnicodeDecodeError):
                    batch.damaged += 1
                batch.seqs.append(seq)
                batch.times.append(ts)
                size += len(body) + len(extra or "")
                if size >= BATCH_BYTES:
                    break
        return batch


def _first_position(earlier: served.Served | None, window: Window) -> _Position:
    if earlier is not None:
        return _Position(earlier.floor_ts, inherited=earlier.with_margins())
    return _Position(time.time() - FIRST_START_S if window.since_ts is None else window.since_ts)


def earliest_floor(state_dir: Path) -> float:
    """No destination so far is sent log records from before this time."""
    positions = map(served.load, (state_dir / _SERVED).glob(f"*.{LOG_RECORDS.table}.json"))
    return min((one.floor_ts for one in positions if one), default=0.0)


def release_all(db: sqlite3.Connection) -> None:
    """At a start: no destination needs anything until its `Outbox` is opened."""
    db.execute("UPDATE outbox SET needed = 0")


def oldest_undelivered(db: sqlite3.Connection, table: str) -> int | None:
    """The lowest `seq` in `table` that a configured destination has still to be sent."""
    seq: int | None = db.execute(
        f"SELECT min(seq) FROM {table} "
        "WHERE seq > (SELECT min(seq) FROM outbox WHERE source = ? AND needed)",
        (table,),
    ).fetchone()[0]
    return seq
