"""A turn that will never end."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.rules.gateway.reply_undelivered import RESUMED_S, RESUMING_S
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import gateway, messages, turns
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.model.attributes import END_REASON, ERROR_TYPE, PLATFORM
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="turn_abandoned",
    severity="alert",
    layer="harness",
    next_step="Check what it left half done, then send the request again.",
    caused_by=("turn_stalled", "transcript_lost"),
    caused_during=("gateway_down",),
)
_INTERRUPTING_S = 30
_SUMMARIES = {
    "restart": "A turn was still under way when Hermes stopped, and never ended.",
    "next_turn": "A turn never ended: the next one in its session began without it.",
    "silence": "A turn has shown no sign of life for six hours.",
    "drain": "A turn was cut short because the gateway was stopping.",
    "error": "An error inside Hermes ended a turn before it could answer.",
}


class State(SavedState):
    drained_ts: float = 0.0  # when a stopping gateway last gave up waiting for its turns
    drained_on_purpose: bool = False
    resumed_ts: float = 0.0  # when Hermes last took up the turns that a restart had cut off


class TurnAbandoned(Rule):
    name = "turn_abandoned"
    kinds = (KIND,)
    depends_on = (turns.TurnStart, turns.TurnEnd)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._drained, gateway.GatewayDrainTimeout),
            **on(self._resuming, messages.SessionsResumed),
        }

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        if span.status == "ok" and 0 <= span.start_ts - self.state.resumed_ts <= RESUMING_S:
            self.findings.end(KIND, span.session_id or "", span.end_ts)
        if span.status == "ok" or turn.origin in ("background_review", "subagent"):
            return
        why = self._why(turn)
        if why is None or self.blind:
            return
        # At a terminal, someone was watching, and probably closed it.
        watched = span.attributes.get(PLATFORM) in LOCAL_PLATFORMS
        if watched and why == "next_turn" and _was_backing_off(turn):
            return  # Ctrl-C between two attempts leaves no line
        meant = self.state.drained_on_purpose and self.state.drained_ts >= span.start_ts
        doubtful = (
            watched
            or meant
            or not (turn.logged and turn.requested)
            or why in ("next_turn", "drain")
        )
        draft = Draft(
            KIND,
            _SUMMARIES[why],
            [f"model calls: {len(turn.model_calls)}, tool calls: {len(turn.tools)}"],
            severity="suspect" if doubtful else "alert",
        )
        if why in ("restart", "drain") and turn.origin == "user" and not watched:
            name, until_ts = span.session_id or span.span_id, self.findings.now + RESUMED_S
            self.findings.cancel(KIND, name)
            self.findings.begin(name, draft, at_span(span), expires_ts=until_ts, condition=False)
        else:
            self.findings.report(draft, at_span(span))

    def _why(self, turn: Turn) -> str | None:
        span = turn.span
        if turn.abandoned_by == "next_turn" and turn.interrupted:
            return None
        if turn.abandoned_by is not None:
            # In a transcript alone, two messages in a row are as likely an interruption.
            provable = turn.logged or (turn.abandoned_by == "silence" and bool(turn.tools))
            return turn.abandoned_by if provable else None
        if (
            span.status == "cancelled"
            and 0 <= span.end_ts - self.state.drained_ts <= _INTERRUPTING_S
        ):
            return "drain"
        # Without an end reason it was the gateway that failed, and the message is reported.
        crashed = span.attributes.get(ERROR_TYPE) == "agent_error" and END_REASON in span.attributes
        return "error" if crashed else None

    def _resuming(self, event: LogEvent, place: Place | None) -> None:
        self.state.resumed_ts = event.ts

    def _drained(self, event: LogEvent, place: Place | None) -> None:
        self.state.drained_ts = event.ts
        self.state.drained_on_purpose = self.history.stopped_on_purpose


def _was_backing_off(turn: Turn) -> bool:
    return bool(turn.model_calls) and turn.model_calls[-1].status == "error"
