"""A turn that will never end."""

from collections.abc import Mapping

from hermes_otel.detect.scene import at_span
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Watcher
from hermes_otel.hermes.wording import LOCAL_PLATFORMS
from hermes_otel.model.attributes import END_REASON, ERROR_TYPE, PLATFORM
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

_INTERRUPTING_S = 30
_SUMMARIES = {
    "restart": "A turn was still under way when Hermes stopped, and never ended.",
    "next_turn": "A turn never ended: the next one in its session began without it.",
    "silence": "A turn has shown no sign of life for six hours.",
    "drain": "A turn was cut short because the gateway was stopping.",
    "error": "An error inside Hermes ended a turn before it could answer.",
}


class TurnAbandoned(Watcher):
    drained_ts: float = 0.0  # when a stopping gateway last gave up waiting for its turns
    drained_on_purpose: bool = False

    def lines(self) -> Mapping[str, LineHandler]:
        return {"gateway_drain_timeout": self._drained}

    def on_turn(self, turn: Turn, context: Context) -> None:
        span = turn.span
        if span.status == "ok" or turn.origin in ("background_review", "subagent"):
            return
        why = self._why(turn)
        if why is None or context.blind:
            return
        # At a terminal, someone was watching, and probably closed it.
        watched = span.attributes.get(PLATFORM) in LOCAL_PLATFORMS
        if watched and why == "next_turn" and _was_backing_off(turn):
            return  # Ctrl-C between two attempts leaves no line
        meant = self.drained_on_purpose and self.drained_ts >= span.start_ts
        doubtful = watched or meant or not turn.logged or why in ("next_turn", "drain")
        symptom = Symptom(
            kind="turn_abandoned",
            severity="suspect" if doubtful else "alert",
            layer="harness",
            summary=_SUMMARIES[why],
            evidence=[f"model calls: {len(turn.model_calls)}, tool calls: {len(turn.tools)}"],
            next_step="Check what it left half done, then send the request again.",
        )
        context.book.report(symptom, at_span(span))

    def _why(self, turn: Turn) -> str | None:
        span = turn.span
        if turn.abandoned_by is not None:
            # In a transcript alone, two messages in a row are as likely an interruption.
            provable = turn.logged or (turn.abandoned_by == "silence" and bool(turn.tools))
            return turn.abandoned_by if provable else None
        if span.status == "cancelled" and 0 <= span.end_ts - self.drained_ts <= _INTERRUPTING_S:
            return "drain"
        # Without an end reason it was the gateway that failed, and the message is reported.
        crashed = span.attributes.get(ERROR_TYPE) == "agent_error" and END_REASON in span.attributes
        return "error" if crashed else None

    def _drained(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.drained_ts = event.ts
        self.drained_on_purpose = context.timeline.stopped_on_purpose


def _was_backing_off(turn: Turn) -> bool:
    return bool(turn.model_calls) and turn.model_calls[-1].status == "error"
