"""Which incident a finding belongs to."""

import hashlib
from collections.abc import Iterable

from hermes_otel.model.finding import Finding

# Events that are about something that all sessions share, which is their subject.
_ABOUT_THEIR_SUBJECT = frozenset(
    ("provider_failure", "model_fallback", "reply_undelivered", "task_failed", "task_stuck")
)


def own_incident_id(finding: Finding) -> str:
    """The incident of a finding that has no cause. Its repeats get the same.

    It is made of the finding alone, so a rebuilt store and the stateless commands arrive at it too.
    """
    parts = (finding.instance, finding.profile, finding.kind, _about(finding))
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=6).hexdigest()


def assign_incidents(findings: Iterable[Finding]) -> None:
    """For findings that are all at hand. The store does the same for each as it comes."""
    by_id = {finding.id: finding for finding in findings}
    for finding in by_id.values():
        chain = [finding]
        while (cause := by_id.get(chain[-1].cause_id or "")) and cause not in chain:
            chain.append(cause)
        finding.incident_id = own_incident_id(chain[-1])


def _about(finding: Finding) -> str:
    if finding.kind in _ABOUT_THEIR_SUBJECT:
        return finding.subject or ""
    # Each run of a job is a session of its own, so the job comes before the session.
    if job := finding.job_id or finding.job_name:
        return f"job {job}"
    if finding.condition and (finding.subject or not finding.trace_id):
        return finding.subject or ""
    return f"session {finding.session_id}" if finding.session_id else finding.subject or ""
