"""Find spans: by seq, by trace, and those still open."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Capture
from hermes_otel.redact.safe import SafeSpan, span_metadata, stored_span
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.sql import as_json


def by_seq(db: sqlite3.Connection, seqs: Iterable[int], capture: Capture) -> dict[int, SafeSpan]:
    rows = db.execute(
        "SELECT seq, body, CASE WHEN ? THEN content END FROM spans"
        " WHERE seq IN (SELECT value FROM json_each(?))",
        (capture == "content", as_json(list(seqs))),
    )
    return {seq: stored_span(body, content) for seq, body, content in rows}


class TraceTimes(NamedTuple):
    """Of one session's turns in a trace."""

    start_ts: float
    end_ts: float
    slowest_ms: float


def traces_of_session(db: sqlite3.Connection, session_id: str) -> dict[str, TraceTimes]:
    """By trace id. A trace in which the session has no turn has only a time near its start."""
    query = """
        SELECT trace_id, min(coalesce(turn.start_ts, part.start_ts)),
            max(coalesce(turn.end_ts, part.start_ts)), coalesce(max(duration_ms), -1)
        FROM trace_parts AS part, json_each(seqs) AS member
        LEFT JOIN session_turns AS turn ON turn.session_id = :id AND seq = member.value
        WHERE part.session_id = :id GROUP BY 1
    """
    return {row[0]: TraceTimes(*row[1:]) for row in db.execute(query, {"id": session_id})}


def trace_holding(db: sqlite3.Connection, span_id: str, trace_ids: Iterable[str]) -> str | None:
    """Which of these traces has a stored span with this id, or former id. No index has either."""
    query = """
        SELECT trace_id FROM trace_parts CROSS JOIN json_each(seqs) AS member
        CROSS JOIN spans ON seq = member.value
        WHERE trace_id IN (SELECT value FROM json_each(:traces))
        AND :id IN (span_id, json_extract(CAST(body AS TEXT), :former))
    """
    former = f'$.attributes."{a.FORMER_ID}"'
    parameters = {"traces": as_json(list(trace_ids)), "id": span_id, "former": former}
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None


def trace_joined_by(db: sqlite3.Connection, former_trace_id: str) -> str | None:
    """The trace that a turn moved to from one of its own, whose id begins with the turn's."""
    query = """
        SELECT trace_id FROM subagent_turns WHERE span_id = :id
        UNION ALL SELECT trace_id FROM open_spans
        WHERE json_extract(CAST(body AS TEXT), '$.span_id') = :id
    """
    row = db.execute(query, {"id": former_trace_id[:16]}).fetchone()
    return row[0] if row else None


def of_traces(db: sqlite3.Connection, trace_ids: Iterable[str]) -> dict[int, SafeSpan]:
    """By seq, and without content."""
    rows = db.execute(
        "SELECT value FROM trace_parts, json_each(seqs)"
        " WHERE trace_id IN (SELECT value FROM json_each(?))",
        (as_json(list(trace_ids)),),
    )
    return by_seq(db, [seq for (seq,) in rows], "metadata")


def still_open(db: sqlite3.Connection, scope: Scope, capture: Capture) -> list[SafeSpan]:
    """Work in flight lasts into the present, so the start of the range cannot exclude it."""
    spans = (stored_span(body) for (body,) in db.execute("SELECT body FROM open_spans"))
    return [
        span if capture == "content" else span_metadata(span)
        for span in spans
        if span.start_ts < scope.until
        and scope.profile in (None, span.profile)
        and scope.instance in (None, span.attributes.get(a.INSTANCE))
    ]
