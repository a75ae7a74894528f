"""The time range, instance and profile that every view is limited to."""

import math
import sqlite3

import msgspec
from msgspec import Struct

# For a query whose parameters include `Scope.parameters`.
OWNED = "(:instance IS NULL OR instance = :instance) AND (:profile IS NULL OR profile = :profile)"


class Scope(Struct, frozen=True):
    since: float = 0.0
    until: float = math.inf  # not included
    instance: str | None = None
    profile: str | None = None

    @property
    def parameters(self) -> dict[str, object]:
        return msgspec.structs.asdict(self)


def begin_snapshot(db: sqlite3.Connection) -> None:
    """Make the queries that follow agree with each other, whatever is committed meanwhile."""
    db.execute("PRAGMA query_only = ON")
    db.execute("BEGIN")


def owners(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """Each instance and profile that anything is stored for."""
    return db.execute(
        "SELECT instance, profile FROM blocks UNION SELECT instance, profile FROM findings"
    ).fetchall()


def extent(db: sqlite3.Connection, scope: Scope) -> tuple[float, float] | None:
    """The times of the first and the last activity, whatever the scope's range."""
    query = f"SELECT min(first_ts), max(last_ts) FROM blocks WHERE {OWNED}"
    first, last = db.execute(query, scope.parameters).fetchone()
    return None if first is None else (first, last)
