"""A release of Hermes has changed something that the sidecar reads. The sources check each other.

A miss is work that one source shows, with no line of the kind that Hermes logs for such work, or
an unlisted line that looks like one. Any good line of that kind clears its misses.
"""

from collections.abc import Iterator, Mapping

from hermes_otel.detect.kind import Draft
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.rules.source_blind import KIND, UPGRADE
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes import drift, endings
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.cron import CronDone, CronFailed, CronStart, JobEvent
from hermes_otel.hermes.lines.gateway import (
    GatewayFailed,
    GatewaySignalled,
    GatewayStarting,
    GatewayStopped,
    GatewayStopping,
)
from hermes_otel.hermes.lines.messages import (
    MessageError,
    MessageIn,
    MessageReady,
    MessageWithdrawn,
    SendAttempt,
    SendSuppressed,
)
from hermes_otel.hermes.lines.models import (
    LlmBackoff,
    LlmCall,
    LlmFailed,
    LlmGaveUp,
    LlmRecoveryWait,
)
from hermes_otel.hermes.lines.platforms import PlatformDisconnected
from hermes_otel.hermes.lines.tools import ToolCompleted, ToolEnded, ToolError, ToolFailure
from hermes_otel.hermes.lines.turns import TurnEnd, TurnStart
from hermes_otel.hermes.outcomes import never_ran
from hermes_otel.hermes.results import has_known_shape
from hermes_otel.hermes.tools import TERMINAL
from hermes_otel.model.attributes import SESSION_OUTPUT_TOKENS
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Delivery, Fact
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import ToolUse, Turn

_SLOT = "format"
# What can change besides a kind of line or a column.
_TAG, _END_REASON, _RESULT = "session_tag", "end_reason", "terminal_result"
_MOVED, _RENAMED = "moved ", "renamed "
_EVIDENCE = {
    _TAG: "log lines no longer name their session in the header",
    _END_REASON: "turns end for a reason that is not known",
    _RESULT: "the results of commands have a new shape",
}
# The kinds of line that cannot be used after one of those.
_AFFECTED = {_TAG: (LlmCall, ToolCompleted, ToolError, TurnEnd), _END_REASON: (TurnEnd,)}
_OF_TURNS = (TurnStart, LlmCall, ToolCompleted, TurnEnd)
_MOST_NAMES = 16
_MISSES = 3
_CLEAR_MISS = 2  # counts double, where Hermes has no path that leaves the line out
_RECENT_S = 600  # a look-alike this soon after a good line may be a torn line, or a new neighbour
_GRACE_S = 30  # for a good line to clear the doubt, and for all that changed to be named at once
_NEXT_LINE_S = 5  # between two lines that Hermes writes one after the other
_AT_ONCE_S = 1
_JOB_START_S = 3600  # a job's script runs between its start line and its turn


class State(SavedState):
    first_ts: float = 0.0  # of the first line that this rule saw
    first_turn_ts: float = 0.0  # of the first that only agent.log has
    seen_ts: dict[str, float] = {}  # of the last good line of each kind
    misses: dict[str, int] = {}
    changed: list[str] = []
    since_ts: float = 0.0
    reply_chars: int = 0  # of the last reply that was ready
    running_jobs: list[str] = []  # by name
    wait_due: str = ""  # the kind of line that may follow the last failed model call
    parting_ts: float = 0.0  # of the last line that looked like a part of the gateway's stop
    look_alikes: dict[str, str] = {}  # unknown tools, each with the tool that it answers like
    neighbours: list[str] = []  # those of them beside which that tool is still in use


class FormatChanged(Rule):
    name = "format_changed"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        others = (LlmCall, ToolEnded, MessageIn, MessageError, MessageWithdrawn, SendSuppressed)
        return {
            **on(self._seen, *others, LlmGaveUp, LlmBackoff, LlmRecoveryWait),
            **on(self._failed_call, LlmFailed),
            **on(self._stopping, GatewaySignalled, GatewayStopping, GatewayStopped, GatewayFailed),
            **on(self._disconnected, PlatformDisconnected),
            **on(self._gateway_started, GatewayStarting),
            **on(self._job_ended, CronDone, CronFailed),
            **on(self._job_started, CronStart),
            **on(self._started, TurnStart),
            **on(self._ended, TurnEnd),
            **on(self._failed_tool, ToolFailure),
            **on(self._ready, MessageReady),
            **on(self._sending, SendAttempt),
            "": self._unlisted,
        }

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        # `hermes -z` and editors log no turns, and errors.log reaches further back than agent.log.
        in_log = self.state.first_turn_ts <= span.end_ts and span.start_ts <= self._last(*_OF_TURNS)
        if not (turn.logged and in_log):
            return
        ran = list(filter(_ran, turn.tools))
        results = [tool.result or "" for tool in ran if tool.name == TERMINAL]
        if any(map(has_known_shape, results)):
            self._clear(_RESULT, span.end_ts)
        elif any(result.startswith("{") for result in results):
            self._miss(_RESULT, span.end_ts)
        for tool in turn.tools:
            self._check_name(tool, span.end_ts)
        for kind in _expected(turn, ran):
            slack_s = _JOB_START_S if kind is CronStart else _NEXT_LINE_S
            if self.state.seen_ts.get(kind.kind, 0.0) < span.start_ts - slack_s:
                self._miss(kind.kind, span.end_ts, _CLEAR_MISS if kind is CronStart else 1)

    def on_fact(self, fact: Fact) -> None:
        if isinstance(fact, Delivery) and fact.state == "delivered":
            ready_ts = self._last(MessageReady)
            if self._last(SendAttempt, SendSuppressed) + _RECENT_S < ready_ts > fact.ts - _GRACE_S:
                self._miss(SendAttempt.kind, fact.ts, _CLEAR_MISS)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        columns = [name for source in moment.sources for name in source.missing_columns]
        gone = [*columns, *(_MOVED + name for name in status.moved)]
        for name in [name for name in self.state.changed if _is_stored(name) and name not in gone]:
            self._clear(name, moment.now)
        doubtful = [name for one in moment.sources if one.may_pass for name in one.missing_columns]
        for name in gone:
            if name not in doubtful:
                self._raise(name, moment.now, grace_s=0)
        if self.state.changed and not self.findings.has(KIND, _SLOT):
            self._begin(grace_s=0)  # it was held back while the log could not be read at all

    def _check_name(self, tool: ToolUse, ts: float) -> None:
        """A plugin's tool may wrap one of Hermes'. Then both are in use."""
        state = self.state
        if tool.name in state.look_alikes.values() and _ran(tool):
            for name in [name for name, usual in state.look_alikes.items() if usual == tool.name]:
                del state.look_alikes[name]
                state.neighbours = [*state.neighbours[-_MOST_NAMES:], name]
            self._clear(_RENAMED + tool.name, ts)
        usual = drift.usual_name(tool.name, tool.result or "")
        if usual and tool.name not in state.neighbours:
            remember(state.look_alikes, tool.name, usual)
            self._miss(_RENAMED + usual, ts, _CLEAR_MISS)

    def _seen(self, event: LogEvent, place: Place | None, kind: str = "") -> None:
        state, kind = self.state, kind or event.kind
        state.first_ts = state.first_ts or event.ts
        if not state.first_turn_ts and event.level == "INFO" and isinstance(event, _OF_TURNS):
            state.first_turn_ts = event.ts
        state.seen_ts[kind] = event.ts
        if kind in state.misses:
            self._clear(kind, event.ts)

    def _failed_call(self, event: LlmFailed, place: Place | None) -> None:
        self._seen(event, place)
        self.state.wait_due = drift.wait_after(event).kind

    def _stopping(self, event: LogEvent, place: Place | None) -> None:
        self._seen(event, place, GatewayStopping.kind)

    def _disconnected(self, event: PlatformDisconnected, place: Place | None) -> None:
        if not event.profile:  # a profile's bot can be taken down while the gateway runs
            self.state.parting_ts = event.ts

    def _gateway_started(self, event: GatewayStarting, place: Place | None) -> None:
        """The one before it took its leave, but with none of the lines that are known for that."""
        began_ts = self._last(GatewayStarting)
        stopped = self._last(GatewayStopping) > began_ts
        if not stopped and self.state.parting_ts > max(began_ts, self._last(MessageIn, CronStart)):
            self._miss(GatewayStopping.kind, event.ts, _MISSES)
        self._seen(event, place)

    def _failed_tool(self, event: ToolFailure, place: Place | None) -> None:
        self._seen(event, place, ToolError.kind)

    def _started(self, event: TurnStart, place: Place | None) -> None:
        self._seen(event, place)
        self._check(_TAG, event.tag == event.session, event.ts)

    def _ended(self, event: TurnEnd, place: Place | None) -> None:
        self._seen(event, place)
        self._check(_END_REASON, event.reason in endings.END_REASONS, event.ts)

    def _job_started(self, event: CronStart, place: Place | None) -> None:
        self._seen(event, place)
        self.state.running_jobs = [*self.state.running_jobs[-_MOST_NAMES:], event.name]

    def _job_ended(self, event: JobEvent, place: Place | None) -> None:
        self._seen(event, place)
        self.state.running_jobs = [name for name in self.state.running_jobs if name != event.job]

    def _ready(self, event: MessageReady, place: Place | None) -> None:
        began_ts = event.ts - event.seconds
        if 0 < self.state.first_ts < began_ts and self._last(MessageIn) < began_ts - _RECENT_S:
            self._miss(MessageIn.kind, event.ts)
        self._seen(event, place)
        self.state.reply_chars = event.chars

    def _sending(self, event: SendAttempt, place: Place | None) -> None:
        closed_ts = self._last(MessageReady, MessageError, MessageWithdrawn)
        answered_ts = self._last(TurnEnd)
        if (
            closed_ts < self._last(MessageIn) < answered_ts
            and event.ts - answered_ts < _NEXT_LINE_S
        ):
            self._miss(MessageReady.kind, event.ts, _CLEAR_MISS)  # a turn's reply, never "ready"
        self._seen(event, place)

    def _unlisted(self, event: LogEvent, place: Place | None) -> None:
        self.state.first_ts = self.state.first_ts or event.ts
        if kind := drift.resembles(event) or self._due_next(event):
            recent = event.ts - self._last(kind) < _RECENT_S
            self._miss(kind.kind, event.ts, 1 if recent else _MISSES)
        elif event.ts - self._last(LlmFailed) < _AT_ONCE_S and drift.may_tell_a_wait(event):
            self._miss(self.state.wait_due or LlmBackoff.kind, event.ts, _CLEAR_MISS)
        elif drift.may_tell_a_stop(event):
            self.state.parting_ts = event.ts

    def _due_next(self, event: LogEvent) -> type[LogEvent] | None:
        """The kind that an unlisted line stands in for, by its place and by a value it repeats."""
        state, words, just_now = self.state, event.message, event.ts - _NEXT_LINE_S
        ready = self._last(MessageReady) > max(self._last(SendAttempt), just_now)
        if (
            ready
            and self._last(SendSuppressed) < just_now
            and f"{state.reply_chars} chars" in words
        ):
            return SendAttempt
        recently = event.ts - self._last(CronStart) < _JOB_START_S
        if recently and any(f"'{name}'" in words for name in state.running_jobs):
            if event.level == "ERROR":
                return CronFailed
            if event.level == "INFO" and self._last(TurnEnd) > just_now:
                return CronDone
        return None

    def _last(self, *kinds: type[LogEvent]) -> float:
        return max([self.state.seen_ts.get(kind.kind, 0.0) for kind in kinds])

    def _check(self, name: str, sound: bool, ts: float) -> None:
        if sound:
            self._clear(name, ts)
        else:
            self._miss(name, ts)

    def _miss(self, name: str, ts: float, weight: int = 1) -> None:
        misses = self.state.misses
        misses[name] = min(misses.get(name, 0) + weight, _MISSES)
        if misses[name] == _MISSES:
            self._raise(name, ts, _GRACE_S)

    def _raise(self, name: str, ts: float, grace_s: float) -> None:
        if name not in self.state.changed:
            self.state.since_ts = self.state.since_ts if self.state.changed else ts
            self._set_changed([*self.state.changed, name])
            self._begin(grace_s)

    def _clear(self, name: str, ts: float) -> None:
        self.state.misses.pop(name, None)
        if name in self.state.changed:
            self._set_changed([other for other in self.state.changed if other != name])
            if self.state.changed:
                self._begin(_GRACE_S)
            else:
                self.findings.end(KIND, _SLOT, ts)

    def _set_changed(self, names: list[str]) -> None:
        self.state.changed = names
        kinds = [kind.kind for name in names for kind in _AFFECTED.get(name, ())]
        tables = [name.partition(".")[0] for name in names if "." in name]
        self.history.changed = sorted({*names, *kinds, *tables})

    def _begin(self, grace_s: float) -> None:
        if self.blind:
            return
        if not self.findings.is_raised(KIND, _SLOT):
            self.findings.cancel(KIND, _SLOT)  # to be begun again with the evidence as it is now
        summary = "Hermes writes something in a form that this sidecar does not know."
        draft = Draft(KIND, summary, list(map(_evidence, self.state.changed)), next_step=UPGRADE)
        if all(name.startswith(_RENAMED) for name in self.state.changed):
            draft.severity = "suspect"
        since_ts = self.state.since_ts
        where = Location(f"{_SLOT} {since_ts:.0f}", since_ts)
        self.findings.begin(_SLOT, draft, where, due_ts=since_ts + grace_s)


def _expected(turn: Turn, ran: list[ToolUse]) -> Iterator[type[LogEvent]]:
    """The kinds of line that the turn's rows call for."""
    yield TurnStart
    if turn.replies and turn.span.status == "ok":
        yield TurnEnd
    # Before 0.21 a call is not logged if the provider reports no usage.
    if turn.replies and turn.span.attributes.get(SESSION_OUTPUT_TOKENS):
        yield LlmCall
    if [tool for tool in ran if tool.status == "ok" and not tool.exit_code]:
        yield ToolCompleted
    if [tool for tool in ran if tool.reason == "nonzero_exit"]:
        yield ToolError
    if turn.origin == "cron":
        yield CronStart


def _ran(tool: ToolUse) -> bool:
    """Whether a row shows that Hermes ran the call."""
    saved = tool.arguments is not None and tool.result is not None
    return saved and not tool.stubbed and not never_ran(tool.result or "")


def _is_stored(name: str) -> bool:
    """Whether it is a column or a file, which each tick of the clock looks at afresh."""
    return "." in name or name.startswith(_MOVED)


def _evidence(name: str) -> str:
    if name.startswith(_MOVED):
        return f"a source seems to have a new name: {name.removeprefix(_MOVED)}"
    if name.startswith(_RENAMED):
        return f"a tool seems to have a new name: {name.removeprefix(_RENAMED)}"
    if "." in name:
        return f"a column is gone, or holds something else: {name}"
    return _EVIDENCE.get(name, f"a line is missing, or has a new form: {name}")
