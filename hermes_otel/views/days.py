"""Calendar days in the reader's time zone, which None leaves to this machine."""

import math
from datetime import date, datetime, time, timedelta, tzinfo

from hermes_otel.views.numbers import FIRST_YEAR_S


def day_at(ts: float, zone: tzinfo | None) -> tuple[str, float]:
    """The ISO date, and when that day ends. No date where the source had no clock."""
    if ts < FIRST_YEAR_S:
        return "", FIRST_YEAR_S
    try:
        day = datetime.fromtimestamp(ts, zone).date().isoformat()
        return day, day_bounds(day, zone)[1]
    except (OverflowError, ValueError, OSError):
        return "", math.inf


def day_bounds(day: str, zone: tzinfo | None) -> tuple[float, float]:
    """By the clock, so a day can have 23 or 25 hours."""
    midnight = datetime.combine(date.fromisoformat(day), time(), zone)
    return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
