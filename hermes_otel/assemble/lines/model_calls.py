"""The lines about model calls: answers, failed attempts, back-offs and fallbacks."""

from hermes_otel.assemble.lines.turns import TurnHandlers, TurnLines
from hermes_otel.assemble.times import ROUNDING_S
from hermes_otel.assemble.work import Attempt, BackoffWait, TurnWork
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import models
from hermes_otel.hermes.outcomes import http_status, provider_reason
from hermes_otel.hermes.values import known
from hermes_otel.model.reasons import Reason

_FINAL_FAILURES: dict[str, Reason] = {
    models.LlmRefused.kind: "content_filter",
    models.ContextOverflow.kind: "context_overflow",
}


class ModelLines:
    def __init__(self, turns: TurnLines) -> None:
        self._turns = turns
        self.handlers: TurnHandlers = {
            **on(self._answer, models.LlmCall),
            **on(self._failure, models.LlmAttemptFailure),
            **on(self._backoff, models.LlmBackoff),
            **on(self._backoff, models.LlmRecoveryWait),
            **on(self._fallback, models.Fallback),
            **on(self._final_failure, models.LlmFinalFailure),
            **on(self._discard, models.ReplyDiscarded),
        }

    def _answer(self, event: models.LlmCall) -> TurnWork | None:
        start = event.ts - event.seconds
        turn = self._turns.turn_of(event, start, event.number)
        if turn is None:
            return None
        turn.call_number = event.number
        # The logged latency covers the failed attempts too, and the waits between them.
        retried = turn.failures > 0 and start < turn.next_attempt_ts - ROUNDING_S
        turn.attempts.append(
            Attempt(
                min(turn.next_attempt_ts, event.ts) if retried else start,
                event.ts,
                event.model,
                known(event.provider),
                turn.failures + 1,
                not retried,
                event.input,
                event.output,
                event.cached,
                fallback_from=turn.fallback_from,
            )
        )
        turn.model = turn.model or event.model
        turn.failures, turn.last = 0, max(turn.last, event.ts)
        return turn

    def _failure(self, event: models.LlmAttemptFailure) -> TurnWork | None:
        turn = self._turns.turn_of(event)
        if turn is not None:
            error = f"{event.type}: {event.error}".lstrip(": ")
            invalid = isinstance(event, models.LlmInvalid)
            reason: Reason = "invalid_response" if invalid else provider_reason(error)
            attempt = _add_failure(turn, event.ts, reason, error)
            attempt.model = event.model or attempt.model
            attempt.provider = known(event.provider) or attempt.provider
        return turn

    def _backoff(self, event: models.LlmBackoff | models.LlmRecoveryWait) -> TurnWork | None:
        if turn := self._turns.running(event.tag):
            _add_backoff(turn, event.ts, event.seconds)
        return turn

    def _fallback(self, event: models.Fallback) -> TurnWork | None:
        if turn := self._turns.mark(event):
            if event.model != turn.fallback_model:  # Hermes may log one switch twice
                turn.fallback_from = event.old or turn.current_model
            turn.fallback_model, turn.fallback_provider = event.model, known(event.provider)
            turn.next_attempt_ts = event.ts
        return turn

    def _final_failure(self, event: models.LlmFinalFailure) -> TurnWork | None:
        turn = self._turns.turn_of(event)
        if turn is None:
            return None
        error = event.error or event.message
        last = turn.attempts[-1].failure if turn.attempts else None
        turn.failure = _FINAL_FAILURES.get(event.kind) or last or provider_reason(error)
        if isinstance(event, models.LlmGaveUp) and last is None:
            _add_failure(turn, event.ts, turn.failure, error)
        turn.marks.append(event.kind)
        turn.raw.errors["turn"] = error
        turn.last = max(turn.last, event.ts)
        turn.close(event.ts, event.kind)
        return turn

    def _discard(self, event: models.ReplyDiscarded) -> TurnWork | None:
        turn = self._turns.mark(event)
        if turn is not None and turn.attempts and event.ts - turn.attempts[-1].end < 1:
            turn.attempts[-1].discarded = True
        if turn is not None and isinstance(event, models.EmptyRetry) and event.seconds:
            _add_backoff(turn, event.ts, event.seconds)
        return turn


def _add_backoff(turn: TurnWork, ts: float, seconds: float) -> None:
    turn.next_attempt_ts, turn.last = ts + seconds, max(turn.last, ts)
    turn.backoffs.append(BackoffWait(ts, turn.next_attempt_ts))


def _add_failure(turn: TurnWork, ts: float, reason: Reason, error: str) -> Attempt:
    # No start is logged. It began when the wait before it ended, or else when the last call did.
    start = min(ts, max(turn.last_call_end(), turn.next_attempt_ts))
    turn.failures += 1
    turn.raw.errors[f"llm/{len(turn.attempts)}"] = error
    attempt = Attempt(
        start,
        ts,
        turn.current_model,
        turn.current_provider,
        turn.failures,
        measured=False,
        failure=reason,
        http_status=http_status(error),
        fallback_from=turn.fallback_from,
    )
    turn.attempts.append(attempt)
    turn.next_attempt_ts, turn.last = ts, max(turn.last, ts)
    return attempt
