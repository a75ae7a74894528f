"""A message got no reply: the send failed, was never tried, or no answer was ever made."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.detect.causes import NO_ANSWER
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import (
    messages,
)
from hermes_otel.hermes.outcomes import provider_reason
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
    layer="environment",
    next_step="Check the network and the bot's access to that chat, then send the reply again.",
    caused_by=NO_ANSWER,
    caused_during=("gateway_down", "platform_down"),
)
_SENDING_S, _REFUSAL_S = 180, 30
_RETRY_LINE_S = 10
_NO_ANSWER = "Read errors.log at that time, and tell the sender to ask again."


class LastTurn(Struct, array_like=True):
    end_ts: float
    interrupted: bool


class State(SavedState):
    turns: dict[str, LastTurn] = {}  # by session, until its message has been judged
    sending_ts: dict[str, float] = {}  # by platform: its last first attempt
    ready_ts: float = 0.0  # when a reply was last ready
    withdrawn_ts: float = 0.0  # when a user last stopped or replaced a request
    textless_ts: float = 0.0  # attachments and silence on purpose have no "Sending" line


class ReplyUndelivered(Rule):
    name = "reply_undelivered"
    kinds = (KIND,)
    depends_on = (messages.MessageIn, messages.MessageReady, messages.SendAttempt)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._ready, messages.MessageReady),
            **on(self._sending, messages.SendAttempt),
            **on(self._delayed, messages.SendDelayed),
            **on(self._attachment_lost, messages.AttachmentLost),
            **on(self._send_raised, messages.SendError),
            **on(self._retrying, messages.SendRetry),
            **on(self._send_failed, messages.SendFailed, messages.QueuedReplyLost),
            **on(self._crashed, messages.MessageError),
            **on(self._dropped, messages.MessageDropped),
            **on(self._withdrawn, messages.MessageWithdrawn),
            **on(self._not_sent_as_text, messages.AttachmentSending, messages.SendSuppressed),
        }

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        if span.parent_id and span.session_id and turn.origin in ("user", "notification"):
            remember(
                self.state.turns, span.session_id, LastTurn(span.end_ts, span.status == "cancelled")
            )

    def on_span(self, span: Span) -> None:
        if span.kind != "message":
            return
        turn = self.state.turns.pop(span.session_id or "", None)
        excused = (
            turn is not None and turn.interrupted
        ) or self.state.withdrawn_ts >= span.start_ts
        if span.status == "unfinished" and not excused and not self.blind:
            meant = self.history.stopped_on_purpose or self.history.resumed_ts > span.start_ts
            draft = _unanswered(span, "was never answered", "suspect" if meant else "alert")
            if self.findings.has(KIND, span.span_id):
                draft.severity = "alert"
            self.findings.cancel(KIND, span.span_id)
            self.findings.report(draft, at_span(span))
            return
        self.findings.end(KIND, span.span_id, span.end_ts)
        chars = span.attributes.get(RESPONSE_CHARS)
        unsent = chars is not None and DELIVERY not in span.attributes
        if unsent and not excused and self.state.textless_ts < span.start_ts:
            what = "got a reply that was never sent" if chars else "was closed with no reply"
            draft = _unanswered(span, what, "suspect" if chars else "alert")
            draft.evidence = [f"characters in the reply: {chars}", "no send was logged"]
            self.findings.report(draft, at_span(span))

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
            excused = turn.interrupted or self.state.withdrawn_ts >= span.start_ts
            if moment.now - since > self.limits.reply_within and not excused:
                limit = format_duration(self.limits.reply_within)
                draft = _unanswered(span, f"has waited over {limit} for a reply", "alert")
                where = at_span(span)
                where.ts = span.start_ts
                self.findings.begin(span.span_id, draft, where)

    def _sending(self, event: messages.SendAttempt, place: Place | None) -> None:
        remember(self.state.sending_ts, event.adapter, event.ts)

    def _ready(self, event: LogEvent, place: Place | None) -> None:
        self.state.ready_ts = event.ts

    def _delayed(self, event: messages.SendDelayed, place: Place | None) -> None:
        wait_s = event.seconds
        if wait_s > self.limits.reply_within:
            summary = f"A reply is held back for {format_duration(wait_s)} by flood control."
            self._suspect(summary, "Wait, and have the bot send less often.", event)

    def _attachment_lost(self, event: messages.AttachmentLost, place: Place | None) -> None:
        summary = "A file that belonged to a reply was not sent."
        next_step = "Check the file's size, and that it lies in a folder that Hermes may send from."
        self._suspect(summary, next_step, event)

    def _suspect(self, summary: str, next_step: str, event: messages.SendTrouble) -> None:
        if event.ts - self.state.ready_ts < _SENDING_S:  # else it was a job's output, or a notice
            draft, where = _unsent(event, None)
            draft.severity, draft.summary, draft.next_step = "suspect", summary, next_step
            where.key, where.session_id = f"reply {self.state.ready_ts:.0f}", None
            self.findings.report(draft, where)

    def _send_raised(self, event: messages.SendError, place: Place | None) -> None:
        """An adapter's error that no retry follows, as after a timeout: it may have arrived."""
        adapter, timed_out = event.adapter, provider_reason(event.message) == "timeout"
        within_s = _SENDING_S if timed_out else _REFUSAL_S  # later, it is of some other message
        if event.ts - self.state.sending_ts.get(adapter, 0.0) < within_s:
            draft, where = _unsent(event, place)
            draft.severity, due_ts = "suspect", event.ts + _RETRY_LINE_S
            self.findings.begin(adapter, draft, where, due_ts=due_ts, condition=False)

    def _retrying(self, event: messages.SendRetry, place: Place | None) -> None:
        self.state.sending_ts.pop(event.adapter, None)
        self.findings.cancel(KIND, event.adapter)

    def _send_failed(self, event: messages.SendTrouble, place: Place | None) -> None:
        self.findings.cancel(KIND, event.adapter)
        self.findings.report(*_unsent(event, place))

    def _crashed(self, event: LogEvent, place: Place | None) -> None:
        draft = _lost(
            "An error in the gateway left a message without a proper reply.", "agent_error"
        )
        # The last line of a traceback names the exception.
        draft.quotes = [f"error: {event.message.rstrip().rpartition(chr(10))[2]}"]
        self.findings.report(draft, at_line(event, place))

    def _dropped(self, event: LogEvent, place: Place | None) -> None:
        draft = _lost("The gateway dropped a message because its queue was full.", "queue_full")
        self.findings.report(draft, Location(event.stamp, event.ts))

    def _withdrawn(self, event: LogEvent, place: Place | None) -> None:
        self.state.withdrawn_ts = event.ts

    def _not_sent_as_text(self, event: LogEvent, place: Place | None) -> None:
        if place is None or isinstance(event, messages.AttachmentSending):
            self.state.textless_ts = event.ts


def _unsent(event: messages.SendTrouble, place: Place | None) -> tuple[Draft, Location]:
    platform, error = event.adapter.lower() or None, event.error
    reason = provider_reason(error)
    draft = Draft(
        KIND,
        f"A finished reply could not be sent{f' on {platform}' if platform else ''}.",
        [f"reason: {'delivery_failed' if reason == 'provider_error' else reason}"],
        quotes=[f"error: {error}"],
        subject=platform,
    )
    return draft, at_line(event, place, platform)


def _unanswered(span: Span, what: str, severity: Severity) -> Draft:
    platform = str(span.attributes.get(PLATFORM))
    draft = _lost(f"A message on {platform} {what}.", "no_reply")
    draft.severity, draft.subject = severity, platform
    return draft


def _lost(summary: str, reason: str) -> Draft:
    return Draft(KIND, summary, [f"reason: {reason}"], layer="harness", next_step=_NO_ANSWER)
