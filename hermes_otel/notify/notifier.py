"""Sends findings from the store to one target: queue, retries and saved state."""

import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hermes_otel.incidents.incident import Incident
from hermes_otel.model.health import DestinationHealth, Health
from hermes_otel.net.retry import Backoff
from hermes_otel.notify.alert import Alert, Known
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.digests import DigestSender
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.pacing import Pacer
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.notify.targets import Target
from hermes_otel.notify.triage import Triage, TriageInput, follow_up, goes_on
from hermes_otel.redact.safe import SafeFinding, finding_metadata
from hermes_otel.store import alerts
from hermes_otel.store.findings import open_conditions
from hermes_otel.store.lists import MUTES
from hermes_otel.store.queries.incidents import Incidents

QUEUE_LIMIT = 1000  # past this, changes wait in the store
MESSAGE_LIMIT = 128  # incidents; it is halved each time that the receiver refuses them
REFRESH_S = 60
_UNDONE_LIMIT = 50
_CLOCK_SLACK_S = 300  # an event is that much older than the moment at which it is found, at most
_IDLE_S, _HOLDING_S, _GATHERING_S = 30, 5, 0.25

log = logging.getLogger(__name__)


class Notifier:
    def __init__(
        self,
        target: Target,
        settings: NotifySettings,
        formatter: Formatter,
        state_dir: Path,
        health: Health,
    ) -> None:
        self.status = health.destinations[target.name] = DestinationHealth(name=target.name)
        self.failing_since: float | None = None
        self._target = target
        self._settings = settings
        self._formatter = formatter
        self._state_dir = state_dir
        self._health = health
        self._file = alerts.NotifierStateFile(state_dir, target.name)
        self._state = self._file.load()
        self._triage = Triage(self._state, target, health.counts)
        self._pacer = Pacer(self._state, settings)
        self._first_start_ts: float | None = None
        self._backoff = Backoff(first_s=1, longest_retry_after_s=900)
        self._refreshed_ts = 0.0
        self._warned_of_saving = False
        self._digests = target.digest and DigestSender(
            target, target.digest, formatter, health, self._state.digests, self._save
        )

    def step(self, db: sqlite3.Connection, now: float, flush: bool = False) -> None:
        """Send what is due. `flush` is for the end of a single run: it waits for nothing."""
        # Read before the findings are, or they could be older than the news of having caught up.
        catching_up = self._health.catching_up and not (flush or self._health.knows_present)
        incidents = Incidents(db, self._state_dir)
        more = True
        while more:
            more = self._enqueue(db, now)
            self._enqueue_resolved(incidents, now)
            waiting = len(self._state.waiting)
            wait_s = 0 if flush else self._settings.group_wait_s
            due = self._due(db, incidents, now, catching_up, wait_s) if waiting else []
            if flush or not self._backoff.is_waiting(now):
                self._deliver(db, due, now, flush)
            self.status.backlog = sum(i.head.id in self._state.waiting for i in due)
            more = (more or flush) and len(self._state.waiting) < waiting
        if not self._backoff.failures:
            self.status.problem = self.failing_since = None
        if self._digests is not None:
            self._digests.step(db, incidents, now, flush)
        self._save()

    @property
    def backlog(self) -> int:
        return self.status.backlog + (self._digests.status.backlog if self._digests else 0)

    def rest_s(self, now: float) -> float:
        """How long the next step can wait, if nothing is committed meanwhile."""
        waiting = self._state.waiting.values()
        if any(0 <= now - item.since_ts <= 2 * self._settings.group_wait_s + 1 for item in waiting):
            return _GATHERING_S
        # A verdict is written to a file, and wakes nobody.
        unresolved = any(one.open or one.closes_with_incident for one in self._state.told.values())
        rest_s = _HOLDING_S if waiting or unresolved else _IDLE_S
        return min(rest_s, self._backoff.due - now) if self._backoff.is_waiting(now) else rest_s

    def interrupted(self, error: Exception, now: float) -> None:
        """Note a step that failed on our own side."""
        problem = f"the sidecar could not prepare them ({type(error).__name__}). See its log."
        if self.status.problem != problem:
            log.error("Alerts for %s are held.", self._target.name, exc_info=error)
        self.status.problem = problem
        self.failing_since = self.failing_since or now

    def _enqueue(self, db: sqlite3.Connection, now: float) -> bool:
        """Move changes into the queue. Returns whether some had to be left."""
        state = self._state
        if self._first_start_ts is None:
            store_id, first_start_ts = alerts.origin(db)
            if state.store_id != store_id:
                # A notifier that has just been added is not told what happened before this run.
                added = state.store_id is None
                state.seq = alerts.position_at(db, self._health.started_ts) if added else 0
                state.store_id, state.history_ts = store_id, None
            for finding in open_conditions(db):
                self._triage.admit(finding, first_start_ts, now)
            self._first_start_ts = first_start_ts
        history_ts = state.history_ts or self._first_start_ts
        if now < history_ts - 1:  # the clock was wrong then, and has been corrected
            history_ts = state.history_ts = now - _CLOCK_SLACK_S
        # Conditions that are muted or covered take no room, or they could shut out all news.
        while (
            sum(item.owed or item.since_ts == now for item in state.waiting.values()) < QUEUE_LIMIT
        ):
            changes = alerts.changed_after(db, state.seq, 200)
            if not changes:
                return False
            for _, finding in changes:
                self._triage.admit(finding, history_ts, now)
            state.seq = changes[-1][0]
        return True

    def _enqueue_resolved(self, incidents: Incidents, now: float) -> None:
        """A success or a verdict resolves an incident without changing any finding."""
        unresolved = {
            finding_id: told.incident_id
            for finding_id, told in self._state.told.items()
            if told.open or told.closes_with_incident
        }
        resolved = incidents.resolved_among(unresolved.values()) if unresolved else set()
        for finding_id, incident_id in unresolved.items():
            if incident_id in resolved:
                self._state.waiting.setdefault(finding_id, alerts.Waiting(now))

    def _due(
        self,
        db: sqlite3.Connection,
        incidents: Incidents,
        now: float,
        catching_up: bool,
        wait_s: float,
    ) -> list[Alert]:
        known = dict(self._load(db, list(self._state.waiting)))
        theirs = incidents.by_id({one.incident_id for one in known.values() if one.incident_id})
        for finding in known.values():
            self._resolve_with(theirs.get(finding.incident_id or ""), finding, catching_up)
        mutes = [one for one in MUTES.read(self._state_dir, strict=False) if one.until_ts > now]
        due = self._triage.due(
            TriageInput(now, known, theirs, mutes, incidents.is_ignored, catching_up, wait_s)
        )
        for alert in due:
            if alert.resolved and alert.incident and alert.incident.verdict_ts is None:
                # How a stalled turn ended is an alert of its own: "resolved" would mislead.
                stalled = alert.head.trace_id if alert.head.condition else None
                alert.undone = [
                    one
                    for one in incidents.left_undone(alert.incident, _UNDONE_LIMIT)
                    if one.id != alert.head.id and not (stalled and one.trace_id == stalled)
                ]
        listed = {one.id for alert in due for one in alert.undone}
        return [alert for alert in due if alert.told_as or alert.head.id not in listed]

    def _resolve_with(
        self, incident: Incident | None, finding: SafeFinding, catching_up: bool
    ) -> None:
        """To this notifier, a finding that it was told of ends when its incident does."""
        told = self._state.told.get(finding.id)
        if told is None or incident is None or finding.resolved_ts is not None:
            return
        # While there is more to read, a success may yet be followed by another failure.
        is_sure = incident.verdict_ts is not None or not catching_up
        if is_sure and (told.open or told.closes_with_incident):
            finding.resolved_ts = incident.resolved_ts

    def _load(self, db: sqlite3.Connection, ids: list[str]) -> Known:
        known = alerts.with_causes(db, ids)
        if self._target.capture == "content":
            return known
        return {finding_id: finding_metadata(finding) for finding_id, finding in known.items()}

    def _deliver(self, db: sqlite3.Connection, due: list[Alert], now: float, flush: bool) -> None:
        try:
            for message in self._messages(due, now, flush):
                self._send(message, now)
                for alert in message:
                    self._triage.record(alert, now)
                if not self._target.channel.tracks_alerts:
                    self._pacer.record(message, now)
                self._save()
            if self._target.channel.tracks_alerts and not 0 <= now - self._refreshed_ts < REFRESH_S:
                if still_open := self._still_open(db, now):
                    self._send(still_open, now)
                self._refreshed_ts = now
            if not due:  # also when what could not be sent has been muted since
                self._backoff.reset()
        except SendError as error:
            self._back_off(error, now)

    def _messages(self, due: list[Alert], now: float, flush: bool) -> Iterator[list[Alert]]:
        """What was refused before goes last and in smaller parts, so that it blocks nothing."""

        def refusals(alert: Alert) -> int:
            return self._state.waiting[alert.head.id].refusals

        level = min(map(refusals, due), default=0)
        turn = [alert for alert in due if refusals(alert) == level]
        if self._target.channel.tracks_alerts:
            messages = [turn] if turn else []
        else:
            messages = self._pacer.messages(turn, now, flush)
        return (message[: max(1, MESSAGE_LIMIT >> level)] for message in messages)

    def _still_open(self, db: sqlite3.Connection, now: float) -> list[Alert]:
        told = {
            finding_id: one
            for finding_id, one in self._state.told.items()
            if one.open or (one.closes_with_incident and now < one.covers_until)
        }
        known = self._load(db, list(told))
        return [
            replace(follow_up(finding, told[finding.id], known), severity=told[finding.id].severity)
            for finding in known.values()
            if finding.id in told and finding.resolved_ts is None
            if finding.condition or goes_on(finding)
        ]

    def _send(self, message: list[Alert], now: float) -> None:
        waiting = self._state.waiting
        items = [waiting[alert.head.id] for alert in message if alert.head.id in waiting]
        try:
            self._target.channel.send(message, self._formatter)
        except SendError as error:
            for item in items if error.refused else ():
                item.refusals += 1
            raise
        if any(item.refusals for item in items):
            for item in waiting.values():  # it may have been fixed, so try them together again
                item.refusals = 0
        if self._backoff.failures:
            log.info("Alerts reach %s again.", self._target.name)
        self.status.last_success_ts = now
        self.status.problem = self.failing_since = None
        self._backoff.reset()

    def _back_off(self, error: SendError, now: float) -> None:
        if self.status.problem != str(error):
            log.warning("Alerts for %s are held: %s", self._target.name, error)
        self.status.problem = str(error)
        self.failing_since = self.failing_since or now
        self._backoff.failed(now, error.retry_after_s)

    def _save(self) -> None:
        try:
            self._file.save(self._state)
        except OSError as error:  # a full disk is no reason to stop alerting
            if not self._warned_of_saving:
                self._warned_of_saving = True
                log.warning(
                    "Cannot note what %s was told: %s. Until that is fixed, a restart may repeat "
                    "alerts.",
                    self._target.name,
                    error.strerror,
                )
