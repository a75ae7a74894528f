"""The ways of getting at `state.db`."""

from typing import Literal, TypeAlias

# "copy" is for mounts where SQLite's shared memory is unreliable: it reads the WAL without that,
# and no longer copies anything. "off" reads the logs alone.
DatabaseAccess: TypeAlias = Literal["direct", "copy", "off"]
