"""Follow the status files of a home, parsing each again only when it has changed."""

import stat
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from hermes_otel.hermes import status as parse
from hermes_otel.model.status import HomeStatus

_MAX_BYTES = 32 * 2**20
Content = TypeVar("Content")


class _StatusFile(Generic[Content]):
    def __init__(self, home: Path, name: str, parser: Callable[[bytes], Content]) -> None:
        self.name = name
        self.unreadable = False
        self._path, self._parser = home / name, parser
        self._version: tuple[int, int, int] | None = None
        self._content: Content | None = None

    def read(self) -> Content | None:
        """The last content that made sense, since a file may be caught half written."""
        try:
            self._refresh()
        except (FileNotFoundError, NotADirectoryError):
            self._version, self._content, self.unreadable = None, None, False
        except (OSError, ValueError):
            self.unreadable = True
        return self._content

    def _refresh(self) -> None:
        info = self._path.stat()
        version = (info.st_ino, info.st_ctime_ns, info.st_size)
        if version == self._version:
            return
        if not stat.S_ISREG(info.st_mode) or info.st_size > _MAX_BYTES:
            raise ValueError("not a status file")
        data = self._path.read_bytes()
        self._version = version
        self._content, self.unreadable = self._parser(data), False


class StatusReader:
    def __init__(self, home: Path) -> None:
        self._gateway = _StatusFile(home, "gateway_state.json", parse.gateway_status)
        self._jobs = _StatusFile(home, "cron/jobs.json", parse.jobs)
        self._heartbeat = _StatusFile(home, "state/gateway.heartbeat", parse.heartbeat)
        self._tick = _StatusFile(home, "cron/ticker_heartbeat", parse.tick)
        self._good_tick = _StatusFile(home, "cron/ticker_last_success", parse.tick)

    def read(self) -> HomeStatus:
        return HomeStatus(
            gateway=self._gateway.read(),
            jobs=self._jobs.read(),
            heartbeat_ts=self._heartbeat.read(),
            tick_ts=self._tick.read(),
            good_tick_ts=self._good_tick.read(),
            unreadable=tuple(file.name for file in (self._gateway, self._jobs) if file.unreadable),
        )
