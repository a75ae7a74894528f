"""How a table of facts is described, and the queries that follow one."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from hermes_otel.model.facts import Fact
from hermes_otel.model.health import SourceName
from hermes_otel.sources.database import DatabaseError, Query

Fields = dict[str, Any]  # a row, by column

_LONGEST_TEXT = 4000


class MissingColumnsError(DatabaseError):
    def __init__(self, place: object, columns: Sequence[str]) -> None:
        super().__init__(
            f"{place} has no usable column {', '.join(columns)}: Hermes has changed its tables."
            " Upgrade hermes-otel."
        )
        self.columns = tuple(columns)


class Table(Struct, frozen=True, kw_only=True):
    key: str  # what its cursor is saved under
    source: SourceName  # whose health it counts towards
    path: Path
    name: str
    essential: tuple[str, ...]  # columns; the first tells one row from another
    optional: tuple[str, ...] = ()
    related: tuple[tuple[str, str], ...] = ()  # further fields, each with its SQL
    # A row's events so far, in order, and whether it may give more.
    events: Callable[[Fields], tuple[list[Fact], bool]]
    revised: str | None = None  # where any row may change: the column that says when it last did


def columns_of(query: Query, table: str) -> set[str]:
    return {column[1] for column in query(f"PRAGMA table_info({table})", ())}


def select(
    query: Query, table: Table, present: set[str], condition: str, values: Sequence[object]
) -> list[Fields]:
    """Raises MissingColumnsError. An optional column that is not `present` is None."""
    if missing := [name for name in table.essential if name not in present]:
        raise MissingColumnsError(table.path, [f"{table.name}.{name}" for name in missing])
    fields = {
        name: _bounded(name) if name in present else "NULL"
        for name in (*table.essential, *table.optional)
    }
    fields |= {"rowid": "rowid", **dict(table.related)}
    sql = f"SELECT {', '.join(fields.values())} FROM {table.name} WHERE {condition}"
    return [dict(zip(fields, record, strict=True)) for record in query(sql, values)]


def _bounded(column: str) -> str:
    return f"iif(typeof({column}) = 'text', substr({column}, 1, {_LONGEST_TEXT}), {column})"
