"""Questions to a database with Hermes' tables: its own, or the one that transcripts are put in."""

from collections.abc import Iterable, Iterator, Sequence

from hermes_otel.hermes.jsontext import to_text
from hermes_otel.hermes.rows import (
    LAST_SCHEMA_SAVING_LATE,
    MESSAGE_COLUMNS,
    SESSION_COLUMNS,
    to_row,
    to_session,
    without_settings,
)
from hermes_otel.hermes.tables.table import MissingColumnsError, columns_of
from hermes_otel.hermes.values import moment
from hermes_otel.model.events import Call, Row, SessionInfo
from hermes_otel.model.status import TurnLease
from hermes_otel.sources.connection import Reader, Record, RecordPage, Selection
from hermes_otel.sources.database import DatabaseError
from hermes_otel.sources.shortening import shortened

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
_ONE_OF = "id IN (SELECT value FROM json_each(?))"
_IDS_PER_READ = 500
_SAMPLED_ROWS = 50
_EXCERPT_CHARS, _OUTLINE_CHARS = 4000, 800
_MOST_EXCERPTS = 1000
_WHOLE_ROWS_CHARS = 8 << 20  # of one answer; beyond that, its rows are excerpts
_WITHOUT_RESULTS = {"content": "iif(role = 'tool' AND tool_call_id > '', NULL, content)"}
_TURNS_ACROSS = """
    SELECT min((
        SELECT timestamp FROM messages WHERE session_id = next.session_id AND +id <= ?1
        AND role = 'user' ORDER BY timestamp DESC LIMIT 1
    ))
    FROM (
        SELECT session_id, role, min(id) FROM messages NOT INDEXED
        WHERE id > ?1 AND id <= ?1 + ?2 GROUP BY session_id
    ) AS next WHERE role != 'user'
"""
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
    def __init__(self, reader: Reader, name: str) -> None:
        self._reader, self._query, self._name = reader, reader.query, name
        self._selects: dict[str, list[str]] = {}
        self._excerpts: dict[tuple[str, int], Row | None] = {}
        self._missing: dict[str, list[str]] = {table: [] for table in _ESSENTIAL}
        self.loaded_sessions: dict[str, SessionInfo | None] = {}
        self._saves_promptly: bool | None = None

    def forget(self) -> None:
        """Drop what was remembered: Hermes may have written, or migrated, since."""
        self._selects.clear()
        self.loaded_sessions.clear()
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

    def forget_rows(self) -> None:
        """The same ids may stand for other rows now."""
        self._excerpts.clear()

    def session(self, session_id: str) -> SessionInfo | None:
        if session_id not in self.loaded_sessions:
            self.load_sessions([session_id])
        return self.loaded_sessions[session_id]

    def load_sessions(self, session_ids: Iterable[str]) -> None:
        """Look up many at once, so that the database need not stay open for each."""
        wanted = [one for one in session_ids if one not in self.loaded_sessions]
        records = self._session_records(wanted)
        column = SESSION_COLUMNS.index("parent_session_id")
        parents = self._session_records(list({one[column] for one in records.values()} - {None}))
        for session_id in wanted:
            record = records.get(session_id)
            parent = record and parents.get(record[column])
            self.loaded_sessions[session_id] = to_session(record, parent) if record else None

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
        ids = [str(child) for (child,) in self._query(sql, (session_id,))]
        self.load_sessions(ids)
        children = map(self.session, ids)
        return [child for child in children if child and child.relation == "subagent"]

    def sessions_under_keys(self, keys: Sequence[tuple[str, float]]) -> list[str]:
        """The session that each chat's session key stood for at each time, or ""."""
        if "session_key" not in columns_of(self._query, "sessions"):
            return [""] * len(keys)
        sql = """
            SELECT id FROM sessions WHERE session_key = ? AND started_at <= ?
            ORDER BY started_at DESC LIMIT 1
        """
        return [next((str(found) for (found,) in self._query(sql, key)), "") for key in keys]

    def sessions_active_at(self, ts: float, within_s: float) -> list[str]:
        """A few of the sessions that saved a row around that time, newest first."""
        sql = """
            SELECT id FROM sessions WHERE started_at <= ?2 AND EXISTS (
                SELECT 1 FROM messages
                WHERE session_id = sessions.id AND timestamp BETWEEN ?1 AND ?2
            ) ORDER BY started_at DESC LIMIT 20
        """
        return [str(found) for (found,) in self._query(sql, (ts - within_s, ts + within_s))]

    def family_lifetime(self, name: str, *, exact: bool = False) -> tuple[float, float] | None:
        """From first to last, of the sessions whose id holds `name` and all their kin."""
        sql = _FAMILY_LIFETIME.format("id = ?" if exact else "instr(id, ?)")
        start, end = self._query(sql, (name,))[0]
        return (start, end) if isinstance(start, float) and isinstance(end, float) else None

    def has_rows(self, session_id: str) -> bool:
        sql = "SELECT 1 FROM messages WHERE session_id = ? LIMIT 1"
        return bool(self._query(sql, (session_id,)))

    def records_between(self, after_id: int, last_id: int, limit: int) -> RecordPage:
        condition = "id > ? AND id <= ? ORDER BY id LIMIT ?"
        values = (after_id, last_id, limit)
        return self._reader.page(Selection("messages", self._messages, condition, values))

    def newest_records(self, count: int) -> Iterator[Record]:
        sql = "SELECT id FROM messages WHERE id <= ? ORDER BY id DESC LIMIT ?"
        return self._records(
            [one for (one,) in reversed(self._query(sql, (self.last_id(), count)))]
        )

    def newest_rows(self, count: int) -> Iterator[Row]:
        return _rows(self.newest_records(count), 0)

    def unusual_session_ids(self) -> list[str]:
        """Those with a character that is in no id of Hermes' own making."""
        sql = "SELECT id FROM sessions WHERE id GLOB '*[^A-Za-z0-9_.:-]*'"
        return [str(found) for (found,) in self._query(sql, ())]

    def rows_of(self, session_id: str, before_id: int = _END, last: int = -1) -> list[Row]:
        """A session's rows in order, or only the `last` so many."""
        records = self._records(self._ids_of(session_id, before_id, last), session_id)
        return list(_rows(records, self._start_of(session_id)))

    def outlines_of(self, session_id: str, before_id: int = _END, last: int = -1) -> list[Row]:
        """As `rows_of`, with only enough text to tell one row from another."""
        fields = [_WITHOUT_RESULTS.get(column, column) for column in self._messages]
        if "tool_call_id" not in self._messages:
            fields = self._messages
        records = self._records(self._ids_of(session_id, before_id, last), session_id, fields)
        return [_cut(row, _OUTLINE_CHARS) for row in _rows(records, self._start_of(session_id))]

    def excerpts_of(self, session_id: str, before_id: int = _END, last: int = -1) -> list[Row]:
        """As `rows_of`, without the middle of long texts. Recent ones are not read twice."""
        ids, known = self._ids_of(session_id, before_id, last), self._excerpts
        found = {one: known.pop((session_id, one)) for one in ids if (session_id, one) in known}
        records = self._records([row_id for row_id in ids if row_id not in found], session_id)
        for row in _rows(records, self._start_of(session_id)):
            found[row.id] = _cut(row, _EXCERPT_CHARS)
        known.update(((session_id, row_id), found.get(row_id)) for row_id in ids)
        for key in list(known)[:-_MOST_EXCERPTS]:
            del known[key]
        return list(filter(None, map(found.get, ids)))

    def rows_by_id(self, ids: Sequence[int]) -> list[Row]:
        return self._whole(sorted(ids))

    def rows_stamped(self, session_id: str, earliest: float, latest: float) -> list[Row]:
        sql = "SELECT id FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ?"
        ids = sorted(one for (one,) in self._query(sql, (session_id, earliest, latest)))
        return self._whole(ids, session_id)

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
        highest = self._query("SELECT max(id) FROM messages", growing=True)[0][0] or 0
        if self._query("PRAGMA table_info(sqlite_sequence)", ()):
            sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'"
            highest = max(highest, self._query(sql, growing=True)[0][0] or 0)
        return int(highest)

    def last_id_before(self, ts: float) -> int:
        """An id shortly before the first row that was saved at `ts` or later.

        By bisection. Several rows are sampled at a time, as a copy keeps an old stamp.
        """
        low, high = 0, self.last_id()
        while high - low > _SAMPLED_ROWS:
            middle = (low + high) // 2
            stamps = [row[2] for row in self.outline(middle, _SAMPLED_ROWS)]
            if any(isinstance(stamp, float) and stamp >= ts for stamp in stamps):
                high = middle
            else:
                low = middle
        return low

    def time_of(self, row_id: int) -> float | None:
        """When the rows up to this one had been saved."""
        stamps = [moment(row[2]) for row in self.outline(row_id, _SAMPLED_ROWS)]
        return max(filter(None, stamps), default=None)

    def start_of_turns_across(self, row_id: int, rows_ahead: int) -> float | None:
        """When the earliest turn began that has rows on both sides of this one."""
        return moment(self._query(_TURNS_ACROSS, (row_id, rows_ahead))[0][0])

    def last_id_by(self, ts: float) -> int:
        """The id just before the first row that was saved after `ts`."""
        sql = "SELECT id FROM messages WHERE id > ? AND timestamp > ? ORDER BY id LIMIT 1"
        first = self._query(sql, (self.last_id_before(ts), ts))
        return int(first[0][0]) - 1 if first else self.last_id()

    def leases(self) -> tuple[TurnLease, ...] | None:
        """None before Hermes 0.20."""
        columns = ("conversation_id", "expires_at")
        if not columns_of(self._query, "session_turn_leases").issuperset(columns):
            return None
        sql = f"SELECT {', '.join(columns)} FROM session_turn_leases LIMIT {_MOST_LEASES}"
        return tuple(
            TurnLease(session_id=str(session_id), expires_ts=end)
            for session_id, expires in self._query(sql, ())
            if (end := moment(expires))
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
    def _messages(self) -> list[str]:
        return self._select("messages", MESSAGE_COLUMNS)

    def _is_supported(self) -> bool:
        return (self.schema_version() or _OLDEST_SUPPORTED_SCHEMA) >= _OLDEST_SUPPORTED_SCHEMA

    def _session_records(self, ids: list[str]) -> dict[str, Record]:
        found: dict[str, Record] = {}
        while ids:
            columns = self._select("sessions", SESSION_COLUMNS)
            page = self._reader.page(Selection("sessions", columns, _ONE_OF, (to_text(ids),)))
            found |= {record[0]: without_settings(record) for record in page.records}
            left = [] if page.complete else [one for one in ids if one not in found]
            ids = left if len(left) < len(ids) else []
        return found

    def _has_one_of_hermes_tables(self) -> bool:
        return any(
            columns_of(self._query, table).issuperset(_ESSENTIAL[table]) for table in _NEEDED
        )

    def _start_of(self, session_id: str) -> float:
        info = self.session(session_id)
        return info.started_ts if info else 0.0

    def _ids_of(self, session_id: str, before_id: int, last: int) -> list[int]:
        sql = "SELECT id FROM messages WHERE session_id = ? AND id < ? ORDER BY id DESC LIMIT ?"
        return [one for (one,) in reversed(self._query(sql, (session_id, before_id, last)))]

    def _records(
        self, ids: list[int], session_id: str | None = None, fields: list[str] | None = None
    ) -> Iterator[Record]:
        """A page at a time: each read is short, and nothing holds them all.

        Each transcript numbers its own rows, so there an id needs its session.
        """
        within, session = ("", ()) if session_id is None else ("session_id = ? AND ", (session_id,))
        while ids:
            wanted = ids[:_IDS_PER_READ]
            condition, values = f"{within}{_ONE_OF} ORDER BY id", (*session, to_text(wanted))
            records, complete = self._reader.page(
                Selection("messages", self._messages, condition, values, fields)
            )
            yield from records
            ids = ids[len(wanted) if complete or not records else ids.index(records[-1][0]) + 1 :]

    def _whole(self, ids: list[int], session_id: str | None = None) -> list[Row]:
        rows, room = [], _WHOLE_ROWS_CHARS
        for row in _rows(self._records(ids, session_id), 0):
            room -= len(row.text) + sum(len(call.arguments) for call in row.calls)
            rows.append(row if room > 0 else _cut(row, _EXCERPT_CHARS))
        return rows

    def _select(self, table: str, columns: tuple[str, ...]) -> list[str]:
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
            self._selects[table] = [name if name in present else "NULL" for name in columns]
        return self._selects[table]


def _rows(records: Iterable[Record], fallback_ts: float) -> Iterator[Row]:
    for record in records:
        if row := to_row(record, fallback_ts):
            fallback_ts = row.ts
            yield row


def _cut(row: Row, keep: int) -> Row:
    texts = (row.text, row.reasoning, *(call.arguments for call in row.calls))
    if max(map(len, texts)) <= keep:
        return row
    row.whole_chars = row.chars
    row.text, row.reasoning = shortened(row.text, keep), shortened(row.reasoning, keep)
    row.calls = tuple(Call(one.id, one.name, shortened(one.arguments, keep)) for one in row.calls)
    return row
