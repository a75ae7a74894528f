"""A finished reply, or a part of it, could not be sent."""

from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.detect.kind import Draft
from hermes_otel.detect.location import Location, at_line, at_span
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.rules.gateway.reply_undelivered import KIND, SENDING_S
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import messages
from hermes_otel.hermes.lines.platforms import platform_of
from hermes_otel.hermes.outcomes import is_chat_gone, provider_reason
from hermes_otel.model.attributes import DELIVERY, ERROR_MESSAGE, PLATFORM
from hermes_otel.model.durations import format_duration
from hermes_otel.model.facts import Delivery, Fact
from hermes_otel.model.moment import Place
from hermes_otel.model.span import Span

_REFUSAL_S = 30
_NEXT_LINE_S = 15  # for a retry's line, or the message's span, to follow
_RETRIES_S = 170  # Hermes sends a recorded reply again after 30 s, and again after 120 more
_REDELIVERY_S = 86_400  # and once more, if the gateway restarts within this time


class Unsent(Struct):
    """A reply whose sending failed, and that Hermes may yet send again."""

    platform: str
    ts: float
    record: str = ""  # the id of Hermes' record of the delivery
    has_session: bool = True


class State(SavedState):
    unsent: dict[str, Unsent] = {}  # by the name of its finding
    sending_ts: dict[str, float] = {}  # by platform: its last first attempt
    ready_ts: float = 0.0  # when a reply was last ready
    recorded: bool = False  # Hermes records deliveries, and so retries those that fail


class ReplyUnsent(Rule):
    name = "reply_unsent"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._ready, messages.MessageReady),
            **on(self._sending, messages.SendAttempt),
            **on(self._cut_short, messages.SendCutShort),
            **on(self._delayed, messages.SendDelayed),
            **on(self._attachment_lost, messages.AttachmentLost),
            **on(self._send_raised, messages.SendRaised),
            **on(self._retrying, messages.SendRetry),
            **on(self._send_failed, messages.SendFailed, messages.QueuedReplyLost),
            **on(self._redelivered, messages.Redelivered),
        }

    def on_fact(self, fact: Fact) -> None:
        if not isinstance(fact, Delivery):
            return
        self.state.recorded = True
        if fact.state == "delivered":
            self.findings.cancel(KIND, fact.platform)
            if fact.retries and (name := self._find(fact.id, fact.platform, fact.created_ts)):
                self.findings.end(KIND, name, fact.ts)
        if fact.state not in ("failed", "abandoned"):
            return
        if name := self._find(fact.id, fact.platform, fact.created_ts):
            waiting = self.findings.has(KIND, name) and not self.findings.is_raised(KIND, name)
            if self.state.unsent[name].has_session or not (waiting and fact.session_id):
                return
            del self.state.unsent[name]  # the record says more than the line did
            self.findings.cancel(KIND, name)
        where = Location(fact.id, fact.ts, fact.session_id or None, platform=fact.platform)
        self._lost(where, fact.error, fact.id, wait_s=_NEXT_LINE_S)

    def on_span(self, span: Span) -> None:
        """A failure that only the record tells of gets its session and trace from the message."""
        if span.kind != "message" or span.attributes.get(DELIVERY) != "failed":
            return
        # Where a line has changed, the message has no session, and the record's finding does.
        if f"unsent {span.span_id}" in self.state.unsent or self._is_placed_better(span):
            return
        where, record = at_span(span), ""
        for name, one in list(self.state.unsent.items()):
            alike = one.platform == where.platform and abs(one.ts - span.end_ts) < _NEXT_LINE_S
            if alike and name == f"unsent {one.record}":
                record = self.state.unsent.pop(name).record
                self.findings.cancel(KIND, name)
                break
        self._lost(where, (span.content or {}).get(ERROR_MESSAGE, ""), record)

    def _is_placed_better(self, message: Span) -> bool:
        return not message.session_id and any(
            one.has_session and abs(one.ts - message.end_ts) < _NEXT_LINE_S
            for one in self.state.unsent.values()
            if one.record and one.platform == message.attributes.get(PLATFORM)
        )

    def _lost(self, where: Location, error: str, record: str = "", wait_s: float = 0) -> None:
        platform, name = where.platform or "", f"unsent {where.key}"
        remember(
            self.state.unsent, name, Unsent(platform, where.ts, record, bool(where.session_id))
        )
        self.findings.cancel(KIND, platform)
        self.state.sending_ts.pop(platform, None)  # the next error is of the notice to the user
        if self.state.recorded and not is_chat_gone(error):
            flooded = provider_reason(error) == "rate_limit"  # then it waits as long as it is told
            wait_s = self.limits.reply_within if flooded else _RETRIES_S
        self.findings.begin(
            name,
            _draft(platform, error),
            where,
            due_ts=where.ts + wait_s,
            expires_ts=where.ts + _REDELIVERY_S,
            condition=False,
        )

    def _find(self, record: str, platform: str, created_ts: float | None = None) -> str | None:
        """The finding that a record is about. The line of a failure does not name its record."""
        for name, one in self.state.unsent.items():
            if one.record == record:
                return name
        for name, one in reversed(self.state.unsent.items()):
            in_time = created_ts is None or 0 <= one.ts - created_ts <= SENDING_S
            if not one.record and one.platform == platform and in_time:
                one.record = record
                return name
        return None

    def _send_failed(self, event: messages.SendTrouble, place: Place | None) -> None:
        where = _locate(event, place)
        wait_s = 0 if where.session_id or not self.state.recorded else _NEXT_LINE_S
        self._lost(where, event.error, wait_s=wait_s)

    def _redelivered(self, event: messages.Redelivered, place: Place | None) -> None:
        if name := self._find(event.obligation, event.platform):
            self.findings.end(KIND, name, event.ts)

    def _ready(self, event: messages.MessageReady, place: Place | None) -> None:
        self.state.ready_ts = event.ts
        self.state.recorded |= bool(event.key)  # every release that logs the key keeps records

    def _sending(self, event: messages.SendAttempt, place: Place | None) -> None:
        platform = platform_of(event.adapter)
        remember(self.state.sending_ts, platform, event.ts)
        self.findings.cancel(KIND, f"{platform} tail")  # the whole reply is being sent instead

    def _cut_short(self, event: messages.SendCutShort, place: Place | None) -> None:
        where = _locate(event, place)
        platform = where.platform or ""
        if event.resumed:  # the rest is sent by other means, which log only a failure
            remember(self.state.sending_ts, platform, event.ts)
            return
        draft = _draft(platform, event.error)
        draft.summary = f"Only the start of a long reply was sent on {platform}."
        due_ts = event.ts + _NEXT_LINE_S
        self.findings.begin(f"{platform} tail", draft, where, due_ts=due_ts, condition=False)

    def _delayed(self, event: messages.SendDelayed, place: Place | None) -> None:
        if event.seconds > self.limits.reply_within:
            summary = f"A reply is held back for {format_duration(event.seconds)} by flood control."
            self._suspect(summary, "Wait, and have the bot send less often.", event)

    def _attachment_lost(self, event: messages.AttachmentLost, place: Place | None) -> None:
        summary = "A file that belonged to a reply was not sent."
        next_step = "Check the file's size, and that it lies in a folder that Hermes may send from."
        self._suspect(summary, next_step, event)

    def _suspect(self, summary: str, next_step: str, event: messages.SendTrouble) -> None:
        if event.ts - self.state.ready_ts < SENDING_S:  # else it was a job's output, or a notice
            where = _locate(event, None)
            where.key, where.session_id = f"reply {self.state.ready_ts:.0f}", None
            draft = _draft(where.platform, event.error)
            draft.severity, draft.summary, draft.next_step = "suspect", summary, next_step
            self.findings.report(draft, where)

    def _send_raised(self, event: messages.SendRaised, place: Place | None) -> None:
        """An adapter's error that no retry follows, as after a timeout: it may have arrived."""
        platform = platform_of(event.adapter)
        # Later than this, it is of some other message.
        within_s = SENDING_S if provider_reason(event.message) == "timeout" else _REFUSAL_S
        if event.ts - self.state.sending_ts.get(platform, 0.0) < within_s:
            draft, due_ts = _draft(platform, event.error), event.ts + _NEXT_LINE_S
            draft.severity = "suspect"
            where = _locate(event, place)
            self.findings.begin(platform, draft, where, due_ts=due_ts, condition=False)

    def _retrying(self, event: messages.SendRetry, place: Place | None) -> None:
        self.state.sending_ts.pop(platform_of(event.adapter), None)
        self.findings.cancel(KIND, platform_of(event.adapter))


def _locate(event: messages.SendTrouble, place: Place | None) -> Location:
    return at_line(event, place, platform_of(event.adapter) or None)


def _draft(platform: str | None, error: str) -> Draft:
    return Draft(
        KIND,
        f"A finished reply could not be sent{f' on {platform}' if platform else ''}.",
        [f"reason: {provider_reason(error, 'delivery_failed')}"],
        layer="environment",
        next_step="Check the network and the bot's access to that chat, then send the reply again.",
        quotes=[error and f"error: {error}"],
        subject=platform or None,
    )
