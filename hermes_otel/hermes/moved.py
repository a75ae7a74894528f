"""Sources that a release has renamed. Any may be absent for good, so a look-alike must show it."""

import re
from contextlib import suppress
from pathlib import Path

_DATABASES = ("*.db", "*.sqlite*")
# By each one's usual name: where to look, and what the start of such a file holds.
_SOURCES: dict[str, tuple[tuple[str, ...], bytes]] = {
    "logs/": (("*/agent.log",), rb"^\d{4}-\d\d-\d\d"),
    "state.db": ((*_DATABASES, "*/state.db"), rb'TABLE "?messages\b[^;]{0,2000}tool_call_id'),
    "kanban.db": (_DATABASES, rb'TABLE "?task_runs\b'),
    "cron/executions.db": (("cron/*.db",), rb'TABLE "?executions\b'),
    "cron/jobs.json": (("cron/*.json",), rb'"next_run_at"'),
}
_START_BYTES = 1 << 18


def moved_sources(home: Path) -> tuple[str, ...]:
    return tuple(name for name in _SOURCES if _has_moved(home, name))


def _has_moved(home: Path, name: str) -> bool:
    patterns, mark = _SOURCES[name]
    # These are never opened here: closing a database that is being read would drop its locks.
    usual = {home / one for one in _SOURCES}
    with suppress(OSError):
        if (home / name).exists():
            return False
        for path in {path for pattern in patterns for path in home.glob(pattern)} - usual:
            if path.is_file():
                with path.open("rb") as file:
                    if re.search(mark, file.read(_START_BYTES)):
                        return True
    return False
