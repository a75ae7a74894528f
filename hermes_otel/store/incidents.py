"""Keep the incident tables in step with the findings and spans, inside the caller's transaction."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing

import msgspec

from hermes_otel.incidents import successes
from hermes_otel.incidents.grouping import own_incident_id
from hermes_otel.incidents.incident import Member, summarise
from hermes_otel.model import attributes
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.redact.safe import SafeFinding, finding_metadata, stored_finding, stored_span

_SPANS_AT_ONCE = 5000
_MEMBERS = """
SELECT id, kind, severity, findings.ts, is_cause, condition, awaits, cleared_ts
FROM incident_members JOIN findings ON id = finding_id
WHERE incident_id = ? ORDER BY incident_members.ts, NOT is_cause
"""
_ADD_SUCCESS = """
INSERT INTO successes VALUES (?, ?, ?, ?) ON CONFLICT (name, minute) DO UPDATE
SET start_ts = excluded.start_ts, end_ts = excluded.end_ts WHERE excluded.start_ts > start_ts
"""
_FIRST_SUCCESS = """
SELECT end_ts FROM successes
WHERE name = awaits AND minute >= CAST(ts / 60 AS INTEGER) AND start_ts > ts ORDER BY minute LIMIT 1
"""
_CLEAR = f"UPDATE incident_members SET cleared_ts = ({_FIRST_SUCCESS})"
_NEWLY_CLEARED = f"""
WHERE awaits = :name AND ts < :last_start AND (cleared_ts IS NULL OR cleared_ts > :first_end)
AND cleared_ts IS NOT ({_FIRST_SUCCESS})
"""


class IncidentWriter:
    """Collects one transaction's changes, so that `finish` sums up each incident once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._changed: set[str] = set()

    def incident_for(self, finding: Finding) -> str:
        return self._incident_of(finding.cause_id) or own_incident_id(finding)

    def add_finding(self, finding: Finding) -> None:
        """The finding has been stored with the id that `incident_for` gave."""
        is_cause = self._incident_of(finding.cause_id) is None
        awaits = (name := successes.awaited_by(finding)) and _owned(finding, name)
        self._changed |= {self._incident_of(finding.id) or "", finding.incident_id or ""} - {""}
        place = (finding.id, finding.incident_id, finding.cause_id, is_cause)
        self._db.execute(
            "REPLACE INTO incident_members VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*place, finding.ts, awaits, finding.resolved_ts),
        )
        if awaits:
            self._db.execute(f"{_CLEAR} WHERE finding_id = ?", (finding.id,))
        self._adopt_consequences(finding)

    def add_spans(self, spans: Iterable[Span]) -> None:
        by_name: dict[str, dict[int, tuple[float, float]]] = {}
        for span in spans:
            if span.kind not in ("tool", "turn"):
                times, minute = (span.start_ts, span.end_ts), int(span.start_ts // 60)
                owner = _owned(span, "")
                for name in successes.shown_by(span):
                    minutes = by_name.setdefault(name + owner, {})
                    if times >= minutes.get(minute, times):
                        minutes[minute] = times
        for name, minutes in by_name.items():
            self._db.executemany(_ADD_SUCCESS, [(name, m, *times) for m, times in minutes.items()])
            first, last = minutes[min(minutes)], minutes[max(minutes)]
            bounds = {"name": name, "first_end": first[1], "last_start": last[0]}
            query = f"SELECT DISTINCT incident_id FROM incident_members {_NEWLY_CLEARED}"
            if cleared := [found for (found,) in self._db.execute(query, bounds)]:
                self._changed.update(cleared)
                self._db.execute(f"{_CLEAR} {_NEWLY_CLEARED}", bounds)

    def remove_finding(self, finding_id: str) -> None:
        if incident_id := self._incident_of(finding_id):
            self._changed.add(incident_id)
            self._db.execute("DELETE FROM incident_members WHERE finding_id = ?", (finding_id,))

    def finish(self) -> None:
        for incident_id in self._changed:
            rows = self._db.execute(_MEMBERS, (incident_id,))
            members = list(map(Member._make, rows))
            if not members:
                self._db.execute("DELETE FROM incidents WHERE id = ?", (incident_id,))
                continue
            one = summarise(incident_id, members, lambda id_: finding_metadata(self._finding(id_)))
            end_ts = None if one.ongoing else max(one.last_ts, one.resolved_ts or 0)
            columns = (one.id, one.lead.instance, one.lead.profile, one.first_ts, end_ts)
            self._db.execute(
                "REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?)",
                (*columns, msgspec.json.encode(one)),
            )
        self._changed.clear()

    def regroup(self, finding: Finding) -> None:
        """Give a stored finding its incident afresh."""
        finding.incident_id = self.incident_for(finding)
        body = msgspec.json.encode(finding)
        self._db.execute("UPDATE findings SET body = ? WHERE id = ?", (body, finding.id))
        self.add_finding(finding)

    def _adopt_consequences(self, cause: Finding) -> None:
        """Those that were stored before their cause, unless the two blame each other."""
        early = self._db.execute(
            "SELECT finding_id FROM incident_members"
            " WHERE is_cause AND cause_id = ? AND finding_id IS NOT ?",
            (cause.id, cause.cause_id),
        )
        for (finding_id,) in early.fetchall():
            self.regroup(self._finding(finding_id))

    def _incident_of(self, finding_id: str | None) -> str | None:
        query = "SELECT incident_id FROM incident_members WHERE finding_id = ?"
        row = self._db.execute(query, (finding_id,)).fetchone()
        return None if row is None else str(row[0])

    def _finding(self, finding_id: str) -> SafeFinding:
        query = "SELECT body FROM findings WHERE id = ?"
        return stored_finding(self._db.execute(query, (finding_id,)).fetchone()[0])


def group_released_findings(db: sqlite3.Connection, spans_from: sqlite3.Connection) -> None:
    """Give incidents to the findings of format 1, which had none."""
    ungrouped = db.execute(
        "SELECT body FROM findings WHERE id NOT IN (SELECT finding_id FROM incident_members)"
        " ORDER BY ts"
    ).fetchall()
    if not ungrouped:
        return
    writer = IncidentWriter(db)
    for (body,) in ungrouped:
        writer.regroup(stored_finding(body))
    awaiting = "SELECT min(ts) FROM incident_members WHERE awaits IS NOT NULL"
    if (since_ts := db.execute(awaiting).fetchone()[0]) is not None:
        later = spans_from.execute("SELECT body FROM spans WHERE end_ts > ?", (since_ts,))
        with closing(later):
            while rows := later.fetchmany(_SPANS_AT_ONCE):
                writer.add_spans(stored_span(body) for (body,) in rows)
    writer.finish()


def _owned(record: Finding | Span, success: str) -> str:
    """Two homes can have jobs or models of one name."""
    if isinstance(record, Finding):
        return f"{success}\n{record.instance}\n{record.profile}"
    return f"{success}\n{record.attributes.get(attributes.INSTANCE)}\n{record.profile}"
