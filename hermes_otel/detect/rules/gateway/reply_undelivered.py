"""A message got no reply: no answer was ever made, or nothing tried to send it."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from hermes_otel.detect.causes import NO_ANSWER
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import messages, turns
from hermes_otel.hermes.lines.platforms import platform_of
from hermes_otel.model.attributes import DELIVERY, PLATFORM, RESPONSE_CHARS
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="reply_undelivered",
    severity="alert",
    layer="harness",
    next_step="Read errors.log at that time, and tell the sender to ask again.",
    caused_by=NO_ANSWER,
    caused_during=("gateway_down", "platform_down"),
)
SENDING_S = 180  # from a reply being ready to its sending, at most
RESUMING_S = 120  # from Hermes saying that it resumes sessions to their turns' start
RESUMED_S = 6 * 3600  # to their end


class LastTurn(Struct, array_like=True):
    end_ts: float
    interrupted: bool


class State(SavedState):
    turns: dict[str, LastTurn] = {}  # by session, until its message has been judged
    withdrawn_ts: float = 0.0  # when a user last stopped or replaced a request
    textless_ts: float = 0.0  # attachments and silence on purpose have no "Sending" line
    resumed_ts: float = 0.0  # when Hermes last took up the turns that a restart had cut off


def _drop_sending(state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if key not in ("sending_ts", "ready_ts")}


class ReplyUndelivered(Rule):
    name = "reply_undelivered"
    kinds = (KIND,)
    depends_on = (messages.MessageIn, messages.MessageReady, messages.SendAttempt, turns.TurnStart)
    state: State
    migrations = (_drop_sending,)

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._sending, messages.SendAttempt),
            **on(self._crashed, messages.MessageError),
            **on(self._dropped, messages.MessageDropped),
            **on(self._withdrawn, messages.MessageWithdrawn),
            **on(self._resuming, messages.SessionsResumed),
            **on(self._not_sent_as_text, messages.AttachmentSending, messages.SendSuppressed),
        }

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        if not span.session_id or turn.origin not in ("user", "notification"):
            return
        if span.parent_id:
            last = LastTurn(span.end_ts, span.status == "cancelled")
            remember(self.state.turns, span.session_id, last)
        if span.status == "ok" and 0 <= span.start_ts - self.state.resumed_ts <= RESUMING_S:
            self.findings.end(KIND, f"cut off {span.session_id}", span.end_ts)

    def on_span(self, span: Span) -> None:
        if span.kind != "message":
            return
        turn = self.state.turns.pop(span.session_id or "", None)
        excused = self._is_excused(span, turn)
        if span.status == "unfinished" and not excused and not self.blind:
            self._never_answered(span)
            return
        self.findings.end(KIND, span.span_id, span.end_ts)
        chars = span.attributes.get(RESPONSE_CHARS)
        unsent = chars is not None and DELIVERY not in span.attributes
        if unsent and not excused and self.state.textless_ts < span.start_ts:
            what = "got a reply that was never sent" if chars else "was closed with no reply"
            draft, where = _unanswered(span, what, "suspect" if chars else "alert"), at_span(span)
            draft.evidence = [f"characters in the reply: {chars}", "no send was logged"]
            # Under a standing goal, Hermes judges a reply before sending it.
            name, due_ts = f"late {where.platform} {span.span_id}", span.end_ts + SENDING_S
            self.findings.begin(name, draft, where, due_ts=due_ts * bool(chars), condition=False)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        if self.blind or self.history.stopped_on_purpose:
            return
        # While a turn is under way on that platform, it is the turn that is judged.
        busy = {turn.span.attributes.get(PLATFORM) for turn in moment.open_turns}
        for span in moment.open_spans:
            waiting = span.kind == "message" and RESPONSE_CHARS not in span.attributes
            if not waiting or span.attributes.get(PLATFORM) in busy:
                continue
            turn = self.state.turns.get(span.session_id or "", LastTurn(0.0, False))
            since = max(span.start_ts, turn.end_ts, self.history.woke_ts)
            if moment.now - since > self.limits.reply_within and not self._is_excused(span, turn):
                limit = format_duration(self.limits.reply_within)
                draft = _unanswered(span, f"has waited over {limit} for a reply", "alert")
                where = at_span(span)
                where.ts = span.start_ts
                self.findings.begin(span.span_id, draft, where)

    def _is_excused(self, message: Span, turn: LastTurn | None) -> bool:
        return (
            turn is not None and turn.interrupted
        ) or self.state.withdrawn_ts >= message.start_ts

    def _never_answered(self, span: Span) -> None:
        meant = self.history.stopped_on_purpose or self.history.resumed_ts > span.start_ts
        doubtful = meant and not self.findings.has(KIND, span.span_id)
        draft = _unanswered(span, "was never answered", "suspect" if doubtful else "alert")
        name = f"cut off {span.session_id or span.span_id}"
        self.findings.cancel(KIND, span.span_id)
        self.findings.cancel(KIND, name)
        expires_ts = self.findings.now + RESUMED_S
        self.findings.begin(name, draft, at_span(span), expires_ts=expires_ts, condition=False)

    def _sending(self, event: messages.SendAttempt, place: Place | None) -> None:
        if place is None:  # its message has been closed
            late = f"late {platform_of(event.adapter)} "
            for name in [name for name in self.findings.names(KIND) if name.startswith(late)][:1]:
                self.findings.cancel(KIND, name)

    def _crashed(self, event: LogEvent, place: Place | None) -> None:
        summary = "An error in the gateway left a message without a proper reply."
        draft = Draft(KIND, summary, ["reason: agent_error"], subject="gateway", stated=True)
        # The last line of a traceback names the exception.
        draft.quotes = [f"error: {event.message.rstrip().rpartition(chr(10))[2]}"]
        self.findings.report(draft, at_line(event, place))

    def _dropped(self, event: messages.MessageDropped, place: Place | None) -> None:
        draft = Draft(KIND, "The gateway dropped a message without answering it.", [], stated=True)
        draft.evidence = ["reason: queue_full" if event.queue_full else "reason: no_reply"]
        draft.severity = "suspect" if event.perhaps_old else "alert"
        draft.quotes, draft.subject = [f"log: {event.message}"], "gateway"
        self.findings.report(draft, Location(event.stamp, event.ts))

    def _withdrawn(self, event: LogEvent, place: Place | None) -> None:
        self.state.withdrawn_ts = event.ts

    def _resuming(self, event: LogEvent, place: Place | None) -> None:
        self.state.resumed_ts = event.ts

    def _not_sent_as_text(self, event: LogEvent, place: Place | None) -> None:
        if place is None or isinstance(event, messages.AttachmentSending):
            self.state.textless_ts = event.ts


def _unanswered(span: Span, what: str, severity: Severity) -> Draft:
    platform = str(span.attributes.get(PLATFORM))
    summary = f"A message on {platform} {what}."
    return Draft(KIND, summary, ["reason: no_reply"], severity, subject=platform)
