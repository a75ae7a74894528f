"""A message got no reply: the send failed, was never tried, or no answer was ever made."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.detect.scene import Scene, at_line, at_span
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Watcher, remember
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.attributes import DELIVERY, PLATFORM, RESPONSE_CHARS
from hermes_otel.model.durations import format_duration
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = "reply_undelivered"
_SENDING_S, _REFUSAL_S = 180, 30
_RETRY_LINE_S = 10
_NO_ANSWER = "Read errors.log at that time, and tell the sender to ask again."


class LastTurn(Struct, array_like=True):
    end_ts: float
    interrupted: bool


class ReplyUndelivered(Watcher):
    turns: dict[str, LastTurn] = {}  # by session, until its message has been judged
    sending_ts: dict[str, float] = {}  # by platform: its last first attempt
    ready_ts: float = 0.0  # when a reply was last ready
    withdrawn_ts: float = 0.0  # when a user last stopped or replaced a request
    textless_ts: float = 0.0  # attachments and silence on purpose have no "Sending" line

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            "message_ready": self._ready,
            "send_attempt": self._sending,
            "send_delayed": self._delayed,
            "attachment_lost": self._attachment_lost,
            "send_error": self._send_raised,
            "send_retry": self._retrying,
            "send_failed": self._send_failed,
            "queued_reply_lost": self._send_failed,
            "message_error": self._crashed,
            "message_dropped": self._dropped,
            "message_withdrawn": self._withdrawn,
            "attachment_sending": self._not_sent_as_text,
            "send_suppressed": self._not_sent_as_text,
        }

    def on_turn(self, turn: Turn, context: Context) -> None:
        span = turn.span
        if span.parent_id and span.session_id and turn.origin in ("user", "notification"):
            remember(self.turns, span.session_id, LastTurn(span.end_ts, span.status == "cancelled"))

    def on_span(self, span: Span, context: Context) -> None:
        if span.kind != "message":
            return
        turn = self.turns.pop(span.session_id or "", None)
        excused = (turn is not None and turn.interrupted) or self.withdrawn_ts >= span.start_ts
        if span.status == "unfinished" and not excused and not context.blind:
            meant = (
                context.timeline.stopped_on_purpose or context.timeline.resumed_ts > span.start_ts
            )
            symptom = _unanswered(span, "was never answered", "suspect" if meant else "alert")
            if context.book.has(KIND, span.span_id):
                symptom.severity = "alert"
            context.book.forget(KIND, span.span_id)
            context.book.report(symptom, at_span(span))
            return
        context.book.end(KIND, span.span_id, span.end_ts)
        chars = span.attributes.get(RESPONSE_CHARS)
        unsent = chars is not None and DELIVERY not in span.attributes
        if unsent and not excused and self.textless_ts < span.start_ts:
            what = "got a reply that was never sent" if chars else "was closed with no reply"
            symptom = _unanswered(span, what, "suspect" if chars else "alert")
            symptom.evidence = [f"characters in the reply: {chars}", "no send was logged"]
            context.book.report(symptom, at_span(span))

    def on_clock(self, moment: Moment, status: HomeStatus, context: Context) -> None:
        if context.blind or context.timeline.stopped_on_purpose:
            return
        # While a turn is under way on that platform, it is the turn that is judged.
        busy = {turn.span.attributes.get(PLATFORM) for turn in moment.open_turns}
        for span in moment.open_spans:
            waiting = span.kind == "message" and RESPONSE_CHARS not in span.attributes
            if not waiting or span.attributes.get(PLATFORM) in busy:
                continue
            turn = self.turns.get(span.session_id or "", LastTurn(0.0, False))
            since = max(span.start_ts, turn.end_ts, context.timeline.woke_ts)
            excused = turn.interrupted or self.withdrawn_ts >= span.start_ts
            if moment.now - since > context.limits.reply_within and not excused:
                limit = format_duration(context.limits.reply_within)
                symptom = _unanswered(span, f"has waited over {limit} for a reply", "alert")
                scene = at_span(span)
                scene.ts = span.start_ts
                context.book.begin(span.span_id, symptom, scene)

    def _sending(self, event: LogEvent, place: Place | None, context: Context) -> None:
        remember(self.sending_ts, event.fields["adapter"], event.ts)

    def _ready(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.ready_ts = event.ts

    def _delayed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        wait_s = float(event.fields["seconds"])
        if wait_s > context.limits.reply_within:
            summary = f"A reply is held back for {format_duration(wait_s)} by flood control."
            self._suspect(summary, "Wait, and have the bot send less often.", event, context)

    def _attachment_lost(self, event: LogEvent, place: Place | None, context: Context) -> None:
        summary = "A file that belonged to a reply was not sent."
        next_step = "Check the file's size, and that it lies in a folder that Hermes may send from."
        self._suspect(summary, next_step, event, context)

    def _suspect(self, summary: str, next_step: str, event: LogEvent, context: Context) -> None:
        if event.ts - self.ready_ts < _SENDING_S:  # else it was a job's output, or a notice
            symptom, scene = _unsent(event, None)
            symptom.severity, symptom.summary, symptom.next_step = "suspect", summary, next_step
            scene.key, scene.session_id = f"reply {self.ready_ts:.0f}", None
            context.book.report(symptom, scene)

    def _send_raised(self, event: LogEvent, place: Place | None, context: Context) -> None:
        """An adapter's error that no retry follows, as after a timeout: it may have arrived."""
        adapter, timed_out = event.fields["adapter"], provider_reason(event.message) == "timeout"
        within_s = _SENDING_S if timed_out else _REFUSAL_S  # later, it is of some other message
        if event.ts - self.sending_ts.get(adapter, 0.0) < within_s:
            symptom, scene = _unsent(event, place)
            symptom.severity, due_ts = "suspect", event.ts + _RETRY_LINE_S
            context.book.begin(adapter, symptom, scene, due_ts=due_ts, condition=False)

    def _retrying(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.sending_ts.pop(event.fields["adapter"], None)
        context.book.forget(KIND, event.fields["adapter"])

    def _send_failed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        context.book.forget(KIND, event.fields.get("adapter", ""))
        context.book.report(*_unsent(event, place))

    def _crashed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        symptom = _lost(
            "An error in the gateway left a message without a proper reply.", "agent_error"
        )
        # The last line of a traceback names the exception.
        symptom.quotes = [f"error: {event.message.rstrip().rpartition(chr(10))[2]}"]
        context.book.report(symptom, at_line(event, place))

    def _dropped(self, event: LogEvent, place: Place | None, context: Context) -> None:
        symptom = _lost("The gateway dropped a message because its queue was full.", "queue_full")
        context.book.report(symptom, Scene(event.stamp, event.ts))

    def _withdrawn(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.withdrawn_ts = event.ts

    def _not_sent_as_text(self, event: LogEvent, place: Place | None, context: Context) -> None:
        if place is None or event.kind == "attachment_sending":
            self.textless_ts = event.ts


def _unsent(event: LogEvent, place: Place | None) -> tuple[Symptom, Scene]:
    platform, error = event.fields.get("adapter", "").lower() or None, event.fields["error"]
    reason = provider_reason(error)
    symptom = Symptom(
        kind=KIND,
        severity="alert",
        layer="environment",
        summary=f"A finished reply could not be sent{f' on {platform}' if platform else ''}.",
        evidence=[f"reason: {'delivery_failed' if reason == 'provider_error' else reason}"],
        next_step="Check the network and the bot's access to that chat, then send the reply again.",
        quotes=[f"error: {error}"],
        subject=platform,
    )
    return symptom, at_line(event, place, platform)


def _unanswered(span: Span, what: str, severity: Severity) -> Symptom:
    platform = str(span.attributes.get(PLATFORM))
    symptom = _lost(f"A message on {platform} {what}.", "no_reply")
    symptom.severity, symptom.subject = severity, platform
    return symptom


def _lost(summary: str, reason: str) -> Symptom:
    return Symptom(
        kind=KIND,
        severity="alert",
        layer="harness",
        summary=summary,
        evidence=[f"reason: {reason}"],
        next_step=_NO_ANSWER,
    )
