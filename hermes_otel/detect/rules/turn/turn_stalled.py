"""A turn makes no progress, judged by how slow its model and its tools have been before."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.assemble.grace import SILENCE_S
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line, at_span
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import messages, models, tools, turns
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS, may_be_local
from hermes_otel.hermes.tools import CLARIFY, DELEGATE
from hermes_otel.model.attributes import MODEL, PLATFORM, PROVIDER
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import OpenTurn, Turn

KIND = Kind(
    name="turn_stalled",
    severity="alert",
    layer="environment",
    next_step="Check the model's endpoint and any running command; /stop frees the session.",
    caused_during=("gateway_down",),
)
_ENOUGH_CALLS = 20
_FADE = 0.995  # what is left of the slowest time after each later call
_TOOL_PATIENCE = 1.5  # Hermes allows 10 minutes for a command, after 5 for its approval
_NEW_MODEL_PATIENCE = 3  # a local model may take long over its first prompt
_DEAD_STREAMS = 3


class SlowestCall(Struct, array_like=True, gc=False):
    slowest_s: float = 0.0
    calls: int = 0


class State(SavedState):
    models: dict[str, SlowestCall] = {}
    tools: dict[str, SlowestCall] = {}
    dead_streams: dict[str, Streak] = {}
    quiet_since: dict[str, float] = {}


class TurnStalled(Rule):
    name = "turn_stalled"
    kinds = (KIND,)
    depends_on = (models.LlmCall, tools.ToolCompleted, turns.TurnEnd)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._answered, models.LlmCall),
            **on(self._tool_ended, tools.ToolCompleted),
            **on(self._stream_died, models.StreamStale),
            **on(self._timed_out, messages.AgentIdle),
            **on(self._timed_out, tools.ToolBatchTimeout),
            **on(self._timed_out, tools.ToolAbandoned),
            **on(self._timed_out, turns.TurnHung),
            **on(self._blocks_a_message, messages.SessionStalled),
        }

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        waiting = {turn.span.span_id: turn.span.end_ts for turn in moment.open_turns}
        for span_id, since in list(self.state.quiet_since.items()):
            if waiting.get(span_id, since) > since:
                del self.state.quiet_since[span_id]
                self.findings.end(KIND, span_id, waiting[span_id])
        if self.blind:
            return
        for turn in moment.open_turns:
            if self._is_excused(turn, moment):
                continue
            draft, limit_s = self._judge(turn.span, turn.running_tools)
            if moment.now - max(turn.span.end_ts, self.history.woke_ts) > limit_s:
                if not turn.logged:
                    draft.severity = "suspect"
                remember(self.state.quiet_since, turn.span.span_id, turn.span.end_ts)
                self.findings.begin(turn.span.span_id, draft, at_span(turn.span))

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        if span.status == "ok" and not self.state.quiet_since and not self.state.dead_streams:
            return
        if span.status == "unfinished" and turn.abandoned_by is None:
            return  # only the input has ended
        over_ts = max(span.end_ts, self.findings.now) if turn.abandoned_by else span.end_ts
        # A terminal that stays silent for good was probably closed.
        if turn.abandoned_by == "silence" and span.attributes.get(PLATFORM) not in LOCAL_PLATFORMS:
            over_ts = max(over_ts, span.end_ts + SILENCE_S)
            self._look_back(turn, over_ts)
        elif span.status == "cancelled" or turn.abandoned_by in ("restart", "next_turn"):
            self._look_back(turn, over_ts)
        self.state.quiet_since.pop(span.span_id, None)
        self.state.dead_streams.pop(span.span_id, None)
        self.findings.end(KIND, span.span_id, over_ts)

    def _look_back(self, turn: Turn, over_ts: float) -> None:
        """Find the stall that made someone stop the turn, though nobody was watching the clock."""
        if not turn.logged or turn.origin == "background_review" or self.blind:
            return
        where = at_span(turn.span)
        if turn.span.status == "cancelled":
            signs = [call.end_ts for call in turn.model_calls if call.status in ("ok", "error")]
            signs += [tool.ts for tool in turn.tools if tool.status in ("ok", "error")]
            where.ts = max(signs, default=turn.span.start_ts)
        draft, limit_s = self._judge(turn.span, None)
        waited = any(tool.name in (CLARIFY, DELEGATE) for tool in turn.tools[-1:])
        if not waited and over_ts - max(where.ts, self.history.woke_ts) > limit_s:
            draft.severity = "suspect"  # or the machine slept
            self.findings.begin(turn.span.span_id, draft, where)

    def _judge(self, span: Span, tools: list[str] | None) -> tuple[Draft, float]:
        """What a stall of this turn would be, and after how long a silence."""
        floor_s, model = self.limits.stall_after, str(span.attributes.get(MODEL, ""))
        model_pace = self.state.models.get(model, SlowestCall())
        if tools:
            awaited = ", ".join(tools)
            paces = [self.state.tools.get(name, SlowestCall()) for name in tools]
        elif tools is None:
            slowest_s = max((pace.slowest_s for pace in self.state.tools.values()), default=0.0)
            awaited = "the model or a tool"
            paces = [model_pace, SlowestCall(slowest_s, _ENOUGH_CALLS)]
        else:
            awaited, paces = "the model", [model_pace]
        is_new = not tools and not model_pace.calls
        if is_new and may_be_local(str(span.attributes.get(PROVIDER, ""))):
            floor_s *= _NEW_MODEL_PATIENCE
        elif is_new or tools != []:
            floor_s *= _TOOL_PATIENCE
        slowest_s, calls = max(p.slowest_s for p in paces), min(p.calls for p in paces)
        limit_s = max(floor_s, self.settings.stall_factor * slowest_s)
        draft = Draft(
            KIND,
            f"A turn has made no progress for over {format_duration(limit_s)}.",
            [
                f"waiting for: {awaited}",
                f"slowest of late: {format_duration(slowest_s)}" if calls else "no earlier calls",
            ],
            severity="alert" if calls >= _ENOUGH_CALLS else "suspect",
            layer="harness" if tools else "environment",
            subject=tools[0] if tools else model or None,
        )
        return draft, limit_s

    def _answered(self, event: models.LlmCall, place: Place | None) -> None:
        _learn(self.state.models, event.model, event.seconds)
        if (
            self.state.dead_streams
            and place
            and self.state.dead_streams.pop(place.span_id or "", None)
        ):
            self.findings.end(KIND, place.span_id or "", event.ts)

    def _tool_ended(self, event: tools.ToolCompleted, place: Place | None) -> None:
        _learn(self.state.tools, event.tool, event.seconds)

    def _stream_died(self, event: LogEvent, place: Place | None) -> None:
        if place is None or place.span_id is None:
            return
        streak = extend(self.state.dead_streams, place.span_id, event, within_s=3600)
        if streak.count >= _DEAD_STREAMS:
            summary = "The model keeps accepting a request and then sending nothing."
            draft = _announced(summary, f"calls killed as stale, in a row: {streak.count}")
            self.findings.begin(place.span_id, draft, at_line(event, place))

    def _blocks_a_message(self, event: messages.SessionStalled, place: Place | None) -> None:
        if not self.findings.names(KIND):  # else the turn has been found already
            summary = "A message waits behind a turn that does nothing."
            draft = _announced(summary, f"idle for {format_duration(event.seconds)}")
            draft.severity = "suspect"
            self.findings.report(draft, at_line(event, place))

    def _timed_out(
        self,
        event: messages.AgentIdle | tools.ToolBatchTimeout | tools.ToolAbandoned | turns.TurnHung,
        place: Place | None,
    ) -> None:
        if isinstance(event, tools.ToolAbandoned) and (event.why or event.tool == CLARIFY):
            return  # it was stopped, or a person did not answer
        if isinstance(event, turns.TurnHung) and event.aborted:
            return  # the watchdog's first line has told
        idle = format_duration(event.seconds)
        draft = _announced("Hermes gave up on a turn that did nothing.", f"idle for {idle}")
        if isinstance(event, tools.ToolBatchTimeout | tools.ToolAbandoned):  # the turn goes on
            draft.severity, draft.summary = "suspect", "Hermes gave up on tools that hung."
        where = at_line(event, place)
        if isinstance(event, turns.TurnHung):
            where.session_id = event.session
        elif isinstance(event, tools.ToolAbandoned):
            draft.subject = event.tool
        traced = self.findings.name_in_trace(KIND, where.trace_id)
        self.findings.begin(traced or where.key, draft, where)
        self.findings.end(KIND, traced or where.key, event.ts)

    def _is_excused(self, turn: OpenTurn, moment: Moment) -> bool:
        if (
            turn.origin == "background_review"
            or turn.waiting_for == "user"
            or CLARIFY in (turn.running_tools or ())
        ):
            return True
        in_gateway = turn.span.attributes.get(PLATFORM) not in LOCAL_PLATFORMS
        if in_gateway and self.history.stopped_on_purpose:
            return True
        # A turn that waits for a subagent is not the one that is stuck.
        return turn.origin != "subagent" and any(
            other.origin == "subagent" and other.span.trace_id == turn.span.trace_id
            for other in moment.open_turns
        )


def _learn(paces: dict[str, SlowestCall], name: str, seconds: float) -> None:
    pace = paces.get(name)
    if pace is None:
        remember(paces, name, pace := SlowestCall())
    pace.slowest_s *= _FADE
    if seconds > pace.slowest_s:
        pace.slowest_s = min(seconds, 86_400)
    pace.calls += 1


def _announced(summary: str, evidence: str) -> Draft:
    return Draft(KIND, summary, [evidence])
