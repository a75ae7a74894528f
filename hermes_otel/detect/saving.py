"""The saved form of the detectors' state: parts that are versioned and restored one by one."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from hermes_otel.model.anomalies import ErrorBoundary
from hermes_otel.model.saved import Migration, SavedFormat


class SavedState(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Each field is bounded, has a default and holds no content.

    Adding a field needs nothing more. Renaming, removing or reshaping one needs a migration.
    """


S = TypeVar("S", bound=SavedState)


def _into_parts(whole: dict[str, Any]) -> dict[str, Any]:
    history, tracker = whole.get("timeline", {}), whole.get("cases", {})
    return {**whole.get("watchers", {}), "history": history, "tracker": tracker}


_FORMAT = SavedFormat("detectors", dict, _into_parts)


class SavedParts:
    """Each rule's state, kept apart so that one that is damaged costs no other."""

    def __init__(self, saved: bytes | None, counts: Counter[str]) -> None:
        self._found, self._counts = _FORMAT.load(saved, counts) or {}, counts
        self._states: dict[str, tuple[SavedFormat[Any], SavedState]] = {}
        self._saved: dict[str, object] = {}

    def restore(self, name: str, shape: type[S], migrations: Sequence[Migration]) -> S:
        """A part's state, or a new one if that cannot be read. Its changes are then saved."""
        form = SavedFormat.of(f"state of the detector {name}", shape, *migrations)
        found = msgspec.json.encode(self._found.pop(name)) if name in self._found else None
        state = form.load(found, self._counts) or shape()
        self._states[name] = form, state
        self._saved[name] = msgspec.to_builtins(form.dump(state))
        return state

    def take_changes(self) -> object | None:
        """All parts, or None if none has changed since the last call."""
        parts = {}
        for name, (form, state) in self._states.items():
            with ErrorBoundary(self._counts, f"saving the state of the detector {name}"):
                parts[name] = msgspec.to_builtins(form.dump(state))
        if parts == self._saved:
            return None
        self._saved = parts
        return _FORMAT.dump(parts)
