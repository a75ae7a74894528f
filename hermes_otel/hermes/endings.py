"""Why a turn or a session ended, in Hermes' words, and what each word means."""

import re

from hermes_otel.hermes.lines.turns import TurnEnd
from hermes_otel.hermes.outcomes import CANCELLED, OK, Outcome
from hermes_otel.model.reasons import Reason

ANSWERED = "text_response"
STREAM_BROKE_OFF = "partial_stream_recovery"
NOT_SAVED = "session_persistence_failed"
STOPPED_IN_A_CALL = "interrupted_during_api_call"
# The turn's last row is then a model's reply. "" is a turn with no end line.
ENDED_BY_A_MODEL = ("", ANSWERED, "max_iterations_reached", STREAM_BROKE_OFF)
SESSION_COMPRESSED = "compression"  # a session that goes on under a new id

_NO_REASON_SET = "unknown"
# Hermes had text to give, which may still be blank or cut short.
_REPLIED = (ANSWERED, "fallback_prior_turn_content", STREAM_BROKE_OFF, _NO_REASON_SET)
_STOPPED = (
    "interrupted_by_user",
    "interrupted_by_system",
    STOPPED_IN_A_CALL,
    "interpreter_shutdown",
)
# `response_len` may count Hermes' explanation of one of these, so it proves no answer.
_FAILED: dict[str, Reason] = {
    "max_iterations_reached": "iteration_limit",
    "budget_exhausted": "iteration_limit",
    "review_input_budget_exhausted": "iteration_limit",
    "empty_response_exhausted": "empty_response",
    "guardrail_halt": "guardrail_halt",
    "all_retries_exhausted_no_response": "provider_error",
    "rebuilt_restart_limit_exceeded": "provider_error",
    "redirect_restart_limit_exceeded": "agent_error",
    "error_near_max_iterations": "agent_error",
    "local_processing_error": "agent_error",
    "repeated_outer_errors": "agent_error",
    NOT_SAVED: "agent_error",
    "ollama_runtime_context_too_small": "context_overflow",
    "context_compression_exhausted": "context_overflow",
    "context_compression_timeout": "compression_failed",
    "compaction_handoff_not_actionable": "no_reply",
    "pending_tool_result": "no_reply",
}
END_REASONS = frozenset((*_REPLIED, *_STOPPED, *_FAILED))
_WATCHDOG = re.compile(r"watchdog|timeout|timed_out")


def outcome_of(reason: str) -> Outcome | None:
    """What an end reason says. `OK` leaves the reply to be checked; None is an unknown reason."""
    if reason in _FAILED:
        return Outcome("error", _FAILED[reason])
    if reason in _STOPPED:
        return CANCELLED
    return OK if reason in _REPLIED else None


def hidden_failure(end: TurnEnd) -> Reason | None:
    """A failure that the rest of the end line shows, and its reason does not."""
    if end.detail == "(finish_reason=length)":
        return "truncated_response"
    if end.reason in _STOPPED and _WATCHDOG.search(end.detail):
        return "timeout"  # nobody asked for the stop: Hermes gave up on a turn that hung
    if end.reason == _NO_REASON_SET and end.calls == end.limit:
        return "iteration_limit"
    return None


def reason_for_no_text(reason: str) -> Reason:
    """Why a turn that ended as replied has a reply of no length."""
    return "empty_response" if reason == ANSWERED else "no_reply"
