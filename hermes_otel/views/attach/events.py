"""One plain line for each thing that starts, ends or is found: for a pipe or a file."""

import re
from collections.abc import Iterator

from rich.text import Text

from hermes_otel.hermes.origins import job_of
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.store.batch import Batch
from hermes_otel.views import numbers, phrases
from hermes_otel.views.attach.activity import remember
from hermes_otel.views.terminal import fitted, hanging, one_line

_OUTCOMES = {"ok": "done", "error": "error", "cancelled": "cancel", "unfinished": "lost"}
_SESSION_WIDTH = 8


class Events:
    def __init__(self) -> None:
        self._announced: dict[str, None] = {}

    def lines(self, batch: Batch, width: int) -> Iterator[Text]:
        events = [(span.end_ts, _ended(span, width)) for span in batch.spans]
        for span in batch.open_spans or ():
            if span.status == "unfinished" and span.span_id not in self._announced:
                remember(self._announced, span.span_id, None)
                events.append((span.start_ts, [_started(span, width)]))
        events += [(one.resolved_ts or one.ts, _found(one, width)) for one in batch.findings]
        for _, lines in sorted(events, key=lambda event: event[0]):
            yield from lines


def short_id(session_id: str | None) -> str:
    """The part of an id that is no date. It is enough for --session."""
    name = one_line(session_id or numbers.UNKNOWN)
    part = job_of(name) or re.split("[-_]", name)[-1]
    return part[:_SESSION_WIDTH].ljust(_SESSION_WIDTH)


def _lead(ts: float, session_id: str | None, event: str) -> str:
    return f"{numbers.local_time(ts, '%T'):8} {short_id(session_id)} {event:6} "


def _started(span: Span, width: int) -> Text:
    return fitted(Text(_lead(span.start_ts, span.session_id, "start")) + phrases.title(span), width)


def _ended(span: Span, width: int) -> list[Text]:
    lead = _lead(span.end_ts, span.session_id, _OUTCOMES[span.status])
    duration = f" {phrases.duration(span)}"
    lines = [fitted(Text(lead) + phrases.title(span), width - len(duration)) + duration]
    if span.status == "error" and (failure := phrases.failure(span)):
        lines.append(fitted(Text(" " * len(lead)) + failure, width))
    return lines


def _found(finding: Finding, width: int) -> list[Text]:
    lead = _lead(finding.resolved_ts or finding.ts, finding.session_id, "found")
    return hanging(Text(lead), phrases.finding_line(finding), width)
