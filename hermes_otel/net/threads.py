"""Background threads that outlive their errors."""

import threading
import time
from collections.abc import Iterable

PAUSE_AFTER_ERROR_S = 5.0


class SupervisedThread(threading.Thread):
    """Calls `work` until it returns. An error goes to `on_error`, and the work starts again."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.stopping = threading.Event()
        self._woken = threading.Event()

    def work(self) -> None:
        """Must return once `stopping` is set."""
        raise NotImplementedError

    def on_error(self, error: Exception) -> None:
        raise NotImplementedError

    def run(self) -> None:
        while True:
            try:
                return self.work()
            except Exception as error:  # whatever it was, delivery must not end unnoticed
                self.on_error(error)
            if self.stopping.is_set():
                return None
            self.sleep(PAUSE_AFTER_ERROR_S)

    def sleep(self, seconds: float) -> None:
        """Ends early if the thread is woken, or has been since it last slept."""
        self._woken.wait(min(seconds, threading.TIMEOUT_MAX))
        self._woken.clear()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopping.set()
        self.wake()


def stop_all(threads: Iterable[SupervisedThread], timeout_s: float) -> None:
    """Ask them all to stop, and wait this long in total."""
    deadline = time.monotonic() + timeout_s
    running = [thread for thread in threads if thread.is_alive()]
    for thread in running:
        thread.stop()
    for thread in running:
        thread.join(max(0.0, deadline - time.monotonic()))
