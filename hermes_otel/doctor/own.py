"""What the sidecar needs for itself: its state folder, and the address of its page."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hermes_otel.detect.claims.workspace import Workspaces
from hermes_otel.doctor.check import SetupCheck
from hermes_otel.model.errors import InputError
from hermes_otel.settings.schema import Settings
from hermes_otel.sidecar.plan import RunPlan
from hermes_otel.store.folder import LOCK
from hermes_otel.store.store import DATABASE
from hermes_otel.web import address

_LEAST_FREE_MB = 100
_CHOOSE_ANOTHER = "choose another with --state-dir."


def check_own(plan: RunPlan) -> Iterator[SetupCheck]:
    settings = plan.settings
    state = settings.state_path.resolve()
    running = _is_held(state)
    yield _state_folder(state, settings, running=running)
    if plan.serves_page:
        yield _page(settings.web.listen, running=running)
    try:
        Workspaces(settings.detect.workspaces)
        settings.since_ts(time.time())
    except InputError as error:
        yield SetupCheck.failed("settings", error)


def _state_folder(state: Path, settings: Settings, *, running: bool) -> SetupCheck:
    nearest = next(path for path in (state, *state.parents) if os.access(path, os.F_OK))
    if problem := _refusal(state, nearest, settings.home_paths):
        return SetupCheck.failed("state", InputError(problem))
    free_mb = shutil.disk_usage(nearest).free >> 20
    if free_mb < _LEAST_FREE_MB:
        found = f"{state} has {free_mb} MiB free, and the sidecar pauses on a full disk"
        return SetupCheck("state", "warn", found, f"Free some space, or {_CHOOSE_ANOTHER}")
    use = "will be made" if nearest != state else "is in use" if running else "is writable"
    return SetupCheck("state", "ok", f"{state} {use}; {free_mb / 1024:,.1f} GiB free")


def _refusal(state: Path, nearest: Path, homes: list[Path]) -> str | None:
    if any(state.is_relative_to(home.resolve()) for home in homes):
        cause = f"{state} is inside Hermes' home, which is never written to"
        return f"{cause}. {_CHOOSE_ANOTHER.capitalize()}"
    if not nearest.is_dir():
        return f"{nearest} is not a folder. {_CHOOSE_ANOTHER.capitalize()}"
    for path in (nearest, state / DATABASE, state / LOCK):
        needed = os.W_OK | (os.X_OK if path == nearest else os.R_OK)
        if os.access(path, os.F_OK) and not os.access(path, needed):
            remedy = f"Let user {os.geteuid()} write there, or {_CHOOSE_ANOTHER}"
            return f"cannot write to {path}. {remedy}"
    return None


def _is_held(state: Path) -> bool:
    try:
        with (state / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _page(listen: str, *, running: bool) -> SetupCheck:
    if running:
        return SetupCheck(
            "page", "ok", "not tried, since a sidecar is running on this state folder"
        )
    try:
        with closing(address.bind(listen)) as listener:
            closed = "" if address.is_loopback(listener) else "; visitors will need the token"
    except InputError as error:
        return SetupCheck.failed("page", error)
    return SetupCheck("page", "ok", f"{listen} is free{closed}")
