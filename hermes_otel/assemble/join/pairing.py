"""Pair the model calls in the log with the replies in the database.

Neither list is complete: an empty reply has a line and no row, a reply without usage has a row and
no line, and the log may begin in the middle of the turn.
"""

from bisect import bisect_left, bisect_right

from hermes_otel.assemble.join.steps import Step
from hermes_otel.assemble.times import LOOSELY_S, SAME_MOMENT_S
from hermes_otel.assemble.work import Attempt, ToolLine

_LARGEST_TABLE = 250_000


def pair(steps: list[Step], attempts: list[Attempt], lines: list[ToolLine], *, timed: bool) -> None:
    """Sets `attempt` on each step that the log saw. `timed`: the rows were saved as they came."""
    answered = [one for one in attempts if one.failure is None and not one.discarded]
    # Hermes logs no line for a reply that it had to ask the model to continue.
    candidates = [
        step
        for step in steps
        if step.row.role == "assistant" and not (step.nudged and step.row.finish_reason == "length")
    ]
    if not answered or not candidates:
        return
    if timed:
        _by_time(candidates, answered)
    elif len(answered) == len(candidates) or len(answered) * len(candidates) > _LARGEST_TABLE:
        for step, attempt in zip(reversed(candidates), reversed(answered), strict=False):
            step.attempt = attempt
    else:
        _by_order(candidates, answered, lines)


def _by_time(steps: list[Step], attempts: list[Attempt]) -> None:
    ends = [attempt.end for attempt in attempts]
    free = 0
    for index, step in enumerate(steps):
        past = bisect_right(ends, step.row.ts + SAME_MOMENT_S, free)
        if past > free + 1:
            # A reply whose tools were refused, or that was nudged, is saved with the next one.
            saved_with = sum(
                later.row.ts <= step.row.ts + LOOSELY_S
                for later in steps[index + 1 : index + past - free]
            )
            chosen, step.guessed = free if step.nudged else past - 1 - saved_with, True
        elif free < len(ends) and ends[free] <= step.row.ts + LOOSELY_S:
            chosen = free
        else:
            continue
        step.attempt, free = attempts[chosen], chosen + 1


def _by_order(steps: list[Step], attempts: list[Attempt], lines: list[ToolLine]) -> None:
    """The alignment, in order, on which the tools that followed each call agree the most."""
    ends = [attempt.end for attempt in attempts]
    following: list[list[ToolLine]] = [[] for _ in attempts]
    for line in lines:
        if line.ours != "unlikely" and (index := bisect_left(ends, line.end + 1e-4)):
            following[index - 1].append(line)
    best = [[0] * (len(attempts) + 1) for _ in range(len(steps) + 1)]
    for i, step in enumerate(steps):
        for j, tools in enumerate(following):
            score = _agreement(step, tools)
            best[i + 1][j + 1] = max(best[i][j + 1], best[i + 1][j], score and best[i][j] + score)
    i, j = len(steps), len(attempts)
    while i and j:  # from the end, since it is the start that a log loses
        score = _agreement(steps[i - 1], following[j - 1])
        if score and best[i][j] == best[i - 1][j - 1] + score:
            steps[i - 1].attempt = attempts[j - 1]
            i, j = i - 1, j - 1
        elif best[i][j] == best[i - 1][j]:
            i -= 1
        else:
            j -= 1


def _agreement(step: Step, tools: list[ToolLine]) -> int:
    """0 where the two cannot be the same call."""
    asked = {call.name for call in step.row.calls}
    if not tools:
        return 1 if asked else 2
    if tools[0].name not in asked:
        return 0 if tools[0].ours == "surely" else 1
    lengths = {result.chars for result in step.results if result}
    return 2 + sum(line.chars in lengths for line in tools)
