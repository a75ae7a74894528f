"""A turn's rows, as the steps that they record: one reply of the model, and what it asked for."""

from msgspec import Struct

from hermes_otel.assemble.work import Attempt, TurnWork
from hermes_otel.hermes.endings import ENDED_BY_A_MODEL
from hermes_otel.hermes.outcomes import is_blank_reply
from hermes_otel.model.events import Call, Row


class Step(Struct, gc=False):
    row: Row
    results: list[Row | None]  # one for each of the row's calls
    position: int  # of the row in its turn
    nudged: bool = False  # Hermes urged the model on after it, and so saved it late
    attempt: Attempt | None = None
    guessed: bool = False  # a row that is still to be read may prove to be that attempt's
    model: str = ""  # that gave the reply
    provider: str = ""


def prompt_of(rows: list[Row]) -> Row | None:
    return rows[0] if rows and rows[0].role == "user" else None


def steps_of(turn: TurnWork) -> list[Step]:
    """Without the replies that no call of their own produced."""
    return [step for step in to_steps(turn.raw.rows) if step.row.calls or _was_a_call(step, turn)]


def _was_a_call(step: Step, turn: TurnWork) -> bool:
    row = step.row
    if row.by_hermes:
        return False
    if row.finish_reason == "length":
        return True
    if is_blank_reply(row.text):  # it stands for the empty answers, which the log has already
        return not any(attempt.discarded for attempt in turn.attempts)
    return bool(row.finish_reason) or turn.end_reason in ENDED_BY_A_MODEL


def to_steps(rows: list[Row]) -> list[Step]:
    steps: list[Step] = []
    for position, row in enumerate(rows):
        if row.role == "assistant":
            steps.append(Step(row, [None] * len(row.calls), position))
        elif row.role == "tool":
            _add_result(steps, row, position)
        elif steps and steps[-1].row is rows[position - 1]:
            steps[-1].nudged = True
    return steps


def _add_result(steps: list[Step], result: Row, position: int) -> None:
    if steps:
        step = steps[-1]
        if step.results and step.results[0] is None and step.row.calls[0].id == result.call_id:
            step.results[0] = result
            return
        waiting = [index for index, earlier in enumerate(step.results) if earlier is None]
        # Ids can repeat, and some transcripts have none: order decides among equals.
        for index in waiting:
            if step.row.calls[index].id == result.call_id:
                step.results[index] = result
                return
        for index in waiting:
            if not (step.row.calls[index].id and result.call_id):
                step.results[index] = result
                return
        if any(call.id == result.call_id for call in step.row.calls):
            return  # saved twice
    # The request is lost, but a result shows that there was a call.
    if result.tool_name:
        call = Call(result.call_id, result.tool_name, "")
        request = Row(result.id, result.session_id, "lost", result.ts, calls=(call,), timed=False)
        steps.append(Step(request, [result], position))
