"""Writes to memory or to skills are refused, and the agent does not make them good."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_span
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.storage import (
    MemoryProviderLoaded,
    MemoryProviderMissing,
    MemorySyncFailed,
)
from hermes_otel.hermes.lines.tools import ToolCompleted
from hermes_otel.hermes.tool_faults import Refusal, is_staged, memory_target, only_removes, refusal
from hermes_otel.hermes.tools import MEMORY, SKILLS
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import ToolUse, Turn

KIND = Kind(
    name="memory_write_failed",
    severity="alert",
    layer="harness",
    next_step="Read the refusal, and save by hand what matters.",
)
_SUMMARIES = {
    MEMORY: "The agent cannot save to its memory, so what it learns is lost.",
    SKILLS: "The agent cannot save its changes to skills.",
}
# Refusals that the next write will meet too: the reason, and what to do.
_LASTING: dict[Refusal, tuple[str, str]] = {
    "full": ("it is full", "Shorten what is saved there, or raise its limit in config.yaml."),
    "unwritable": ("the file cannot be written", "Check the file's owner, and edits made by hand."),
    "unavailable": ("it is turned off here", "Turn memory on, or stop asking the agent to save."),
}
_PLUGIN, _NOT_LOADED = "memory provider", "memory provider not loaded"
_MAKING_GOOD_S = 900
_GIVEN_UP_CALLS, _TURNS = 3, 3
_WEEK_S = 7 * 86_400
_SYNCED_TURNS = 5


class Refusals(Struct):
    """Since the last write that worked."""

    where: Location  # of the first
    last_ts: float
    target: str = ""
    turns: int = 0
    calls: int = 0


class State(SavedState):
    refusals: dict[str, Refusals] = {}  # by tool
    sync_failures: dict[str, Streak] = {}
    turns_since_sync_failed: int = 0


class MemoryWriteFailed(Rule):
    name = "memory_write_failed"
    kinds = (KIND,)
    depends_on = (ToolCompleted,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._sync_failed, MemorySyncFailed),
            **on(self._plugin_missing, MemoryProviderMissing),
            **on(self._plugin_loaded, MemoryProviderLoaded),
        }

    def on_turn(self, turn: Turn) -> None:
        if turn.span.timing == "unknown":  # a transcript's sessions may be of different agents
            return
        if self.state.sync_failures:
            self._count_turn(turn)
        writes = [use for use in turn.tools if use.name in _SUMMARIES and not use.stubbed]
        writes = [use for use in writes if not is_staged(use)]
        for tool in dict.fromkeys(use.name for use in writes):
            self._judge(tool, [use for use in writes if use.name == tool], turn)

    def _judge(self, tool: str, writes: list[ToolUse], turn: Turn) -> None:
        refused: list[ToolUse] = []
        for use in writes:
            if use.status == "error" and use.reason not in ("blocked", "approval_timeout"):
                refused.append(use)
            # Making room is only half of it.
            elif use.status == "ok" and (not only_removes(use) or all(map(only_removes, refused))):
                refused.clear()
                self._saved(tool, use, turn)
        if refused and not turn.interrupted:
            self._refused(tool, refused, turn)

    def _saved(self, tool: str, use: ToolUse, turn: Turn) -> None:
        known = self.state.refusals.get(tool)
        if known and (not known.target or memory_target(use) in ("", known.target)):
            del self.state.refusals[tool]
            self.findings.end(KIND, tool, use.ts or turn.span.end_ts)

    def _refused(self, tool: str, refused: list[ToolUse], turn: Turn) -> None:
        ts, known = turn.span.end_ts, self.state.refusals.get(tool)
        if known is None or ts - known.last_ts > _WEEK_S:
            known = self.state.refusals[tool] = Refusals(at_span(turn.span), ts)
            known.where.key += f" {tool}"
        known.last_ts, known.target = ts, memory_target(refused[-1])
        known.turns, known.calls = known.turns + 1, known.calls + len(refused)
        reasons = (_LASTING.get(refusal(use.result or "")) for use in refused)
        lasting = next(filter(None, reasons), None)
        gave_up = known.calls >= _GIVEN_UP_CALLS
        if not lasting and known.turns < _TURNS and not (gave_up and known.turns > 1):
            return
        evidence = [
            f"writes refused: {known.calls}",
            f"turns that ended without one: {known.turns}",
        ]
        draft = Draft(KIND, _SUMMARIES[tool], evidence, subject=tool)
        draft.severity = "alert" if lasting and known.turns > 1 else "suspect"
        draft.quotes = [f"result: {refused[-1].result}"]
        if lasting:
            evidence.append(f"reason: {lasting[0]}")
            draft.next_step = lasting[1]
        wait_s = 0 if gave_up or known.turns > 1 else _MAKING_GOOD_S
        self.findings.begin(tool, draft, known.where, due_ts=wait_s and ts + wait_s)
        self.findings.expire(KIND, tool, ts + _WEEK_S)

    def _sync_failed(self, event: MemorySyncFailed, place: Place | None) -> None:
        if self.state.sync_failures and not self.state.turns_since_sync_failed:
            return  # one turn can fail more than once
        self.state.turns_since_sync_failed = 0
        streak = extend(self.state.sync_failures, _PLUGIN, event, _WEEK_S)
        if streak.count >= _TURNS:
            evidence = f"{streak.count} turns failed to in {format_duration(streak.seconds)}"
            where = Location(streak.first_stamp, streak.first_ts)
            self.findings.begin(_PLUGIN, _plugin_draft(evidence, event), where)

    def _plugin_missing(self, event: LogEvent, place: Place | None) -> None:
        """Hermes may say so only once a process, so silence is no recovery."""
        draft = _plugin_draft("it is configured, but did not load", event)
        self.findings.begin(_NOT_LOADED, draft, Location(event.stamp, event.ts))
        self.findings.expire(KIND, _NOT_LOADED, event.ts + _WEEK_S)

    def _plugin_loaded(self, event: LogEvent, place: Place | None) -> None:
        self.findings.end(KIND, _NOT_LOADED, event.ts)

    def _count_turn(self, turn: Turn) -> None:
        if turn.origin == "user":
            self.state.turns_since_sync_failed += 1
        if self.state.turns_since_sync_failed >= _SYNCED_TURNS:
            self.state.sync_failures.clear()
            self.findings.end(KIND, _PLUGIN, turn.span.end_ts)


def _plugin_draft(evidence: str, event: LogEvent) -> Draft:
    return Draft(
        KIND,
        "Conversations do not reach the memory provider.",
        [evidence],
        severity="suspect",
        layer="environment",
        next_step="Run `hermes memory status`, and check the provider's address and key.",
        quotes=[f"log: {event.message}"],
        subject=_PLUGIN,
    )
