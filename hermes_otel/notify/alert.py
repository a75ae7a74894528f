"""An alert: what one notifier is told of an incident, at one time."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.incidents.incident import Incident
from hermes_otel.model.finding import LAYERS, Severity, rank
from hermes_otel.redact.safe import SafeFinding

Known = Mapping[str, SafeFinding]


class Alert(Struct, kw_only=True):
    # The first of `findings` that is news. Receivers know the alert by its id, to the end.
    head: SafeFinding
    findings: list[SafeFinding]  # causes first, even those too slight to notify by themselves
    root_id: str
    severity: Severity
    told_as: Severity | None = None  # set if this follows an earlier message
    incident: Incident | None = None
    undone: list[SafeFinding] = []  # once resolved: the consequences that nothing has put right

    @property
    def resolved(self) -> bool:
        return self.head.resolved_ts is not None

    @property
    def cause(self) -> SafeFinding:
        return self.findings[0]

    @property
    def topic(self) -> str:
        """Equal for alerts that are paced together."""
        head = self.head
        return "/".join((head.instance, head.kind, head.profile, head.job_id or head.subject or ""))


def lineage(finding: SafeFinding, known: Known) -> list[SafeFinding]:
    """The finding, its cause, that one's cause and so on, as far as they are stored."""
    line = [finding]
    while (cause := known.get(line[-1].cause_id or "")) and cause not in line:
        line.append(cause)
    return line


def root_id(finding: SafeFinding, known: Known) -> str:
    """The first cause, which may not have arrived yet."""
    line = lineage(finding, known)
    if line[-1].cause_id in known:  # they blame each other
        return min(member.id for member in line)
    return line[-1].cause_id or line[-1].id


def gather(news: list[SafeFinding], known: Known) -> Alert:
    """One alert for findings of one incident."""

    def order(finding: SafeFinding) -> tuple[int, bool, int, int, float]:
        depth = len(lineage(finding, known))
        cleared = finding.resolved_ts is not None
        return depth, cleared, -rank(finding.severity), LAYERS.index(finding.layer), finding.ts

    # A cause that has cleared is left out: it would lead the message as if it were still so.
    causes = (cause for finding in news for cause in lineage(finding, known)[1:])
    members = {cause.id: cause for cause in causes if cause.resolved_ts is None}
    members |= {finding.id: finding for finding in news}
    # What has cleared must not close an incident that goes on.
    lasting = [finding for finding in news if finding.resolved_ts is None] or news
    head = min(lasting, key=order)
    return Alert(
        head=head,
        findings=sorted(members.values(), key=order),
        root_id=root_id(head, known),
        severity=max((finding.severity for finding in lasting), key=rank),
    )
