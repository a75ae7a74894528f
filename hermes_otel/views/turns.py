"""The slowest, latest or failed turns in a stream of any length, and where their time went."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from hermes_otel.model import attributes as a
from hermes_otel.model.durations import format_duration
from hermes_otel.model.span import Span
from hermes_otel.model.timesplit import split_of, wait_ms
from hermes_otel.store.batch import Batch
from hermes_otel.store.queries.scope import Scope
from hermes_otel.views import numbers, phrases

TurnOrder: TypeAlias = Literal["slowest", "latest", "failed"]


class ListedTurn(NamedTuple):
    span: Span
    steps: list[Span]
    queued_ms: float  # before it began, which the person waited too


def ranked(
    batches: Iterable[Batch], scope: Scope, order: TurnOrder, limit: int
) -> tuple[list[ListedTurn], int]:
    """The first of those that ran in the range, and how many there are in all."""

    def rank(turn: ListedTurn) -> float:
        if order != "slowest":
            return turn.span.end_ts
        ms = turn.span.duration_ms
        return -math.inf if ms is None else ms + turn.queued_ms

    kept: list[ListedTurn] = []
    total = 0
    for turn in _turns(batches):
        in_range = turn.span.end_ts >= scope.since and turn.span.start_ts < scope.until
        if in_range and (order != "failed" or turn.span.status == "error"):
            total += 1
            kept = heapq.nlargest(limit, [*kept, turn], key=rank)
    return kept, total


def describe(turn: ListedTurn) -> Iterator[str]:
    span = turn.span
    when = numbers.local_time(span.start_ts, "%F %T")
    source = phrases.fact(span, a.JOB_NAME) or phrases.fact(span, a.PLATFORM)
    yield "  ".join(filter(None, (when, phrases.duration(span), source, phrases.title(span).plain)))
    owner = f"{phrases.fact(span, a.INSTANCE)}/{span.profile}"
    yield f"  session {span.session_id or span.trace_id}, turn {span.span_id}, on {owner}"
    if turn.queued_ms:
        yield f"  queued for {format_duration(turn.queued_ms / 1000)} before it began"
    if any(step.kind == "llm" for step in turn.steps) and (parts := split_of(span, turn.steps)):
        yield f"  time: {numbers.time_split(parts)}, in {numbers.plural(len(turn.steps), 'step')}"
    if timed := [step for step in turn.steps if step.duration_ms is not None]:
        longest = max(timed, key=lambda step: step.end_ts - step.start_ts)
        yield f"  longest step: {_step(longest)}"
    if failed_steps := sum(step.status == "error" for step in turn.steps):
        yield f"  {numbers.plural(failed_steps, 'step')} failed"
    if failure := phrases.failure(span):
        yield f"  ended with: {failure.plain}"


def _step(span: Span) -> str:
    name = " ".join(filter(None, (phrases.name(span), phrases.fact(span, a.COMMAND))))
    waited = f", after {format_duration(ms / 1000)} for approval" if (ms := wait_ms(span)) else ""
    return f"{name}, {phrases.duration(span)}{waited}"


def _turns(batches: Iterable[Batch]) -> Iterator[ListedTurn]:
    """A span comes no later than its parent, so only the children of open work are held."""
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    turns: defaultdict[str | None, list[ListedTurn]] = defaultdict(list)  # by parent
    for batch in batches:
        for span in batch.spans:
            if span.kind in ("llm", "tool", "wait", "compression"):
                children[span.parent_id].append(span)
        for span in batch.spans:
            if span.kind == "turn":
                turns[span.parent_id].append(ListedTurn(span, children.pop(span.span_id, []), 0))
        yield from turns.pop(None, ())
        for span in batch.spans:
            if span.kind != "turn":
                waits = children.pop(span.span_id, ())
                queued = (w for w in waits if w.attributes.get(a.WAIT_REASON) == "queue")
                queued_ms = sum(wait.duration_ms or 0 for wait in queued)
                for turn in turns.pop(span.span_id, ()):
                    yield turn._replace(queued_ms=queued_ms)
    for without_parent in turns.values():
        yield from without_parent
