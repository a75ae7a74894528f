"""The same failing call was replayed, with nothing changed in between."""

import re
from collections.abc import Iterator

from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.rules.turn.ongoing_loop import KIND
from hermes_otel.hermes.results import LOOP_WARNING, SILENT_EXIT, identical_failures
from hermes_otel.hermes.tool_effects import RESETTING_TOOLS, SHELL_TOOLS

_REPLAYS = 3
_CHANGE_NOTHING = frozenset({"look", "probe", "compute", "remember", "recall", "note"})
_NOT_READY = re.compile(
    r"refused|reject|connect|start|pending|progress|not ready|no response|waiting|reset|empty reply"
    r"|timed out|\b50[23]\b|^$",
    re.I,
)


class RepeatedFailure(Rule):
    name = "repeated_failure"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        if not (run := _longest_loop(exchange)):
            return None
        tool = run[-1].tool
        identical = tool.arguments is not None or _counted_by_hermes(run)
        alike = "arguments" if identical else "logged errors"
        return Draft(
            KIND,
            f"The same failing tool call was made {len(run)} times.",
            [run[-1].failure(), f"the {alike} were identical"],
            severity="alert" if identical and tool.status == "error" else "suspect",
            layer=run[-1].layer(),
            next_step="Fix what the call fails on, or tell the agent to try another way. "
            "Hermes' tool_loop_guardrails.hard_stop_enabled ends such loops early.",
            quotes=[f"arguments: {tool.arguments}"] * (tool.arguments is not None)
            + [f"result: {tool.result}"],
            span_id=tool.span_id,
            subject=tool.name,
        )


def _longest_loop(exchange: Exchange) -> list[CallEvidence]:
    calls = exchange.calls
    # Tools that are each used once make no loop, and need not be looked into.
    if len({call.name for call in calls}) == len(calls) or sum(map(_failed, calls)) < _REPLAYS - 1:
        return []
    runs = [run for run in _runs(calls) if len(run) >= _REPLAYS - 1]
    if runs and runs[0][0] is calls[0]:  # it may take up where the last turn left off
        before = (exchange.earlier_calls or [])[-1:]
        runs[0][:0] = [c for c in before if _identity(c) == _identity(calls[0]) and _failed(c)]
    return max((run for run in runs if _is_a_loop(run, exchange)), key=len, default=[])


def _failed(call: CallEvidence) -> bool:
    return call.tool.status != "cancelled" and call.failed


def _runs(calls: list[CallEvidence]) -> Iterator[list[CallEvidence]]:
    """Failures of one call. A change or a wait in between makes the next try a new one."""
    open_runs: dict[tuple[str, str], list[CallEvidence]] = {}
    for call in calls:
        if _failed(call):
            open_runs.setdefault(_identity(call), []).append(call)
        elif call.name in RESETTING_TOOLS or not call.actions <= _CHANGE_NOTHING:
            yield from open_runs.values()
            open_runs = {}
    yield from open_runs.values()


def _identity(call: CallEvidence) -> tuple[str, str]:
    if call.tool.arguments is None:
        return call.name, (call.tool.result or "").partition(LOOP_WARNING)[0]
    # A longer time limit is a change only to a call that ran out of time.
    ignored = () if call.tool.reason == "timeout" else ("timeout",)
    arguments = {key: value for key, value in call.arguments.items() if key not in ignored}
    if command := call.argument("command"):
        arguments["command"] = command.split()
    return call.name, repr(sorted(arguments.items())) if arguments else call.tool.arguments


def _is_a_loop(run: list[CallEvidence], exchange: Exchange) -> bool:
    first = run[0]
    if len(run) < _REPLAYS:
        return False
    if first.tool.arguments is None:
        telling = first.tool.result and not first.tool.result.startswith(SILENT_EXIT)
        return bool(telling) or _counted_by_hermes(run)
    return not (exchange.request.has("repetitions") or _is_polling(run, exchange.calls))


def _is_polling(run: list[CallEvidence], calls: list[CallEvidence]) -> bool:
    """Asking whether something is ready yet, where it was just started or came up by itself."""
    poll = run[-1]
    if "wait" in poll.actions:
        return True
    if poll.name not in SHELL_TOOLS:
        return False
    position = calls.index(poll)
    following = next(
        (s for s in calls[position + 1 :] if s.acts or _identity(s) == _identity(poll)), None
    )
    came_up = following is not None and _identity(following) == _identity(poll)
    started = any(call.acts and not call.failed for call in calls[:position])
    not_ready = _NOT_READY.search(poll.output[-300:]) is not None
    if "probe" in poll.actions:
        return came_up or (started and not_ready)
    return came_up and (started or "pending" in poll.output)


def _counted_by_hermes(run: list[CallEvidence]) -> bool:
    return any(identical_failures(call.tool.result or "") >= _REPLAYS for call in run)
