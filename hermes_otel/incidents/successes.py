"""Which later success shows that a failure is over. A success is named by what succeeded."""

from collections.abc import Iterator

from hermes_otel.model import attributes as a
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span

# In a job's run, each of these means that the run did not do its work.
_SPOILS_A_RUN = frozenset(
    (
        "cron_failed",
        "cron_missed",
        "job_reports_failure",
        "context_lost",
        "empty_response",
        "iteration_limit",
        "truncated_response",
        "turn_abandoned",
    )
)
_SENTENCES = {
    "job": "The job ran.",
    "output": "The job's output was delivered.",
    "model": "The provider answered.",
    "reply": "A later reply was delivered.",
}


def awaited_by(finding: Finding) -> str | None:
    """None for what its own rule resolves, and for what no success can undo."""
    if finding.condition or finding.resolved_ts is not None:
        return None
    job = finding.job_id or finding.job_name
    if finding.kind == "provider_failure":
        return f"model {finding.subject or ''}"
    if finding.kind == "model_fallback":  # its subject is the fallback, which answers at once
        return f"model {finding.model}" if finding.model else None
    if job and finding.kind in _SPOILS_A_RUN:
        return f"job {job}"
    if job and finding.kind == "cron_undelivered":
        return f"output {job}"
    if finding.kind == "reply_undelivered" and finding.chat:
        return f"reply {finding.chat}"  # a reply to someone else says nothing of this chat
    return None


def shown_by(span: Span) -> Iterator[str]:
    values, ok = span.attributes, span.status == "ok"
    if span.kind == "llm" and ok:
        yield f"model {values.get(a.MODEL)}"
        yield "model "  # for a failure that named none
    elif span.kind == "cron":
        for job in filter(None, (values.get(a.JOB_ID), values.get(a.JOB_NAME))):
            if ok or values.get(a.ERROR_TYPE) == "delivery_failed":
                yield f"job {job}"
            if values.get(a.DELIVERY) == "delivered":
                yield f"output {job}"
    elif span.kind == "message" and ok and values.get(a.DELIVERY) in ("attempted", "delivered"):
        yield f"reply {values.get(a.CHAT)}"


def sentence(success: str) -> str:
    return _SENTENCES[success.partition(" ")[0]]
