"""A span for each tool call, whether it was logged, saved or both."""

from bisect import bisect_right
from collections import Counter

from msgspec import structs

from hermes_otel.assemble.ids import span_id
from hermes_otel.assemble.join import content
from hermes_otel.assemble.join.calls import DraftSpan, TurnCalls, by_end
from hermes_otel.assemble.join.commands import program_of
from hermes_otel.assemble.join.matching import Match, Matcher
from hermes_otel.assemble.join.steps import Step
from hermes_otel.assemble.times import NEVER, ROUNDING_S
from hermes_otel.assemble.work import ToolLine
from hermes_otel.hermes.outcomes import UNFINISHED, Outcome, never_ran, tool_outcome
from hermes_otel.hermes.tools import BRIDGE, UNKNOWN, command_of, is_made_up, renamed
from hermes_otel.model import attributes as names
from hermes_otel.model.events import Call, Row
from hermes_otel.model.span import Attributes, Timing
from hermes_otel.model.turn import ToolUse


def tool_spans(calls: TurnCalls) -> list[DraftSpan]:
    turn, drafts = calls.turn, []
    if not turn.lines and not any(step.row.calls for step in calls.steps):
        return []
    matcher = Matcher(turn, calls.context, timed=calls.timed)
    made: set[tuple[str, str, str, int]] = set()
    expected = _expected_positions(calls)
    logged_unknown = UNKNOWN in [line.name for line in turn.lines]
    for number, step in enumerate(calls.steps):
        if not step.row.calls:
            continue
        following = calls.steps[number + 1 :] if step.attempt is None else []
        matches = matcher.match(_as_logged(step) if logged_unknown else step, following)
        for index, call in enumerate(step.row.calls):
            result = step.results[index]
            draft = _asked_tool(calls, step, call, result, matches[index], f"tool/{number}/{index}")
            if result is not None and result.kind != "stub":
                if (made_now := (call.name, call.arguments, result.text, result.chars)) in made:
                    draft.span.attributes[names.REDUNDANT] = True
                made.add(made_now)
            former = expected and expected.get(matches[index].line)
            if former and former != draft.positions[0]:
                draft.span.attributes[names.FORMER_ID] = span_id(turn.key, former)
            drafts.append(draft)
    unsaved = []
    for index in matcher.unmatched(calls.steps):
        draft = _unsaved_tool(calls, index)
        if index in expected and not any(expected[index] in one.positions for one in drafts):
            running_id = span_id(turn.key, expected[index])
            if calls.provisional:
                draft.span.span_id = running_id
            elif running_id != draft.span.span_id:
                draft.span.attributes[names.FORMER_ID] = running_id
        unsaved.append(draft)
    return sorted(drafts + unsaved, key=by_end) if drafts and unsaved else drafts + unsaved


def _as_logged(step: Step) -> Step:
    """The line of a made-up tool has lost its name, so its result must answer to the same."""
    results = [
        structs.replace(result, tool_name=UNKNOWN)
        if result and result.tool_name != BRIDGE and is_made_up(call.name, result.text)
        else result
        for call, result in zip(step.row.calls, step.results, strict=True)
    ]
    return structs.replace(step, results=results)


def _expected_positions(calls: TurnCalls) -> dict[int | None, str]:
    """Where each line's call will be among the rows, which before Hermes 0.19 come at the end.

    A running turn's tools take their ids from this, so that the ids last. Parallel calls are
    logged as they finish and saved as they were asked for, so theirs cannot be foreseen.
    """
    if calls.timed or not calls.rows_expected:
        return {}
    answers = [one.end for one in calls.turn.attempts if not (one.failure or one.discarded)]
    counts: Counter[int] = Counter()
    expected: dict[int | None, str] = {}
    for index, line in enumerate(calls.turn.lines):
        if line.ours != "unlikely":
            number = bisect_right(answers, line.start + ROUNDING_S) - 1
            foreseen = number >= 0 and not line.parallel
            expected[index] = f"tool/{number}/{counts[number]}" if foreseen else f"line/{index}"
            counts[number] += 1
    return expected


def _asked_tool(
    calls: TurnCalls, step: Step, call: Call, result: Row | None, match: Match, position: str
) -> DraftSpan:
    line = None if match.line is None else calls.turn.lines[match.line]
    if result is not None:
        outcome = tool_outcome(call.name, result.text)
        if outcome.reason and is_made_up(call.name, result.text, result.tool_name):
            call = renamed(call, UNKNOWN)
    else:
        outcome = Outcome(line.status, line.reason, line.exit_code) if line else UNFINISHED
    timing: Timing = "inferred"
    if line is not None:
        start, end, timing = line.end - line.seconds, line.end, "measured"
    elif match.bounds is not None:
        start, end = match.bounds
    elif result is not None and calls.timed and step.row.timed and not never_ran(result.text):
        start, end = step.row.ts, result.ts
    else:
        start = end = result.ts if result else _last_sign(step)
        timing = "unknown"
    own = _tool_attributes(calls, call.name, step.model, outcome)
    if (command := command_of(call)) is not None:
        own[names.COMMAND] = program_of(command)
    if call_id := call.id or (result and result.call_id):
        own[names.TOOL_CALL_ID] = call_id
    if result is not None:
        own[names.RESULT_CHARS] = result.chars
    if match.bounds is not None or (line is not None and line.parallel):
        own[names.PARALLEL] = True
    name = f"execute_tool {call.name}"
    span = calls.span("tool", name, position, start, end, timing, outcome.status, own)
    positions = (position,) if line is None else (position, f"line/{match.line}")
    text = calls.turn.raw.errors.get(positions[-1]) if result is None else result.text
    if calls.context.with_content:
        span.content = content.tool_call(
            call if step.row.whole_chars is None else None, result, text
        )
    stubbed = result is not None and result.kind == "stub"
    use = ToolUse(call.name, call.arguments, text, *outcome, span.span_id, span.end_ts, stubbed)
    if result is None or not calls.timed:
        return DraftSpan(span, positions, NEVER, use)
    return DraftSpan(span, positions, 0 if match.settled else result.ts, use)


def _unsaved_tool(calls: TurnCalls, index: int) -> DraftSpan:
    line: ToolLine = calls.turn.lines[index]
    position = f"line/{index}"
    outcome = Outcome(line.status, line.reason, line.exit_code)
    own = _tool_attributes(calls, line.name, calls.model_at(line.start), outcome)
    if line.chars is not None:
        own[names.RESULT_CHARS] = line.chars
    if line.parallel:
        own[names.PARALLEL] = True
    guessed = line.ours != "surely"
    if guessed:
        own[names.GUESSED] = True
    span = calls.span(
        "tool",
        f"execute_tool {line.name}",
        position,
        line.end - line.seconds,
        line.end,
        "inferred" if guessed else "measured",
        line.status,
        own,
    )
    preview = calls.turn.raw.errors.get(position)
    if calls.context.with_content:
        span.content = content.tool_call(None, None, preview)
    use = ToolUse(line.name, None, preview, *outcome, span.span_id, span.end_ts)
    # A failure's second line may yet say whose a guessed call was.
    return DraftSpan(span, (position,), NEVER if guessed or calls.rows_expected else 0, use)


def _tool_attributes(calls: TurnCalls, name: str, model: str, outcome: Outcome) -> Attributes:
    own = {**calls.shared, names.OPERATION: "execute_tool", names.TOOL_NAME: name}
    if model:
        own[names.MODEL] = model
    if outcome.exit_code is not None:
        own[names.EXIT_CODE] = outcome.exit_code
    if outcome.reason is not None:
        own[names.ERROR_TYPE] = outcome.reason
    return own


def _last_sign(step: Step) -> float:
    return max((result.ts for result in step.results if result), default=step.row.ts)
