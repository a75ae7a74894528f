"""Numbers as people read them. What is not known is a dash, never a zero."""

import time

from hermes_otel.model.durations import format_duration
from hermes_otel.model.timesplit import TimeSplit

UNKNOWN = "–"
FIRST_YEAR_S = 365 * 86_400  # an earlier time is from a source that had no clock


def compact(count: int | None) -> str:
    if count is None:
        return UNKNOWN
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= max(1000, size * 0.9995):
            return f"{count / size:.3g}{letter}"
    return str(count)


def tokens(input_tokens: int, output_tokens: int) -> str:
    return f"{compact(input_tokens)} in, {compact(output_tokens)} out"


def money(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{round(share * 100, 1):g}%"


def time_split(parts: TimeSplit) -> str:
    named = zip(("model", "tools", "waits", "overhead"), parts, strict=True)
    return ", ".join(f"{name} {format_duration(ms / 1000)}" for name, ms in named if ms) or "0 ms"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def local_time(ts: float, layout: str) -> str:
    """A dash where the source had no clock, or a stamp that no calendar holds."""
    try:
        return time.strftime(layout, time.localtime(ts)) if ts >= FIRST_YEAR_S else UNKNOWN
    except (OverflowError, ValueError, OSError):
        return UNKNOWN
