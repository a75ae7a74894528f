"""One screenful: what runs now, then findings, then what has just finished."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from hermes_otel.model import attributes as a
from hermes_otel.model.durations import format_duration
from hermes_otel.model.span import Span
from hermes_otel.views import numbers, phrases
from hermes_otel.views.attach.activity import LiveActivity
from hermes_otel.views.attach.events import short_id
from hermes_otel.views.terminal import fitted, hanging, one_line, wrapped

_LATEST_FINDINGS = 5
_LEAST_LINES = 4  # of a section that has to give way


def board(activity: LiveActivity, watched: str, now: float, width: int, height: int) -> list[Text]:
    used_in, used_out = activity.tokens()
    tokens = f"tokens {numbers.tokens(used_in, used_out)} · " if used_in else ""
    top = _spread(Text(f"Watching {one_line(watched)}", "bold"), f"{tokens}Ctrl-C to leave", width)
    running = list(_running(activity, now, width)) or [Text("Nothing. Waiting for Hermes.", "dim")]
    sections = {
        "Running now": running,
        "Findings": list(_findings(activity, width)),
        "Just finished": list(islice(_finished(activity, width), height)),
    }
    filled = [(title, lines) for title, lines in sections.items() if lines]
    shown = [top]
    for number, (title, lines) in enumerate(filled, 1):
        room = max(1, height - len(shown) - 2 - (len(filled) - number) * _LEAST_LINES)
        if len(lines) > room and title != "Just finished":
            lines[room - 1 :] = [Text(f"and {len(lines) - room + 1} more lines", "dim")]
        shown += [Text(), Text(title, "bold"), *lines[:room]]
    return shown[:height]


def _running(activity: LiveActivity, now: float, width: int) -> Iterator[Text]:
    spans = activity.running()
    known = {span.span_id for span in spans}
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        children[span.parent_id if span.parent_id in known else None].append(span)

    def branch(span: Span, indent: str) -> Iterator[Text]:
        below = children[span.span_id]
        mark = Text(indent + ("  " if below or span.kind == "turn" else "▸ "), "green")
        yield _spread(mark + phrases.title(span), _elapsed(span.start_ts, now), width)
        for child in below:
            yield from branch(child, indent + "  ")
        if span.kind == "turn" and not below:
            waiting = Text.assemble((f"{indent}  ▸ ", "green"), activity.awaited_by(span))
            yield _spread(waiting, _elapsed(span.end_ts, now), width)

    for caveat in {activity.unsure_of(span) for span in spans if span.kind == "turn"}:
        if caveat:
            yield from wrapped(Text(caveat, "dim"), width)
    # The latest first: a turn that was killed stays open for hours, and must not crowd them out.
    for root in reversed(children[None]):
        yield _session_line(root, [span for span in spans if span.trace_id == root.trace_id], width)
        yield from branch(root, "")


def _session_line(root: Span, trace: list[Span], width: int) -> Text:
    turn = next((span for span in trace if span.kind == "turn"), root)
    used_in, used_out = (turn.count(n) for n in (a.TURN_INPUT_TOKENS, a.TURN_OUTPUT_TOKENS))
    used = numbers.tokens(used_in, used_out) if used_in else ""
    facts = [phrases.fact(turn, name) for name in (a.PLATFORM, a.MODEL)]
    session_id = one_line(root.session_id or turn.session_id or "no session yet")
    about = "".join(f" · {fact}" for fact in facts if fact)
    return _spread(Text.assemble(("● ", "green"), session_id, (about, "dim")), used, width)


def _findings(activity: LiveActivity, width: int) -> Iterator[Text]:
    latest = list(activity.findings.values())[-_LATEST_FINDINGS:]
    for finding in reversed(latest):
        lead = _lead(finding.ts, finding.session_id) + phrases.finding_mark(finding)
        yield from hanging(lead, phrases.finding_line(finding), width)


def _finished(activity: LiveActivity, width: int) -> Iterator[Text]:
    for span in reversed(activity.ended()):
        lead = _lead(span.end_ts, span.session_id)
        yield _spread(lead + phrases.title(span), phrases.duration(span), width)
        if failure := phrases.failure(span):
            yield fitted(Text.assemble(" " * len(lead), ("✗ ", "red"), failure), width)


def _lead(ts: float, session_id: str | None) -> Text:
    return Text.assemble((f"{numbers.local_time(ts, '%T'):8} {short_id(session_id)} ", "dim"))


def _elapsed(since_ts: float, now: float) -> str:
    seconds = max(0, int(now - since_ts))
    return f"for {seconds} s" if seconds < 60 else f"for {format_duration(seconds)}"


def _spread(left: Text, right: str, width: int) -> Text:
    return Text.assemble(fitted(left, width - len(right) - 1), " ", right)
