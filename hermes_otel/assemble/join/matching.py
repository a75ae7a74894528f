"""Match the tool lines in the log with the calls in the database. The two share no id."""

from bisect import bisect_right

from msgspec import Struct

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.join.steps import Step
from hermes_otel.assemble.times import LOOSELY_S, NEVER, ROUNDING_S, SAME_MOMENT_S
from hermes_otel.assemble.work import ToolLine, TurnWork
from hermes_otel.model.events import Call, Row

# Lines that agree this closely are as good as one another.
_ALIKE_S = 0.05


class Match(Struct, gc=False):
    """The log line that was found for one saved call."""

    line: int | None = None  # its index in the turn's lines
    # Where several lines fit and disagree: the times between which the call lay, whichever it was.
    bounds: tuple[float, float] | None = None
    settled: bool = False  # no line still to come could change it


class Matcher:
    """Goes through one turn's steps, in order."""

    def __init__(self, turn: TurnWork, context: JoinContext, *, timed: bool) -> None:
        self._turn, self._context, self._timed = turn, context, timed
        self._ends = [attempt.end for attempt in turn.attempts]
        self._free = list(range(len(turn.lines)))
        self._after = -NEVER
        self._offered: tuple[int, ...] = ()  # the lines that lay in the step's window at first

    def match(self, step: Step, following: list[Step]) -> list[Match]:
        lines = self._turn.lines
        if step.attempt is not None:
            self._after = step.attempt.end - SAME_MOMENT_S
        until = self._until(step, following)
        window = []
        for index in self._free:
            line = lines[index]
            if line.end > until + LOOSELY_S:
                break
            if self._after <= line.end <= until and line.start >= self._after - ROUNDING_S:
                window.append(index)
        if len(window) == len(step.results) == 1 and self._is_plainly(window[0], step):
            self._free.remove(window[0])
            return [Match(window[0], None, True)]
        self._offered = tuple(window)
        pairs = list(zip(step.row.calls, step.results, strict=True))
        matches = [Match() for _ in pairs]
        for exact in (True, False):
            for match, (call, result) in zip(matches, pairs, strict=True):
                if match.line is None and match.bounds is None:
                    self._choose(match, call, result, step, window, exact=exact)
        if step.attempt is not None and None not in step.results:
            # Every parallel call of this step has its row, so other such lines were not ours.
            strays = {index for index in window if lines[index].ours != "surely"}
            if strays:
                self._free = [index for index in self._free if index not in strays]
        return matches

    def unmatched(self, steps: list[Step]) -> list[int]:
        """The lines that are calls of this turn, though no row asks for them."""
        lines, ends = self._turn.lines, self._ends
        left = [index for index in self._free if lines[index].ours != "unlikely"]
        if not left:
            return []
        saved = {step.attempt.end for step in steps if step.attempt}

        def follows_a_saved_reply(line: ToolLine) -> bool:
            before = bisect_right(ends, line.start + ROUNDING_S)
            return before > 0 and ends[before - 1] in saved

        # A saved reply lists all its calls, so any other line without a session is not ours.
        return [i for i in left if not (lines[i].parallel and follows_a_saved_reply(lines[i]))]

    def _is_plainly(self, index: int, step: Step) -> bool:
        """The commonest case, which needs no search: the line of a step's only call."""
        line, result = self._turn.lines[index], step.results[0]
        if result is None or line.parallel or line.name != step.row.calls[0].name:
            return False
        return not self._timed or line.end <= result.ts + LOOSELY_S

    def _until(self, step: Step, following: list[Step]) -> float:
        """A step's tools end before the next model call."""
        if step.attempt is not None:
            index = bisect_right(self._ends, step.attempt.end)
            attempt = self._turn.attempts[index] if index < len(self._ends) else None
        elif self._timed and following:
            return following[0].row.ts + SAME_MOMENT_S
        else:
            attempt = next((later.attempt for later in following if later.attempt), None)
        if attempt is None:
            return NEVER
        return min(attempt.end, attempt.start + ROUNDING_S) if attempt.measured else attempt.end

    def _choose(
        self,
        match: Match,
        call: Call,
        result: Row | None,
        step: Step,
        window: list[int],
        *,
        exact: bool,
    ) -> None:
        lines = self._turn.lines
        latest = NEVER
        if self._timed and result is not None:
            latest = result.ts + (SAME_MOMENT_S if exact else LOOSELY_S)
        # Hermes logs a bridged call that it refuses under the bridge's own name.
        called = (call.name, result.tool_name if result else "")
        named = [i for i in window if lines[i].name in called and lines[i].end <= latest]
        in_sequence = next((i for i in named if not lines[i].parallel), None)
        parallel = [i for i in named if lines[i].parallel]
        if in_sequence is not None and (
            not exact or not parallel or self._fits(lines[in_sequence], result)
        ):
            # These are logged in the order asked for, so the first is the one.
            if result is not None or not exact:
                self._take(match, in_sequence, window, settled=result is not None)
            return
        if exact:
            fitting = [i for i in parallel if self._fits(lines[i], result)]
        else:
            fitting = [i for i in parallel if _might_fit(lines[i], result)]
        if fitting:
            self._choose_parallel(match, fitting, call, step, window, exact=exact)

    def _choose_parallel(
        self,
        match: Match,
        fitting: list[int],
        call: Call,
        step: Step,
        window: list[int],
        *,
        exact: bool,
    ) -> None:
        lines = self._turn.lines
        results = [
            r for c, r in zip(step.row.calls, step.results, strict=True) if c.name == call.name
        ]
        twins = sum(self._fits(lines[fitting[0]], result) for result in results) if exact else 1
        for trusted in (("surely",), ("surely", "likely")):
            narrowed = [i for i in fitting if lines[i].ours in trusted]
            if len(narrowed) >= twins:
                fitting = narrowed
                break
        starts, ends = [lines[i].start for i in fitting], [lines[i].end for i in fitting]
        logged = sum(lines[index].name == call.name for index in self._offered)
        settled = None not in results and logged >= len(results)
        if max(starts) - min(starts) <= _ALIKE_S and max(ends) - min(ends) <= _ALIKE_S:
            self._take(match, fitting[0], window, settled=settled)
        else:
            match.bounds, match.settled = (min(starts), max(ends)), settled
            # They stay in the window for this call's twins, but are no calls of their own.
            self._free = [index for index in self._free if index not in fitting]

    def _take(self, match: Match, index: int, window: list[int], *, settled: bool) -> None:
        match.line, match.settled = index, settled
        window.remove(index)
        if index in self._free:
            self._free.remove(index)

    def _fits(self, line: ToolLine, result: Row | None) -> bool:
        if result is None:
            return False
        if line.chars is not None:
            return line.chars == result.chars
        return line.digest == self._context.digest(result.text)


def _might_fit(line: ToolLine, result: Row | None) -> bool:
    """Hints are appended to a result after it is logged, and a large one is replaced by a stub."""
    return line.ours != "unlikely" or (result is not None and (line.chars or 0) < result.chars)
