"""When a digest is due, by this machine's clock."""

import re
from datetime import datetime, time, timedelta
from typing import NamedTuple

from hermes_otel.model.errors import InputError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_NAMES = "|".join(f"{day}|{day[:3]}" for day in _DAYS)
_FORM = re.compile(
    rf"(?:daily|(?P<weekly>weekly)(?: (?P<day>{_DAY_NAMES}))?)"
    r"(?: (?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d))?"
)


class Schedule(NamedTuple):
    at: time
    weekday: int | None  # None for every day

    def last_due(self, now: float) -> float:
        """The latest time that it was due, up to `now`."""
        day = datetime.fromtimestamp(now).date()
        while True:
            ts = datetime.combine(day, self.at).timestamp()
            if ts <= now and self.weekday in (None, day.weekday()):
                return ts
            day -= timedelta(days=1)


def parse_schedule(text: str, setting: str) -> Schedule | None:
    """None for "off"."""
    cleaned = " ".join(text.lower().split())
    if cleaned == "off":
        return None
    found = _FORM.fullmatch(cleaned)
    if found is None:
        raise InputError(
            f"{setting}: {text!r} is not a schedule. Write it like 'daily', 'daily 07:30', "
            "'weekly fri 17:00' or 'off'."
        )
    weekday = [day[:3] for day in _DAYS].index((found["day"] or "mon")[:3])
    at = time(int(found["hour"] or 8), int(found["minute"] or 0))
    return Schedule(at, weekday if found["weekly"] else None)
