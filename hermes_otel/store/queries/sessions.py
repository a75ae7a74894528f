"""Search sessions, with the work that is still open counted in."""

import math
import sqlite3
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Struct

from hermes_otel.model.span import Span
from hermes_otel.store.queries import spans
from hermes_otel.store.queries.scope import OWNED, Scope
from hermes_otel.store.rollups import session_search
from hermes_otel.store.rollups import sessions as stored
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.store.sql import as_json

Order: TypeAlias = Literal["recent", "slowest", "cost", "tokens", "errors"]
Flag: TypeAlias = Literal["running", "errors", "findings"]

# These are of the session in the query around them.
_TURNS_IN_RANGE = """
    FROM session_turns AS turn
    WHERE turn.session_id = id AND turn.end_ts >= :since AND turn.start_ts < :until
"""
_RUNNING = "id IN (SELECT value FROM json_each(:running))"
# One that began before the range and ended after it may have been idle throughout.
_ACTIVE = f"""
    end_ts >= :since AND start_ts < :until
    AND (start_ts >= :since OR end_ts < :until OR {_RUNNING} OR EXISTS (SELECT 1 {_TURNS_IN_RANGE}))
"""
_LAST_ACTIVE = f"""
    CASE WHEN end_ts < :until THEN end_ts WHEN {_RUNNING} THEN :until
    ELSE coalesce((SELECT min(max(turn.end_ts), :until) {_TURNS_IN_RANGE}), start_ts) END
"""
_SLOWEST_STORED = f"coalesce((SELECT max(duration_ms) {_TURNS_IN_RANGE}), -1)"
_SLOWEST_OPEN = "coalesce((SELECT value FROM json_each(:open_ms) WHERE key = session.id), -1)"
_SLOWEST_OF_ALL = f"max({_SLOWEST_STORED}, {_SLOWEST_OPEN})"

_ORDERS: dict[Order, tuple[str, ...]] = {
    "recent": (),
    "slowest": (_SLOWEST_STORED,),
    "cost": ("cost_usd", "input_tokens + output_tokens"),
    "tokens": ("input_tokens + output_tokens",),
    "errors": ("errors",),
}
_FLAGS: dict[Flag, str] = {
    "running": _RUNNING,
    "errors": "errors",
    "findings": "+id IN (SELECT session_id FROM findings)",
}
_SEARCHED = ("id", "parent_id", "job", "platform", "model", "tools")
_BY_TERM = r"""
    SELECT session_id FROM session_terms WHERE term LIKE :pattern ESCAPE '\'
    UNION ALL SELECT json_extract(value, '$[0]') FROM json_each(:open_terms)
    WHERE json_extract(value, '$[1]') LIKE :pattern ESCAPE '\'
"""
_FIELDS = ", ".join(f"json_extract(value, '$.{f}') AS {f}" for f in Session.__struct_fields__)
_OPEN = f"(SELECT {_FIELDS} FROM json_each(:open))"


class SessionFilter(Struct, kw_only=True, frozen=True):
    id: str | None = None
    text: str | None = None  # a part of an id, job, platform, model or tool; or a trace's id
    chat: str | None = None  # the pseudonym of `text`, in case that is a chat id
    platform: str | None = None
    job: str | None = None
    having: Flag | None = None


class SessionActivity(NamedTuple):
    """What a session did within the range."""

    last_ts: float
    slowest_turn: Span | None


class Search:
    """The sessions that match a filter: their count, or a page of them."""

    def __init__(
        self,
        db: sqlite3.Connection,
        scope: Scope,
        only: SessionFilter,
        open_spans: Sequence[Span],
        now: float,
    ) -> None:
        self._db, self._scope = db, scope
        turns = sorted(open_turns(open_spans, now), key=_length_ms)  # so that the longest is kept
        self._open_turns = {t.session_id: t for t in turns if t.end_ts >= scope.since}
        self.running = {span.session_id for span in open_spans if span.status == "unfinished"}
        in_flight = _with_open_work(db, open_spans)
        for session in in_flight:
            if session.id in self.running:
                session.end_ts = max(session.end_ts, now)
        superseded = "+id IN (SELECT value FROM json_each(:open_ids))"
        self._stored = f"FROM sessions WHERE {_conditions(only)} AND NOT {superseded}"
        self._open = f"FROM {_OPEN} WHERE {_conditions(only)}"
        self._parameters = {
            **scope.parameters,
            **msgspec.structs.asdict(only),
            "pattern": _containing(only.text or ""),
            "open": as_json(in_flight),
            "open_ids": as_json([session.id for session in in_flight]),
            "open_ms": as_json({key: _length_ms(t) for key, t in self._open_turns.items()}),
            "open_terms": as_json(list(session_search.terms(open_spans))),
            "running": as_json([session_id for session_id in self.running if session_id]),
        }

    def count(self) -> int:
        query = f"SELECT (SELECT count(*) {self._stored}) + (SELECT count(*) {self._open})"
        return int(self._db.execute(query, self._parameters).fetchone()[0])

    def page(self, order: Order, limit: int, offset: int = 0) -> list[Session]:
        def ordered(*keys: str) -> str:
            return "ORDER BY " + ", ".join(f"{key} DESC" for key in (*keys, "id"))

        def first(condition: str, recency: str) -> str:
            listed = f"SELECT * {self._stored} AND {condition} {ordered(*_ORDERS[order], recency)}"
            return f"SELECT * FROM ({listed} LIMIT :limit + :offset)"

        with_open = (_SLOWEST_OF_ALL,) if order == "slowest" else _ORDERS[order]
        # Those that ended within the range are taken apart, as the table has them in order.
        parts = [first("end_ts < :until", "end_ts"), f"SELECT * {self._open}"]
        if self._scope.until < math.inf:
            parts.append(first("end_ts >= :until", _LAST_ACTIVE))
        query = f"""
            SELECT * FROM ({" UNION ALL ".join(parts)}) AS session
            {ordered(*with_open, _LAST_ACTIVE)} LIMIT :limit OFFSET :offset
        """
        rows = self._db.execute(query, {**self._parameters, "limit": limit, "offset": offset})
        return [Session(*row) for row in rows]

    def activity(self, session: Session) -> SessionActivity:
        query = f"""
            SELECT {_LAST_ACTIVE}, (
                SELECT seq {_TURNS_IN_RANGE} AND duration_ms NOT NULL ORDER BY duration_ms DESC
            ) FROM (SELECT :id AS id, :start_ts AS start_ts, :end_ts AS end_ts)
        """
        own = {"id": session.id, "start_ts": session.start_ts, "end_ts": session.end_ts}
        last_ts, seq = self._db.execute(query, {**self._parameters, **own}).fetchone()
        turns = [
            self._open_turns.get(session.id),
            *spans.by_seq(self._db, [seq], "metadata").values(),
        ]
        return SessionActivity(last_ts, max(filter(None, turns), key=_length_ms, default=None))


def open_turns(open_spans: Sequence[Span], now: float) -> list[Span]:
    """The turns among them. One that is still running lasts until now."""
    return [
        msgspec.structs.replace(span, end_ts=max(span.end_ts, now))
        if span.status == "unfinished"
        else span
        for span in open_spans
        if span.kind == "turn" and span.session_id
    ]


def _length_ms(turn: Span) -> float:
    return (turn.end_ts - turn.start_ts) * 1000


def by_other_id(db: sqlite3.Connection, other_id: str) -> str | None:
    """The session whose turn was given this id by a compression."""
    query = "SELECT min(session_id) FROM session_terms WHERE term = ?"
    session_id: str | None = db.execute(query, (other_id,)).fetchone()[0]
    return session_id


def _with_open_work(db: sqlite3.Connection, open_spans: Sequence[Span]) -> list[Session]:
    sessions = stored.load(db, {span.session_id for span in open_spans})
    stored.count(sessions, open_spans, first_seq=0)
    return [session for session in sessions.values() if session.id]


def _conditions(only: SessionFilter) -> str:
    conditions = [_ACTIVE, OWNED]
    conditions += [f"{name} = :{name}" for name in ("id", "platform", "job") if getattr(only, name)]
    if only.having:
        conditions.append(_FLAGS[only.having])
    if only.text:
        ways = ["chat IN (:chat, :text)", *(f"{c} LIKE :pattern ESCAPE '\\'" for c in _SEARCHED)]
        ways.append(f"+id IN ({_BY_TERM})")
        if len(only.text) == 32:
            ways.append("id IN (SELECT session_id FROM trace_parts WHERE trace_id = :text)")
        conditions.append(f"({' OR '.join(ways)})")
    return " AND ".join(conditions)


def _containing(text: str) -> str:
    return "%" + text.translate({ord(sign): f"\\{sign}" for sign in "\\%_"}) + "%"
