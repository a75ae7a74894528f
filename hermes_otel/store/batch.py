"""What one pass over a home produced, and how it is written."""

import sqlite3
import time
import zlib
from typing import NamedTuple

import msgspec
from msgspec import Struct

from hermes_otel.model.check import Check
from hermes_otel.model.finding import rank
from hermes_otel.model.prices import Prices
from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.model.usage import Charge
from hermes_otel.redact.safe import (
    SafeFinding,
    SafeLogRecord,
    SafeSpan,
    SafeState,
    SafeUsage,
    span_metadata,
    stored_span,
)
from hermes_otel.store import rollups
from hermes_otel.store.incidents import IncidentWriter
from hermes_otel.store.rollups.settling import settle
from hermes_otel.store.sql import as_json, insert_many

_NEWS_S = 3600  # older usage is history, which no live counter takes
_encode = msgspec.json.Encoder().encode


class Batch(Struct, kw_only=True):
    home: str
    spans: list[SafeSpan] = []
    findings: list[SafeFinding] = []
    log_records: list[SafeLogRecord] = []
    open_spans: list[SafeSpan] | None = None  # all of this home's, or None if they are unchanged
    checks: list[Check] | None = None  # likewise. They are of the moment, and are not stored.
    progress: dict[str, SafeState | None] = {}  # None deletes the key
    usage: list[SafeUsage] = []
    prices: Prices | None = None
    owner: tuple[str, str] | None = None  # the instance and profile, or None for all
    caught_up: bool = True  # whether each span of theirs so far has been given, or is open


class Stored(NamedTuple):
    """The part of a batch that the store did not have."""

    spans: list[SafeSpan]
    findings: list[SafeFinding]  # new or changed
    splits: dict[str, TimeSplit]  # of the turns among the spans, by id
    charges: list[Charge]


def write(db: sqlite3.Connection, batch: Batch) -> Stored:
    """Write inside the caller's transaction."""
    now = int(time.time())
    new_spans = _write_spans(db, batch.spans, now)
    (last_seq,) = db.execute("SELECT last_insert_rowid()").fetchone()
    splits = rollups.add(db, new_spans, last_seq - len(new_spans) + 1)
    incidents = IncidentWriter(db)
    findings = [one for one in batch.findings if _write_finding(db, one, now, incidents)]
    incidents.add_spans(new_spans)
    incidents.finish()
    records = [(record.ts, _encode(record)) for record in batch.log_records]
    insert_many(db, "INSERT INTO log_records (ts, body)", records)
    if batch.open_spans is not None:
        db.execute("DELETE FROM open_spans WHERE home = ?", (batch.home,))
        db.executemany(
            "INSERT INTO open_spans VALUES (?, ?, ?)",
            [(batch.home, span.trace_id, _encode(span)) for span in batch.open_spans],
        )
    for key, state in batch.progress.items():
        if state is None:
            db.execute("DELETE FROM progress WHERE home = ? AND key = ?", (batch.home, key))
        else:
            db.execute("REPLACE INTO progress VALUES (?, ?, ?)", (batch.home, key, state))
    return Stored(new_spans, findings, splits, _write_usage(db, batch))


def trace_key(trace_id: str) -> int:
    """Four bytes that find a trace's spans, and now and then another trace's too."""
    return zlib.crc32(trace_id.encode()) - 2**31


def _write_spans(db: sqlite3.Connection, spans: list[SafeSpan], now: int) -> list[SafeSpan]:
    if not spans:
        return []
    unique = {span.span_id: span for span in spans}
    keys = {trace_id: trace_key(trace_id) for trace_id in {span.trace_id for span in spans}}
    stored = "SELECT span_id FROM spans WHERE trace_key IN (SELECT value FROM json_each(?))"
    for (span_id,) in db.execute(stored, (as_json(list(keys.values())),)):
        unique.pop(span_id, None)
    insert_many(
        db,
        "INSERT INTO spans (span_id, trace_key, end_ts, stored_ts, body, content)",
        [
            (
                span.span_id,
                keys[span.trace_id],
                span.end_ts,
                now,
                _encode(span_metadata(span)),
                _encode(span.content) if span.content else None,
            )
            for span in unique.values()
        ],
    )
    return list(unique.values())


def _write_usage(db: sqlite3.Connection, batch: Batch) -> list[Charge]:
    rollups.add_usage(db, batch.usage)
    if batch.prices is not None:
        rollups.apply_prices(db, batch.prices)
    if not batch.caught_up:
        return []
    under_way = (stored_span(body) for (body,) in db.execute("SELECT body FROM open_spans"))
    running = (span.session_id for span in under_way if span.kind == "turn")
    return settle(db, batch.owner, running, since_ts=time.time() - _NEWS_S)


def _write_finding(
    db: sqlite3.Connection, finding: SafeFinding, now: int, incidents: IncidentWriter
) -> bool:
    finding.incident_id = incidents.incident_for(finding)
    body = _encode(finding)
    known = db.execute(
        "SELECT severity, resolved_ts, body FROM findings WHERE id = ?", (finding.id,)
    ).fetchone()
    if known is not None and (known[1] is not None or known[2] == body):
        return False  # read a second time; and what was resolved stays so
    db.execute(
        "REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            finding.id,
            finding.kind,
            finding.severity,
            finding.ts,
            finding.instance,
            finding.profile,
            finding.session_id,
            finding.trace_id,
            finding.condition,
            finding.resolved_ts,
            body,
        ),
    )
    incidents.add_finding(finding)
    changes = []
    if known is None:
        changes.append(("raised", finding.ts))
    elif rank(finding.severity) > rank(known[0]):
        changes.append(("escalated", finding.ts))
    if finding.resolved_ts is not None:
        changes.append(("resolved", finding.resolved_ts))
    db.executemany(
        # A second escalation takes the first one's place, at the end of the outbox.
        "REPLACE INTO finding_changes (finding_id, change, ts, stored_ts) VALUES (?, ?, ?, ?)",
        [(finding.id, change, ts, now) for change, ts in changes],
    )
    return True
