"""The lines about model calls: answers, failed attempts, back-offs and fallbacks."""

from hermes_otel.assemble.lines.turns import Handlers, TurnLines
from hermes_otel.assemble.times import ROUNDING_S
from hermes_otel.assemble.work import Attempt, TurnWork
from hermes_otel.hermes.outcomes import http_status, provider_reason
from hermes_otel.hermes.wording import known
from hermes_otel.model.events import LogEvent
from hermes_otel.model.reasons import Reason

_FINAL_FAILURES: dict[str, Reason] = {
    "llm_refused": "content_filter",
    "context_overflow": "context_overflow",
}


class ModelLines:
    def __init__(self, turns: TurnLines) -> None:
        self._turns = turns
        self.handlers: Handlers = {
            "llm_call": self._answer,
            "llm_failed": self._failure,
            "llm_invalid": self._failure,
            "llm_backoff": self._backoff,
            "fallback": self._fallback,
            "llm_gave_up": self._final_failure,
            "llm_refused": self._final_failure,
            "context_overflow": self._final_failure,
            "empty_retry": self._discard,
            "empty_final": self._discard,
        }

    def _answer(self, event: LogEvent) -> TurnWork | None:
        fields = event.fields
        start = event.ts - float(fields["seconds"])
        number = int(fields["number"])
        turn = self._turns.turn_of(event, start, number)
        if turn is None:
            return None
        turn.call_number = number
        # The logged latency covers the failed attempts too, and the waits between them.
        retried = turn.failures > 0 and start < turn.resume - ROUNDING_S
        turn.attempts.append(
            Attempt(
                min(turn.resume, event.ts) if retried else start,
                event.ts,
                fields["model"],
                known(fields["provider"]),
                turn.failures + 1,
                not retried,
                int(fields["input"][:15]) if fields["input"].isdecimal() else 0,
                int(fields["output"][:15]) if fields["output"].isdecimal() else 0,
                int(fields["cached"][:15]) if fields["cached"] else None,
                fallback_from=turn.fallback_from,
            )
        )
        turn.model = turn.model or fields["model"]
        turn.failures, turn.last = 0, max(turn.last, event.ts)
        return turn

    def _failure(self, event: LogEvent) -> TurnWork | None:
        turn = self._turns.turn_of(event)
        if turn is not None:
            error = f"{event.fields.get('type', '')}: {event.fields['error']}".lstrip(": ")
            invalid = event.kind == "llm_invalid"
            _add_failure(
                turn, event, "invalid_response" if invalid else provider_reason(error), error
            )
        return turn

    def _backoff(self, event: LogEvent) -> TurnWork | None:
        if turn := self._turns.running(event.tag):
            turn.resume = event.ts + float(event.fields["seconds"])
        return turn

    def _fallback(self, event: LogEvent) -> TurnWork | None:
        if turn := self._turns.mark(event):
            turn.fallback_from = turn.fallback_from or event.fields.get("old") or turn.model
            turn.resume = event.ts
        return turn

    def _final_failure(self, event: LogEvent) -> TurnWork | None:
        turn = self._turns.turn_of(event)
        if turn is None:
            return None
        error = event.fields.get("error") or event.message
        last = turn.attempts[-1].failure if turn.attempts else None
        turn.failure = _FINAL_FAILURES.get(event.kind) or last or provider_reason(error)
        if event.kind == "llm_gave_up" and last is None:
            _add_failure(turn, event, turn.failure, error)
        turn.marks.append(event.kind)
        turn.raw.errors["turn"] = error
        turn.last = max(turn.last, event.ts)
        turn.close(event.ts, event.kind)
        return turn

    def _discard(self, event: LogEvent) -> TurnWork | None:
        turn = self._turns.mark(event)
        if turn is not None and turn.attempts and event.ts - turn.attempts[-1].end < 1:
            turn.attempts[-1].discarded = True
        return turn


def _add_failure(turn: TurnWork, event: LogEvent, reason: Reason, error: str) -> None:
    # No start is logged. It began when the wait before it ended, or when the turn last spoke.
    start = min(event.ts, max(turn.last_call_end(), turn.resume if turn.failures else 0))
    turn.failures += 1
    turn.raw.errors[f"llm/{len(turn.attempts)}"] = error
    turn.attempts.append(
        Attempt(
            start,
            event.ts,
            event.fields.get("model") or turn.model,
            known(event.fields.get("provider") or turn.provider),
            turn.failures,
            measured=False,
            failure=reason,
            http_status=http_status(error),
            fallback_from=turn.fallback_from,
        )
    )
    turn.resume, turn.last = event.ts, max(turn.last, event.ts)
