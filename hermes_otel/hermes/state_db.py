"""Questions to a database with Hermes' tables: its own, or the one that transcripts are put in."""

from collections.abc import Sequence

from hermes_otel.hermes.jsontext import to_text
from hermes_otel.hermes.rows import (
    LAST_SCHEMA_SAVING_LATE,
    MESSAGE_COLUMNS,
    SESSION_COLUMNS,
    to_row,
    to_session,
)
from hermes_otel.hermes.tables.table import MissingColumnsError, columns_of
from hermes_otel.hermes.values import moment
from hermes_otel.model.events import Row, SessionInfo
from hermes_otel.model.status import TurnLease
from hermes_otel.sources.database import DatabaseError, Query, Record

# No row can be placed without these. Without the others it can, but says little.
_NEEDED = {"messages": ("id", "session_id", "role", "timestamp"), "sessions": ("id",)}
_ESSENTIAL = {
    "messages": ("content", "tool_calls", "tool_call_id"),
    "sessions": ("source", "started_at", "parent_session_id"),
}
_FEWEST_KNOWN_COLUMNS = 2
_OLDEST_SUPPORTED_SCHEMA = 11
_MOST_LEASES = 1000
_LONGEST_LINEAGE = 100
_END = 2**63 - 1
_FAMILY_LIFETIME = """
    WITH RECURSIVE
        elders(id) AS (
            SELECT id FROM sessions WHERE {}
            UNION SELECT parent_session_id FROM sessions JOIN elders USING (id)
        ),
        family(id) AS (
            SELECT id FROM elders
            UNION SELECT sessions.id FROM sessions JOIN family ON parent_session_id = family.id
        )
    SELECT min(started_at), max(coalesce(
        (SELECT max(timestamp) FROM messages WHERE session_id = family.id), started_at
    ))
    FROM family JOIN sessions USING (id)
"""


class HermesDb:
    def __init__(self, query: Query, name: str) -> None:
        self._query, self._name = query, name
        self._selects: dict[str, str] = {}
        self._missing: dict[str, list[str]] = {table: [] for table in _ESSENTIAL}
        self._sessions: dict[str, SessionInfo | None] = {}
        self._saves_promptly: bool | None = None

    def forget(self) -> None:
        """Drop what was remembered: Hermes may have written, or migrated, since."""
        self._selects.clear()
        self._sessions.clear()
        self._saves_promptly = None

    def schema_version(self) -> int | None:
        if not self._query("PRAGMA table_info(schema_version)", ()):
            return None
        version = self._query("SELECT max(version) FROM schema_version", ())[0][0]
        return version if isinstance(version, int) else None

    def saves_promptly(self) -> bool:
        """Whether rows are saved as things happen, so that their stamps say something."""
        if self._saves_promptly is None:
            version = self.schema_version()
            self._saves_promptly = version is None or version > LAST_SCHEMA_SAVING_LATE
        return self._saves_promptly

    def session(self, session_id: str) -> SessionInfo | None:
        if session_id not in self._sessions:
            record = self._session_record(session_id)
            parent_id = record and record[SESSION_COLUMNS.index("parent_session_id")]
            parent = self._session_record(parent_id) if parent_id else None
            self._sessions[session_id] = to_session(record, parent) if record else None
        return self._sessions[session_id]

    def ancestors(self, session_id: str) -> list[str]:
        """The sessions whose history this one carries on, nearest first."""
        found: list[str] = []
        info = self.session(session_id)
        while info and info.parent_id and info.relation in ("continuation", "branch"):
            if len(found) == _LONGEST_LINEAGE:
                break
            found.append(info.parent_id)
            info = self.session(info.parent_id)
        return found

    def subagents(self, session_id: str) -> list[SessionInfo]:
        sql = "SELECT id FROM sessions WHERE parent_session_id = ? ORDER BY started_at"
        children = [self.session(child) for (child,) in self._query(sql, (session_id,))]
        return [child for child in children if child and child.relation == "subagent"]

    def family_lifetime(self, name: str, *, exact: bool = False) -> tuple[float, float] | None:
        """From first to last, of the sessions whose id holds `name` and all their kin."""
        sql = _FAMILY_LIFETIME.format("id = ?" if exact else "instr(id, ?)")
        start, end = self._query(sql, (name,))[0]
        return (start, end) if isinstance(start, float) and isinstance(end, float) else None

    def has_rows(self, session_id: str) -> bool:
        sql = "SELECT 1 FROM messages WHERE session_id = ? LIMIT 1"
        return bool(self._query(sql, (session_id,)))

    def records_after(self, row_id: int, limit: int) -> list[Record]:
        return self._query(f"{self._messages} WHERE id > ? ORDER BY id LIMIT ?", (row_id, limit))

    def rows_of(self, session_id: str, before_id: int = _END, last: int = -1) -> list[Row]:
        """A session's rows in order, or only the `last` so many."""
        # The ids are chosen first, so that only the rows wanted have their text read.
        ids = "SELECT id FROM messages WHERE session_id = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3"
        sql = f"{self._messages} WHERE session_id = ?1 AND id IN ({ids}) ORDER BY id"
        info = self.session(session_id)
        return _rows(
            self._query(sql, (session_id, before_id, last)), info.started_ts if info else 0
        )

    def rows_by_id(self, ids: Sequence[int]) -> list[Row]:
        sql = f"{self._messages} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        return _rows(self._query(sql, (to_text(ids),)), 0)

    def rows_stamped(self, session_id: str, earliest: float, latest: float) -> list[Row]:
        sql = f"{self._messages} WHERE session_id = ? AND timestamp BETWEEN ? AND ?"
        return _rows(self._query(sql, (session_id, earliest, latest)), 0)

    def stamps(self, session_id: str, earliest: float, latest: float) -> list[float]:
        sql = "SELECT timestamp FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ?"
        return [stamp for (stamp,) in self._query(sql, (session_id, earliest, latest))]

    def outline(self, last_id: int, count: int) -> list[tuple[int, str, float]]:
        """The id, session and stamp of the rows up to `last_id`."""
        sql = (
            "SELECT id, session_id, timestamp FROM messages WHERE id <= ? ORDER BY id DESC LIMIT ?"
        )
        return [(row[0], row[1], row[2]) for row in reversed(self._query(sql, (last_id, count)))]

    def last_id(self) -> int:
        """The highest id ever given out, though its row may have gone."""
        highest = self._query("SELECT max(id) FROM messages", ())[0][0] or 0
        if self._query("PRAGMA table_info(sqlite_sequence)", ()):
            sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'"
            highest = max(highest, self._query(sql, ())[0][0] or 0)
        return int(highest)

    def last_id_by(self, ts: float) -> int:
        """The id just before the first row that was saved after `ts`."""
        first = self._query("SELECT min(id) FROM messages WHERE timestamp > ?", (ts,))[0][0]
        return self.last_id() if first is None else int(first) - 1

    def leases(self) -> tuple[TurnLease, ...] | None:
        """None before Hermes 0.20."""
        columns = ("conversation_id", "acquired_at", "expires_at")
        if not columns_of(self._query, "session_turn_leases").issuperset(columns):
            return None
        sql = f"SELECT {', '.join(columns)} FROM session_turn_leases LIMIT {_MOST_LEASES}"
        return tuple(
            TurnLease(session_id=str(session_id), acquired_ts=start, expires_ts=end)
            for session_id, acquired, expires in self._query(sql, ())
            if (start := moment(acquired)) and (end := moment(expires))
        )

    @property
    def missing_columns(self) -> list[str]:
        """The essential ones that were gone at the last `check`, though rows can still be read."""
        return self._missing["messages"] + self._missing["sessions"]

    def check(self) -> None:
        """Raises DatabaseError unless these are Hermes' tables."""
        self._select("messages", MESSAGE_COLUMNS)
        self._select("sessions", SESSION_COLUMNS)

    @property
    def _messages(self) -> str:
        return self._select("messages", MESSAGE_COLUMNS)

    def _is_supported(self) -> bool:
        return (self.schema_version() or _OLDEST_SUPPORTED_SCHEMA) >= _OLDEST_SUPPORTED_SCHEMA

    def _session_record(self, session_id: str) -> Record | None:
        sql = f"{self._select('sessions', SESSION_COLUMNS)} WHERE id = ?"
        return next(iter(self._query(sql, (session_id,))), None)

    def _has_one_of_hermes_tables(self) -> bool:
        return any(
            columns_of(self._query, table).issuperset(_ESSENTIAL[table]) for table in _NEEDED
        )

    def _select(self, table: str, columns: tuple[str, ...]) -> str:
        """Columns differ by release. One that is missing, and not needed, is NULL."""
        if table not in self._selects:
            present = columns_of(self._query, table)
            if len(present.intersection(columns)) < _FEWEST_KNOWN_COLUMNS:
                if self._is_supported() and self._has_one_of_hermes_tables():
                    raise MissingColumnsError(self._name, [f"{table}.*"])
                raise DatabaseError(
                    f"{self._name} is not a Hermes database: it has no '{table}' table of the"
                    " kind that Hermes writes. Give the state.db in a Hermes home."
                )
            if missing := [f"{table}.{name}" for name in _NEEDED[table] if name not in present]:
                raise MissingColumnsError(self._name, missing)
            missing = [f"{table}.{name}" for name in _ESSENTIAL[table] if name not in present]
            # Releases before 0.13 had not yet added all of these.
            self._missing[table] = missing if missing and self._is_supported() else []
            if table == "messages" and self._missing[table]:  # its rows would be misread
                raise MissingColumnsError(self._name, missing)
            listed = ", ".join(name if name in present else "NULL" for name in columns)
            self._selects[table] = f"SELECT {listed} FROM {table}"
        return self._selects[table]


def _rows(records: list[Record], fallback_ts: float) -> list[Row]:
    rows = []
    for record in records:
        if row := to_row(record, fallback_ts):
            rows.append(row)
            fallback_ts = row.ts
    return rows
