"""Tell the rows that record something new from those that Hermes inserted a second time.

Compression, branching and rewrites all insert old messages under new ids. From Hermes 0.22 a copy
keeps its `message_uid`. Without that, equal text proves nothing, since people and models do repeat
themselves. So a row must equal an earlier one and also show one of three signs:

- it kept the earlier row's stamp;
- it was inserted in one transaction with others, which Hermes stamps a microsecond apart;
- it is part of the opening of a session that carries on another.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.events import Row

_BATCH_STEP_S = 1.5e-6
_OPENING_GAP_S = 2.0
_COMPARED_CHARS = 200
_COMPARED_ROWS = 5000
_OPENINGS_KEPT = 1000


class _Newest(NamedTuple):
    id: int
    session_id: str
    ts: float


class CopyFilter:
    def __init__(self, db: HermesDb, earlier: Iterable[tuple[int, str, float]] = ()) -> None:
        """`earlier` outlines the rows just before the first that `originals` will be given."""
        self._db = db
        stamped = (_Newest(*row) for row in earlier if isinstance(row[2], float))
        self._newest = max(stamped, key=lambda row: row.ts, default=_Newest(0, "", 0.0))
        self._openings: dict[str, int] = {}

    def originals(self, rows: list[Row]) -> list[Row]:
        """`rows` are in id order, and do not end inside a transaction."""
        newest, backdated = self._mark(rows)
        histories: dict[str, set[Hashable]] = {}
        openings: dict[str, int] = {}
        kept = []
        for row in rows:
            if row.session_id not in openings:
                openings[row.session_id] = self._opening_end(row.session_id)
            if row.id <= openings[row.session_id]:
                continue
            if row.reinserted:
                if row.session_id not in histories:
                    histories[row.session_id] = set(self._history(row))
                if not histories[row.session_id].isdisjoint(_signs(row)):
                    continue
            else:
                histories.pop(row.session_id, None)
                if row.id in backdated and self._has_twin(row):
                    continue
            if row.kind != "summary":
                kept.append(row)
        self._newest = newest  # only now: a query above may have failed, and will be made again
        return kept

    def _mark(self, rows: list[Row]) -> tuple[_Newest, set[int]]:
        last_id, session_id, ts = self._newest
        previous: Row | None = None
        backdated = set()
        for row in rows:
            if not row.timed:
                continue
            if row.ts <= ts:
                backdated.add(row.id)
                continue
            if row.ts - ts <= (row.id - last_id) * _BATCH_STEP_S and row.session_id == session_id:
                row.reinserted = True
                if previous is not None:
                    previous.reinserted = True
            last_id, session_id, ts, previous = row.id, row.session_id, row.ts, row
        return _Newest(last_id, session_id, ts), backdated

    def _has_twin(self, row: Row) -> bool:
        earlier = [
            other
            for session_id in (row.session_id, *self._db.ancestors(row.session_id))
            for other in self._db.rows_stamped(session_id, row.ts, row.ts)
            if (other.id < row.id or session_id != row.session_id) and other.kind != "summary"
        ]
        if row.uid and any(other.uid == row.uid for other in earlier):
            return True
        # A transcript gives one stamp to a whole turn, and such a stamp identifies no message.
        return set(map(signature, earlier)) == {signature(row)}

    def _history(self, row: Row) -> list[Hashable]:
        rows = self._db.outlines_of(row.session_id, row.id, _COMPARED_ROWS)
        return [sign for one in rows for sign in _signs(one)] + self._inherited(row.session_id)

    def _inherited(self, session_id: str) -> list[Hashable]:
        signatures: list[Hashable] = []
        for ancestor in self._db.ancestors(session_id):
            if len(signatures) < _COMPARED_ROWS:
                signatures += map(signature, self._db.outlines_of(ancestor, last=_COMPARED_ROWS))
        return signatures

    def _opening_end(self, session_id: str) -> int:
        """The id of the last row that a session took over from the ones before it, or -1."""
        if session_id in self._openings:
            return self._openings[session_id]
        if not self._db.ancestors(session_id):
            return -1
        inherited = Counter(self._inherited(session_id))
        rows = self._db.outlines_of(session_id)
        CopyFilter(self._db)._mark(rows)
        end, newest = -1, None
        for row in rows:
            sign = signature(row)
            late = newest is not None and row.ts - newest > _OPENING_GAP_S
            # Copies inserted in one transaction are told by that sign, which is the surer.
            if late or row.reinserted or not (inherited[sign] or row.kind == "summary"):
                if len(self._openings) >= _OPENINGS_KEPT:
                    self._openings.clear()
                self._openings[session_id] = end
                break
            inherited[sign] -= 1
            end, newest = row.id, max(row.ts, newest or 0.0)
        return end


def _signs(row: Row) -> tuple[Hashable, ...]:
    """Hermes gives old rows a uid long afterwards, so two that differ in it may still be copies."""
    return (row.uid, signature(row)) if row.uid else (signature(row),)


def signature(row: Row) -> Hashable:
    """Compression shortens old arguments and results, so those are left out where an id exists."""
    if row.calls:
        return tuple((call.id or call.arguments[:_COMPARED_CHARS], call.name) for call in row.calls)
    return row.role, row.call_id or row.text[:_COMPARED_CHARS]
