"""What stands round a tree: the session's totals, the legend, and the list of other sessions."""

import math
from collections.abc import Iterable, Iterator

from rich.text import Text

from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.model import attributes as a
from hermes_otel.store.batch import Batch
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.scratch import scratch_store
from hermes_otel.views import numbers, period, phrases
from hermes_otel.views.terminal import fitted, one_line, wrapped
from hermes_otel.views.tree.choice import Story
from hermes_otel.views.tree.families import Family

_LISTED = 8


def heading(story: Story, width: int) -> Iterator[Text]:
    head = story.family.head
    start_ts = min(span.start_ts for span in story.spans)
    name = f"{'Session' if head.is_session else 'Trace'} {one_line(head.id)}"
    where = [one_line(head.source), numbers.local_time(start_ts, "%F")]
    if head.profile != DEFAULT_PROFILE:
        where.append(f"profile {one_line(head.profile)}")
    yield from wrapped(Text.assemble((name, "bold"), (f" · {_joined(where)}", "dim")), width)
    later = [m.id for m in story.family.members[1:] if m.is_session and not m.is_subagent]
    if later:
        yield from wrapped(Text(f"Continued as {one_line(', '.join(later))}", "dim"), width)
    yield from wrapped(Text(_joined(_totals(story)), "dim"), width)


def legend(story: Story) -> list[str]:
    ended = {span.timing for span in story.spans if span.status != "unfinished"}
    marks = []
    if "inferred" in ended:
        marks.append("~ inferred from the events around it")
    if "unknown" in ended:
        marks.append("? only the order is known")
    return ["   ".join(marks)] if marks else []


def listing(families: list[Family], width: int) -> Iterator[Text]:
    """The first few, one to a line, with ids whole so that they can be copied."""
    listed = families[:_LISTED]
    ids = [one_line(family.head.id) for family in listed]
    for name, family in zip(ids, listed, strict=True):
        turns = sum(member.turns for member in family.members)
        errors = sum(member.errors for member in family.members)
        facts = [
            numbers.local_time(family.end_ts, "%b %d %R"),
            numbers.plural(turns, "turn"),
            numbers.plural(errors, "error") if errors else "",
            one_line(family.head.source),
        ]
        line = Text.assemble("  ", name.ljust(max(map(len, ids))), "  ", (_joined(facts), "dim"))
        yield fitted(line, width)
    if len(families) > len(listed):
        rest = len(families) - len(listed)
        yield from wrapped(
            Text(f"  and {rest:,} more: hermes-otel stats --by session", "dim"), width
        )


def _totals(story: Story) -> Iterator[str]:
    turns = [span for span in story.spans if span.kind == "turn" and not phrases.is_review(span)]
    subagents = sum(turn.attributes.get(a.ORIGIN) == "subagent" for turn in turns)
    counts = {
        "turn": len(turns) - subagents,
        "subagent": subagents,
        "tool call": sum(span.kind == "tool" for span in story.spans),
        "finding": len(story.findings),
    }
    yield from (numbers.plural(count, noun) for noun, count in counts.items() if count)
    with scratch_store(
        [Batch(home="", spans=story.spans, usage=story.usage, prices=story.prices)]
    ) as db:
        spend = period.spend(db, Scope(-math.inf))
    if spend["input_tokens"] is not None:
        yield f"tokens {numbers.tokens(spend['input_tokens'], spend['output_tokens'])}"
    if spend["cost_usd"] is not None:
        yield ("at least " if spend["unpriced_tokens"] else "") + numbers.money(spend["cost_usd"])


def _joined(facts: Iterable[str]) -> str:
    return " · ".join(fact for fact in facts if fact and fact != numbers.UNKNOWN)
