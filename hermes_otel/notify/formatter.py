"""A message as a person reads it on a phone: what happened, what to do, and where to look."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from urllib.parse import quote, urlencode, urlsplit

from msgspec import Struct

from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.model.durations import format_duration
from hermes_otel.model.finding import Finding
from hermes_otel.net.urls import is_loopback
from hermes_otel.notify.alert import Alert
from hermes_otel.notify.inert import inert
from hermes_otel.notify.settings import NotifySettings
from hermes_otel.status import digest_text
from hermes_otel.status.digest import Digest

LINK_FIELDS = ("trace_id", "span_id", "session_id")
LONGEST_BODY = 1800  # with a title, within the 2000 characters of Discord and its like
_LISTED = 5
_DETAILS = " Details: "
_LATEST_TS = 2**32  # a wild time in a transcript must not stop a message


class Formatter(Struct, frozen=True):
    page_url: str | None = None
    link_template: str | None = None
    # By instance: the arguments that make `hermes-otel findings` read its homes.
    home_arguments: Mapping[str, Sequence[str]] = {}

    @classmethod
    def of(
        cls,
        settings: NotifySettings,
        page_url: str | None,
        home_arguments: Mapping[str, Sequence[str]],
    ) -> "Formatter":
        """On a phone, a link to the sidecar's loopback address would lead nowhere."""
        reachable = (
            page_url if page_url and not is_loopback(urlsplit(page_url).hostname or "") else None
        )
        return cls(settings.public_url or reachable, settings.link_template, home_arguments)

    def next_step(self, finding: Finding) -> tuple[str, str | None]:
        """The advice, and the command that shows the details, if there are any."""
        advice, has_details, _ = finding.next_step.partition(_DETAILS)
        words = ["hermes-otel", "findings", *self.home_arguments.get(finding.instance, ())]
        # A caller can choose its session's id, so one that could act as markup is left out.
        if (session := finding.session_id) and inert(session, 200) == session:
            words += ["--session", session]
        return advice, shlex.join(words) if has_details else None

    def link_to(self, finding: Finding) -> str | None:
        if finding.trace_id and self.link_template:
            ids = {name: quote(getattr(finding, name) or "", safe="") for name in LINK_FIELDS}
            return self.link_template.format(**ids)
        if self.page_url is None:
            return None
        path = f"traces/{quote(finding.trace_id, safe='')}" if finding.trace_id else ""
        return f"{self.page_url.rstrip('/')}/{path}"

    def link(self, message: list[Alert]) -> str | None:
        findings = message[0].findings
        return self.link_to(next((f for f in findings if f.trace_id), findings[0]))

    def title(self, message: list[Alert]) -> str:
        first = message[0]
        state = "Resolved" if first.resolved else first.severity.capitalize()
        more = f" (+{len(message) - 1} more)" if len(message) > 1 else ""
        return f"{state} on {inert(first.head.instance, 60)}: {_label(first.cause)}{more}"

    def body(self, message: list[Alert], limit: int = LONGEST_BODY) -> str:
        """Past `limit` the end of the text goes, but not the link."""
        first, *others = message
        lines = _resolution(first) if first.resolved else self._account(first)
        if others:
            lines += ["", "Also:", *_listed([_one_line(alert, first) for alert in others])]
        return _fitted("\n".join(lines), self.link(message), limit)

    def digest_title(self, digest: Digest) -> str:
        return digest_text.title(digest, inert)

    def digest_link(self, digest: Digest) -> str | None:
        times = {"since": f"{digest.since_ts:.0f}", "until": f"{digest.until_ts:.0f}"}
        query = urlencode({"instance": digest.instance, **times})
        return self.page_url and f"{self.page_url.rstrip('/')}/?{query}"

    def digest_body(self, digest: Digest, limit: int = LONGEST_BODY) -> str:
        """Its lists grow shorter until it fits, so that no part of it is cut off."""
        link = self.digest_link(digest)
        for most in reversed(range(digest_text.MOST_LISTED + 1)):
            text = digest_text.body(digest, inert, most)
            if len(text) + len(link or "") + 2 <= limit:
                break
        return _fitted(text, link, limit)

    def _account(self, alert: Alert) -> list[str]:
        cause = alert.cause
        lines = [inert(cause.summary, 300)]
        lines += [f"• {inert(item, 160)}" for item in (*cause.evidence[:4], *cause.quotes[:2])]
        consequences = [one for one in alert.findings if one.cause_id and one is not cause]
        if (times := len(alert.findings) - len(consequences)) > 1:
            lines.append(f"• it has happened {times} times")
        if consequences:
            lines += ["", "As a result:", *_summaries(consequences)]
        advice, command = self.next_step(cause)
        lines += ["", f"Next: {inert(advice, 600)}", *([f"Details: {command}"] if command else [])]
        return [*lines, _place(alert.head)]


def _fitted(text: str, link: str | None, limit: int) -> str:
    ending = f"\n\n{link}" if link and len(link) + 20 < limit else ""
    room = limit - len(ending)
    return (text if len(text) <= room else text[: room - 1] + "…") + ending


def _label(finding: Finding) -> str:
    kind = finding.kind.replace("_", " ").replace("mcp", "MCP")
    about = finding.job_name or finding.job_id or finding.subject
    return f"{kind}, {inert(about, 40)}" if about and about not in kind.split() else kind


def _resolution(alert: Alert) -> list[str]:
    head, incident = alert.head, alert.incident
    lasted = format_duration(max(0, (head.resolved_ts or head.ts) - head.ts))
    how = f"Cleared after {lasted}."
    if incident and incident.resolution and (incident.verdict_ts or not head.condition):
        how = f"{incident.resolution.removesuffix('.')}, after {lasted}."
    lines = [f"{how} It was: {inert(head.summary, 300)}"]
    if alert.undone:
        lines += ["", "Still undone:", *_summaries(alert.undone), ""]
    return [*lines, _place(head)]


def _one_line(alert: Alert, first: Alert) -> str:
    cause, state = alert.cause, "cleared, " if alert.resolved else ""
    where = "" if cause.instance == first.head.instance else f" on {inert(cause.instance, 60)}"
    return f"{_when(alert.head.ts)}, {state}{_label(cause)}{where}: {inert(cause.summary, 120)}"


def _summaries(findings: Sequence[Finding]) -> list[str]:
    counted = Counter(inert(finding.summary, 160) for finding in findings)
    return _listed([f"{text} ({n} times)" if n > 1 else text for text, n in counted.items()])


def _listed(items: list[str]) -> list[str]:
    more = [f"and {len(items) - _LISTED} more"] if len(items) > _LISTED else []
    return [f"• {item}" for item in (*items[:_LISTED], *more)]


def _place(finding: Finding) -> str:
    parts = [_when(finding.ts)]
    if finding.profile not in ("", DEFAULT_PROFILE):
        parts.append(f"profile {inert(finding.profile, 40)}")
    if finding.session_id:
        parts.append(f"session {inert(finding.session_id, 80)}")
    return " · ".join(parts)


def _when(ts: float) -> str:
    ts = min(max(ts, 0), _LATEST_TS)
    return datetime.fromtimestamp(ts, UTC).astimezone().strftime("%d %b %H:%M %Z")
