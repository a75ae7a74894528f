"""Which findings are news to one notifier. It changes the state, and does no input or output."""

from collections import Counter, defaultdict
from typing import NamedTuple

from hermes_otel.notify.incident import Incident, Known, gather, lineage, rank, root_id
from hermes_otel.notify.targets import Target
from hermes_otel.redact.safe import SafeFinding
from hermes_otel.store.alerts import Notified, NotifierState, Waiting
from hermes_otel.store.mutes import Mute

# For how long further consequences are no news: after an event, and after a condition cleared.
EVENT_COVERS_S = 3600
RECOVERY_S = 60
_REMEMBERED = 2000

_Covers = dict[str, dict[str, Notified]]  # by first cause, then by finding


class TriageInput(NamedTuple):
    now: float
    known: Known  # the waiting findings, and their causes
    mutes: list[Mute]
    catching_up: bool
    group_wait_s: float


class Triage:
    def __init__(self, state: NotifierState, target: Target, counts: Counter[str]) -> None:
        self._state = state
        self._target = target
        self._counts = counts

    def admit(self, finding: SafeFinding, first_start_ts: float, now: float) -> None:
        """Put a new or changed finding in the queue, unless it can be of no interest."""
        if told := self._state.told.get(finding.id):
            wanted = _has_changed(finding, told)
        elif finding.condition:
            wanted = finding.resolved_ts is None and self._target.wants(finding)
        else:
            wanted = finding.ts >= first_start_ts and self._target.wants(finding)
        if wanted:
            self._state.waiting.setdefault(finding.id, Waiting(now))

    def due(self, at: TriageInput) -> list[Incident]:
        """What should be told now. Whatever never will be leaves the queue."""
        incidents = []
        fresh: dict[str, list[SafeFinding]] = defaultdict(list)
        covers = self._covers() if self._state.waiting else {}
        for finding_id in list(self._state.waiting):
            finding = at.known.get(finding_id)
            if finding is None:
                if not at.catching_up:  # else a rebuilt store may yet find it again
                    self._drop(finding_id, "alerts_lost")
            elif told := self._state.told.get(finding_id):
                if _has_changed(finding, told):
                    incidents.append(follow_up(finding, told, at.known))
                else:
                    self._drop(finding_id)
            elif self._is_news(finding, covers, at):
                fresh[root_id(finding, at.known)].append(finding)
        for news in fresh.values():
            if self._has_waited(news, at):
                for finding in news:
                    self._state.waiting[finding.id].owed = True
                incidents.append(gather(news, at.known))
        return incidents

    def record(self, incident: Incident, now: float) -> None:
        """Note that the notifier has accepted a message about this."""
        head, waiting, told = incident.head, self._state.waiting, self._state.told
        lasts = head.condition and not incident.resolved
        covers_until = now + (RECOVERY_S if head.condition else EVENT_COVERS_S)
        told[head.id] = Notified(now, incident.severity, incident.root_id, lasts, covers_until)
        waiting.pop(head.id, None)
        for finding in incident.findings:
            if finding.id not in waiting or finding.id in told:
                continue
            if finding.condition and finding.resolved_ts is None:
                waiting[finding.id].owed = False  # it is news only if it outlasts the head
            else:
                del waiting[finding.id]
                told[finding.id] = Notified(now, finding.severity, incident.root_id)
        if len(told) > _REMEMBERED:
            by_worth = sorted(told, key=lambda key: (told[key].open, told[key].ts))
            for finding_id in by_worth[: -_REMEMBERED // 2]:
                del told[finding_id]

    def _is_news(self, finding: SafeFinding, covers: _Covers, at: TriageInput) -> bool:
        if finding.resolved_ts is not None and not self._state.waiting[finding.id].owed:
            self._drop(finding.id)  # it was history, or a blip
            return False
        if any(mute.matches(finding) for mute in at.mutes):
            reason = "alerts_muted"
        elif _is_covered(finding, covers, at):
            reason = "alerts_folded"
        else:
            return True
        # A condition waits, since it may outlast the mute or its cause.
        if not finding.condition or finding.resolved_ts is not None:
            self._drop(finding.id, reason)
        return False

    def _has_waited(self, news: list[SafeFinding], at: TriageInput) -> bool:
        lines = [lineage(finding, at.known) for finding in news]
        if at.catching_up and any(
            member.condition and member.resolved_ts is None for line in lines for member in line
        ):
            return False  # the rest of the history may resolve it
        cause_is_late = any(line[-1].cause_id for line in lines)
        wait_s = at.group_wait_s * (2 if cause_is_late else 1)
        waited_s = at.now - min(self._state.waiting[finding.id].since_ts for finding in news)
        return not 0 <= waited_s < wait_s  # below zero, the clock was set back

    def _covers(self) -> _Covers:
        by_root: _Covers = defaultdict(dict)
        for finding_id, told in self._state.told.items():
            by_root[told.root_id][finding_id] = told
        return by_root

    def _drop(self, finding_id: str, reason: str | None = None) -> None:
        del self._state.waiting[finding_id]
        if reason:
            self._counts[reason] += 1


def follow_up(finding: SafeFinding, told: Notified, known: Known) -> Incident:
    """An incident that was told before, as it stands now."""
    resolved = finding.resolved_ts is not None
    return Incident(
        head=finding,
        findings=[finding] if resolved else gather([finding], known).findings,
        root_id=told.root_id,
        severity=told.severity if resolved else max(finding.severity, told.severity, key=rank),
        told_as=told.severity,
    )


def _has_changed(finding: SafeFinding, told: Notified) -> bool:
    if finding.resolved_ts is not None:
        return told.open
    return rank(finding.severity) > rank(told.severity)


def _is_covered(finding: SafeFinding, covers: _Covers, at: TriageInput) -> bool:
    """Whether its incident has been told already, as gravely."""
    root = root_id(finding, at.known)
    if finding.condition and root == finding.id:
        return False  # a lasting cause is news even after its consequences
    messages = dict(covers.get(root, {}))
    cause = at.known.get(root)
    if cause and cause.resolved_ts is not None and cause.trace_id == (finding.trace_id or ""):
        messages.pop(root, None)  # a stall that ends in failure: "resolved" alone would mislead
    moment = at.now if finding.condition else finding.ts
    return any(
        (told.open or moment < told.covers_until) and rank(told.severity) >= rank(finding.severity)
        for told in messages.values()
    )
