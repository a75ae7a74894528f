"""Compression failed, or dropped history."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span, in_trace
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import compression, models
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.attributes import ERROR_TYPE
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Layer, Severity
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="context_lost",
    severity="alert",
    layer="harness",
    next_step="Start a new session with /new, and check the model's context length.",
)
_ONE_COMPRESSION_S = 60
_FUTILE_TRIES = 3
_WORTHWHILE = 0.9  # of the tokens left; Hermes draws the same line
_FIX_SUMMARISER = "Check the compression model (auxiliary.compression), and restate what matters."


class State(SavedState):
    unsummarised: Location | None = None  # a summary has just failed
    # Not by session, since compressing can change a session's id.
    futile: dict[str, Streak] = {}  # attempts since the last that saved anything
    tokens_before: int = 0


class ContextLost(Rule):
    name = "context_lost"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._summary_failed, compression.SummaryFailed),
            **on(self._started, compression.CompressionStart),
            **on(self._compressed, compression.CompressionDone),
            **on(self._stuck, compression.CompressionStuck),
            **on(self._gave_up, compression.CompressionGaveUp),
            **on(self._overflowed, models.ContextOverflow),
            **on(self._wiped, compression.SessionWiped),
        }

    def on_turn(self, turn: Turn) -> None:
        reason = turn.span.attributes.get(ERROR_TYPE)
        if (
            reason in ("context_overflow", "compression_failed")
            and turn.origin != "background_review"
        ):
            self.findings.report(_overflow(str(reason)), in_trace(at_span(turn.span)))

    def _summary_failed(self, event: compression.SummaryFailed, place: Place | None) -> None:
        where = self._failed_just_now(event) or in_trace(at_line(event, place))
        self.state.unsummarised = None if event.kept else where
        error = event.error
        summary = "Compression could not summarise the conversation."
        draft = _draft("suspect", "environment", summary, _FIX_SUMMARISER)
        draft.evidence.append(f"reason: {provider_reason(error)}")
        draft.quotes = [f"log: {event.message}"]
        self.findings.report(draft, where)

    def _compressed(self, event: compression.CompressionDone, place: Place | None) -> None:
        where = self._failed_just_now(event)
        if not event.tokens or event.tokens < _WORTHWHILE * self.state.tokens_before:
            self.state.futile.clear()
        elif where is None:
            self._stuck(event, place)
        if where is not None and event.after < event.before:
            summary = "Compression dropped part of the conversation without summarising it."
            draft = _draft("alert", "environment", summary, _FIX_SUMMARISER)
            draft.evidence.append(f"messages: {event.before} before, {event.after} after")
            draft.evidence.append("the call for a summary failed")
            self.findings.report(draft, where)
            self.state.unsummarised = None

    def _failed_just_now(self, event: LogEvent) -> Location | None:
        where = self.state.unsummarised
        return where if where and event.ts - where.ts <= _ONE_COMPRESSION_S else None

    def _started(self, event: compression.CompressionStart, place: Place | None) -> None:
        self.state.tokens_before = event.tokens or 0
        if extend(self.state.futile, KIND.name, event, within_s=3600).count == _FUTILE_TRIES + 1:
            self._gave_up(event, place)

    def _stuck(self, event: LogEvent, place: Place | None) -> None:
        streak = self.state.futile.get(KIND.name)
        if streak and streak.count == _FUTILE_TRIES:
            self._gave_up(event, place)

    def _gave_up(self, event: LogEvent, place: Place | None) -> None:
        summary = "Compression no longer shrinks this conversation."
        draft = _draft("suspect", "harness", summary, KIND.next_step)
        draft.evidence.append("its last attempts failed or saved next to nothing")
        where = at_line(event, place)
        # Hermes says so again at every step.
        streak = self.state.futile.get(KIND.name)
        where.key = streak.first_stamp if streak else where.session_id or where.key
        self.findings.report(draft, where)

    def _overflowed(self, event: LogEvent, place: Place | None) -> None:
        self.findings.report(_overflow(), in_trace(at_line(event, place)))

    def _wiped(self, event: compression.SessionWiped, place: Place | None) -> None:
        summary = "The gateway wiped a conversation that it could not compress."
        draft = _draft("alert", "harness", summary, "Restate what matters in the new session.")
        draft.evidence.append("the session was reset after compression was exhausted")
        where = in_trace(at_line(event, place))
        where.session_id = event.session
        self.findings.report(draft, where)


def _overflow(reason: str = "context_overflow") -> Draft:
    summary = "The conversation outgrew the model's context and could not be compressed."
    draft = _draft("alert", "harness", summary, KIND.next_step)
    draft.evidence.append(f"reason: {reason}")
    return draft


def _draft(severity: Severity, layer: Layer, summary: str, next_step: str) -> Draft:
    return Draft(KIND, summary, [], severity=severity, layer=layer, next_step=next_step)
