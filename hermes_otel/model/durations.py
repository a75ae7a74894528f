"""Lengths of time and moments as people type and read them."""

import re
from datetime import datetime, time

from hermes_otel.model.errors import InputError

_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw]) ?")
_DURATION = re.compile(f"(?:{_PART.pattern})+")


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `30m`, `1h30m`, `2d` or `1w`."""
    cleaned = text.strip().lower()
    if not _DURATION.fullmatch(cleaned):
        raise InputError(f"{text!r} is not a duration: write it like 90s, 30m, 12h or 2d")
    return sum(float(number) * _UNIT_S[unit] for number, unit in _PART.findall(cleaned))


def parse_moment(text: str, now: float) -> float:
    """Epoch seconds for a duration before `now`, an ISO time, `today` or `all`. Local time."""
    cleaned = text.strip()
    if cleaned.lower() == "all":
        return 0.0
    if cleaned.lower() == "today":
        return datetime.combine(datetime.fromtimestamp(now), time()).timestamp()
    if _DURATION.fullmatch(cleaned.lower()):
        return now - parse_duration(cleaned)
    try:
        return datetime.fromisoformat(cleaned).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a time: write it like 30m, 2d, 2026-07-21, 2026-07-21T09:00 or all"
        ) from None


def format_duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.2f} s" if seconds < 9.995 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    hours, minutes = divmod(minutes, 60)
    if hours < 48:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{hours // 24} days"
