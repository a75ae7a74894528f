"""The stretch of a long history that a question is about, so that the rest need not be read."""

from typing import NamedTuple

from hermes_otel.feed.buffer import NEVER
from hermes_otel.hermes.state_db import HermesDb

# A shorter history is read whole: that is quick, and gives the detectors all that they can use.
LONG_HISTORY_ROWS = 20_000
# Work can begin this long before a session's first row, or go on after its last.
LONGEST_MARGIN_S = 6 * 3600.0
_SHORTEST_MARGIN_S = 600.0


class Focus(NamedTuple):
    """What a command asks about, which limits how much of the history is read."""

    session: str | None = None  # an id, or a part of one
    latest: int = 0  # so many of the most recent sessions
    since_ts: float | None = None


class Period(NamedTuple):
    start: float = -NEVER
    end: float = NEVER


def period_of(focus: Focus, db: HermesDb) -> Period:
    if db.last_id() < LONG_HISTORY_ROWS:
        return Period()
    start, end = -NEVER, NEVER
    if focus.session:
        start, end = db.family_lifetime(focus.session) or Period()
    elif focus.latest:
        recent = db.outline(db.last_id(), LONG_HISTORY_ROWS)
        sessions = list(dict.fromkeys(session for _, session, _ in reversed(recent)))
        # Subagents are shown with their parents, so they do not count.
        lifetimes: set[tuple[float, float] | None] = set()
        while sessions and len(lifetimes) < focus.latest:
            lifetimes.add(db.family_lifetime(sessions.pop(0), exact=True))
        if len(lifetimes) == focus.latest:
            start = min(lifetime[0] if lifetime else -NEVER for lifetime in lifetimes)
    return Period(start_for(max(start, focus.since_ts or -NEVER), db), end + LONGEST_MARGIN_S)


def start_for(ts: float, db: HermesDb) -> float:
    """From when to read, to have whole all the work that ends after `ts`.

    Some rows before it are read in any case: they tell the detectors what is normal.
    """
    context = LONG_HISTORY_ROWS // 10
    row_id = 0 if ts == -NEVER else db.last_id_before(ts)
    if row_id <= context:
        return -NEVER
    under_way = max(ts - LONGEST_MARGIN_S, db.start_of_turns_across(row_id, context) or ts)
    return min(min(ts, under_way) - _SHORTEST_MARGIN_S, db.time_of(row_id - context) or ts)
