"""The ways of getting at a database."""

from typing import Literal, TypeAlias

# "copy" is for mounts where SQLite's shared memory is unreliable: despite its name, it reads the
# WAL in place, without that memory. "off" reads the logs alone.
DatabaseAccess: TypeAlias = Literal["direct", "copy", "off"]
