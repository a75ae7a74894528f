"""A message as a person reads it on a phone: what happened, what to do, and where to look."""

from datetime import UTC, datetime
from urllib.parse import quote

from msgspec import Struct

from hermes_otel.model.durations import format_duration
from hermes_otel.model.finding import Finding
from hermes_otel.notify.incident import Incident
from hermes_otel.notify.inert import inert
from hermes_otel.notify.settings import NotifySettings

LINK_FIELDS = ("trace_id", "span_id", "session_id")
LONGEST_BODY = 1800  # with a title, within the 2000 characters of Discord and its like
_LISTED = 5
_LATEST_TS = 2**32  # a wild time in a transcript must not stop a message


class Formatter(Struct, frozen=True):
    instance: str
    page_url: str | None
    link_template: str | None

    @classmethod
    def of(cls, settings: NotifySettings, instance: str, page_url: str | None) -> "Formatter":
        return cls(instance, settings.public_url or page_url, settings.link_template)

    def link_to(self, finding: Finding) -> str | None:
        if finding.trace_id and self.link_template:
            ids = {name: quote(getattr(finding, name) or "", safe="") for name in LINK_FIELDS}
            return self.link_template.format(**ids)
        if self.page_url is None:
            return None
        path = f"traces/{quote(finding.trace_id, safe='')}" if finding.trace_id else ""
        return f"{self.page_url.rstrip('/')}/{path}"

    def link(self, message: list[Incident]) -> str | None:
        findings = message[0].findings
        return self.link_to(next((f for f in findings if f.trace_id), findings[0]))

    def title(self, message: list[Incident]) -> str:
        first = message[0]
        state = "Resolved" if first.resolved else first.severity.capitalize()
        more = f" (+{len(message) - 1} more)" if len(message) > 1 else ""
        return f"{state} on {inert(self.instance, 60)}: {_label(first.cause)}{more}"

    def body(self, message: list[Incident], limit: int = LONGEST_BODY) -> str:
        """Past `limit` the end of the text goes, but not the link."""
        first, *others = message
        lines = _resolution(first) if first.resolved else _account(first)
        if others:
            lines += ["", "Also:", *_listed([_one_line(incident) for incident in others])]
        link = self.link(message)
        ending = f"\n\n{link}" if link and len(link) + 20 < limit else ""
        text, room = "\n".join(lines), limit - len(ending)
        return (text if len(text) <= room else text[: room - 1] + "…") + ending


def _label(finding: Finding) -> str:
    kind = finding.kind.replace("_", " ").replace("mcp", "MCP")
    about = finding.job_name or finding.job_id or finding.subject
    return f"{kind}, {inert(about, 40)}" if about else kind


def _account(incident: Incident) -> list[str]:
    cause, *consequences = incident.findings
    lines = [inert(cause.summary, 300)]
    lines += [f"• {inert(item, 160)}" for item in (*cause.evidence[:4], *cause.quotes[:2])]
    if consequences:
        lines += ["", "As a result:", *_listed([inert(f.summary, 160) for f in consequences])]
    return [*lines, "", f"Next: {inert(cause.next_step, 600)}", _place(incident.head)]


def _resolution(incident: Incident) -> list[str]:
    head = incident.head
    lasted = format_duration(max(0, (head.resolved_ts or head.ts) - head.ts))
    return [f"Cleared after {lasted}. It was: {inert(head.summary, 300)}", _place(head)]


def _one_line(incident: Incident) -> str:
    state = "cleared, " if incident.resolved else ""
    cause = incident.cause
    return f"{_when(incident.head.ts)}, {state}{_label(cause)}: {inert(cause.summary, 120)}"


def _listed(items: list[str]) -> list[str]:
    more = [f"and {len(items) - _LISTED} more"] if len(items) > _LISTED else []
    return [f"• {item}" for item in (*items[:_LISTED], *more)]


def _place(finding: Finding) -> str:
    parts = [_when(finding.ts)]
    if finding.profile not in ("", "default"):
        parts.append(f"profile {inert(finding.profile, 40)}")
    if finding.session_id:
        parts.append(f"session {inert(finding.session_id, 80)}")
    return " · ".join(parts)


def _when(ts: float) -> str:
    ts = min(max(ts, 0), _LATEST_TS)
    return datetime.fromtimestamp(ts, UTC).astimezone().strftime("%d %b %H:%M %Z")
