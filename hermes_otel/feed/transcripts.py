"""Conversations that survive only as JSON transcripts.

A turn is handed out once: when the log's turn claims it, or else by itself.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from hermes_otel.feed.periods import Period
from hermes_otel.hermes.documents import is_blank, read_documents
from hermes_otel.hermes.transcript_db import SavedAround, TranscriptDb
from hermes_otel.hermes.transcripts import (
    ToEpoch,
    may_be_transcript,
    session_in_name,
    to_transcripts,
    unknown_roles,
)
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Row
from hermes_otel.sources.errors import unreadable

ROWS_AT_ONCE = 4000  # their spans are all held until they are stored
_Turns = dict[str, list[Row]]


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
        self._partly_taken: dict[str, _Turns] = {}  # of one session, so that it is read once
        self.db: TranscriptDb | None = None  # made for the first transcript
        self.present = False
        self.saved_around: SavedAround = lambda ts: ()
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
        for session_id in self.db.waiting() if self.db else ():
            yield session_id, self._waiting_since[session_id]

    def take(self, session_id: str, *, finished: bool) -> list[Row]:
        """A session's remaining rows. Of a long one only the first: it then stays waiting."""
        left = self._turns_left(session_id)
        turns = _first_turns(left)
        if len(turns) < len(left):
            self._partly_taken = {session_id: left}
        elif finished or not turns or _is_answered(next(reversed(turns.values()))):
            self.dismiss(session_id)
        else:
            turns.popitem()  # a snapshot is also written in mid-turn
        self._mark_taken(session_id, list(turns))
        return [row for rows in turns.values() for row in rows]

    def dismiss(self, session_id: str) -> None:
        assert self.db is not None
        del self._waiting_since[session_id]
        self._partly_taken.pop(session_id, None)
        self.db.dismiss(session_id)

    def close(self) -> None:
        if self.db is not None:
            self.db.close()

    def _list(self) -> Iterator[tuple[Path, tuple[float, int]]]:
        for place in self._places:
            if place.is_file():
                yield place, (place.stat().st_mtime, place.stat().st_size)
            elif place.is_dir():
                for entry in sorted(os.scandir(place), key=lambda entry: entry.name):
                    if may_be_transcript(entry.name):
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
                    self.db = self.db or TranscriptDb()
                    self.db.put(transcript, modified)
                    self._partly_taken.clear()
                    self._waiting_since[transcript.session["id"]] = modified
                    if skipped := unknown_roles(transcript):
                        problem = f"{path}: skipped {skipped} messages with an unknown role"
                        warn_and_count(self._counts, "unknown_roles", problem, skipped)
                    if untimed := transcript.unreadable_times:
                        problem = f"{path}: {untimed} times are neither ISO 8601 nor Unix seconds"
                        warn_and_count(self._counts, "unreadable_times", problem, untimed)
            found = found or is_blank(path)  # Hermes makes the file before it has a message
        except OSError as error:
            warn_and_count(self._counts, "unreadable_files", unreadable(path, error))
            return
        if not found and path not in self._places:
            warn_and_count(
                self._counts, "foreign_files", f"skipped {path}: it is not a Hermes transcript"
            )

    def _turns_left(self, session_id: str) -> _Turns:
        turns = self._partly_taken.get(session_id) or self._turns_of(session_id)
        taken = set(self.taken.get(session_id, ()))
        return {name: rows for name, rows in turns.items() if name not in taken}

    def _turns_of(self, session_id: str) -> _Turns:
        """Named by prompt and repeat, not by position, which a rewrite of the file would shift."""
        turns: _Turns = {}
        repeats: Counter[str] = Counter()
        name = "opening"
        for row in self.db.own_rows(session_id, self.saved_around) if self.db else ():
            if row.opens_turn:
                fingerprint = self._fingerprint(row.text)
                repeats[fingerprint] += 1
                name = f"{fingerprint}-{repeats[fingerprint]}"
            turns.setdefault(name, []).append(row)
        return turns

    def _mark_taken(self, session_id: str, names: list[str]) -> None:
        if names:
            self.taken.setdefault(session_id, []).extend(names)
            self.changed.add(session_id)


def _first_turns(turns: _Turns) -> _Turns:
    """They end at a reply, since what became of an unanswered turn shows in the next one."""
    first: _Turns = {}
    count = 0
    for name, rows in turns.items():
        first[name], count = rows, count + len(rows)
        if count >= ROWS_AT_ONCE and _is_answered(rows):
            break
    return first


def _is_answered(turn: list[Row]) -> bool:
    return turn[-1].role == "assistant" and not turn[-1].calls
