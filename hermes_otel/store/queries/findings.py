"""List and count findings."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from hermes_otel.model.span import Capture
from hermes_otel.redact.safe import SafeFinding, finding_metadata, stored_finding
from hermes_otel.store.queries.scope import OWNED, Scope
from hermes_otel.store.sql import as_json

_LAYER = "json_extract(CAST(body AS TEXT), '$.layer')"
_MODEL = "json_extract(CAST(body AS TEXT), '$.model')"
_ONGOING = "(condition AND resolved_ts IS NULL)"
# A condition belongs to every range that it lasted into.
_IN_SCOPE = f"ts < :until AND (ts >= :since OR {_ONGOING} OR resolved_ts >= :since) AND {OWNED}"
_MATCHING = f"""
    FROM findings WHERE {_IN_SCOPE}
    AND (:kind IS NULL OR kind = :kind)
    AND (:severity IS NULL OR severity = :severity)
    AND (:session IS NULL OR instr(session_id, :session))
    AND (:resolved IS NULL OR (resolved_ts IS NOT NULL) = :resolved)
    AND (:layer IS NULL OR {_LAYER} = :layer)
    AND (:model IS NULL OR {_MODEL} = :model)
"""
_RELEASES = """
    SELECT instance, version, min(first_ts) FROM blocks
    WHERE measure = 'call' GROUP BY 1, 2 ORDER BY 3 DESC
"""


class FindingFilter(Struct, kw_only=True, frozen=True):
    kind: str | None = None
    severity: str | None = None
    layer: str | None = None
    model: str | None = None
    session: str | None = None
    resolved: bool | None = None


class Count(NamedTuple):
    """The findings of one kind for one model or release."""

    name: str | None
    layer: str
    kind: str
    findings: int


def search(
    db: sqlite3.Connection,
    scope: Scope,
    only: FindingFilter,
    capture: Capture,
    limit: int,
    offset: int,
) -> list[SafeFinding]:
    """Conditions that still last come first, then the newest."""
    order = f"ORDER BY {_ONGOING} DESC, ts DESC, id"
    chosen = f"SELECT rowid {_MATCHING} {order} LIMIT :limit OFFSET :offset"
    parameters = {**_parameters(scope, only), "limit": limit, "offset": offset}
    rows = db.execute(f"SELECT body FROM findings WHERE rowid IN ({chosen}) {order}", parameters)
    return _decoded(rows, capture)


def count_by_kind(
    db: sqlite3.Connection, scope: Scope, only: FindingFilter
) -> list[tuple[str, str, int]]:
    """Kind, severity, and how many."""
    query = f"SELECT kind, severity, count(*) {_MATCHING} GROUP BY 1, 2"
    return db.execute(query, _parameters(scope, only)).fetchall()


def count_by_model(db: sqlite3.Connection, scope: Scope) -> list[Count]:
    return _count_by(db, scope, _MODEL)


def count_by_version(db: sqlite3.Connection, scope: Scope) -> list[Count]:
    """By the release that the instance had most recently begun to use."""
    releases = db.execute(_RELEASES).fetchall()

    def version_at(instance: str, ts: float) -> str | None:
        return next(
            (v for ran_on, v, since in releases if ran_on == instance and since <= ts), None
        )

    db.create_function("version_at", 2, version_at)
    return _count_by(db, scope, "version_at(instance, ts)")


def _count_by(db: sqlite3.Connection, scope: Scope, name: str) -> list[Count]:
    """By when each was raised, so that two periods never share one."""
    query = f"""
        SELECT {name}, {_LAYER}, kind, count(*) FROM findings
        WHERE ts >= :since AND ts < :until AND {OWNED} GROUP BY 1, 2, 3
    """
    return [Count(*row) for row in db.execute(query, scope.parameters)]


def count_by_session(db: sqlite3.Connection, session_ids: Iterable[str]) -> dict[str, int]:
    query = """
        SELECT session_id, count(*) FROM findings
        WHERE session_id IN (SELECT value FROM json_each(?)) GROUP BY 1
    """
    return dict(db.execute(query, (as_json(list(session_ids)),)))


def of_traces(
    db: sqlite3.Connection, trace_ids: Iterable[str], capture: Capture
) -> list[SafeFinding]:
    query = (
        "SELECT body FROM findings WHERE trace_id IN (SELECT value FROM json_each(?)) ORDER BY ts"
    )
    return _decoded(db.execute(query, (as_json(list(trace_ids)),)), capture)


def _parameters(scope: Scope, only: FindingFilter) -> dict[str, object]:
    return {**scope.parameters, **msgspec.structs.asdict(only)}


def _decoded(rows: Iterable[tuple[bytes]], capture: Capture) -> list[SafeFinding]:
    findings = [stored_finding(body) for (body,) in rows]
    return findings if capture == "content" else [finding_metadata(one) for one in findings]
