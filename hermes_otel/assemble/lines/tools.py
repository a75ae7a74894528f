"""The lines about tool calls. Those of a parallel batch name no session."""

from msgspec import structs

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.lines.turns import TurnHandlers, TurnLines
from hermes_otel.assemble.times import LOOSELY_S, ROUNDING_S
from hermes_otel.assemble.work import ToolLine, TurnWork
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import tools
from hermes_otel.hermes.outcomes import preview_outcome
from hermes_otel.hermes.tools import UNKNOWN, is_made_up, tool_name

# A parallel batch starts within moments of the reply that asked for it.
_CLEARLY_NEARER_S = 0.3
_DOUBT = {"surely": 0, "likely": 1, "unlikely": 2}


class ToolLines:
    def __init__(
        self, turns: TurnLines, conversations: Conversations, context: JoinContext
    ) -> None:
        self._turns, self._conversations, self._context = turns, conversations, context
        self.handlers: TurnHandlers = on(self._tool, tools.ToolEnded)

    def _tool(self, event: tools.ToolEnded) -> TurnWork | None:
        line, preview = ToolLine(event.tool, event.ts, event.seconds), None
        if isinstance(event, tools.ToolCompleted):
            line.chars = event.chars
        elif isinstance(event, tools.ToolFailure):
            preview = event.preview
            line.status, line.reason, line.exit_code = preview_outcome(line.name, preview)
            line.digest = self._context.digest(preview)
            name = UNKNOWN if is_made_up(line.name, preview) else tool_name(line.name)
            line.name = event.tool = name  # the detectors see the event next
        else:
            line.status = "cancelled"
        # Only workers log these two, so a tag on one is left over from earlier work.
        if not event.tag or isinstance(event, (tools.ToolFailed, tools.ToolCancelled)):
            return self._parallel_tool(line, preview)
        turn = self._turns.turn_of(event, line.start)
        if turn is not None and not (preview is not None and self._confirm(turn, line)):
            _add_line(turn, line, preview)
        return turn

    def _parallel_tool(self, line: ToolLine, preview: str | None) -> TurnWork | None:
        line.parallel = True
        waits = []
        for conversation, turn in self._conversations.open_turns():
            wait = _wait_before(line, turn) if turn.running else None
            if wait is not None:
                waits.append((wait, turn.key, turn))
                self._conversations.touch(conversation)
        if not waits:
            self._context.counts["unplaced_lines"] += 1
            return None
        waits.sort(key=lambda entry: entry[:2])
        clear = len(waits) == 1 or waits[1][0] - waits[0][0] >= _CLEARLY_NEARER_S
        _add_line(waits[0][2], structs.replace(line, ours="surely" if clear else "likely"), preview)
        for _, _, turn in waits[1:]:
            _add_line(turn, structs.replace(line, ours="unlikely"), preview)
        return waits[0][2] if clear else None

    def _confirm(self, turn: TurnWork, repeat: ToolLine) -> bool:
        """A parallel call that failed is logged again after its batch, with its session."""
        since = turn.attempts[-1].end if turn.attempts else turn.start
        first = min(
            (
                line
                for line in turn.lines
                if line.parallel
                and not line.confirmed
                and line.end >= since
                and (line.name, line.seconds, line.chars) == (repeat.name, repeat.seconds, None)
            ),
            key=lambda line: _DOUBT[line.ours],
            default=None,
        )
        if first is None:
            return False
        for conversation, other in self._conversations.open_turns():
            for line in other.lines if other is not turn else ():
                if (
                    line.parallel
                    and not line.confirmed
                    and (line.name, line.end) == (first.name, first.end)
                ):
                    line.ours = "unlikely"
                    self._conversations.touch(conversation)
        first.ours, first.confirmed = "surely", True
        return True


def _wait_before(line: ToolLine, turn: TurnWork) -> float | None:
    """How long the turn had been waiting when the call began, or None if it cannot have made it."""
    last = turn.attempts[-1] if turn.attempts else None
    since = last.end if last else turn.start
    if line.start < since - ROUNDING_S or (last and (last.failure or last.discarded)):
        return None
    wait = abs(line.start - since)
    # A batch can also begin when a call that ran alone, or a worker of its own pool, has ended.
    for earlier in reversed(turn.lines):
        if earlier.end < since:
            break
        if earlier.ours != "unlikely" and earlier.end <= line.start + ROUNDING_S:
            wait = min(wait, abs(line.start - earlier.end) + _CLEARLY_NEARER_S + LOOSELY_S)
    # A turn that has had no answer yet can only have made it if its provider reports no usage.
    return wait if last or turn.start_unseen else wait + 60


def _add_line(turn: TurnWork, line: ToolLine, preview: str | None) -> None:
    if preview is not None:
        turn.raw.errors[f"line/{len(turn.lines)}"] = preview
    turn.lines.append(line)
    if line.ours != "unlikely" and line.end > turn.last:
        turn.last = line.end
