"""Single values from Hermes' tables and status files. One of the wrong shape counts as absent."""

from datetime import datetime

_LATEST_TS = 253_370_764_800  # the year 9999
_LARGEST = 1e15  # the store sums counts in 64 bits


def text(value: object) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def number(value: object) -> float | None:
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return None
    return value if isinstance(value, (int, float)) and abs(value) < _LARGEST else None


def integer(value: object) -> int | None:
    found = number(value)
    return None if found is None else int(found)


def flag(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("true", "yes") or bool(number(value))
    return bool(value)


def moment(value: object) -> float | None:
    """Epoch seconds. A time without an offset is local, as it is to Hermes."""
    epoch = number(value)
    if epoch is None and isinstance(value, str):
        try:
            epoch = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
    return float(epoch) if epoch is not None and 1 < epoch < _LATEST_TS else None


def known(value: str) -> str:
    """A field of a log line, or "" where Hermes printed that it has none."""
    return "" if value in ("unknown", "none", "None") else value
