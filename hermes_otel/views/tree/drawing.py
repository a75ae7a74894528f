"""Spans as the lines of a tree, each with its duration and its place in the trace's time."""

from collections import defaultdict
from collections.abc import Iterator, Set

from rich.text import Text

from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.model.timesplit import split_of
from hermes_otel.views import content, numbers, phrases
from hermes_otel.views.terminal import fitted, hanging, wrapped
from hermes_otel.views.tree.choice import Story
from hermes_otel.views.tree.headings import heading, legend

_DURATION_WIDTH = 8
_LEAST_TEXT = 24  # columns that indentation never takes
_QUOTED_LINES = 2


def draw(story: Story, width: int, only: Set[str] | None = None) -> Iterator[Text]:
    """With `only`, the spans that have these ids, and no bars. The figures are still of all."""
    yield from heading(story, width)
    yield from _Tree(story, width, only).lines()
    if notes := legend(story):
        yield Text()
        for note in notes:
            yield from wrapped(Text(note, "dim"), width)


class _Tree:
    def __init__(self, story: Story, width: int, only: Set[str] | None) -> None:
        self._only = only
        timed = only is None and any(span.timing != "unknown" for span in story.spans)
        self._width, self._bar_width = width, width // 6 if timed else 0
        known = {span.span_id for span in story.spans}
        self._findings: defaultdict[str | None, list[Finding]] = defaultdict(list)
        for finding in story.findings:
            self._findings[finding.span_id if finding.span_id in known else None].append(finding)
        self._children: defaultdict[str | None, list[Span]] = defaultdict(list)
        self._bounds: dict[str, tuple[float, float]] = {}
        for span in sorted(story.spans, key=lambda one: one.start_ts):
            self._children[span.parent_id if span.parent_id in known else None].append(span)
            start, end = self._bounds.get(span.trace_id, (span.start_ts, span.end_ts))
            self._bounds[span.trace_id] = start, max(end, span.end_ts)

    def lines(self) -> Iterator[Text]:
        roots = self._shown(self._children[None])
        day = numbers.local_time(self._children[None][0].start_ts, "%F")
        for root in roots:
            before, day = day, numbers.local_time(root.start_ts, "%F")
            when = numbers.local_time(root.start_ts, "%T" if day == before else "%F %T")
            yield Text()
            yield from self._branch(root, "" if when == numbers.UNKNOWN else f"{when} ", "")
        if unplaced := self._findings[None]:
            yield Text()
            for finding in unplaced:
                yield from self._finding(finding, "")

    def _branch(self, span: Span, lead: str, indent: str) -> Iterator[Text]:
        yield self._row(span, lead)
        children = self._children[span.span_id]
        reply = phrases.excerpt(content.reply(span)) if span.kind == "turn" else ""
        findings = self._findings[span.span_id]
        notes_indent = indent + ("│  " if children or reply else "" if indent else "   ")
        if any(child.kind == "llm" for child in children) and (parts := split_of(span, children)):
            said = Text(numbers.time_split(parts), "dim")
            yield from self._note(notes_indent, Text("time  ", "dim"), said)
        if failure := phrases.failure(span):
            most_lines = 1 if span.kind == "llm" else _QUOTED_LINES  # attempts repeat themselves
            yield from self._note(notes_indent, Text("✗ ", "red"), failure, most_lines)
        if not reply:
            for finding in findings:
                yield from self._finding(finding, notes_indent)
        indent = indent[: self._width - self._bar_width - _DURATION_WIDTH - _LEAST_TEXT]
        shown = self._shown(children)
        for child in shown:
            last = child is shown[-1] and not reply
            yield from self._branch(
                child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  ")
            )
        if reply:
            mark = Text.assemble(("└─ ", "dim"), ("reply  ", phrases.COLOURS["turn"]))
            yield from self._note(indent, mark, Text(f'"{reply}"'), _QUOTED_LINES)
            for finding in findings:  # most are about what the reply says
                yield from self._finding(finding, indent + "   ")

    def _shown(self, spans: list[Span]) -> list[Span]:
        return [span for span in spans if self._only is None or span.span_id in self._only]

    def _row(self, span: Span, lead: str) -> Text:
        duration = phrases.duration(span).rjust(_DURATION_WIDTH)
        style = (
            "yellow" if span.status == "unfinished" else "" if span.timing == "measured" else "dim"
        )
        room = self._width - self._bar_width - len(duration) - 2
        label = fitted(Text.assemble((lead, "dim"), phrases.title(span)), room)
        return Text.assemble(label, " ", (duration, style), " ", self._bar(span))

    def _bar(self, span: Span) -> Text:
        start, end = self._bounds[span.trace_id]
        if span.timing == "unknown" or end <= start or not self._bar_width:
            return Text()
        scale = self._bar_width / (end - start)
        first = min(round((span.start_ts - start) * scale), self._bar_width - 1)
        length = max(1, round((span.end_ts - start) * scale) - first)
        stroke = "━" if span.timing == "measured" and span.status != "unfinished" else "┅"
        colour = "red" if span.status == "error" else phrases.COLOURS[span.kind]
        return Text(" " * first + stroke * length, colour)

    def _finding(self, finding: Finding, indent: str) -> Iterator[Text]:
        return self._note(indent, phrases.finding_mark(finding), phrases.finding_line(finding))

    def _note(
        self, indent: str, mark: Text, text: Text, most_lines: int | None = None
    ) -> Iterator[Text]:
        for line in hanging(mark, text, self._width - len(indent), most_lines):
            yield Text.assemble((indent, "dim"), line)
