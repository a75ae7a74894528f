"""Sends one target the digest of each instance that it covers, once each time that it is due."""

import logging
import sqlite3
from collections.abc import Callable

from hermes_otel.model.health import DestinationHealth, Health
from hermes_otel.net.retry import Backoff
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.schedule import Schedule
from hermes_otel.notify.targets import Target
from hermes_otel.status.digest import digest_of
from hermes_otel.status.observed import STARTING
from hermes_otel.status.report import current_status
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.queries.scope import Scope

_LONGEST_S = 31 * 86_400
_STARTING_S = 300  # after this, a home that is still not judged is itself worth telling of

log = logging.getLogger(__name__)


class DigestSender:
    def __init__(
        self,
        target: Target,
        schedule: Schedule,
        formatter: Formatter,
        health: Health,
        covered_ts: dict[str, float],
        save: Callable[[], None],
    ) -> None:
        """`covered_ts` is by instance: where its next digest begins. `save` keeps it."""
        self._target, self._schedule, self._formatter = target, schedule, formatter
        self._health, self._covered_ts, self._save = health, covered_ts, save
        name = f"{target.name} digest"
        self.status = health.destinations[name] = DestinationHealth(name=name)
        self._backoff = Backoff(first_s=5, longest_retry_after_s=900)

    def step(self, db: sqlite3.Connection, incidents: Incidents, now: float, flush: bool) -> None:
        health, due_ts = self._health, self._schedule.last_due(now)
        due = [instance for instance in self._instances() if self._is_due(instance, due_ts)]
        self.status.backlog = len(due)
        if not due or (self._backoff.is_waiting(now) and not flush):
            return
        status = current_status(health, incidents, due[0], now)
        unjudged = any(check.summary == STARTING.summary for check in status.checks)
        if (unjudged or health.catching_up) and 0 <= now - health.started_ts < _STARTING_S:
            return
        for instance in due:
            scope = Scope(max(self._covered_ts[instance], due_ts - _LONGEST_S), due_ts, instance)
            digest = digest_of(db, incidents, status, scope, self._target.profiles)
            try:
                self._target.channel.send_digest(digest, self._formatter)
            except SendError as error:
                if self.status.problem != str(error):
                    log.warning("A digest for %s is held: %s", self._target.name, error)
                self.status.problem = str(error)
                self._backoff.failed(now, error.retry_after_s)
                if error.refused:
                    continue  # another instance's may pass
                return
            self._covered_ts[instance] = due_ts
            self._save()
            self.status.backlog -= 1
            self.status.last_success_ts = now
        if not self.status.backlog:
            self.status.problem = None
            self._backoff.reset()

    def _instances(self) -> list[str]:
        health = self._health
        owners = {(one.instance, one.profile) for one in list(health.sources.values())}
        owners |= {(one.instance, one.profile) for of in list(health.checks.values()) for one in of}
        return sorted({owner[0] for owner in owners if owner[0] and self._target.covers(*owner)})

    def _is_due(self, instance: str, due_ts: float) -> bool:
        # One that was due before digests were set up is not owed. A time far ahead is from a
        # clock that has been corrected since.
        if not 0 < self._covered_ts.get(instance, 0) <= due_ts + _LONGEST_S:
            self._covered_ts[instance] = due_ts
        return self._covered_ts[instance] < due_ts
