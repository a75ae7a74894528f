"""A span for each attempt at a model call, whether it was logged, saved or both."""

from hermes_otel.assemble.join import content
from hermes_otel.assemble.join.calls import SHORTEST_CALL_S, DraftSpan, TurnCalls, by_end
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.join.steps import Step
from hermes_otel.assemble.times import NEVER
from hermes_otel.assemble.work import Attempt
from hermes_otel.hermes.endings import STOPPED_IN_A_CALL
from hermes_otel.hermes.outcomes import http_status, provider_reason
from hermes_otel.model import attributes as names
from hermes_otel.model.events import Row
from hermes_otel.model.span import Attributes


def model_spans(calls: TurnCalls) -> list[DraftSpan]:
    steps = {id(step.attempt): (n, step) for n, step in enumerate(calls.steps) if step.attempt}
    drafts = []
    for index, attempt in enumerate(calls.turn.attempts):
        number, step = steps.get(id(attempt), (None, None))
        positions = (f"llm/{index}",) if step is None else (f"llm/{index}", f"reply/{number}")
        drafts.append(_logged_call(calls, attempt, step, positions))
    unlogged = [
        _unlogged_call(calls, step, f"reply/{number}")
        for number, step in enumerate(calls.steps)
        if step.attempt is None and step.row.role == "assistant"
    ]
    turn, closing = calls.turn, final_reply(calls.turn.raw.rows)
    if turn.end_reason == STOPPED_IN_A_CALL:
        unlogged.append(_interrupted_call(calls))
    elif closing and closing.error and not (turn.end_reason or turn.failure or turn.failures):
        unlogged.append(_saved_failure(calls, closing))
    return sorted(drafts + unlogged, key=by_end) if unlogged else drafts


def _logged_call(
    calls: TurnCalls, attempt: Attempt, step: Step | None, positions: tuple[str, ...]
) -> DraftSpan:
    own = _model_attributes(calls, attempt.model, attempt.provider, step)
    own[names.ATTEMPT] = attempt.number
    if attempt.fallback_from:
        own[names.FALLBACK_FROM] = attempt.fallback_from
    if attempt.failure is None:
        _add_usage(calls, own, attempt)
    else:
        own[names.ERROR_TYPE] = attempt.failure
        if attempt.http_status:
            own[names.HTTP_STATUS] = attempt.http_status
    span = calls.span(
        "llm",
        f"chat {attempt.model}",
        positions[0],
        attempt.start,
        attempt.end,
        "measured" if attempt.measured else "inferred" if calls.turn.logged else "unknown",
        "ok" if attempt.failure is None else "error",
        own,
    )
    if calls.context.with_content:
        error = calls.turn.raw.errors.get(positions[0])
        span.content = _content(calls, step, error)
    no_row_to_come = attempt.failure or attempt.discarded or not calls.rows_expected
    final = no_row_to_come or (step is not None and step.row.calls and calls.timed)
    if not final:
        return DraftSpan(span, positions, NEVER)
    return DraftSpan(span, positions, step.row.ts if step and step.guessed else 0)


def _unlogged_call(calls: TurnCalls, step: Step, position: str) -> DraftSpan:
    turn, end = calls.turn, step.row.ts
    # A steer is saved with the reply that follows it, so its stamp says nothing.
    earlier = (turn.raw.rows[index] for index in range(step.position - 1, -1, -1))
    start = next((row.ts for row in earlier if row.kind != "steer"), end)
    bounded = calls.timed and not step.nudged and end - start >= SHORTEST_CALL_S
    span = calls.span(
        "llm",
        f"chat {step.model}".rstrip(),
        position,
        start if bounded else end,
        end,
        "inferred" if bounded else "unknown",
        "ok",
        _model_attributes(calls, step.model, step.provider, step),
    )
    if calls.context.with_content:
        span.content = _content(calls, step, None)
    return DraftSpan(span, (position,), end if bounded and step.row.calls else NEVER)


def _interrupted_call(calls: TurnCalls) -> DraftSpan:
    turn = calls.turn
    start = max(turn.last_call_end(), turn.next_attempt_ts)
    if calls.timed and calls.steps:
        start = max([start, *(result.ts for result in calls.steps[-1].results if result)])
    end = turn.closed_at or start
    own = _model_attributes(calls, turn.current_model, turn.current_provider, None)
    name, position = f"chat {turn.current_model}".rstrip(), "interrupted"
    span = calls.span("llm", name, position, min(start, end), end, "inferred", "cancelled", own)
    return DraftSpan(span, (position,), NEVER)


def _saved_failure(calls: TurnCalls, row: Row) -> DraftSpan:
    """The call that ended a turn, where only the error that Hermes saved tells of it."""
    turn = calls.turn
    own = _model_attributes(calls, turn.current_model, turn.current_provider, None)
    own[names.ERROR_TYPE] = provider_reason(row.error)
    if status := http_status(row.error):
        own[names.HTTP_STATUS] = status
    name, position = f"chat {turn.current_model}".rstrip(), f"llm/{len(turn.attempts)}"
    span = calls.span("llm", name, position, row.ts, row.ts, "unknown", "error", own)
    if calls.context.with_content:
        span.content = content.exchange([], None, row.error)
    return DraftSpan(span, (position,), NEVER)


def _model_attributes(calls: TurnCalls, model: str, provider: str, step: Step | None) -> Attributes:
    own = {**calls.shared, names.OPERATION: "chat"}
    if model:
        own[names.MODEL] = model
    if provider:
        own[names.PROVIDER] = provider
    if step is not None and step.row.finish_reason:
        own[names.FINISH_REASONS] = [step.row.finish_reason]
    if step is not None and step.row.calls:
        own[names.TEXT_WITH_CALL] = bool(step.row.text.strip())
    return own


def _add_usage(calls: TurnCalls, own: Attributes, attempt: Attempt) -> None:
    if attempt.input_tokens is None or attempt.output_tokens is None:
        return
    own[names.INPUT_TOKENS] = attempt.input_tokens
    own[names.OUTPUT_TOKENS] = attempt.output_tokens
    cached = attempt.cached_tokens
    if cached is not None:
        own[names.CACHED_TOKENS] = cached
    if quote := calls.context.prices.quote(attempt.model, attempt.provider):
        own[names.COST] = quote.price.cost(attempt.input_tokens, cached or 0, attempt.output_tokens)
        own[names.COST_SOURCE] = quote.source


def _content(calls: TurnCalls, step: Step | None, error: str | None) -> dict[str, str] | None:
    """What was asked is the rows between the reply before this one and this one."""
    if step is None or not calls.context.with_messages:
        return content.exchange([], None, error)
    rows = calls.turn.raw.rows
    first = step.position
    while first and rows[first - 1].role != "assistant":
        first -= 1
    return content.exchange(rows[first : step.position], step.row, error)
