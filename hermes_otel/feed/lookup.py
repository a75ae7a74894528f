"""Answers the join's questions from the database, or else from the transcripts."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec import structs

from hermes_otel.feed.snapshots import Snapshots
from hermes_otel.feed.source import TimedEvents
from hermes_otel.feed.transcripts import TranscriptStore
from hermes_otel.hermes.endings import SESSION_COMPRESSED
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import Row, SessionInfo
from hermes_otel.model.facts import Delivery
from hermes_otel.model.lookup import CannotTellError
from hermes_otel.sources.database import DatabaseBusyError, DatabaseError

T = TypeVar("T")

_BUSY_WAITS_S = (0.02, 0.2)
_RELATED_ROWS = 300
_REVIEW_DELAY_S = 120.0  # from a turn's last row to the start of its review, at most
_REVIEWED_ROWS = 5000
_RELATED_SUBAGENTS, _ROWS_PER_SUBAGENT = 10, 60


class HomeLookup:
    def __init__(
        self,
        transcripts: TranscriptStore,
        snapshots: Snapshots,
        close_files: Callable[[], None],
        counts: Counter[str],
    ) -> None:
        self.database: HermesDb | None = None  # None while there is none that can be read
        self._snapshots, self._close_files = snapshots, close_files
        self.has_database = self.has_had_database = False
        self.records_deliveries = self.records_job_runs = False
        self.transcripts, self._counts = transcripts, counts
        transcripts.saved_around = self._saved_around

    @property
    def rows_expected(self) -> bool:
        return self.has_had_database or self.transcripts.present

    @property
    def saves_promptly(self) -> bool:
        return self._ask(HermesDb.saves_promptly) is not False

    def prepare(self, events: TimedEvents) -> None:
        """Read at one go what the join is likely to ask about these."""
        if self.database is not None and events:
            sessions = {
                event.session_id if type(event) is Row else getattr(event, "tag", "")
                for _, event in events
            }
            with suppress(DatabaseError):  # each question is asked again when it comes up
                self.database.saves_promptly()
                self.database.load_sessions(sessions - {""})

    def add_sessions(self, events: TimedEvents) -> None:
        """To failed deliveries, whose findings then name the session even where the log cannot."""
        failed = {
            place: event
            for place, (_, event) in enumerate(events if self.records_deliveries else ())
            if type(event) is Delivery and event.state in ("failed", "abandoned")
        }
        keys = [(one.session_key, one.created_ts) for one in failed.values()]
        found = self._ask(lambda database: database.sessions_under_keys(keys)) if keys else None
        for (place, delivery), session_id in zip(failed.items(), found or (), strict=False):
            events[place] = events[place][0], structs.replace(delivery, session_id=session_id)

    def hermes_version(self, ts: float) -> str:
        status = self._snapshots.files()
        life = status.lifecycle
        if status.gateway is None or life is None or life.started_ts is None:
            return ""
        return status.gateway.version if life.started_ts <= ts <= (life.exited_ts or ts) else ""

    def lease_expiry(self, session_id: str) -> float | None:
        if not (leases := self._ask(self._snapshots.leases)):
            return None
        lineage = [session_id, *(self._ask(lambda db: db.ancestors(session_id)) or ())]
        return next((one.expires_ts for one in leases if one.session_id in lineage), None)

    def session(self, session_id: str) -> SessionInfo | None:
        if self.database and (info := self.database.loaded_sessions.get(session_id)):
            return info
        info = self._ask(lambda database: database.session(session_id))
        if info is None and self.transcripts.db is not None:
            return self.transcripts.db.session(session_id)
        return info

    def knows(self, session_id: str) -> bool:
        """Whether the database has the session, though perhaps none of its messages yet."""
        return self._ask(lambda database: database.session(session_id)) is not None

    def has_rows(self, session_id: str) -> bool | None:
        """None if there is a database, but it cannot be asked."""
        found = self._ask(lambda database: database.has_rows(session_id))
        return found if self.has_database else False

    def was_compressed(self, session_id: str) -> bool:
        """Whether the database says that another session carries this one on."""
        info = self._ask(lambda database: database.session(session_id))
        return info is not None and info.end_reason == SESSION_COMPRESSED

    def turn_saved_between(self, session_id: str, earliest: float, latest: float) -> list[Row]:
        return self._ask(lambda database: _turn(database, session_id, earliest, latest)) or []

    def claim_transcript(
        self, session_id: str, fingerprint: str, position: int, *, failed: bool
    ) -> list[Row]:
        return self.transcripts.claim(session_id, fingerprint, position, failed=failed)

    def related_rows(self, session_id: str, before_id: int | None, until: float) -> list[Row]:
        rows = self._ask(lambda database: _related(database, session_id, before_id, until))
        transcripts = self.transcripts.db
        if not rows and transcripts is not None and transcripts.has_rows(session_id):
            return _related(transcripts, session_id, before_id, until)
        if rows is None and self.has_had_database:
            raise CannotTellError
        return rows or []

    def _saved_around(self, ts: float) -> Iterator[list[Row]]:
        for session_id in self._ask(lambda db: db.sessions_active_at(ts, _REVIEW_DELAY_S)) or ():
            yield self._ask(partial(_history, session_id=session_id)) or []

    def _ask(self, question: Callable[[HermesDb], T]) -> T | None:
        """The join cannot stop halfway, so a database that fails it is done without."""
        for wait in (*_BUSY_WAITS_S, None):
            if self.database is None:
                break
            try:
                return question(self.database)
            except DatabaseError as error:
                if wait is not None and isinstance(error, DatabaseBusyError):
                    time.sleep(wait)
                else:
                    warn_and_count(self._counts, "failed_lookups", str(error))
                    self.database = None
            finally:
                self._close_files()
        return None


def _history(db: HermesDb, session_id: str) -> list[Row]:
    lineage = [session_id, *db.ancestors(session_id)[:1]]
    return [row for one in lineage for row in db.outlines_of(one, last=_REVIEWED_ROWS)]


def _turn(db: HermesDb, session_id: str, earliest: float, latest: float) -> list[Row]:
    stamped = sorted(db.rows_stamped(session_id, earliest, latest), key=lambda row: row.id)
    reply = next((row for row in stamped if row.role == "assistant"), None)
    rows = db.rows_of(session_id, reply.id, 1) if reply else []
    if not rows or rows[0].role != "user":
        return []
    for row in stamped:  # a rewrite inserts its rows at once, so their ids follow one another
        if row.id == rows[-1].id + 1 and not row.opens_turn:
            rows.append(row)
    return rows


def _related(db: HermesDb, session_id: str, before_id: int | None, until: float) -> list[Row]:
    lineage = [session_id, *db.ancestors(session_id)]
    rows: list[Row] = []
    for session in lineage:
        room = _RELATED_ROWS - len(rows)
        if room > 0 and session == session_id and before_id is not None:
            rows = db.excerpts_of(session, before_id, room)
        elif room > 0:
            rows = [row for row in db.excerpts_of(session, last=room) if row.ts <= until] + rows
    subagents = [child for session in lineage for child in db.subagents(session)]
    for child in [child for child in subagents if child.started_ts <= until][-_RELATED_SUBAGENTS:]:
        rows += db.excerpts_of(child.id, last=_ROWS_PER_SUBAGENT)
    return rows
