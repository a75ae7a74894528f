"""Compression failed, or dropped history."""

from collections.abc import Mapping

from hermes_otel.detect.scene import Scene, at_line, at_span, in_trace
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Streak, Watcher, extend
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.attributes import ERROR_TYPE
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Layer, Severity
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = "context_lost"
_ONE_COMPRESSION_S = 60
_FUTILE_TRIES = 3
_WORTHWHILE = 0.9  # of the tokens left; Hermes draws the same line
_MEND_SUMMARISER = "Check the compression model (auxiliary.compression), and restate what matters."
_START_AFRESH = "Start a new session with /new, and check the model's context length."


class ContextLost(Watcher):
    unsummarised: Scene | None = None  # a summary has just failed
    # Not by session, since compressing can change a session's id.
    futile: dict[str, Streak] = {}  # attempts since the last that saved anything
    tokens_before: int = 0

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            "summary_failed": self._summary_failed,
            "compression_start": self._started,
            "compression_done": self._compressed,
            "compression_stuck": self._stuck,
            "compression_gave_up": self._gave_up,
            "context_overflow": self._overflowed,
            "session_wiped": self._wiped,
        }

    def on_turn(self, turn: Turn, context: Context) -> None:
        if turn.span.attributes.get(ERROR_TYPE) == "context_overflow":
            context.book.report(_overflow(), in_trace(at_span(turn.span)))

    def _summary_failed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        scene = self._failed_just_now(event) or in_trace(at_line(event, place))
        self.unsummarised = None if event.fields.get("kept") else scene
        error = event.fields["error"]
        summary = "Compression could not summarise the conversation."
        symptom = _symptom("suspect", "environment", summary, _MEND_SUMMARISER)
        symptom.evidence.append(f"reason: {provider_reason(error)}")
        symptom.quotes = [f"log: {event.message}"]
        context.book.report(symptom, scene)

    def _compressed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        scene, fields = self._failed_just_now(event), event.fields
        if _tokens(event) < _WORTHWHILE * self.tokens_before or not _tokens(event):
            self.futile.clear()
        elif scene is None:
            self._stuck(event, place, context)
        if scene is not None and int(fields["after"]) < int(fields["before"]):
            summary = "Compression dropped part of the conversation without summarising it."
            symptom = _symptom("alert", "environment", summary, _MEND_SUMMARISER)
            symptom.evidence.append(f"messages: {fields['before']} before, {fields['after']} after")
            symptom.evidence.append("the call for a summary failed")
            context.book.report(symptom, scene)
            self.unsummarised = None

    def _failed_just_now(self, event: LogEvent) -> Scene | None:
        scene = self.unsummarised
        return scene if scene and event.ts - scene.ts <= _ONE_COMPRESSION_S else None

    def _started(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.tokens_before = _tokens(event)
        if extend(self.futile, KIND, event, within_s=3600).count == _FUTILE_TRIES + 1:
            self._gave_up(event, place, context)

    def _stuck(self, event: LogEvent, place: Place | None, context: Context) -> None:
        streak = self.futile.get(KIND)
        if streak and streak.count == _FUTILE_TRIES:
            self._gave_up(event, place, context)

    def _gave_up(self, event: LogEvent, place: Place | None, context: Context) -> None:
        summary = "Compression no longer shrinks this conversation."
        symptom = _symptom("suspect", "harness", summary, _START_AFRESH)
        symptom.evidence.append("its last attempts failed or saved next to nothing")
        scene = at_line(event, place)
        # Hermes says so again at every step.
        streak = self.futile.get(KIND)
        scene.key = streak.first_stamp if streak else scene.session_id or scene.key
        context.book.report(symptom, scene)

    def _overflowed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        context.book.report(_overflow(), in_trace(at_line(event, place)))

    def _wiped(self, event: LogEvent, place: Place | None, context: Context) -> None:
        summary = "The gateway wiped a conversation that it could not compress."
        symptom = _symptom("alert", "harness", summary, "Restate what matters in the new session.")
        symptom.evidence.append("the session was reset after compression was exhausted")
        scene = in_trace(at_line(event, place))
        scene.session_id = event.fields["session"]
        context.book.report(symptom, scene)


def _tokens(event: LogEvent) -> int:
    digits = event.fields["tokens"].replace(",", "")[:12]
    return int(digits) if digits.isdecimal() else 0


def _overflow() -> Symptom:
    summary = "The conversation outgrew the model's context and could not be compressed."
    symptom = _symptom("alert", "harness", summary, _START_AFRESH)
    symptom.evidence.append("reason: context_overflow")
    return symptom


def _symptom(severity: Severity, layer: Layer, summary: str, next_step: str) -> Symptom:
    return Symptom(
        kind=KIND, severity=severity, layer=layer, summary=summary, evidence=[], next_step=next_step
    )
