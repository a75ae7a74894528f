"""Search sessions, with the work that is still open counted in."""

import sqlite3
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Struct

from hermes_otel.model.span import Span
from hermes_otel.store.queries.scope import OWNED, Scope, as_json
from hermes_otel.store.rollups import sessions as stored
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.store.rollups.tally import Tally

Order: TypeAlias = Literal["recent", "cost", "tokens", "errors"]
Flag: TypeAlias = Literal["running", "errors", "findings"]

_ORDERS: dict[Order, tuple[str, ...]] = {
    "recent": (),
    "cost": ("cost_usd", "input_tokens + output_tokens"),
    "tokens": ("input_tokens + output_tokens",),
    "errors": ("errors",),
}
_FLAGS: dict[Flag, str] = {
    "running": "id IN (SELECT value FROM json_each(:running))",
    "errors": "errors",
    "findings": "+id IN (SELECT session_id FROM findings)",
}
_SEARCHED = ("id", "job", "platform", "model", "tools")
_FIELDS = ", ".join(f"json_extract(value, '$.{f}') AS {f}" for f in Session.__struct_fields__)
_OPEN = f"(SELECT {_FIELDS} FROM json_each(:open))"


class Filter(Struct, kw_only=True, frozen=True):
    id: str | None = None
    text: str | None = None  # a part of an id, job, platform, model or tool; or a trace's id
    chat: str | None = None  # the pseudonym of `text`, in case that is a chat id
    platform: str | None = None
    job: str | None = None
    having: Flag | None = None


class Count(NamedTuple):
    sessions: int
    unpriced: int  # of them, those that used tokens at an unknown cost


class Search:
    def __init__(
        self,
        db: sqlite3.Connection,
        scope: Scope,
        only: Filter,
        open_spans: Sequence[Span],
        now: float,
    ) -> None:
        self._db = db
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
            "running": as_json(list(self.running)),
        }

    def count(self) -> Count:
        counts = "SELECT count(*), count(*) FILTER (WHERE cost_usd IS NULL AND input_tokens)"
        query = f"{counts} {self._stored} UNION ALL {counts} {self._open}"
        return Count(*map(sum, zip(*self._db.execute(query, self._parameters), strict=True)))

    def page(self, order: Order, limit: int, offset: int = 0) -> list[Session]:
        ordered = "ORDER BY " + ", ".join(
            f"{key} DESC" for key in (*_ORDERS[order], "end_ts", "id")
        )
        query = f"""
            SELECT * FROM (
                SELECT * FROM (SELECT * {self._stored} {ordered} LIMIT :limit + :offset)
                UNION ALL SELECT * {self._open}
            ) {ordered} LIMIT :limit OFFSET :offset
        """
        rows = self._db.execute(query, {**self._parameters, "limit": limit, "offset": offset})
        return [Session(*row) for row in rows]


def _with_open_work(db: sqlite3.Connection, open_spans: Sequence[Span]) -> list[Session]:
    tally = Tally(stored.load(db, {span.session_id for span in open_spans}))
    tally.count(open_spans, first_seq=0)
    return list(tally.sessions.values())


def _conditions(only: Filter) -> str:
    conditions = ["end_ts >= :since AND start_ts < :until", OWNED]
    conditions += [f"{name} = :{name}" for name in ("id", "platform", "job") if getattr(only, name)]
    if only.having:
        conditions.append(_FLAGS[only.having])
    if only.text:
        ways = ["chat IN (:chat, :text)", *(f"{c} LIKE :pattern ESCAPE '\\'" for c in _SEARCHED)]
        if len(only.text) == 32:
            ways.append("id IN (SELECT session_id FROM trace_parts WHERE trace_id = :text)")
        conditions.append(f"({' OR '.join(ways)})")
    return " AND ".join(conditions)


def _containing(text: str) -> str:
    return "%" + text.translate({ord(sign): f"\\{sign}" for sign in "\\%_"}) + "%"
