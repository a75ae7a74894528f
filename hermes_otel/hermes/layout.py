"""Where a profile's files are, and which profiles a home has."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from hermes_otel.sources.logfiles import LogNames

DEFAULT_PROFILE = "default"
PROFILES_FOLDER = "profiles"
MAIN_LOG, GATEWAY_LOG = "agent.log", "gateway.log"
# Hermes' numbered backups, and what logrotate makes of them.
LOG_NAME = re.compile(r"((?:agent|errors|gateway|gui)\.log)(?:\.\d+|-\d{8,10})?(?:\.gz)?")
# The loggers whose INFO records go to a second log, besides the main one.
LOGGERS_IN_OTHER_LOGS = (
    "gateway",
    "hermes_plugins",
    "plugins.",
    "tui_gateway",
    "hermes_cli.",
    "uvicorn",
)
TRANSCRIPT_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")
LOG_NAMES = LogNames(LOG_NAME, MAIN_LOG, backups_setting="logging.backup_count")
# The endings of the files whose changes are worth waking up for. The others are polled.
WATCHED_FILES = (".log", ".log.1", "state.db", "state.db-wal")
_PROFILE_NAME = re.compile(r"\w[\w.-]*")
_STATUS_FILES = ("gateway_state.json", "cron/jobs.json", "cron/executions.db", "kanban.db")


class Layout(Struct, frozen=True, kw_only=True):
    """The sources of one profile. A source may be absent, now or for good."""

    profile: str
    home: Path | None = None
    logs: Path | None = None  # a folder of Hermes' logs, or one log file
    database: Path | None = None
    transcripts: tuple[Path, ...] = ()  # folders of transcripts, or one file


def home_layouts(root: Path) -> list[Layout]:
    """The home itself, then each of its profiles."""
    try:
        profiles = sorted(Path(e.path) for e in os.scandir(root / PROFILES_FOLDER) if e.is_dir())
    except OSError:
        profiles = []
    return [
        Layout(
            profile=profile_of(home),
            home=home,
            logs=home / "logs",
            database=home / "state.db",
            transcripts=(home / "sessions", home / "logs" / "sessions"),
        )
        for home in (root, *profiles)
    ]


def profile_homes(roots: Iterable[Path]) -> list[Path]:
    return [layout.home for root in roots for layout in home_layouts(root) if layout.home]


def profile_of(home: Path) -> str:
    home = Path(os.path.abspath(home))  # noqa: PTH100 - a link's own name is the profile's
    return home.name if home.parent.name == PROFILES_FOLDER else DEFAULT_PROFILE


def root_of(home: Path) -> Path:
    """The default profile's home, which holds what all profiles share."""
    if profile_of(home) == DEFAULT_PROFILE:
        return home
    return Path(os.path.normpath(home / ".." / ".."))


def home_above(folder: Path) -> Path:
    """The home that a folder of logs or transcripts is in. Any other folder stands for itself."""
    folder = folder.absolute()
    while folder.name in ("logs", "sessions"):
        folder = folder.parent
    return folder


def essential_files(home: Path) -> tuple[Path, Path]:
    return home / "state.db", home / "logs" / MAIN_LOG


def owner_of(host: Path, profile: str) -> Path:
    """The home that a record in `host` about `profile` belongs to: that profile's, if it exists."""
    home = host / PROFILES_FOLDER / profile
    return home if _PROFILE_NAME.fullmatch(profile) and os.path.isdir(home) else host  # noqa: PTH112


def has_data(layout: Layout) -> bool:
    """Raises OSError if a folder is there but closed to us."""
    return (
        (layout.database is not None and _is_filled(layout.database))
        or any(layout.home and _is_filled(layout.home / name) for name in _STATUS_FILES)
        or any(LOG_NAME.fullmatch(name) for name in _filled_files(layout.logs))
        or any(
            name.endswith(TRANSCRIPT_SUFFIXES)
            for folder in layout.transcripts
            for name in _filled_files(folder)
        )
    )


def _is_filled(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _filled_files(folder: Path | None) -> list[str]:
    if folder is None or not folder.is_dir():
        return []
    return [e.name for e in os.scandir(folder) if e.is_file() and e.stat().st_size]
