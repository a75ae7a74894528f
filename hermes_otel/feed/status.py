"""Follow the status files of a home, parsing each again only when it has changed."""

import stat
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from hermes_otel.hermes import status as parse
from hermes_otel.hermes.layout import owner_of, profile_of, root_of
from hermes_otel.model.status import GatewayStatus, HomeStatus, Job

_MAX_BYTES = 8 << 20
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


class _GatewayFiles:
    def __init__(self, home: Path) -> None:
        self.status = _StatusFile(home, parse.GATEWAY_FILE, parse.gateway_status)
        self.lifecycle = _StatusFile(home, parse.LIFECYCLE_FILE, parse.lifecycle)
        self.heartbeat = _StatusFile(home, parse.HEARTBEAT_FILE, parse.heartbeat)


class StatusReader:
    def __init__(self, home: Path) -> None:
        self._home, root = home, root_of(home)
        self._own = _GatewayFiles(home)
        self._shared = _GatewayFiles(root) if root != home else None
        self._jobs = _StatusFile(home, parse.JOBS_FILE, parse.jobs)
        self._tick = _StatusFile(home, parse.TICK_FILE, parse.tick)
        self._good_tick = _StatusFile(home, parse.GOOD_TICK_FILE, parse.tick)

    def read(self) -> HomeStatus:
        files, gateway = self._gateway()
        heartbeat_ts, memory = files.heartbeat.read() or (None, None)
        return HomeStatus(
            gateway=gateway,
            jobs=self._jobs.read(),
            heartbeat_ts=heartbeat_ts,
            memory=memory,
            lifecycle=files.lifecycle.read(),
            tick_ts=self._tick.read(),
            good_tick_ts=self._good_tick.read(),
            unreadable=tuple(one.name for one in (self._own.status, self._jobs) if one.unreadable),
        )

    def job(self, job_id: str) -> Job | None:
        return next((job for job in self._jobs.read() or () if job.id == job_id), None)

    def _gateway(self) -> tuple[_GatewayFiles, GatewayStatus | None]:
        """The gateway that serves this profile: its own, or else the default profile's."""
        own, profile = self._own.status.read(), profile_of(self._home)
        if self._shared is not None and (shared := self._shared.status.read()):
            seen = parse.as_seen_by(profile, shared)
            # A profile that once had a gateway of its own still has that one's files.
            newer = own is None or (own.updated_ts or 0) <= (shared.updated_ts or 0)
            if newer and (profile in shared.served_profiles or seen.platforms):
                return self._shared, seen
        return self._own, own and parse.without_platforms_of(self._has_profile, own)

    def _has_profile(self, name: str) -> bool:
        return owner_of(self._home, name) != self._home
