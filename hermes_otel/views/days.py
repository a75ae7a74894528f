"""Calendar days in the reader's time zone, which None leaves to this machine."""

import math
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache

from hermes_otel.views.numbers import FIRST_YEAR_S


class Days:
    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self.bounds = cache(self._bounds)

    def at(self, ts: float) -> tuple[str, float]:
        """The ISO date, and when that day ends. No date where the source had no clock."""
        if ts < FIRST_YEAR_S:
            return "", FIRST_YEAR_S
        try:
            day = datetime.fromtimestamp(ts, self._zone).date().isoformat()
            return day, self.bounds(day)[1]
        except (OverflowError, ValueError, OSError):
            return "", math.inf

    def _bounds(self, day: str) -> tuple[float, float]:
        """By the clock, so a day can have 23 or 25 hours."""
        midnight = datetime.combine(date.fromisoformat(day), time(), self._zone)
        return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
