"""An incident: what a person deals with."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from hermes_otel.incidents import successes
from hermes_otel.model.finding import Finding, Severity, rank

IncidentState: TypeAlias = Literal["open", "acknowledged", "resolved", "false_alarm", "ignored"]
STATES: tuple[IncidentState, ...] = ("open", "acknowledged", "resolved", "false_alarm", "ignored")

CURRENT_S = 86_400  # for this long an event counts for the banner and the gauges
# A failure that returns after this long has recurred. One that comes daily has only gone on.
QUIET_S = 26 * 3600

_PRIVATE = ("lead", "reopened_after_ts", "was_false_alarm")
_FROM_LEAD = (
    *("kind", "layer", "instance", "profile", "summary", "next_step"),
    *("subject", "job_id", "job_name", "session_id", "trace_id", "span_id"),
)


class Member(NamedTuple):
    """What an incident needs to know of one of its findings."""

    finding_id: str
    kind: str
    severity: Severity
    ts: float
    is_cause: bool
    condition: bool
    awaits: str | None  # the success that would clear it
    cleared_ts: float | None


class Incident(Struct, kw_only=True):
    id: str
    lead: Finding  # the cause that describes it best, without quotes
    count: int
    first_ts: float
    last_ts: float
    # The rest is about the time since it last opened: at first, or by a recurrence.
    opened_ts: float
    severity: Severity
    consequences: dict[str, int]  # by kind
    ongoing: bool  # a condition in it still lasts
    resolved_ts: float | None = None
    resolution: str | None = None
    state: IncidentState = "open"
    verdict_ts: float | None = None  # when a person gave it that state
    # When a person had closed it, if it has recurred since; and whether as a false alarm.
    reopened_after_ts: float | None = None
    was_false_alarm: bool = False

    def is_current(self, now: float) -> bool:
        return self.state == "open" and (self.ongoing or now - self.last_ts < CURRENT_S)

    def urgency(self, now: float) -> tuple[int, float]:
        """The current ones rank highest, by severity; then the newest."""
        return rank(self.severity) if self.is_current(now) else -1, self.last_ts

    def public(self, now: float) -> dict[str, object]:
        """The documented JSON form."""
        own = {name: getattr(self, name) for name in self.__struct_fields__ if name not in _PRIVATE}
        lead = {name: getattr(self.lead, name) for name in _FROM_LEAD}
        return {**own, **lead, "current": self.is_current(now)}


def summarise(
    incident_id: str, members: Sequence[Member], finding_by_id: Callable[[str], Finding]
) -> Incident:
    """The incident as the findings leave it, before any verdict. `members` are in order of time."""
    latest = members[_reopened_at(members) :]
    causes = [member for member in latest if member.is_cause] or latest
    # An event that followed from the cause cannot be undone, so it keeps nothing open.
    must_clear = [*causes, *(one for one in latest if one.condition and not one.is_cause)]
    uncleared = [member for member in must_clear if member.cleared_ts is None]
    lead = max(uncleared or causes, key=lambda member: (member.is_cause, _rank(member), member.ts))
    incident = Incident(
        id=incident_id,
        lead=finding_by_id(lead.finding_id),
        count=len(members),
        first_ts=members[0].ts,
        last_ts=members[-1].ts,
        opened_ts=latest[0].ts,
        severity=max(latest, key=_rank).severity,
        consequences=dict(Counter(member.kind for member in latest if not member.is_cause)),
        ongoing=any(member.condition for member in uncleared),
    )
    if not uncleared:
        incident.state = "resolved"
        incident.resolved_ts = max(member.cleared_ts or 0 for member in must_clear)
        incident.resolution = successes.sentence(lead.awaits) if lead.awaits else "It cleared."
    return incident


def _reopened_at(members: Sequence[Member]) -> int:
    """The position of the last cause that came when all before it was over."""
    position, over_ts = 0, None
    for index, member in enumerate(members):
        if member.is_cause:
            if over_ts is not None and member.ts > over_ts:
                position = index
            fades_ts = math.inf if member.condition else member.ts + QUIET_S
            over_ts = max(over_ts or 0, min(fades_ts, member.cleared_ts or math.inf))
    return position


def _rank(member: Member) -> int:
    return rank(member.severity)
