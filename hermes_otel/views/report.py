"""A session as Markdown, for a bug report.

Whatever came from Hermes' files stands in a code block that it cannot close, so no markup, link
or mention in it takes effect.
"""

import platform
import re
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from hermes_otel import __version__
from hermes_otel.hermes.releases import hermes_release
from hermes_otel.model import attributes as a
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.views import content, numbers, phrases
from hermes_otel.views.terminal import hanging, one_line, printable
from hermes_otel.views.tree.choice import Story
from hermes_otel.views.tree.drawing import draw

_WIDTH = 80


def markdown(story: Story, schema_version: int | None, *, with_content: bool) -> Iterator[str]:
    yield "# Hermes session report"
    yield ""
    if with_content:
        yield "This report quotes the conversation, with secrets masked. Read it before sharing."
    else:
        yield "This report holds no conversation text, tool argument or tool result."
    yield from ("", "## Versions", "")
    yield f"- Hermes: {hermes_release(schema_version)}"
    yield f"- hermes-otel: {__version__}"
    yield f"- Python: {platform.python_version()} on {platform.system()}"
    yield from ("", "## Tree", "")
    yield from _fenced(line.plain for line in draw(story, _WIDTH))
    yield from ("", "## Findings")
    if not story.findings:
        yield from ("", "None.")
    for finding in story.findings:
        yield from ("", f"### `{finding.kind}`: {finding.severity}, {finding.layer} layer", "")
        yield from _fenced(_finding(finding))
    if with_content:
        yield from _conversation(story.spans)


def _finding(finding: Finding) -> Iterator[str]:
    when = numbers.local_time(finding.ts, "%F %T %Z")
    resolved = ", since resolved" if finding.resolved_ts is not None else ""
    details = [("", finding.summary), ("- ", f"at {when}{resolved}")]
    details += [("- ", line) for line in finding.evidence]
    details += [("> ", quote) for quote in finding.quotes]
    for label, text in (*details, ("Next: ", finding.next_step)):
        yield from (line.plain for line in hanging(Text(label), Text(one_line(text)), _WIDTH))


def _conversation(spans: Sequence[Span]) -> Iterator[str]:
    yield from ("", "## Conversation")
    ordered = sorted(spans, key=lambda span: span.start_ts)
    tools: dict[str | None, list[Span]] = {}
    for span in ordered:
        if span.kind == "tool":
            tools.setdefault(span.parent_id, []).append(span)
    turns = [span for span in ordered if span.kind == "turn" and span.content]
    if not turns:
        yield from ("", "These files hold none.")
    for number, turn in enumerate(turns, 1):
        yield from ("", f"### {number}. {phrases.name(turn).capitalize()}", "")
        yield from _fenced(_exchange(turn, tools.get(turn.span_id, [])))


def _exchange(turn: Span, tools: list[Span]) -> Iterator[str]:
    said = [("prompt", content.prompt(turn))]
    for tool in tools:
        said.append((phrases.name(tool), content.field(tool, a.TOOL_ARGUMENTS)))
        said.append(("result", content.field(tool, a.TOOL_RESULT)))
    said += [("reply", content.reply(turn)), ("error", content.field(turn, a.ERROR_MESSAGE))]
    for speaker, text in said:
        if text:
            yield f"{speaker}:"
            yield from (f"  {printable(line.expandtabs(4))}" for line in text.splitlines())


def _fenced(lines: Iterable[str]) -> list[str]:
    body = [line.rstrip() for line in lines]
    longest = max((len(run) for line in body for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return [f"{fence}text", *body, fence]
