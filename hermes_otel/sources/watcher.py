"""Wakes the loop when a file changes. It is only a hint: some mounts send no events at all."""

import logging
import os
import select
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

_log = logging.getLogger(__name__)

_CHANGES = [events.FileModifiedEvent, events.FileCreatedEvent, events.FileMovedEvent]
# A busy program writes many times a second, and one pass can take them all.
_GATHER_S = 0.02


class FileWatcher:
    def __init__(self, endings: tuple[str, ...]) -> None:
        """Only files whose names have one of these `endings` wake it."""
        self._endings = endings
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[Path, tuple[int, ObservedWatch | None]] = {}
        self._changed: deque[Path] = deque()
        self._warned = False
        # A pipe, because a signal handler may not take the lock inside an Event.
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)

    def watch(self, home: Path, *folders: Path) -> None:
        """May be called again and again: a folder can appear late, or be replaced."""
        for folder in folders:
            try:
                inode = folder.stat().st_ino
            except OSError:
                inode = 0
            known, watch = self._watches.get(folder, (0, None))
            if inode == known:
                continue
            if watch is not None:
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
            self._watches[folder] = inode, self._schedule(home, folder) if inode else None

    def take_changed(self) -> set[Path]:
        return {self._changed.popleft() for _ in range(len(self._changed))}

    def wait(self, seconds: float) -> None:
        if seconds > 0 and select.select([self._woken], [], [], seconds)[0]:
            time.sleep(_GATHER_S)
            os.read(self._woken, 1 << 16)

    def interrupt(self) -> None:
        with suppress(OSError):
            os.write(self._wake, b".")

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
        wake, self._wake = self._wake, -1
        os.close(wake)
        os.close(self._woken)

    def _schedule(self, home: Path, folder: Path) -> ObservedWatch | None:
        try:
            return self._observer.schedule(_Handler(self, home), str(folder), event_filter=_CHANGES)
        except OSError as error:
            if not self._warned:
                _log.warning("cannot watch %s (%s), so it is polled", folder, error.strerror)
            self._warned = True
            return None

    def _wake_for(self, home: Path) -> None:
        if home not in self._changed.copy():
            self._changed.append(home)
            self.interrupt()


class _Handler(events.FileSystemEventHandler):
    def __init__(self, watcher: FileWatcher, home: Path) -> None:
        self._watcher, self._home = watcher, home

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if os.fsdecode(event.src_path).endswith(self._watcher._endings):
            self._watcher._wake_for(self._home)
