"""A tool that is in use fails every time in the same way, whatever the session."""

import zlib

from msgspec import Struct

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes import tools
from hermes_otel.hermes.lines.auxiliary import VISION
from hermes_otel.hermes.lines.tools import ToolCompleted
from hermes_otel.hermes.results import unreachable_mcp_server
from hermes_otel.hermes.tool_faults import VISION_TOOLS, fetched_nothing, own_fault, signature
from hermes_otel.model.durations import format_duration
from hermes_otel.model.turn import ToolUse, Turn

KIND = Kind(
    name="tool_broken",
    severity="alert",
    layer="environment",
    next_step="Read its error, then check the tool's key, backend or package with `hermes doctor`.",
)
# Other rules judge these, or a person decides how they end.
_OTHER_TOOLS = (tools.MEMORY, tools.SKILLS, tools.DELEGATE, tools.CLARIFY, tools.BRIDGE)
_NEVER_RAN = ("blocked", "approval_timeout", "write_denied", "unknown_tool")
_SESSIONS, _CALLS = 3, 4
_CALLS_IN_TWO_SESSIONS = _COMMANDS = 6
_TURNS_IN_ONE_SESSION = 5  # a chat can stay one session for weeks
_LEAST_S, _HOUR_S, _WEEK_S = 300, 3600, 7 * 86_400
_MOST_ERRORS = 3


class Failures(Struct):
    """Since the tool last worked."""

    first_ts: float
    last_ts: float
    sessions: list[str] = []
    errors: list[int] = []  # checksums, since an error may hold content
    calls: int = 0
    turns: int = 0
    last_turn: str = ""


class State(SavedState):
    failures: dict[str, Failures] = {}  # by tool


class ToolBroken(Rule):
    name = "tool_broken"
    kinds = (KIND,)
    depends_on = (ToolCompleted,)
    state: State

    def on_turn(self, turn: Turn) -> None:
        if turn.span.timing == "unknown":  # a transcript's sessions may be of different agents
            return
        for use in turn.tools:
            if use.status == "ok" and not fetched_nothing(use):
                self._worked(use, turn)
            elif use.status in ("ok", "error") and _is_judged(use):
                if error := own_fault(use):
                    self._failed(use, _checksum(signature(error)), turn)
                elif use.name == tools.TERMINAL and turn.origin == "user":
                    self._exited(use, turn)
                else:
                    self._worked(use, turn)

    def _exited(self, use: ToolUse, turn: Turn) -> None:
        """A command that fails has run, unless every one ends with the very same result."""
        known, checksum = self.state.failures.get(use.name), _checksum(use.result or "")
        if known and known.errors != [checksum]:
            self._worked(use, turn)
        self._failed(use, checksum, turn, doubtful=True)

    def _worked(self, use: ToolUse, turn: Turn) -> None:
        known, ts = self.state.failures.get(use.name), use.ts or turn.span.end_ts
        if known and ts >= known.first_ts:  # a long turn may bring an old success
            del self.state.failures[use.name]
            self.findings.end(KIND, use.name, ts)

    def _failed(self, use: ToolUse, checksum: int, turn: Turn, *, doubtful: bool = False) -> None:
        name, ts = use.name, use.ts or turn.span.end_ts
        known = self.state.failures.get(name)
        # Many different errors come from many different mistakes.
        if known is None or ts - known.last_ts > _WEEK_S or _is_one_too_many(checksum, known):
            known = Failures(ts, ts)
        remember(self.state.failures, name, known)
        known.last_ts, known.calls = max(ts, known.last_ts), known.calls + 1
        known.turns += known.last_turn != turn.span.span_id
        known.last_turn = turn.span.span_id
        known.errors = sorted({*known.errors, checksum})
        known.sessions = sorted({*known.sessions, turn.span.session_id or ""})[:_SESSIONS]
        explained = name in VISION_TOOLS and self.findings.has("auxiliary_failure", VISION)
        too_soon = doubtful and (known.calls < _COMMANDS or len(known.sessions) < _SESSIONS)
        if _is_broken(known) and not explained and not too_soon:
            where = Location(f"{name} {turn.span.span_id}", known.first_ts)
            self.findings.begin(name, _draft(use, known, doubtful=doubtful), where)
        self.findings.expire(KIND, name, ts + _WEEK_S)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _is_judged(use: ToolUse) -> bool:
    if use.name in _OTHER_TOOLS or use.reason in _NEVER_RAN or use.stubbed or not use.result:
        return False
    return unreachable_mcp_server(use.result) is None


def _is_one_too_many(checksum: int, known: Failures) -> bool:
    return checksum not in known.errors and len(known.errors) >= _MOST_ERRORS


def _is_broken(known: Failures) -> bool:
    seconds, sessions = known.last_ts - known.first_ts, len(known.sessions)
    if seconds < _LEAST_S or known.calls < 2 * len(known.errors):
        return False
    if sessions == 1:
        return known.turns >= _TURNS_IN_ONE_SESSION and seconds >= _HOUR_S
    return known.calls >= (_CALLS if sessions >= _SESSIONS else _CALLS_IN_TWO_SESSIONS)


def _draft(use: ToolUse, known: Failures, *, doubtful: bool) -> Draft:
    sessions, misused = len(known.sessions), use.reason == "invalid_arguments"
    lasted = format_duration(known.last_ts - known.first_ts)
    return Draft(
        KIND,
        f"Every call of the tool {use.name} fails.",
        [
            f"{known.calls} failures in {lasted}, and no success",
            f"sessions: {sessions}{' or more' if sessions == _SESSIONS else ''}",
            f"reason: {use.reason or 'tool_error'}",
        ],
        severity="alert" if sessions >= _SESSIONS and not (misused or doubtful) else "suspect",
        layer="model" if misused else None,
        quotes=[f"result: {use.result}"],
        subject=use.name,
    )
