"""Incidents as people see them: what the store has, with their verdicts and ignore rules."""

import sqlite3
from collections.abc import Collection, Generator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hermes_otel.incidents.incident import CURRENT_S, Incident
from hermes_otel.incidents.verdict import Verdict, VerdictChoice
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Capture
from hermes_otel.redact.safe import SafeFinding, finding_metadata, stored_finding
from hermes_otel.store.lists import IGNORE_RULES, VERDICTS
from hermes_otel.store.queries.scope import OWNED, Scope
from hermes_otel.store.sql import as_json

_decode = msgspec.json.Decoder(Incident).decode
_FINDINGS = """
SELECT body FROM incident_members JOIN findings ON id = finding_id
WHERE incident_id = ? AND incident_members.ts >= ? ORDER BY incident_members.ts DESC, is_cause
LIMIT ? OFFSET ?
"""
# Every condition that lasts; and of the events that await a success, the last of each incident.
_UNCLEARED = """
SELECT body FROM findings WHERE condition AND resolved_ts IS NULL OR id IN (
    SELECT finding_id FROM (
        SELECT finding_id, max(ts) FROM incident_members
        WHERE awaits IS NOT NULL AND cleared_ts IS NULL GROUP BY awaits, incident_id
    )
) ORDER BY ts
"""


class Incidents:
    """Reads the verdicts and rules once, so make one for each request."""

    def __init__(self, db: sqlite3.Connection, state_dir: Path, *, strict: bool = False) -> None:
        """With `strict`, a damaged file of verdicts or rules is an error, and not a warning."""
        self._db, self._state_dir = db, state_dir
        self._rules = IGNORE_RULES.read(state_dir, strict=strict)
        self._verdicts = {one.incident.id: one for one in VERDICTS.read(state_dir, strict=strict)}

    def in_scope(self, scope: Scope, now: float) -> list[Incident]:
        """All that lasted into the range. The current ones lead, gravest first; then the newest."""
        where = f"first_ts < :until AND (end_ts IS NULL OR end_ts >= :since) AND {OWNED}"
        found = self._stored(where, scope.parameters)
        found += [one for one in self._expired() if _is_in(one, scope)]
        return sorted(map(self._judged, found), key=lambda one: one.urgency(now), reverse=True)

    def current(self, now: float, scope: Scope | None = None) -> list[Incident]:
        """What the banner and the gauges count, whatever the scope's range."""
        lately = Scope(now - CURRENT_S)
        if scope is not None:
            lately = replace(lately, instance=scope.instance, profile=scope.profile)
        return [one for one in self.in_scope(lately, now) if one.is_current(now)]

    def uncleared(self) -> list[tuple[SafeFinding, Incident]]:
        """The findings that still stand, whatever people have said of them. The oldest first."""
        findings = [stored_finding(body) for (body,) in self._db.execute(_UNCLEARED)]
        known = self.by_id({one.incident_id for one in findings if one.incident_id})
        return [(one, known[one.incident_id]) for one in findings if one.incident_id in known]

    def open_conditions(self) -> list[SafeFinding]:
        """The conditions that last, but for those that a person has closed or ignored."""
        return [
            finding
            for finding, incident in self.uncleared()
            if finding.condition
            and incident.state in ("open", "acknowledged")
            and not self.is_ignored(finding)
        ]

    def by_id(self, ids: Collection[str]) -> dict[str, Incident]:
        found = self._stored("id IN (SELECT value FROM json_each(:ids))", {"ids": as_json([*ids])})
        expired = {one: self._verdicts[one].incident for one in ids if one in self._verdicts}
        return {i: self._judged(one) for i, one in (expired | {f.id: f for f in found}).items()}

    def resolved_among(self, ids: Collection[str]) -> set[str]:
        """By themselves or by a person."""
        cleared = (
            "SELECT id FROM incidents WHERE id IN (SELECT value FROM json_each(?))"
            " AND json_extract(CAST(body AS TEXT), '$.resolved_ts') IS NOT NULL"
        )
        likely = {one for (one,) in self._db.execute(cleared, (as_json([*ids]),))}
        found = self.by_id(likely | self._verdicts.keys() & set(ids))
        return {one.id for one in found.values() if one.resolved_ts is not None}

    def findings(
        self, incident_id: str, capture: Capture, limit: int = -1, offset: int = 0
    ) -> list[SafeFinding]:
        """The newest first."""
        findings = self._findings(incident_id, 0, limit, offset)
        return list(findings if capture == "content" else map(finding_metadata, findings))

    def left_undone(self, incident: Incident, limit: int) -> list[SafeFinding]:
        """The consequences that no later success has put right."""
        rows = self._db.execute(
            "SELECT body FROM incident_members JOIN findings ON id = finding_id"
            " WHERE incident_id = ? AND incident_members.ts >= ? AND NOT is_cause AND NOT condition"
            " AND cleared_ts IS NULL ORDER BY incident_members.ts DESC LIMIT ?",
            (incident.id, incident.opened_ts, limit),
        )
        return [finding_metadata(stored_finding(body)) for (body,) in rows]

    def is_ignored(self, finding: Finding) -> bool:
        return any(rule.matches(finding) for rule in self._rules)

    def judge(self, incident_id: str, state: VerdictChoice, now: float) -> Incident | None:
        """Record a person's verdict, or with "open" take it back. None if there is no such one."""
        with VERDICTS.editing(self._state_dir) as verdicts:
            self._verdicts = {one.incident.id: one for one in verdicts}
            earlier = self._verdicts.pop(incident_id, None)
            stored = self._stored("id = :id", {"id": incident_id})
            if stored:
                incident = stored[0]
            elif earlier:
                incident = earlier.incident
            else:
                return None
            if state != "open":
                self._verdicts[incident_id] = Verdict(state=state, ts=now, incident=incident)
            verdicts[:] = self._verdicts.values()
        return self._judged(incident)

    def _stored(self, where: str, parameters: dict[str, object]) -> list[Incident]:
        rows = self._db.execute(f"SELECT body FROM incidents WHERE {where}", parameters)
        return [_decode(body) for (body,) in rows]

    def _expired(self) -> list[Incident]:
        """Those with a verdict whose findings have gone, by retention or in a rebuild."""
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM incidents)"
        gone = self._db.execute(query, (as_json([*self._verdicts]),))
        return [replace(self._verdicts[one].incident, ongoing=False) for (one,) in gone]

    def _judged(self, incident: Incident) -> Incident:
        if verdict := self._verdicts.get(incident.id):
            incident = verdict.applied_to(incident)
        # A rule is narrow: one finding that it does not match keeps the incident in view.
        if incident.state != "false_alarm" and self.is_ignored(incident.lead):
            with closing(self._findings(incident.id, incident.opened_ts)) as findings:
                if all(map(self.is_ignored, findings)):
                    return replace(incident, state="ignored")
        return incident

    def _findings(
        self, incident_id: str, since_ts: float, limit: int = -1, offset: int = 0
    ) -> Generator[SafeFinding, None, None]:
        with closing(self._db.execute(_FINDINGS, (incident_id, since_ts, limit, offset))) as rows:
            yield from (stored_finding(body) for (body,) in rows)


def _is_in(incident: Incident, scope: Scope) -> bool:
    return (
        incident.first_ts < scope.until
        and incident.last_ts >= scope.since
        and scope.instance in (None, incident.lead.instance)
        and scope.profile in (None, incident.lead.profile)
    )
