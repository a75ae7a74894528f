"""When to try again."""

import math
import random
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

LONGEST_PAUSE_S = 30.0


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a `Retry-After` header asks for, as a number or as a date."""
    value = headers.get("retry-after", "")
    try:
        date = parsedate_tz(value)
        seconds = mktime_tz(date) - time.time() if date else float(value)
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None


class Backoff:
    """Pauses that double after each failure. Times are on the caller's clock."""

    def __init__(self, first_s: float, longest_retry_after_s: float) -> None:
        self.failures = 0
        self.due = 0.0
        self.retry_after_ends = 0.0
        self._failed_at = 0.0
        self._first_s = first_s
        self._longest_retry_after_s = longest_retry_after_s  # a receiver may ask for a year

    def failed(self, now: float, retry_after_s: float | None = None) -> None:
        pause_s = min(self._first_s * 2 ** min(self.failures, 16), LONGEST_PAUSE_S)
        self.retry_after_ends = now + min(retry_after_s or 0, self._longest_retry_after_s)
        # Jitter, so that a fleet does not come back all at once.
        self.due = max(now + pause_s * random.uniform(0.5, 1), self.retry_after_ends)
        self._failed_at = now
        self.failures += 1

    def is_waiting(self, now: float) -> bool:
        return self._failed_at <= now < self.due  # a clock that was set back ends the pause

    def reset(self) -> None:
        """End our own pause. A `Retry-After` still holds."""
        self.due, self.failures = self.retry_after_ends, 0
