"""Series of numbers, one entry for each span, packed in time order into blocks.

Every entry is kept, so figures are exact over any range, and retention can take single spans back
out. It is quick because a column of a block is an array slice, which `sum` and `Counter` consume
without a Python loop. A block also has its columns' sums, in the form of one entry.
"""

import sqlite3
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, count, starmap
from operator import itemgetter
from struct import Struct
from typing import Literal, TypeAlias

import msgspec

from hermes_otel.model.timesplit import TimeSplit

Measure: TypeAlias = Literal[
    "tool", "call", "turn", "model_turn", "run", "reply", "wait", "tokens", "recorded", "unlogged"
]
Entry: TypeAlias = tuple[float, ...]

_TIMED = ("ts", "seq", "ms", "failed")
# "session" is a `Session.number`. "turns" is 1 for a model's first answer in a turn.
_USED = ("ts", "seq", "session", "turns", "input", "cached", "output")
COLUMNS: dict[Measure, tuple[str, ...]] = {
    "tool": _TIMED,
    "call": (*_TIMED, "with_call", "with_text"),
    "turn": (*_TIMED, "session", "split", *TimeSplit._fields),
    "model_turn": (*_TIMED, "tool_calls", "redundant"),  # each model's part in a turn
    "run": _TIMED,  # of a cron job
    "reply": _TIMED,  # how long a person waited
    "wait": _TIMED,
    "tokens": _USED,
    "recorded": (*_USED, "usd"),  # a cost that Hermes recorded, and the tokens that it is for
    "unlogged": _USED[:4],  # an answer whose tokens only Hermes' totals hold
}
UNMEASURED = -1.0  # in "ms"


class Series(msgspec.Struct, frozen=True, gc=False):
    """What the entries of a block have in common. What a measure does not need is empty."""

    measure: Measure
    instance: str
    profile: str
    name: str  # the tool, the model, or the reason for a wait
    detail: str = ""  # a tool's command, or a model's provider
    version: str = ""
    job: str = ""
    platform: str = ""
    task: str = ""


SERIES_COLUMNS = ", ".join(Series.__struct_fields__)

# A block takes more entries until it has this many. Each append rewrites it, so it stays small.
_FULL = 384
_LAYOUTS = {measure: Struct(f"{len(columns)}d") for measure, columns in COLUMNS.items()}

_SERIES_MARKS = ", ".join("?" * len(Series.__struct_fields__))
_LAST_BLOCK = f"""
SELECT id, first_seq, entries FROM blocks WHERE ({SERIES_COLUMNS}) = ({_SERIES_MARKS})
ORDER BY id DESC LIMIT 1
"""
_REWRITE = """
UPDATE blocks SET first_ts = ?, last_ts = ?, first_seq = ?, sums = ?, entries = ? WHERE id = ?
"""


def append(db: sqlite3.Connection, series: Series, entries: list[Entry]) -> None:
    layout = _LAYOUTS[series.measure]
    names = msgspec.structs.astuple(series)
    last = db.execute(_LAST_BLOCK, names).fetchone()
    first_seq = min(map(itemgetter(1), entries))
    if last is None or len(last[2]) >= _FULL * layout.size:
        row = (*names, *_pack(layout, b"", entries, first_seq))
        db.execute(f"INSERT INTO blocks VALUES (NULL, {_SERIES_MARKS}, ?, ?, ?, ?, ?)", row)
        return
    block_id, first_seq, packed = last[0], min(first_seq, last[1]), last[2]
    # Only the entries that are later than the earliest new one have to be sorted again.
    times = array("d", packed)[:: len(COLUMNS[series.measure])]
    in_place = bisect_right(times, min(entries)[0]) * layout.size
    entries = [*layout.iter_unpack(packed[in_place:]), *entries]
    db.execute(_REWRITE, (*_pack(layout, packed[:in_place], entries, first_seq), block_id))


def of_sessions(
    db: sqlite3.Connection, measure: Measure, numbers: set[int], since: float, until: float
) -> Iterator[tuple[Series, Entry]]:
    """These sessions' entries between two times, and perhaps a few beyond."""
    columns, layout = COLUMNS[measure], _LAYOUTS[measure]
    query = f"""
        SELECT {SERIES_COLUMNS}, entries FROM blocks
        WHERE measure = ? AND last_ts >= ? AND first_ts <= ?
    """
    for *names, packed in db.execute(query, (measure, since, until)):
        series = Series(*names)
        sessions = array("d", packed)[columns.index("session") :: len(columns)]
        for index in compress(count(), map(numbers.__contains__, sessions)):
            yield series, layout.unpack_from(packed, index * layout.size)


def forget(db: sqlite3.Connection, through_seq: int) -> None:
    touched = db.execute("SELECT id FROM blocks WHERE first_seq <= ?", (through_seq,)).fetchall()
    _drop(db, touched, lambda entry: entry[1] <= through_seq)


def forget_listed(db: sqlite3.Connection, seqs: set[int], until_ts: float) -> None:
    query = "SELECT id FROM blocks WHERE first_ts <= ? AND first_seq <= ?"
    touched = db.execute(query, (until_ts, max(seqs))).fetchall()
    _drop(db, touched, lambda entry: entry[1] in seqs and entry[0] <= until_ts)


def _drop(
    db: sqlite3.Connection, touched: Iterable[tuple[int]], is_gone: Callable[[Entry], bool]
) -> None:
    for (block_id,) in touched:
        measure, packed = db.execute(
            "SELECT measure, entries FROM blocks WHERE id = ?", (block_id,)
        ).fetchone()
        layout = _LAYOUTS[measure]
        kept = [entry for entry in layout.iter_unpack(packed) if not is_gone(entry)]
        if kept:
            first_seq = min(entry[1] for entry in kept)
            db.execute(_REWRITE, (*_pack(layout, b"", kept, first_seq), block_id))
        else:
            db.execute("DELETE FROM blocks WHERE id = ?", (block_id,))


def _pack(
    layout: Struct, earlier: bytes, entries: list[Entry], first_seq: float
) -> tuple[float, float, float, bytes, bytes]:
    entries.sort()
    packed = earlier + b"".join(starmap(layout.pack, entries))
    values, width = array("d", packed), len(entries[0])
    sums = layout.pack(*(sum(values[column::width]) for column in range(width)))
    return values[0], entries[-1][0], first_seq, sums, packed
