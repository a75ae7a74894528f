"""A delegated task failed, or never came back. The finding belongs to the session that asked."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.detect.causes import NO_ANSWER
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span, in_trace, text_of
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import delegation, messages, turns
from hermes_otel.hermes.results import BACKGROUND_REPORT, background_failure, subagent_failures
from hermes_otel.hermes.tools import DELEGATE
from hermes_otel.model.attributes import ERROR_TYPE, PARENT_SESSION
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import ToolUse, Turn

KIND = Kind(
    name="subagent_failed",
    severity="alert",
    layer="harness",
    next_step="Check whether the reply admits the gap, and delegate the task again.",
    caused_by=NO_ANSWER,
)
_HANDOVER_S = 900  # for a background task's result to reach an idle parent


class Dispatch(Struct, array_like=True):
    """A background task whose result has not come back yet."""

    where: Location
    last_ts: float  # the last sign of the task or of its parent


class Stray(Struct, array_like=True):
    """A failed turn with no known parent. Before 0.19, the log does not call it a subagent's."""

    start_ts: float
    end_ts: float
    reason: str


class State(SavedState):
    strays: dict[str, Stray] = {}  # by session
    dispatched: dict[str, Dispatch] = {}  # background tasks, by Hermes' id


class SubagentFailedRule(Rule):
    name = "subagent_failed"
    kinds = (KIND,)
    depends_on = (turns.TurnStart, turns.TurnEnd)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._logged, delegation.SubagentFailed),
            **on(self._logged, delegation.SubagentStale),
            **on(self._logged, delegation.DelegationLost),
            **on(self._dispatched, delegation.DelegationDispatched),
            **on(self._cancelled, delegation.DelegationCancelled),
            **on(self._maybe_returned, turns.TurnStart),
            **on(self._maybe_returned, messages.MessageIn),
        }

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        for dispatch in self.state.dispatched.values():
            if (
                span.trace_id == dispatch.where.trace_id
                or span.session_id == dispatch.where.session_id
            ):
                dispatch.last_ts = max(dispatch.last_ts, span.end_ts)
        if turn.origin == "subagent":
            self._judge_child(turn)
        elif span.status == "error" and turn.prompt is None and span.parent_id is None:
            stray = Stray(span.start_ts, span.end_ts, str(text_of(span, ERROR_TYPE)))
            remember(self.state.strays, span.session_id or "", stray)
        delegations = [tool for tool in turn.tools if tool.name == DELEGATE]
        # Only the last counts: an earlier failure was put right by trying again.
        if delegations and (how := _failure(delegations[-1])):
            draft = _draft("A delegated task failed.", f"outcome: {how}")
            draft.span_id = delegations[-1].span_id
            self.findings.report(draft, in_trace(at_span(span)))
        elif delegations and turn.prompt is None:
            self._adopt_strays(turn, delegations[-1])
        # With a log, the subagent's own turn has already shown this.
        if not turn.logged and (how := background_failure(turn.prompt or "")):
            draft = _draft("A background task failed.", f"outcome: {how}")
            self.findings.report(draft, in_trace(at_span(span)))

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        for child in (turn.span for turn in moment.open_turns if turn.origin == "subagent"):
            if self.findings.is_raised("turn_stalled", child.span_id):
                self._report_child(_stuck(), child)
        if moment.open_turns or self.blind or self.history.stopped_on_purpose:
            return
        for name, dispatch in list(self.state.dispatched.items()):
            if moment.now - max(dispatch.last_ts, self.history.woke_ts) > _HANDOVER_S:
                summary = "The result of a background task never reached the agent that asked."
                draft = _draft(summary, "no turn has taken it up", "suspect")
                self.findings.report(draft, in_trace(self.state.dispatched.pop(name).where))

    def _judge_child(self, turn: Turn) -> None:
        span = turn.span
        if span.status == "error":
            draft = _draft("A delegated task failed.", f"reason: {text_of(span, ERROR_TYPE)}")
        elif turn.abandoned_by and not self.blind:
            draft = _draft("A delegated task never came back.", "its turn has no end")
        else:
            return
        self._report_child(draft, span)

    def _adopt_strays(self, turn: Turn, call: ToolUse) -> None:
        asked = [one.end_ts for one in turn.model_calls if one.end_ts < call.ts]
        for session_id, stray in self.state.strays.items():
            if asked and asked[-1] <= stray.start_ts and stray.end_ts <= call.ts:
                summary = "A turn that ran within a delegated task failed."
                draft = _draft(summary, f"reason: {stray.reason}", "suspect")
                draft.evidence.append(f"its session: {session_id}")
                draft.span_id = call.span_id
                self.findings.report(draft, in_trace(at_span(turn.span)))

    def _logged(
        self,
        event: delegation.SubagentFailed | delegation.SubagentStale | delegation.DelegationLost,
        place: Place | None,
    ) -> None:
        where = in_trace(at_line(event, place))
        if isinstance(event, delegation.SubagentStale):
            draft = _stuck()
        elif isinstance(event, delegation.DelegationLost):
            draft = _draft("The result of a background task was lost.", "Hermes dropped it")
            if dispatch := self.state.dispatched.pop(event.delegation, None):
                where = in_trace(dispatch.where)
                where.ts = event.ts
        else:
            how = "timeout" if event.timed_out else "error"
            draft = _draft("A delegated task failed.", f"outcome: {how}")
        self.findings.report(draft, where)

    def _dispatched(self, event: delegation.DelegationDispatched, place: Place | None) -> None:
        dispatch = Dispatch(at_line(event, place), event.ts)
        remember(self.state.dispatched, event.delegation, dispatch)

    def _cancelled(self, event: LogEvent, place: Place | None) -> None:
        self.state.dispatched.clear()

    def _maybe_returned(
        self, event: turns.TurnStart | messages.MessageIn, place: Place | None
    ) -> None:
        # Results can be merged into one message, of which the log shows only the start.
        if self.state.dispatched and BACKGROUND_REPORT in event.preview:
            session = event.session if isinstance(event, turns.TurnStart) else None
            for name, dispatch in list(self.state.dispatched.items()):
                if name in event.preview or dispatch.where.session_id in (session, None):
                    del self.state.dispatched[name]

    def _report_child(self, draft: Draft, span: Span) -> None:
        draft.evidence.append(f"subagent's session: {span.session_id}")
        draft.span_id = span.parent_id
        where = in_trace(at_span(span))
        where.session_id = text_of(span, PARENT_SESSION) or span.session_id
        self.findings.report(draft, where)


def _stuck() -> Draft:
    return _draft("A delegated task has stopped making progress.", "stale", "suspect")


def _failure(tool: ToolUse) -> str | None:
    how = next(filter(None, subagent_failures(tool.result or "")), None)
    return how or ("failed" if tool.reason == KIND.name else None)


def _draft(summary: str, evidence: str, severity: Severity = "alert") -> Draft:
    return Draft(KIND, summary, [evidence], severity=severity)
