"""What the terminal says of one span or finding. All text from outside is made inert here."""

from rich.text import Text

from hermes_otel.model import attributes as a
from hermes_otel.model.durations import format_duration
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span, SpanKind
from hermes_otel.model.timesplit import wait_ms
from hermes_otel.store.rollups.sessions import is_review as is_review
from hermes_otel.views import content, numbers
from hermes_otel.views.terminal import one_line

COLOURS: dict[SpanKind, str] = {
    "turn": "blue",
    "llm": "magenta",
    "tool": "cyan",
    "compression": "yellow",
    "message": "green",
    "cron": "green",
    "task": "green",
    "wait": "bright_black",
    "connection": "green",
}
SEVERITY_COLOURS = {"alert": "red", "suspect": "yellow", "notice": "blue"}
_TURN_NAMES = {
    "subagent": "subagent",
    "task": "task turn",
    "background_review": "background review",
    "notification": "notification turn",
}
_LONGEST_EXCERPT = 1000  # more than any line shows


def fact(span: Span, name: str) -> str:
    return one_line(str(span.attributes.get(name, "")))


def title(span: Span) -> Text:
    """The name, then what tells this span from its neighbours."""
    called = Text(name(span), "bold red" if span.status == "error" else COLOURS[span.kind])
    parts = (called, Text(", ".join(_remarks(span)), "dim"), Text(_gist(span)))
    return Text("  ").join(part for part in parts if part)


def duration(span: Span) -> str:
    """Less any wait within it. Only a measurement is a bare number."""
    if span.status == "unfinished":
        return "unfinished"
    if span.timing == "unknown":
        return "?"
    worked_s = max(0, span.end_ts - span.start_ts - wait_ms(span) / 1000)
    return ("~" if span.timing == "inferred" else "") + format_duration(worked_s)


def failure(span: Span) -> Text | None:
    if span.status == "cancelled":
        return Text("cancelled", "yellow")
    if span.status != "error":
        return None
    reasons = [fact(span, a.ERROR_TYPE) or "error"]
    codes = (("exit code", a.EXIT_CODE), ("HTTP", a.HTTP_STATUS))
    reasons += [f"{label} {code}" for label, key in codes if (code := fact(span, key))]
    said = excerpt(content.error_text(span))
    return Text.assemble((", ".join(reasons), "red"), (f": {said}" if said else "", "dim"))


def finding_line(finding: Finding) -> Text:
    colour = SEVERITY_COLOURS[finding.severity]
    heading = f"{finding.severity} {finding.kind}"
    if finding.resolved_ts is not None:
        heading, colour = f"{heading} (resolved)", "green"
    return Text.assemble((heading, f"bold {colour}"), ": ", one_line(finding.summary))


def finding_mark(finding: Finding) -> Text:
    return Text("▲ ", SEVERITY_COLOURS[finding.severity])


def excerpt(text: str) -> str:
    return one_line(text[:_LONGEST_EXCERPT])


def name(span: Span) -> str:
    if span.kind == "turn":
        return _TURN_NAMES.get(
            "background_review" if is_review(span) else fact(span, a.ORIGIN), "turn"
        )
    return one_line(span.name.removeprefix("execute_tool "))


def _gist(span: Span) -> str:
    if span.kind == "tool":
        return excerpt(content.main_argument(span))
    asked = excerpt(content.prompt(span)) if span.kind == "turn" else ""
    return asked and f'"{asked}"'


def _remarks(span: Span) -> list[str]:
    facts, remarks = span.attributes, []
    if facts.get(a.ATTEMPT, 1) != 1:
        remarks.append(f"attempt {fact(span, a.ATTEMPT)}")
    if waited_ms := wait_ms(span):
        remarks.append(f"after a wait of {format_duration(waited_ms / 1000)}")
    if a.FALLBACK_FROM in facts:
        remarks.append("fallback")
    if a.INPUT_TOKENS in facts:
        remarks.append(numbers.tokens(span.count(a.INPUT_TOKENS), span.count(a.OUTPUT_TOKENS)))
    if a.MESSAGES_AFTER in facts and a.MESSAGES_BEFORE in facts:
        remarks.append(
            f"{fact(span, a.MESSAGES_BEFORE)} to {fact(span, a.MESSAGES_AFTER)} messages"
        )
    if facts.get(a.DELIVERY, "attempted") != "attempted":  # which is all that is known of most
        remarks.append(f"reply {fact(span, a.DELIVERY)}")
    return remarks
