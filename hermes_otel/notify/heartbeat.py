"""The dead-man signal: a ping that stops when the sidecar stops doing its job."""

import logging
import time

from hermes_otel.model.health import DestinationHealth, Health
from hermes_otel.net.threads import SupervisedThread
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.notifier import Notifier
from hermes_otel.notify.receiver import HttpReceiver

STALLED_S = 120
UNHEARD_S = 300
_ESSENTIAL = ("home", "logs", "database")
_RECHECK_S, _RETRY_S = 1, 10

log = logging.getLogger(__name__)


class Heartbeat(SupervisedThread):
    def __init__(
        self, url: str, interval_s: float, health: Health, notifiers: list[Notifier]
    ) -> None:
        super().__init__("heartbeat")
        self._receiver = HttpReceiver(url)
        self._interval_s = interval_s
        self._health = health
        self._notifiers = notifiers
        self._status = health.destinations["heartbeat"] = DestinationHealth(name="heartbeat")

    def work(self) -> None:
        while not self.stopping.is_set():
            self.sleep(self.beat(time.time()))

    def on_error(self, error: Exception) -> None:
        self._status.problem = f"it failed with {type(error).__name__}. Please report this bug."

    def beat(self, now: float) -> float:
        """Ping, if the sidecar works. Returns the time until the next try."""
        if not self._is_working(now):
            return min(self._interval_s, _RECHECK_S)
        try:
            self._receiver.get()
        except SendError as error:
            if self._status.problem != str(error):
                log.warning("The heartbeat failed: %s", error)
            self._status.problem = str(error)
            return min(self._interval_s, _RETRY_S)
        self._status.problem, self._status.last_success_ts = None, now
        return self._interval_s

    def _is_working(self, now: float) -> bool:
        reading = not self._health.paused and now - self._health.last_pass_ts < STALLED_S
        # With every notifier broken, the missing ping is the only way left to reach someone.
        unheard = bool(self._notifiers) and all(
            now - (notifier.failing_since or now) >= UNHEARD_S for notifier in self._notifiers
        )
        blind = any(
            source.stalled_s > STALLED_S or (source.problem and source.source in _ESSENTIAL)
            for source in list(self._health.sources.values())
        )
        return reading and not (blind or unheard)
