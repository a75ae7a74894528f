"""Sends findings from the store to one target: queue, retries and saved state."""

import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hermes_otel.model.errors import InputError
from hermes_otel.model.health import DestinationHealth, Health
from hermes_otel.net.retry import Backoff
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.incident import Incident, Known
from hermes_otel.notify.pacing import Pacer
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.notify.targets import Target
from hermes_otel.notify.triage import Triage, TriageInput, follow_up
from hermes_otel.redact.safe import finding_metadata
from hermes_otel.store import alerts, mutes
from hermes_otel.store.findings import open_conditions

QUEUE_LIMIT = 1000  # past this, changes wait in the store
MESSAGE_LIMIT = 128  # incidents; it is halved each time that the receiver refuses them
REFRESH_S = 60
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
        self._warnings: set[str] = set()

    def step(self, db: sqlite3.Connection, now: float, flush: bool = False) -> None:
        """Send what is due. `flush` is for the end of a single run: it waits for nothing."""
        # Read before the findings are, or they could be older than the news of having caught up.
        catching_up = self._health.catching_up and not flush
        more = True
        while more:
            more = self._enqueue(db, now)
            waiting = len(self._state.waiting)
            wait_s = 0 if flush else self._settings.group_wait_s
            known = self._load(db, list(self._state.waiting))
            due = self._triage.due(TriageInput(now, known, self._mutes(now), catching_up, wait_s))
            if flush or not self._backoff.is_waiting(now):
                self._deliver(db, due, now, flush)
            self.status.backlog = sum(i.head.id in self._state.waiting for i in due)
            more = (more or flush) and len(self._state.waiting) < waiting
        if not self._backoff.failures:
            self.status.problem = self.failing_since = None
        self._save()

    def rest_s(self, now: float) -> float:
        """How long the next step can wait, if nothing is committed meanwhile."""
        waiting = self._state.waiting.values()
        if any(0 <= now - item.since_ts <= 2 * self._settings.group_wait_s + 1 for item in waiting):
            return _GATHERING_S
        rest_s = _HOLDING_S if waiting else _IDLE_S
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
                state.store_id = store_id
            for finding in open_conditions(db):
                self._triage.admit(finding, first_start_ts, now)
            self._first_start_ts = first_start_ts
        # Conditions that are muted or covered take no room, or they could shut out all news.
        while (
            sum(item.owed or item.since_ts == now for item in state.waiting.values()) < QUEUE_LIMIT
        ):
            changes = alerts.changed_after(db, state.seq, 200)
            if not changes:
                return False
            for _, finding in changes:
                self._triage.admit(finding, self._first_start_ts, now)
            state.seq = changes[-1][0]
        return True

    def _load(self, db: sqlite3.Connection, ids: list[str]) -> Known:
        known = alerts.with_causes(db, ids)
        if self._target.capture == "content":
            return known
        return {finding_id: finding_metadata(finding) for finding_id, finding in known.items()}

    def _mutes(self, now: float) -> list[mutes.Mute]:
        try:
            return mutes.active(self._state_dir, now) if self._state.waiting else []
        except InputError as error:
            self._warn_once(f"Nothing is muted: {error}")
            return []

    def _deliver(
        self, db: sqlite3.Connection, due: list[Incident], now: float, flush: bool
    ) -> None:
        try:
            for message in self._messages(due, now, flush):
                self._send(message, now)
                for incident in message:
                    self._triage.record(incident, now)
                if not self._target.channel.tracks_alerts:
                    self._pacer.record(message, now)
                self._save()
            if self._target.channel.tracks_alerts and not 0 <= now - self._refreshed_ts < REFRESH_S:
                if still_open := self._still_open(db):
                    self._send(still_open, now)
                self._refreshed_ts = now
            if not due:  # also when what could not be sent has been muted since
                self._backoff.reset()
        except SendError as error:
            self._back_off(error, now)

    def _messages(self, due: list[Incident], now: float, flush: bool) -> Iterator[list[Incident]]:
        """What was refused before goes last and in smaller parts, so that it blocks nothing."""

        def refusals(incident: Incident) -> int:
            return self._state.waiting[incident.head.id].refusals

        level = min(map(refusals, due), default=0)
        turn = [incident for incident in due if refusals(incident) == level]
        if self._target.channel.tracks_alerts:
            messages = [turn] if turn else []
        else:
            messages = self._pacer.messages(turn, now, flush)
        return (message[: max(1, MESSAGE_LIMIT >> level)] for message in messages)

    def _still_open(self, db: sqlite3.Connection) -> list[Incident]:
        told = {finding_id: told for finding_id, told in self._state.told.items() if told.open}
        known = self._load(db, list(told))
        return [
            replace(follow_up(finding, told[finding.id], known), severity=told[finding.id].severity)
            for finding in known.values()
            if finding.id in told and finding.resolved_ts is None
        ]

    def _send(self, message: list[Incident], now: float) -> None:
        waiting = self._state.waiting
        items = [waiting[incident.head.id] for incident in message if incident.head.id in waiting]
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
            self._warn_once(
                f"Cannot note what {self._target.name} was told: {error.strerror}. "
                "Until that is fixed, a restart may repeat alerts."
            )

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            log.warning("%s", warning)
