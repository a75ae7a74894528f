"""Transcripts in a temporary database with Hermes' tables, so that one piece of code reads both."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator

from hermes_otel.hermes.authorship import prompt_kind
from hermes_otel.hermes.copies.files import union
from hermes_otel.hermes.copies.history import (
    is_review,
    opening_of,
    reviewed_among,
    sessions_copied,
    without_copies,
)
from hermes_otel.hermes.copies.rows import CopyFilter
from hermes_otel.hermes.jsontext import to_text
from hermes_otel.hermes.rows import MESSAGE_COLUMNS, SESSION_COLUMNS, to_row
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.hermes.transcripts import (
    LINES_RANK,
    Transcript,
)
from hermes_otel.model.events import Row
from hermes_otel.sources.connection import Connection

# The rows of each session of `state.db` that was active at about a given time.
SavedAround = Callable[[float], Iterable[list[Row]]]

_TABLES = f"""
    CREATE TABLE sessions (
        {", ".join(SESSION_COLUMNS)}, rank, size, waiting, opening, is_review, PRIMARY KEY (id)
    );
    CREATE INDEX by_start ON sessions (waiting, started_at);
    CREATE INDEX by_parent ON sessions (parent_session_id);
    CREATE TABLE messages ({", ".join(MESSAGE_COLUMNS)});
    CREATE INDEX by_session ON messages (session_id, timestamp);
    CREATE INDEX by_id ON messages (session_id, id);
    CREATE INDEX by_opening ON sessions (opening);
    CREATE INDEX by_call ON messages (tool_call_id) WHERE tool_call_id IS NOT NULL;
"""
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_NEXT_WAITING = """
    SELECT id, started_at, rowid FROM sessions WHERE waiting = 1 AND (started_at, rowid) > (?, ?)
    ORDER BY started_at, rowid LIMIT 1
"""


class TranscriptDb(HermesDb):
    def __init__(self) -> None:
        # No name: SQLite keeps it in memory, and spills to a file that it has already unlinked.
        self._connection = sqlite3.connect("")
        self._connection.executescript(f"PRAGMA journal_mode = OFF; {_TABLES}")
        super().__init__(Connection(self._connection), "transcripts")

    def put(self, transcript: Transcript, modified: float) -> None:
        db = self._connection
        session_id = transcript.session["id"]
        records = [tuple(map(_storable, record)) for record in transcript.messages]
        standing = (transcript.rank, len(records))
        held = db.execute("SELECT rank, size FROM sessions WHERE id = ?", (session_id,)).fetchone()
        # A line-per-message file is appended to and rewritten, so its latest state is the best.
        is_best = held is None or held <= standing or held[0] == standing[0] == LINES_RANK
        if held is not None:
            sql = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
            earlier = db.execute(sql, (session_id,)).fetchall()
            records = union(records, earlier) if is_best else union(earlier, records)
            db.execute("DELETE FROM messages WHERE session_id = ?", (session_id,))
        if is_best:
            started = transcript.session["started_at"] or modified
            session = transcript.session | {"started_at": started}
            values = [*(_storable(session.get(column)) for column in SESSION_COLUMNS), *standing]
            marks = ", ".join("?" * len(values))
            db.execute(f"REPLACE INTO sessions VALUES ({marks}, NULL, NULL, NULL)", values)
        db.executemany(
            f"INSERT INTO messages VALUES ({', '.join('?' * len(MESSAGE_COLUMNS))})", records
        )
        opening = opening_of(filter(None, (to_row(record, 0.0) for record in records)))
        db.execute(
            "UPDATE sessions SET waiting = 1, opening = ?, is_review = ? WHERE id = ?",
            (opening, "review" in map(prompt_kind, transcript.prompts), session_id),
        )
        self.forget()
        self.forget_rows()

    def own_rows(self, session_id: str, saved_around: SavedAround) -> list[Row]:
        """Without what was copied, from this session or from another."""
        rows, info = self.rows_of(session_id), self.session(session_id)
        if not rows or info is None or self.ancestors(session_id):
            return CopyFilter(self).originals(rows)
        sources = sessions_copied(self._connection, rows)
        originals = [row for source in sources for row in self.outlines_of(source)]
        if is_review(rows):
            originals += reviewed_among(saved_around(info.started_ts), rows)
        rows = CopyFilter(self).originals(rows)
        return without_copies(rows, originals) if originals else rows

    def waiting(self) -> Iterator[str]:
        """The sessions that were put in and not dismissed since, parents first."""
        after = (float("-inf"), 0)
        while found := self._connection.execute(_NEXT_WAITING, after).fetchone():
            after = found[1:]
            yield found[0]

    def dismiss(self, session_id: str) -> None:
        self._connection.execute("UPDATE sessions SET waiting = 0 WHERE id = ?", (session_id,))

    def close(self) -> None:
        self._connection.close()


def _storable(value: object) -> object:
    if isinstance(value, str):
        return value if value.isascii() else _HALF_A_PAIR.sub("?", value)  # seldom a copy
    if isinstance(value, int) and abs(value) >= 2**63:
        return None
    return value if value is None or isinstance(value, int | float) else to_text(value)
