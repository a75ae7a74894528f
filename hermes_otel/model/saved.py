"""State that outlives a restart, and so an upgrade: JSON with a version, and steps between them."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from hermes_otel.model.anomalies import warn_and_count

T = TypeVar("T")
Migration = Callable[[Any], Any]  # from one version's JSON value to the next one's

UNREADABLE = "unreadable_saved_state"  # the counter


class _Envelope(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    state: Any


class SavedFormat(Generic[T]):
    """To change what is stored, append a migration. The first one starts from version 1."""

    def __init__(self, name: str, read: Callable[[Any], T], *migrations: Migration) -> None:
        """`read` takes the newest version's JSON value, and raises if that is malformed."""
        self._name, self._read, self._migrations = name, read, migrations
        self.version = len(migrations) + 1

    @classmethod
    def of(cls, name: str, kind: type[T], *migrations: Migration) -> "SavedFormat[T]":
        """For a record that exists only to be saved."""
        return cls(name, lambda state: msgspec.convert(state, kind), *migrations)

    def dump(self, state: object) -> object:
        return _Envelope(self.version, state)

    def load(self, data: bytes | None, counts: Counter[str]) -> T | None:
        """None if nothing was saved, or if it cannot be read, which is reported and counted."""
        if data is None:
            return None
        try:
            version, state = _opened(data)
            if 1 <= version <= self.version:
                for migrate in self._migrations[version - 1 :]:
                    state = migrate(state)
                return self._read(state)
            cause = f"it has version {version}, and this release reads up to {self.version}"
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            cause = "it is damaged"
        warn_and_count(
            counts, UNREADABLE, f"cannot resume the saved {self._name}: {cause}. Starting afresh."
        )
        return None


def _opened(data: bytes) -> tuple[int, Any]:
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
    except msgspec.ValidationError:  # the first release wrote no version
        return 1, msgspec.json.decode(data)
    return envelope.version, envelope.state
