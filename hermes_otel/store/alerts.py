"""What notifiers read from the store, and the state that each keeps beside it.

That state is a file of its own so that it outlives a rebuild of the database.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from hermes_otel.model.finding import Severity
from hermes_otel.redact.safe import SafeFinding, stored_finding
from hermes_otel.store.folder import replace_file
from hermes_otel.store.sql import as_json

log = logging.getLogger(__name__)


class Waiting(Struct, omit_defaults=True):
    """A finding that may be news."""

    since_ts: float
    owed: bool = False  # it lasted long enough to be told, even if it clears before it can be
    refusals: int = 0


class Notified(Struct, omit_defaults=True):
    """A finding that was in a message."""

    ts: float
    severity: Severity
    root_id: str  # the first cause of its incident
    open: bool = False  # a condition that is owed a "resolved"
    covers_until: float = 0.0  # more of its incident is no news until then, or while it is open
    incident_id: str = ""
    closes_with_incident: bool = False  # an event that is owed a "resolved" when its incident is
    undone: bool = False  # what an outage cost: owed a "resolved" only if Hermes makes it good


class MessageStreak(Struct):
    """Messages about the same trouble, with no long pause between them."""

    messages: int
    last_ts: float


class NotifierState(Struct, kw_only=True):
    store_id: str | None = None  # the store that `seq` is a place in
    seq: int = 0
    history_ts: float | None = None  # in place of the first start, if the clock was set back since
    waiting: dict[str, Waiting] = {}
    told: dict[str, Notified] = {}
    streaks: dict[str, MessageStreak] = {}
    digests: dict[str, float] = {}  # by instance: the end of the last period that was sent
    sent: list[float] = []  # when, within the last hour


class NotifierStateFile:
    def __init__(self, state_dir: Path, notifier: str) -> None:
        self._path = state_dir / f"alerts-{hashlib.sha256(notifier.encode()).hexdigest()[:12]}.json"
        self._saved = b""

    def load(self) -> NotifierState:
        try:
            self._saved = self._path.read_bytes()
            return msgspec.json.decode(self._saved, type=NotifierState)
        except FileNotFoundError:
            pass
        except (OSError, ValueError, msgspec.DecodeError):
            log.warning("%s is unreadable: what is still wrong will be told again.", self._path)
        return NotifierState()

    def save(self, state: NotifierState) -> None:
        data = msgspec.json.encode(state)
        if data != self._saved:
            replace_file(self._path, data)
            self._saved = data


def origin(db: sqlite3.Connection) -> tuple[str, float]:
    """This store's id, and when it was first started."""
    meta = dict(db.execute("SELECT key, value FROM meta"))
    return meta["store_id"], meta["first_start_ts"]


def position_at(db: sqlite3.Connection, ts: float) -> int:
    """The last change that was stored before `ts`."""
    query = "SELECT coalesce(max(seq), 0) FROM finding_changes WHERE stored_ts < ?"
    seq: int = db.execute(query, (int(ts),)).fetchone()[0]
    return seq


def changed_after(db: sqlite3.Connection, seq: int, limit: int) -> list[tuple[int, SafeFinding]]:
    """Each change's `seq`, with its finding as it is now."""
    rows = db.execute(
        "SELECT seq, body FROM finding_changes JOIN findings ON id = finding_id"
        " WHERE seq > ? ORDER BY seq LIMIT ?",
        (seq, limit),
    ).fetchall()
    return [(place, stored_finding(body)) for place, body in rows]


def with_causes(db: sqlite3.Connection, ids: Iterable[str]) -> dict[str, SafeFinding]:
    """Those of the findings that the store has, and all that they are consequences of."""
    found: dict[str, SafeFinding] = {}
    wanted = list(ids)
    while wanted:
        rows = db.execute(
            "SELECT body FROM findings WHERE id IN (SELECT value FROM json_each(?))",
            (as_json(wanted),),
        ).fetchall()
        findings = [stored_finding(body) for (body,) in rows]
        found.update((finding.id, finding) for finding in findings)
        wanted = [f.cause_id for f in findings if f.cause_id and f.cause_id not in found]
    return found
