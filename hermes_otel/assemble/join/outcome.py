"""How a turn ended. Hermes' words of success also appear on failures, so the rows are read too."""

from hermes_otel.assemble.work import TurnWork
from hermes_otel.hermes.outcomes import CANCELLED, OK, Outcome, never_ran, tool_outcome
from hermes_otel.hermes.wording import is_blank_reply, is_interruption, is_max_iterations_nudge
from hermes_otel.model.events import Row
from hermes_otel.model.reasons import Reason

GIVEN_UP = ("next_turn", "restart", "silence")

_BY_END_REASON: dict[str, Reason] = {
    "max_iterations_reached": "iteration_limit",
    "budget_exhausted": "iteration_limit",
    "empty_response_exhausted": "empty_response",
    "guardrail_halt": "guardrail_halt",
    "all_retries_exhausted_no_response": "provider_error",
    "error_near_max_iterations": "agent_error",
    "local_processing_error": "agent_error",
    "ollama_runtime_context_too_small": "context_overflow",
}


def turn_outcome(turn: TurnWork) -> Outcome:
    if turn.failure is not None:
        return Outcome("error", turn.failure)
    if turn.end_reason.startswith("interrupted"):
        return CANCELLED
    if reason := _BY_END_REASON.get(turn.end_reason):
        last = turn.attempts[-1].failure if turn.attempts else None
        return Outcome("error", last if reason == "provider_error" and last else reason)
    reply = final_reply(turn.raw.rows)
    if reply is not None and reply.finish_reason == "length":
        return Outcome("error", "truncated_response")
    if turn.closed_by == "turn_end":
        if turn.reply_chars:
            return OK
        return Outcome("error", "empty_response" if "text" in turn.end_reason else "no_reply")
    return _by_reply(turn, reply) if reply is not None else _without_reply(turn)


def final_reply(rows: list[Row]) -> Row | None:
    return rows[-1] if rows and rows[-1].role == "assistant" and not rows[-1].calls else None


def _by_reply(turn: TurnWork, reply: Row) -> Outcome:
    rows = turn.raw.rows
    if is_interruption(reply):
        return CANCELLED
    if len(rows) > 1 and is_max_iterations_nudge(rows[-2]):
        return Outcome("error", "iteration_limit")
    return Outcome("error", "empty_response") if is_blank_reply(reply.text) else OK


def _without_reply(turn: TurnWork) -> Outcome:
    # Hermes gives up without a line on a model that keeps asking for tools that do not exist.
    last = turn.raw.rows[-1] if turn.raw.rows else None
    if last and turn.closed_by not in ("", "input_end") and never_ran(last.text):
        stopped = tool_outcome(last.tool_name, last.text) == CANCELLED
        return CANCELLED if stopped else Outcome("error", "no_reply")
    if turn.closed_by == "cli_exit":
        return CANCELLED
    if turn.closed_by in GIVEN_UP or turn.closed_by in ("", "input_end"):
        return Outcome("unfinished")
    if turn.attempts and turn.attempts[-1].failure:
        return Outcome("error", turn.attempts[-1].failure)
    if "empty_final" in turn.marks:
        return Outcome("error", "empty_response")
    return Outcome("error", "truncated_response" if "stream_dropped" in turn.marks else "no_reply")
