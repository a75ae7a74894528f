"""The folders in which the user sees the agent's files, and what lies in them."""

import os
import posixpath
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias

from hermes_otel.model.errors import InputError

Presence: TypeAlias = Literal["present", "missing", "cannot verify"]

_MOST_LINKS = 20


class Workspaces:
    def __init__(self, mappings: Sequence[str]) -> None:
        # The most specific first, since one folder may be mounted inside another.
        self._folders = sorted(map(_parse, mappings), key=lambda pair: -len(pair[0].parts))

    def look_for(self, agent_path: str) -> Presence:
        """Whether a path, as the agent names it, exists. Nothing outside the folders is touched."""
        path = PurePosixPath(agent_path)
        for _ in range(_MOST_LINKS):
            path = PurePosixPath(posixpath.normpath(path))
            folder = next((pair for pair in self._folders if path.is_relative_to(pair[0])), None)
            if folder is None:
                break
            found = _walk(*folder, path)
            if not isinstance(found, PurePosixPath):
                return found
            path = found
        return "cannot verify"


def _walk(root: PurePosixPath, local: Path, path: PurePosixPath) -> Presence | PurePosixPath:
    """The answer, or the agent's path that the first link on the way leads to."""
    parts = path.relative_to(root).parts
    if not os.access(local, os.X_OK):
        return "cannot verify"  # the folder itself is gone, as after a failed mount
    for depth in range(1, len(parts) + 1):
        here = local.joinpath(*parts[:depth])
        try:
            if stat.S_ISLNK(here.lstat().st_mode):
                return root.joinpath(*parts[: depth - 1], here.readlink(), *parts[depth:])
        except (FileNotFoundError, NotADirectoryError):
            return "missing"
        except (OSError, ValueError):
            return "cannot verify"
    return "present"


def _parse(mapping: str) -> tuple[PurePosixPath, Path]:
    agent, _, local = mapping.partition("=")
    if not agent.startswith("/") or not local:
        raise InputError(
            f"The workspace {mapping!r} is not AGENT_PATH=LOCAL_DIR with an absolute AGENT_PATH. "
            "Write it like /workspace=./project."
        )
    folder = Path(os.path.expanduser(local))  # noqa: PTH111 - Path's own raises on an unknown user
    if not os.path.isdir(folder):  # noqa: PTH112 - Path's own raises where access is denied
        raise InputError(
            f"The workspace folder {local!r} is not a folder that can be read. "
            "Give the local folder in which you see the agent's files."
        )
    return PurePosixPath(posixpath.normpath(agent)), folder.resolve()
