"""Runs a generator in a process of low priority, and hands over what it yields."""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import IO, Generic, TypeVar

T = TypeVar("T")

_log = logging.getLogger("hermes_otel")
_NICENESS = 10


class Background(Generic[T]):
    """The process keeps at most two items ahead, and ends by itself if this one is killed."""

    def __init__(self, produce: Callable[[], Iterator[T]]) -> None:
        """`produce` goes through a pipe, so it may hold secrets. May raise OSError."""
        self.ended = False
        self._items: Queue[T | None] = Queue(maxsize=1)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P: the working folder must shadow no import
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C is the sidecar's to handle
        )
        request = pickle.dumps((gc.get_threshold(), produce))
        threading.Thread(target=self._relay, args=(request,), name="history", daemon=True).start()

    def take(self) -> T | None:
        """The next item, if one is ready. It never waits."""
        try:
            item = self._items.get_nowait()
        except Empty:
            return None
        self.ended = item is None
        return item

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        while not self.ended:
            self.ended = self._items.get() is None

    def _relay(self, request: bytes) -> None:
        sent, received = self._process.stdin, self._process.stdout
        assert sent is not None and received is not None
        try:
            with received, suppress(OSError, EOFError, pickle.UnpicklingError):
                with sent:
                    sent.write(request)
                while True:
                    self._items.put(pickle.load(received))
        finally:
            self._items.put(None)


def _serve(request: IO[bytes], output: IO[bytes]) -> None:
    os.nice(_NICENESS)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to every process of the unit
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    threshold, produce = pickle.load(request)
    gc.set_threshold(*threshold)
    try:
        for item in produce():
            output.write(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
            output.flush()
    except Exception:  # Python's own traceback could quote a conversation
        _log.exception("a background process failed")


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
