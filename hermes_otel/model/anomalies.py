"""Whatever is skipped or lost is counted, and the first few of each kind are logged."""

import logging
import traceback
from collections import Counter
from pathlib import Path
from types import TracebackType

_log = logging.getLogger("hermes_otel")
_LOGGED_PER_KIND = 5


def warn_and_count(counts: Counter[str], name: str, message: str, amount: int = 1) -> None:
    """`message` names the place, never the text that was found there."""
    before = counts[name]
    counts[name] += amount
    # After the first few, once for each tenfold rise: months of running must not go quiet.
    if before < _LOGGED_PER_KIND:
        _log.warning("%s", message)
    elif len(str(counts[name])) > len(str(before)):
        _log.warning("%s (%s so far: %d)", message, name.replace("_", " "), counts[name])


class ErrorBoundary:
    """Our own bug costs the item at hand. Uncaught, it would be met again after every restart."""

    def __init__(self, counts: Counter[str], doing: str) -> None:
        self._counts, self._doing = counts, doing

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        self.report(error)
        return True

    def report(self, error: Exception) -> None:
        # Not the error's message, which may quote a conversation.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        message = f"internal error while {self._doing} ({where}); skipped it. Please report this."
        warn_and_count(self._counts, "internal_errors", message)
