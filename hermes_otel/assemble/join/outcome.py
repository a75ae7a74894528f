"""How a turn ended. Hermes' words of success also appear on failures, so the rows are read too."""

from hermes_otel.assemble.work import GIVEN_UP, TurnWork
from hermes_otel.hermes import endings
from hermes_otel.hermes.authorship import ITERATION_LIMIT_NUDGE
from hermes_otel.hermes.lines.models import EmptyFinal, StreamDropped
from hermes_otel.hermes.lines.turns import CliExit, TurnEnd
from hermes_otel.hermes.outcomes import (
    CANCELLED,
    OK,
    UNFINISHED,
    Outcome,
    is_blank_reply,
    never_ran,
    provider_reason,
    tool_outcome,
)
from hermes_otel.model.events import Row

_STILL_OPEN = ("", "input_end")


def turn_outcome(turn: TurnWork) -> Outcome:
    if turn.failure is not None:
        return Outcome("error", turn.failure)
    reply = final_reply(turn.raw.rows)
    if turn.closed_by == TurnEnd.kind:
        return _by_end_line(turn, reply)
    return _by_reply(turn, reply) if reply is not None else _without_reply(turn)


def final_reply(rows: list[Row]) -> Row | None:
    """The row that closes a turn, whether the model or Hermes wrote it."""
    return rows[-1] if rows and rows[-1].role == "assistant" and not rows[-1].calls else None


def _by_end_line(turn: TurnWork, reply: Row | None) -> Outcome:
    stated = endings.outcome_of(turn.end_reason)
    if stated is None:  # a reason from a newer Hermes, which is not assumed to be a success
        return _by_reply(turn, reply) if reply and reply.kind == "failure" else UNFINISHED
    if stated.reason == "provider_error" and turn.attempts and turn.attempts[-1].failure:
        return Outcome("error", turn.attempts[-1].failure)
    if stated != OK:
        return stated
    if reply is not None and reply.finish_reason == "length":
        return Outcome("error", "truncated_response")
    return OK if turn.reply_chars else Outcome("error", endings.reason_for_no_text(turn.end_reason))


def _by_reply(turn: TurnWork, reply: Row) -> Outcome:
    rows = turn.raw.rows
    if reply.kind in ("interruption", "filler"):
        return CANCELLED
    if reply.kind == "failure":
        return Outcome("error", provider_reason(reply.error) if reply.error else "agent_error")
    if reply.finish_reason == "length":
        return Outcome("error", "truncated_response")
    if (
        len(rows) > 1
        and rows[-2].role == "user"
        and rows[-2].text.startswith(ITERATION_LIMIT_NUDGE)
    ):
        return Outcome("error", "iteration_limit")
    return Outcome("error", "empty_response") if is_blank_reply(reply.text) else OK


def _without_reply(turn: TurnWork) -> Outcome:
    # Hermes gives up without a line on a model that keeps asking for tools that do not exist.
    last = turn.raw.rows[-1] if turn.raw.rows else None
    if last and turn.closed_by not in _STILL_OPEN and never_ran(last.text):
        stopped = tool_outcome(last.tool_name, last.text) == CANCELLED
        return CANCELLED if stopped else Outcome("error", "no_reply")
    if turn.closed_by in (CliExit.kind, "interruption"):
        return CANCELLED
    if turn.closed_by in GIVEN_UP or turn.closed_by in _STILL_OPEN:
        return UNFINISHED
    if turn.attempts and turn.attempts[-1].failure:
        return Outcome("error", turn.attempts[-1].failure)
    if EmptyFinal.kind in turn.marks:
        return Outcome("error", "empty_response")
    dropped = StreamDropped.kind in turn.marks
    return Outcome("error", "truncated_response" if dropped else "no_reply")
