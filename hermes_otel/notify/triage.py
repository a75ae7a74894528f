"""Which findings are news to one notifier. It changes that notifier's state, and does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hermes_otel.incidents.incident import QUIET_S, Incident
from hermes_otel.incidents.successes import awaited_by
from hermes_otel.model.finding import rank
from hermes_otel.notify.alert import Alert, Known, gather, lineage, root_id
from hermes_otel.notify.targets import Target
from hermes_otel.redact.safe import SafeFinding
from hermes_otel.store.alerts import Notified, NotifierState, Waiting
from hermes_otel.store.lists import Mute

# For how long more of an incident is no news: after a one-off event, and after it has cleared.
EVENT_COVERS_S = 3600
RECOVERY_S = 60
_REMEMBERED = 2000

_Covers = dict[str, dict[str, Notified]]  # by first cause and by incident, then by finding


class TriageInput(NamedTuple):
    """How things stand when the queue is looked at."""

    now: float
    known: Known  # the waiting findings, and their causes
    incidents: Mapping[str, Incident]  # theirs, by id
    mutes: list[Mute]
    is_ignored: Callable[[SafeFinding], bool]
    catching_up: bool
    group_wait_s: float


class Triage:
    def __init__(self, state: NotifierState, target: Target, counts: Counter[str]) -> None:
        self._state = state
        self._target = target
        self._counts = counts

    def admit(self, finding: SafeFinding, history_ts: float, now: float) -> None:
        """Queue a new or changed finding, unless it is of no interest. Older events are history."""
        if told := self._state.told.get(finding.id):
            wanted = _has_changed(finding, told)
        elif not self._target.wants(finding):
            wanted = False
        elif finding.condition:
            wanted = finding.resolved_ts is None
        elif not (wanted := finding.ts >= history_ts):
            self._counts["alerts_from_history"] += 1
        if wanted:
            self._state.waiting.setdefault(finding.id, Waiting(now))

    def due(self, at: TriageInput) -> list[Alert]:
        """What should be told now. Whatever never will be leaves the queue."""
        alerts = []
        fresh: dict[str, list[SafeFinding]] = defaultdict(list)
        covers = self._covers() if self._state.waiting else {}
        for finding_id in list(self._state.waiting):
            finding = at.known.get(finding_id)
            if finding is None:
                if not at.catching_up:  # else a rebuilt store may yet find it again
                    self._drop(finding_id, "alerts_lost")
                    if told := self._state.told.get(finding_id):
                        told.open = told.closes_with_incident = False
            elif told := self._state.told.get(finding_id):
                if not _has_changed(finding, told):
                    self._drop(finding_id)
                # What an outage cost often shows only as it ends, and belongs in that message.
                elif finding.resolved_ts is None or self._has_waited([finding], at):
                    alerts.append(follow_up(finding, told, at.known))
            elif self._is_news(finding, covers, at):
                fresh[finding.incident_id or root_id(finding, at.known)].append(finding)
        for news in fresh.values():
            if self._has_waited(news, at):
                for finding in news:
                    self._state.waiting[finding.id].owed = True
                alerts.append(gather(news, at.known))
        for alert in alerts:
            alert.incident = at.incidents.get(alert.head.incident_id or "")
        return alerts

    def record(self, alert: Alert, now: float) -> None:
        """Note that the notifier has accepted a message about this."""
        waiting, told = self._state.waiting, self._state.told
        told[alert.head.id] = _notified(alert, now)
        waiting.pop(alert.head.id, None)
        for finding in (*alert.findings, *alert.undone):
            if finding.id not in waiting or finding.id in told:
                continue
            if finding.condition and finding.resolved_ts is None:
                waiting[finding.id].owed = False  # it is news only if it outlasts the head
            else:
                del waiting[finding.id]
                told[finding.id] = Notified(now, finding.severity, alert.root_id)
        for finding in alert.undone:
            told.setdefault(
                finding.id, Notified(now, finding.severity, alert.root_id)
            ).undone = True
        if len(told) > _REMEMBERED:

            def worth(finding_id: str) -> tuple[bool, bool, float]:
                one = told[finding_id]
                return one.open, one.covers_until > now, one.ts

            for finding_id in sorted(told, key=worth)[: -_REMEMBERED // 2]:
                del told[finding_id]

    def _is_news(self, finding: SafeFinding, covers: _Covers, at: TriageInput) -> bool:
        if finding.resolved_ts is not None and not self._state.waiting[finding.id].owed:
            self._drop(finding.id)  # it was history, or a blip
            return False
        incident = at.incidents.get(finding.incident_id or "")
        if any(mute.matches(finding) for mute in at.mutes):
            reason = "alerts_muted"
        elif at.is_ignored(finding) or (incident and incident.verdict_ts is not None):
            reason = "alerts_ignored"
        elif covering := _covering(finding, incident, covers, at):
            reason = "alerts_folded"
            if covering.closes_with_incident and goes_on(finding):
                covering.covers_until = max(covering.covers_until, finding.ts + QUIET_S)
        else:
            return True
        # A condition waits, since it may outlast the mute, the rule or its cause.
        if not finding.condition or finding.resolved_ts is not None:
            self._drop(finding.id, reason)
        return False

    def _has_waited(self, news: list[SafeFinding], at: TriageInput) -> bool:
        chains = [lineage(finding, at.known) for finding in news]
        if at.catching_up and any(
            member.condition and member.resolved_ts is None for chain in chains for member in chain
        ):
            return False  # the rest of the history may resolve it
        cause_is_late = any(chain[-1].cause_id for chain in chains)
        wait_s = at.group_wait_s * (2 if cause_is_late else 1)
        waited_s = at.now - min(self._state.waiting[finding.id].since_ts for finding in news)
        return not 0 <= waited_s < wait_s  # below zero, the clock was set back

    def _covers(self) -> _Covers:
        covers: _Covers = defaultdict(dict)
        for finding_id, told in self._state.told.items():
            covers[told.root_id][finding_id] = told
            if told.closes_with_incident:
                covers[told.incident_id][finding_id] = told
        return covers

    def _drop(self, finding_id: str, reason: str | None = None) -> None:
        del self._state.waiting[finding_id]
        if reason:
            self._counts[reason] += 1


def follow_up(finding: SafeFinding, told: Notified, known: Known) -> Alert:
    """An alert that was told before, as it stands now."""
    resolved = finding.resolved_ts is not None
    return Alert(
        head=finding,
        findings=[finding] if resolved else gather([finding], known).findings,
        root_id=told.root_id,
        severity=told.severity if resolved else max(finding.severity, told.severity, key=rank),
        told_as=told.severity,
    )


def goes_on(event: SafeFinding) -> bool:
    """Whether the fault lasts until a success. Each lost reply is a loss by itself."""
    return awaited_by(event) is not None and event.kind != "reply_undelivered"


def _notified(alert: Alert, now: float) -> Notified:
    head, incident = alert.head, alert.incident
    told = Notified(now, alert.severity, alert.root_id, incident_id=head.incident_id or "")
    if alert.resolved or head.condition:
        told.open, told.covers_until = not alert.resolved, now + RECOVERY_S
    else:
        told.covers_until = now + (QUIET_S if goes_on(head) else EVENT_COVERS_S)
        # A consequence that is told after its cause has cleared is not undone by that.
        is_aftermath = head.cause_id and incident and incident.resolved_ts is not None
        told.closes_with_incident = incident is not None and not is_aftermath
        told.undone = bool(is_aftermath)
    return told


def _has_changed(finding: SafeFinding, told: Notified) -> bool:
    if finding.resolved_ts is not None:
        return told.open or told.closes_with_incident or told.undone
    return rank(finding.severity) > rank(told.severity)


def _covering(
    finding: SafeFinding, incident: Incident | None, covers: _Covers, at: TriageInput
) -> Notified | None:
    """The message that has already told of its incident, as gravely."""
    root = root_id(finding, at.known)
    if finding.condition and root == finding.id:
        return None  # a lasting cause is news even after its consequences
    messages = dict(covers.get(root, {}))
    if not finding.condition:
        messages |= covers.get(finding.incident_id or "", {})
        # "Resolved" has been said, or is about to be and will list this. It must not go untold.
        if (cause := at.known.get(root)) and cause.condition and cause.resolved_ts is not None:
            messages.pop(root, None)
    moment = at.now if finding.condition else finding.ts
    reopened_ts = incident.reopened_after_ts if incident else None
    for told in messages.values():
        in_force = told.open or (told.ts <= at.now and moment < told.covers_until)
        is_stale = reopened_ts is not None and told.ts <= reopened_ts
        if in_force and not is_stale and rank(told.severity) >= rank(finding.severity):
            return told
    return None
