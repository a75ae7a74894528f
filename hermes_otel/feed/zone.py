"""Log stamps are local time with no zone. Find their offset from UTC, and follow its changes.

The database stamps the same moments in epoch seconds, so a line and the row saved with it differ
by the offset. Every zone in use is a multiple of 15 minutes, which takes up the slack between them.
"""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from hermes_otel.hermes.lines.gateway import HttpAccess
from hermes_otel.hermes.lines.models import LlmCall
from hermes_otel.hermes.lines.turns import TurnEnd, TurnStart
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.errors import InputError
from hermes_otel.model.events import LogEvent

_STEP_S = 900
_FURTHEST_S = 14 * 3600
# A clock change shows as a jump in the stamps, so the offset is checked again after each pause.
_PAUSE_S = 60
_RECHECK_S = 1800
_CLOCK_CHANGE_S = 1500
_ANCHORS_TRIED = 60
# What each kind of evidence counts for. One weak sign alone is not believed.
_STRONG, _FILE_TIME, _WEAK, _ENOUGH_VOTES = 4, 3, 2, 12
_FILE_TIME_SLACK_S = 1.0
# How long after a line (or before it) its session's row is saved.
_ROW_SAVED = {TurnEnd.kind: (-0.5, 0.1), TurnStart.kind: (-0.01, 0.1), LlmCall.kind: (-0.01, 0.1)}
_SESSION_CREATED = (-5.0, 5.0)


class ZoneState(Struct):
    offset: int | None = None
    last: float | None = None  # the last stamp, read as UTC
    checked: float | None = None  # the stamp at which evidence last confirmed the offset
    proven: bool = False


def parse_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo("UTC" if name.upper() in ("UTC", "Z") else name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    try:
        offset = datetime.strptime(name.removeprefix("UTC"), "%z").utcoffset()
        return timezone(offset or timedelta())
    except ValueError:
        raise InputError(
            f"unknown time zone {name!r}: set tz to a name such as Europe/Paris, or to an offset"
            " such as +05:30."
        ) from None


class Zone:
    def __init__(self, given: tzinfo | None, state: ZoneState) -> None:
        self._given, self.state = given, state

    @property
    def settled(self) -> bool:
        return self._given is not None or self.state.proven

    def to_epoch(self, local: float) -> float:
        """For a single time, outside the log's sequence."""
        if self._given is None and self.state.proven and self.state.offset is not None:
            return local - self.state.offset
        return local - _zone_offsets(local, self._given)[0]

    def state_before(self, event: LogEvent) -> ZoneState:
        """The state from which to read on at an event that `apply` has already seen."""
        local = datetime.fromisoformat(event.stamp).replace(tzinfo=UTC).timestamp()
        return ZoneState(round(local - event.ts), local, None, self.state.proven)

    def learn(self, events: list[LogEvent], db: HermesDb | None, written: float | None) -> None:
        """Look for a first offset. `written` is when the last of `events` reached its file."""
        for run in _runs(events):
            offset = self._evidence(run, db, written if run[-1] is events[-1] else None)
            if offset is not None:
                self.state.offset, self.state.proven = offset, True
                self.state.last = self.state.checked = None
                # The clocks may have gone back between the first line and the evidence.
                self.state.offset += _set_back(events[: events.index(run[0]) + 1])
                return

    def in_doubt(self, events: list[LogEvent]) -> bool:
        """Whether these end after a jump that may be a clock change, and before any proof."""
        if self._given is not None:
            return False
        for index in reversed(range(len(events))):
            if isinstance(events[index], TurnEnd):
                return False
            before = events[index - 1].ts if index else self.state.last or events[0].ts
            if abs(events[index].ts - before) > _CLOCK_CHANGE_S:
                return True
        return False

    def apply(self, events: list[LogEvent], db: HermesDb | None, written: float | None) -> None:
        """Turn the events' times into epoch seconds. Changes nothing if a query fails."""
        state = ZoneState(self.state.offset, self.state.last, self.state.checked, self.state.proven)
        shifts = []
        for run in _runs(events):
            at_end = written if run[-1] is events[-1] else None
            shifts.append((run, self._offset_of(run, state, db, at_end)))
        self.state = state
        for run, offset in shifts:
            if offset:
                for event in run:
                    event.ts -= offset

    def _offset_of(
        self, run: list[LogEvent], state: ZoneState, db: HermesDb | None, written: float | None
    ) -> int:
        first, pause = run[0].ts, run[0].ts - (state.last or run[0].ts)
        if self._given is not None or not state.proven:
            state.offset = _in_zone(first, self._given, state)
        elif pause < -_CLOCK_CHANGE_S and state.offset is not None:
            state.offset -= _half_hours(-pause) if pause > -2 * 3600 else 0
        if abs(pause) > _PAUSE_S or first - (state.checked or 0) > _RECHECK_S:
            state.checked = None
        if self._given is None and state.checked is None:
            found = self._evidence(run, db, written, state.offset if state.proven else None)
            if found is not None:
                state.offset, state.checked, state.proven = found, first, True
        state.last = run[-1].ts
        return state.offset or 0

    def _evidence(
        self,
        run: list[LogEvent],
        db: HermesDb | None,
        written: float | None,
        expected: int | None = None,
    ) -> int | None:
        votes: Counter[int] = Counter()
        anchors = (
            event for event in run if event.kind in _ROW_SAVED or isinstance(event, HttpAccess)
        )
        for _, event in zip(range(_ANCHORS_TRIED), anchors, strict=False):
            offsets = _offsets_for(event, db, expected)
            if expected in offsets:
                return expected
            # One chance match must not overturn an offset that has held so far.
            strong = isinstance(event, HttpAccess) or _opens_session(event)
            votes.update(dict.fromkeys(offsets, _STRONG if strong or expected is None else _WEAK))
            if votes.total() >= _ENOUGH_VOTES:
                break
        if written is not None:
            slack = _FILE_TIME_SLACK_S
            votes.update(dict.fromkeys(_fitting(run[-1].ts, [written], -slack, slack), _FILE_TIME))
        # A session that is prompted on the hour fits several offsets. Clocks move by little.
        credible = [offset for offset, count in votes.items() if count >= _FILE_TIME]
        return max(
            credible, key=lambda one: (votes[one], -abs(one - (expected or 0))), default=None
        )


def _runs(events: list[LogEvent]) -> Iterator[list[LogEvent]]:
    """Stretches with no pause, within which the clock cannot have been changed."""
    start, previous = 0, events[0].ts if events else 0.0
    for index, event in enumerate(events):
        if not -_PAUSE_S <= event.ts - previous <= _PAUSE_S:
            yield events[start:index]
            start = index
        previous = event.ts
    if events:
        yield events[start:]


def _offsets_for(event: LogEvent, db: HermesDb | None, expected: int | None) -> set[int]:
    if isinstance(event, HttpAccess):  # the one line that states its offset
        stated = event.offset
        return {int(f"{stated[0]}1") * (int(stated[1:3]) * 3600 + int(stated[3:]) * 60)}
    session_id = event.session if isinstance(event, TurnStart | TurnEnd) else event.tag
    if db is None or not session_id:
        return set()
    info = db.session(session_id) if _opens_session(event) else None
    if info and (found := _fitting(event.ts, [info.started_ts], *_SESSION_CREATED)):
        return found
    early, late = _ROW_SAVED[event.kind]
    at = event.ts - (expected or 0)
    if expected is not None and db.stamps(session_id, at + early, at + late):
        return {expected}
    stamps = db.stamps(session_id, event.ts - _FURTHEST_S, event.ts + _FURTHEST_S)
    return _fitting(event.ts, stamps, early, late)


def _opens_session(event: LogEvent) -> bool:
    return isinstance(event, TurnStart) and event.history == 0


def _fitting(local: float, epochs: list[float], early: float, late: float) -> set[int]:
    offsets = ((round((local - epoch) / _STEP_S) * _STEP_S, epoch) for epoch in epochs)
    return {
        offset
        for offset, epoch in offsets
        if abs(offset) <= _FURTHEST_S and early <= epoch - (local - offset) <= late
    }


def _in_zone(local: float, zone: tzinfo | None, state: ZoneState) -> int:
    """In the hour that repeats, the second pass is the one that keeps time from running back."""
    first, second = _zone_offsets(local, zone)
    if state.last is None or state.offset is None or first <= second:
        return first
    return second if local - first < state.last - state.offset - _PAUSE_S else first


def _zone_offsets(local: float, zone: tzinfo | None) -> tuple[int, int]:
    """With no zone, this machine's."""
    try:
        naive = datetime.fromtimestamp(local, UTC).replace(tzinfo=zone)
        first, second = (round(local - naive.replace(fold=fold).timestamp()) for fold in (0, 1))
    except (OverflowError, OSError, ValueError):
        return -time.timezone, -time.timezone
    return first, second


def _set_back(events: list[LogEvent]) -> int:
    jumps = (before.ts - after.ts for before, after in pairwise(events))
    return sum(_half_hours(jump) for jump in jumps if _CLOCK_CHANGE_S < jump < 2 * 3600)


def _half_hours(jump: float) -> int:
    """By how much the clock went back, given that some real time passed as well."""
    return 1800 if jump <= 1800 and 1800 - jump < _PAUSE_S else max(1, -int(-jump // 3600)) * 3600
