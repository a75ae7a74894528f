"""A finding: one silent failure, with its evidence and what to do about it."""

from typing import Literal, TypeAlias

from msgspec import Struct

from hermes_otel.model.span import SCHEMA

Severity: TypeAlias = Literal["notice", "suspect", "alert"]
Layer: TypeAlias = Literal["environment", "harness", "model"]

SEVERITIES: tuple[Severity, ...] = ("notice", "suspect", "alert")
LAYERS: tuple[Layer, ...] = ("environment", "harness", "model")  # the order of blame


class Finding(Struct, kw_only=True):
    id: str
    kind: str
    severity: Severity
    layer: Layer
    ts: float
    instance: str
    profile: str
    session_id: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    # These three hold no conversation, path or raw error text. That goes in `quotes`.
    summary: str
    evidence: list[str]
    next_step: str
    quotes: list[str] = []  # content: further evidence, shown at the `content` level alone
    subject: str | None = None  # the platform, MCP server, tool or model that it is about
    model: str | None = None
    job_id: str | None = None
    job_name: str | None = None
    chat: str | None = None  # a keyed pseudonym
    cause_id: str | None = None  # the finding that this one is a consequence of
    incident_id: str | None = None  # set when it is stored, or listed
    # A condition lasts until it is given again with `resolved_ts`; any other finding is an event.
    condition: bool = False
    resolved_ts: float | None = None

    def public(self) -> dict[str, object]:
        """The documented JSON form."""
        return {
            "schema": SCHEMA,
            "id": self.id,
            "kind": self.kind,
            "severity": self.severity,
            "layer": self.layer,
            "ts": self.ts,
            "instance": self.instance,
            "profile": self.profile,
            "session_id": self.session_id,
            "trace_id": self.trace_id,
            "span_id": self.span_id,
            "summary": self.summary,
            "evidence": [*self.evidence, *self.quotes],
            "next_step": self.next_step,
            "subject": self.subject,
            "model": self.model,
            "job_id": self.job_id,
            "job_name": self.job_name,
            "chat": self.chat,
            "cause_id": self.cause_id,
            "incident_id": self.incident_id,
            "condition": self.condition,
            "resolved_ts": self.resolved_ts,
        }


def rank(severity: Severity) -> int:
    """The graver, the higher."""
    return SEVERITIES.index(severity)
