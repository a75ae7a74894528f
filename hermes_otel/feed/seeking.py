"""Find the place of a time in the logs, without reading what comes before it."""

from collections.abc import Sequence

from hermes_otel.feed.logfile import LogFileReader
from hermes_otel.hermes.layout import GATEWAY_LOG, MAIN_LOG
from hermes_otel.hermes.logs import first_record
from hermes_otel.sources.logfiles import LogFile

# Searched for lasting conditions. By default Hermes keeps 20 MB of each log.
EARLIER_BYTES = 32 << 20
_PROBE_BYTES = 16 << 10


def skip_to(readers: Sequence[LogFileReader], stamp: str) -> None:
    """Have them read in full from `stamp` on, and before it only what tells of conditions."""
    families: dict[str, list[LogFileReader]] = {MAIN_LOG: []}
    for reader in readers:
        families.setdefault(reader.file.cursor.family, []).append(reader)
    main_from = None
    for family, its_readers in families.items():
        # Warnings whose recoveries are in a skipped part of the main log would seem to last.
        if main_from is not None and family != GATEWAY_LOG:
            _skip(its_readers, main_from, 0)
        began = _skip(its_readers, stamp, EARLIER_BYTES)
        main_from = began if family == MAIN_LOG else main_from


def _skip(oldest_first: list[LogFileReader], stamp: str, earlier_bytes: int) -> str | None:
    """Returns the stamp at which reading now begins, if anything was skipped."""
    began: str | None = stamp
    found = skipped = False
    for reader in reversed(oldest_first):
        file = reader.file
        at = file.stat.size if found else _offset_of(file, stamp)
        found |= at > 0
        reader.conditions_only_until = at
        if at <= earlier_bytes:
            began = _stamp_at(file, 0) if at else began
        elif earlier_bytes and file.is_plain and (record := _record_at(file, at - earlier_bytes)):
            began, skipped = record[1], True
            file.skip_to(record[0])
        else:
            skipped = True
            file.skip_to(at)
        earlier_bytes = max(0, earlier_bytes - at)
    return began if skipped else None


def _offset_of(file: LogFile, stamp: str) -> int:
    """That of a record at or shortly before the first with this stamp or a later one."""
    if not file.is_plain or (_stamp_at(file, 0) or stamp) >= stamp:
        return 0
    low, high = 0, file.stat.size
    while high - low > _PROBE_BYTES:
        middle = (low + high) // 2
        record = _record_at(file, middle)
        if record is not None and record[1] < stamp and record[0] < high:
            low = record[0]
        else:
            high = middle
    return max(low, 1)


def _record_at(file: LogFile, offset: int) -> tuple[int, str] | None:
    """The offset and stamp of the first record after `offset`, if one is near."""
    record = first_record(file.read_at(offset, _PROBE_BYTES))
    return None if record is None else (offset + record[0], record[1])


def _stamp_at(file: LogFile, offset: int) -> str | None:
    record = first_record(b"\n" + file.read_at(offset, _PROBE_BYTES))
    return None if record is None else record[1]
