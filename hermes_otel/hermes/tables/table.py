"""How a table of facts is described, and the queries that follow one."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from hermes_otel.hermes.values import moment
from hermes_otel.model.facts import Fact
from hermes_otel.model.health import SourceName
from hermes_otel.sources.database import DatabaseError, Query

Fields = dict[str, Any]  # a row, by column

_LONGEST_TEXT = 4000
_NEWEST_ROWS = 20  # only these are judged, so that an odd row in the past is forgotten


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
    # Columns that a release can change while keeping their names: the words that each may hold,
    # and those that hold a time.
    words: Mapping[str, tuple[str, ...]] = {}
    times: tuple[str, ...] = ()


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


def changed_values(query: Query, table: Table, present: set[str]) -> list[str]:
    """The columns whose newest rows hold a word that is not known, or no time that can be read."""
    names = [name for name in (*table.words, *table.times) if name in present]
    if not names:
        return []
    sql = f"SELECT {', '.join(map(_bounded, names))} FROM {table.name} ORDER BY rowid DESC LIMIT ?"
    changed = []
    for name, *values in zip(names, *query(sql, (_NEWEST_ROWS,)), strict=True):
        held = set(values) - {None, ""}
        known = held.issubset(table.words[name]) if name in table.words else any(map(moment, held))
        if held and not known:
            changed.append(f"{table.name}.{name}")
    return changed


def is_renamed(query: Query, table: Table) -> bool:
    """Hermes makes some tables on first use, so only one like it shows that an absent one moved."""
    schemas = query("SELECT sql FROM sqlite_master WHERE type = 'table'", ()) if table.times else ()
    return any(_names_all(sql or "", table.essential) for (sql,) in schemas)


def _names_all(sql: str, columns: Sequence[str]) -> bool:
    return all(name in sql for name in columns) and set(re.findall(r"\w+", sql)) >= set(columns)


def _bounded(column: str) -> str:
    return f"iif(typeof({column}) = 'text', substr({column}, 1, {_LONGEST_TEXT}), {column})"
