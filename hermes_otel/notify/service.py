"""The notifiers of a running sidecar. Each has a thread, so a dead one holds up no other."""

import threading
import time
from contextlib import closing
from pathlib import Path

from hermes_otel.model.health import Health
from hermes_otel.net.threads import SupervisedThread, stop_all
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.heartbeat import Heartbeat
from hermes_otel.notify.notifier import Notifier
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.notify.targets import Target
from hermes_otel.store.damage import READ_ERRORS, READ_FAILURES
from hermes_otel.store.store import connect

_DRAIN_PAUSES_S = (0, 0.5, 2)


class _NotifierThread(SupervisedThread):
    def __init__(self, notifier: Notifier, state_dir: Path, health: Health) -> None:
        super().__init__("notify")
        self._notifier, self._state_dir, self._health = notifier, state_dir, health
        self._busy = threading.Lock()

    def work(self) -> None:
        with closing(connect(self._state_dir)) as db:
            while not self.stopping.is_set():
                with self._busy:
                    self._notifier.step(db, time.time())
                    rest_s = self._notifier.rest_s(time.time())
                self.stopping.wait(0.2)  # commits can come much faster than is worth looking
                self.sleep(rest_s)

    def on_error(self, error: Exception) -> None:
        if isinstance(error, READ_FAILURES):
            self._health.counts[READ_ERRORS] += 1
        self._notifier.interrupted(error, time.time())

    def flush(self) -> bool:
        """Send all that is queued, in the caller's thread. False if some could not be sent."""
        try:
            with self._busy, closing(connect(self._state_dir)) as db:
                self._notifier.step(db, time.time(), flush=True)
        except READ_FAILURES as error:
            self.on_error(error)
            return False
        return self._notifier.backlog == 0


class Notifiers:
    def __init__(
        self,
        targets: list[Target],
        settings: NotifySettings,
        *,
        state_dir: Path,
        health: Health,
        formatter: Formatter,
    ) -> None:
        notifiers = [Notifier(target, settings, formatter, state_dir, health) for target in targets]
        url = settings.heartbeat_url
        self._heartbeat = Heartbeat(url, settings.heartbeat_s, health, notifiers) if url else None
        self._senders = [_NotifierThread(notifier, state_dir, health) for notifier in notifiers]
        self._threads = [thread for thread in (*self._senders, self._heartbeat) if thread]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        for sender in self._senders:
            sender.wake()

    def drain(self) -> bool:
        """Send all that is queued, now that everything has been read. False if some is left."""
        behind = self._senders
        for pause_s in _DRAIN_PAUSES_S:
            if behind:
                time.sleep(pause_s)
                behind = [sender for sender in behind if not sender.flush()]
        if self._heartbeat and not behind:
            self._heartbeat.beat(time.time())
        return not behind

    def stop(self, timeout_s: float) -> None:
        """Let messages in flight finish. The rest are sent after the next start."""
        stop_all(self._threads, timeout_s)
