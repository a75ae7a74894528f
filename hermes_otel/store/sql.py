"""Parameters for queries."""

import sqlite3
from collections.abc import Sequence
from itertools import chain

import msgspec

_ROWS_AT_ONCE = 32


def insert_many(db: sqlite3.Connection, opening: str, rows: Sequence[Sequence[object]]) -> None:
    """`opening` is the statement up to VALUES. Several rows in one cost less than one each."""
    if not rows:
        return
    row = f"({', '.join('?' * len(rows[0]))})"
    whole = len(rows) - len(rows) % _ROWS_AT_ONCE
    groups = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, whole, _ROWS_AT_ONCE))
    if whole:
        statement = f"{opening} VALUES {', '.join([row] * _ROWS_AT_ONCE)}"
        db.executemany(statement, (list(chain.from_iterable(group)) for group in groups))
    db.executemany(f"{opening} VALUES {row}", rows[whole:])


def as_json(value: object) -> str:
    """Many values as one parameter, for `json_each`."""
    return msgspec.json.encode(value).decode()
