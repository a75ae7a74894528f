"""Conversations that survive only as JSON transcripts.

They are put in a private, temporary database with Hermes' own tables, so that one piece of code
reads both. A turn is handed out once: when the log's turn claims it, or else by itself.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from hermes_otel.feed.copied_history import (
    is_review,
    opening_of,
    reviewed_among,
    sessions_copied,
    without_copies,
)
from hermes_otel.feed.copies import CopyFilter
from hermes_otel.feed.periods import Period
from hermes_otel.feed.union import union
from hermes_otel.hermes.authorship import prompt_kind
from hermes_otel.hermes.documents import is_blank, read_documents
from hermes_otel.hermes.jsontext import to_text
from hermes_otel.hermes.layout import TRANSCRIPT_SUFFIXES
from hermes_otel.hermes.rows import MESSAGE_COLUMNS, SESSION_COLUMNS, to_row
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.hermes.transcripts import (
    LINES_RANK,
    NOT_TRANSCRIPTS,
    ToEpoch,
    Transcript,
    session_in_name,
    to_transcripts,
    unknown_roles,
)
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Row
from hermes_otel.sources.connection import Connection
from hermes_otel.sources.errors import unreadable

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
_NEXT_WAITING = """
    SELECT id, started_at, rowid FROM sessions WHERE waiting = 1 AND (started_at, rowid) > (?, ?)
    ORDER BY started_at, rowid LIMIT 1
"""


class TranscriptsState(Struct):
    done_until: float = 0.0  # every file last changed before this time has been dealt with


class TranscriptStore:
    def __init__(
        self,
        places: tuple[Path, ...],
        state: TranscriptsState,
        taken: dict[str, list[str]],
        counts: Counter[str],
        fingerprint: Callable[[str], str],
        largest_bytes: int,
    ) -> None:
        """`taken` names, for each session, the turns that were handed out already."""
        self._places, self.state, self._counts = places, state, counts
        self._fingerprint, self._largest_bytes = fingerprint, largest_bytes
        self.taken = taken
        self.changed: set[str] = set()  # the keys of `taken` that are new since it was saved
        self._files: dict[Path, tuple[float, int]] = {}
        self._waiting_since: dict[str, float] = {}
        self._connection: sqlite3.Connection | None = None
        self.db: HermesDb | None = None
        self.present = False
        # The rows of each session of `state.db` that was active at about a given time.
        self.saved_around: Callable[[float], Iterable[list[Row]]] = lambda ts: ()
        self.period = Period()  # only the files that last changed within it are read

    @property
    def backlog(self) -> int:
        return len(self._waiting_since)

    def scan(self, in_database: Callable[[str], bool], to_epoch: ToEpoch) -> None:
        listing = dict(self._list())
        self.state.done_until = max(self.state.done_until, self.period.start)
        self.present = bool(listing)
        for path, (modified, size) in listing.items():
            due = self.state.done_until <= modified < self.period.end
            fresh = due and self._files.get(path) != (modified, size)
            if fresh and not (path not in self._places and in_database(session_in_name(path.name))):
                self._load(path, modified, in_database, to_epoch)
        newest = max((modified for modified, _ in listing.values()), default=0.0)
        newest = max(newest, self.period.start)
        self.state.done_until = min([newest, *self._waiting_since.values()])
        self._files = {p: stat for p, stat in listing.items() if stat[0] >= self.state.done_until}

    def claim(self, session_id: str, fingerprint: str, position: int, *, failed: bool) -> list[Row]:
        """The turn with this prompt that begins nearest to message number `position`.

        A request dump has the prompt as it was sent. So a turn that `failed` takes any failure.
        """
        if session_id not in self._waiting_since:
            return []
        left = self._turns_left(session_id)
        turns = {name: rows for name, rows in left.items() if name.startswith(fingerprint)}
        if failed and not turns:
            turns = {name: rows for name, rows in left.items() if rows[-1].kind == "failure"}
        if not turns:
            return []
        name = min(turns, key=lambda name: abs(turns[name][0].id - position))
        self._mark_taken(session_id, [name])
        return turns[name]

    def waiting(self) -> Iterator[tuple[str, float]]:
        """Sessions that may have turns left, parents first, and when each one's file changed."""
        after = (float("-inf"), 0)
        while self._connection is not None and (
            found := self._connection.execute(_NEXT_WAITING, after).fetchone()
        ):
            after = found[1:]
            yield found[0], self._waiting_since[found[0]]

    def take(self, session_id: str, *, finished: bool) -> list[Row]:
        """A session's remaining rows."""
        turns = self._turns_left(session_id)
        last = next(reversed(turns.values()))[-1] if turns else None
        if finished or last is None or (last.role == "assistant" and not last.calls):
            self.dismiss(session_id)
        else:
            turns.popitem()  # a snapshot is also written in mid-turn
        self._mark_taken(session_id, list(turns))
        return [row for rows in turns.values() for row in rows]

    def dismiss(self, session_id: str) -> None:
        assert self._connection is not None
        del self._waiting_since[session_id]
        self._connection.execute("UPDATE sessions SET waiting = 0 WHERE id = ?", (session_id,))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _list(self) -> Iterator[tuple[Path, tuple[float, int]]]:
        for place in self._places:
            if place.is_file():
                yield place, (place.stat().st_mtime, place.stat().st_size)
            elif place.is_dir():
                for entry in sorted(os.scandir(place), key=lambda entry: entry.name):
                    if (
                        entry.name.endswith(TRANSCRIPT_SUFFIXES)
                        and entry.name not in NOT_TRANSCRIPTS
                    ):
                        try:
                            stat = entry.stat()
                        except FileNotFoundError:
                            continue
                        yield place / entry.name, (stat.st_mtime, stat.st_size)

    def _load(
        self, path: Path, modified: float, in_database: Callable[[str], bool], to_epoch: ToEpoch
    ) -> None:
        found = False

        def report(name: str, message: str) -> None:
            nonlocal found
            found |= name == "oversized_records"
            warn_and_count(self._counts, name, message)

        try:
            documents = read_documents(path, report, self._largest_bytes)
            for transcript in to_transcripts(documents, path.name, to_epoch):
                found = True
                if not in_database(transcript.session["id"]):
                    self._put(transcript, modified)
                    if skipped := unknown_roles(transcript):
                        problem = f"{path}: skipped {skipped} messages with an unknown role"
                        warn_and_count(self._counts, "unknown_roles", problem, skipped)
            found = found or is_blank(path)  # Hermes makes the file before it has a message
        except OSError as error:
            warn_and_count(self._counts, "unreadable_files", unreadable(path, error))
            return
        if not found and path not in self._places:
            warn_and_count(
                self._counts, "foreign_files", f"skipped {path}: it is not a Hermes transcript"
            )

    def _put(self, transcript: Transcript, modified: float) -> None:
        db = self._connection or self._open()
        session_id = transcript.session["id"]
        records = [
            tuple(_storable(row[name]) for name in MESSAGE_COLUMNS) for row in transcript.messages
        ]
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
        prompts = (row["content"] for row in transcript.messages if row["role"] == "user")
        db.execute(
            "UPDATE sessions SET waiting = 1, opening = ?, is_review = ? WHERE id = ?",
            (opening, "review" in map(prompt_kind, prompts), session_id),
        )
        self._waiting_since[session_id] = modified
        if self.db is not None:
            self.db.forget()
            self.db.forget_rows()

    def _open(self) -> sqlite3.Connection:
        # No name: SQLite keeps it in memory, and spills to a file that it has already unlinked.
        db = self._connection = sqlite3.connect("")
        db.executescript(f"PRAGMA journal_mode = OFF; {_TABLES}")
        self.db = HermesDb(Connection(db), "transcripts")
        return db

    def _turns_left(self, session_id: str) -> dict[str, list[Row]]:
        """Named by prompt and repeat, not by position, which a rewrite of the file would shift."""
        turns: dict[str, list[Row]] = {}
        repeats: Counter[str] = Counter()
        name = "opening"
        for row in self._own_rows(session_id):
            if row.opens_turn:
                fingerprint = self._fingerprint(row.text)
                repeats[fingerprint] += 1
                name = f"{fingerprint}-{repeats[fingerprint]}"
            turns.setdefault(name, []).append(row)
        taken = set(self.taken.get(session_id, ()))
        return {name: rows for name, rows in turns.items() if name not in taken}

    def _own_rows(self, session_id: str) -> list[Row]:
        """Without what was copied, from this session or from another."""
        db = self.db
        assert db is not None and self._connection is not None
        rows, info = db.rows_of(session_id), db.session(session_id)
        if not rows or info is None or db.ancestors(session_id):
            return CopyFilter(db).originals(rows)
        sources = sessions_copied(self._connection, rows)
        originals = [row for source in sources for row in db.outlines_of(source)]
        if is_review(rows):
            originals += reviewed_among(self.saved_around(info.started_ts), rows)
        rows = CopyFilter(db).originals(rows)
        return without_copies(rows, originals) if originals else rows

    def _mark_taken(self, session_id: str, names: list[str]) -> None:
        if names:
            self.taken.setdefault(session_id, []).extend(names)
            self.changed.add(session_id)


def _storable(value: object) -> object:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, int) and abs(value) >= 2**63:
        return None
    return value if value is None or isinstance(value, int | float) else to_text(value)
