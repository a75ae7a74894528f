"""Model calls failed for good."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span, in_trace, text_of
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron, messages, models, turns
from hermes_otel.hermes.outcomes import http_status, provider_reason
from hermes_otel.model import attributes
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="provider_failure",
    severity="alert",
    layer="environment",
    next_step="Read its error, and check its status page.",
    caused_by=("turn_stalled",),
)
_ENDLESS_TRIES, _ENDLESS_S = 6, 300
_FALLBACK_S = 30  # for the gateway to find a fallback when it cannot sign in
_STAND_IN_S = 120  # for another credential to answer
_AFTER_REPLY_S = 60  # background work follows a reply within this time
_SAME_FAILURE_S = 15  # between a failure's line and its request dump

# By reason: what the provider did, and what to do about it.
REASONS = {
    "auth": ("refused the credentials", "Renew the key or sign in again: `hermes model`."),
    "billing": ("wants payment", "Top up the account, or choose another provider."),
    "rate_limit": ("kept rate-limiting", "Check the plan's quota, or set a fallback model."),
    "not_found": ("does not know the model", "Check the model's name and the base URL."),
    "bad_request": ("rejected the request", "Read its error; a new session often gets past it."),
    "content_filter": ("declined to answer", "Reword the request, or use another model."),
    "invalid_response": ("sent unusable answers", "Check that the endpoint speaks the chosen API."),
    "server_error": ("kept failing", "Check its status page, or set a fallback model."),
    "connection": ("could not be reached", "Check the network, and that the endpoint is up."),
    "timeout": ("kept timing out", "Check the endpoint's load, or raise Hermes' timeout."),
    "provider_error": ("failed", "Read its error, and check its status page."),
}


class State(SavedState):
    failing: dict[str, Streak] = {}  # by turn: failed attempts since its last answer
    model: str | None = None  # of the latest turn, for failures whose line names none
    replied_ts: float = 0.0  # when the gateway last had a reply, unless a message has come since
    told_ts: dict[str, float] = {}  # by session, or by stamp where that is not known


class ProviderFailure(Rule):
    name = "provider_failure"
    kinds = (KIND,)
    depends_on = ("session_tag",)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._started, turns.TurnStart),
            **on(self._note_reply, messages.MessageIn, messages.MessageReady, cron.CronStart),
            **on(self._sign_in_failed, models.SignInFailed),
            **on(self._login_lost, models.LoginLost),
            **on(self._failed, models.LlmFailed),
            **on(self._answered, models.LlmCall),
            **on(self._gave_up, models.LlmGaveUp),
            **on(self._unusable, models.ProviderUnusable),
            **on(self._replaced, models.ProviderReplaced),
        }

    def on_turn(self, turn: Turn) -> None:
        self.state.failing.pop(turn.span.span_id, None)
        reason = turn.span.attributes.get(attributes.ERROR_TYPE)
        if not isinstance(reason, str) or reason not in REASONS:
            return
        failed = [call for call in turn.model_calls if call.status == "error"]
        if reason == "timeout" and not failed:
            return  # the gateway gave up on a stalled turn
        if self._is_told(turn):
            return
        self.findings.cancel(KIND, "login")
        last = failed[-1] if failed else turn.span
        error = (last.content or turn.span.content or {}).get(attributes.ERROR_MESSAGE, "")
        draft = _draft(reason, text_of(last, attributes.HTTP_STATUS), error)
        draft.evidence.append(f"failed attempts: {len(failed)}")
        draft.subject = text_of(last, attributes.MODEL) or text_of(turn.span, attributes.MODEL)
        if provider := text_of(last, attributes.PROVIDER):
            draft.evidence.append(f"provider: {provider}")
        if turn.origin == "background_review":
            _in_background(draft)
        where = at_span(turn.span)
        where.model = draft.subject
        self.findings.report(draft, where)

    def _is_told(self, turn: Turn) -> bool:
        """A request dump tells again of a failure that the log has shown."""
        span, told = turn.span, self.state.told_ts
        session = span.session_id or ""
        if not turn.logged:
            same = (ts for name, ts in told.items() if name == session or name.startswith("line "))
            return any(abs(span.end_ts - ts) <= _SAME_FAILURE_S for ts in same)
        remember(told, session, span.end_ts)
        return False

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        for turn in moment.open_turns:
            streak = self.state.failing.get(turn.span.span_id)
            if turn.origin == "background_review":
                continue
            if streak and streak.count >= _ENDLESS_TRIES and streak.seconds >= _ENDLESS_S:
                draft = _draft("provider_error", None, "")
                draft.severity = "suspect"
                draft.summary = "The model provider keeps failing, and a turn is still retrying."
                draft.evidence = [f"failed attempts in a row: {streak.count}"]
                draft.subject = text_of(turn.span, attributes.MODEL)
                self.findings.report(draft, at_span(turn.span))

    def _failed(self, event: LogEvent, place: Place | None) -> None:
        if place is not None and place.span_id is not None:
            extend(self.state.failing, place.span_id, event, within_s=3600)

    def _answered(self, event: LogEvent, place: Place | None) -> None:
        self.findings.cancel(KIND, "login")
        if self.state.failing and place is not None:
            self.state.failing.pop(place.span_id or "", None)

    def _gave_up(self, event: models.LlmGaveUp, place: Place | None) -> None:
        if place is not None:  # its turn will tell
            return
        remember(self.state.told_ts, f"line {event.stamp}", event.ts)
        draft = _from_error(event.error, self.state.model)
        if event.ts - self.state.replied_ts <= _AFTER_REPLY_S:
            _in_background(draft)
        self.findings.report(draft, at_line(event, place))

    def _started(self, event: turns.TurnStart, place: Place | None) -> None:
        self.state.model = event.model or None

    def _note_reply(self, event: LogEvent, place: Place | None) -> None:
        self.state.replied_ts = event.ts if isinstance(event, messages.MessageReady) else 0.0

    def _sign_in_failed(self, event: models.SignInFailed, place: Place | None) -> None:
        self._replaced(event, place)
        draft = _from_error(event.error, self.state.model)
        draft.summary = (
            "The gateway could not sign in to its model provider, so a message got no answer."
        )
        where = at_line(event, place or Place(None, None, None))
        where.model = draft.subject
        self.findings.report(draft, in_trace(where))

    def _login_lost(self, event: models.LoginLost, place: Place | None) -> None:
        draft = _draft("auth", None, event.error)
        draft.severity, draft.subject = "suspect", self.state.model
        draft.summary = "A provider's login can no longer be renewed."
        where, due_ts = Location(event.stamp, event.ts), event.ts + _STAND_IN_S
        self.findings.begin("login", draft, where, due_ts=due_ts, condition=False)

    def _unusable(self, event: models.ProviderUnusable, place: Place | None) -> None:
        draft, due_ts = _from_error(event.error, self.state.model), event.ts + _FALLBACK_S
        where = at_line(event, place)
        where.session_id = None  # no turn has begun, so the line's tag is a stale one
        self.findings.begin("sign-in", draft, where, due_ts=due_ts, condition=False)

    def _replaced(self, event: LogEvent, place: Place | None) -> None:
        self.findings.cancel(KIND, "sign-in")
        self.findings.cancel(KIND, "login")


def _in_background(draft: Draft) -> None:
    draft.severity = "notice"
    draft.summary = "A model call of Hermes' own background work failed. No user was waiting."


def _from_error(error: str, model: str | None) -> Draft:
    reason = provider_reason(error)
    draft = _draft(reason if reason in REASONS else "provider_error", http_status(error), error)
    draft.subject = model
    return draft


def _draft(reason: str, status: object, error: str) -> Draft:
    what, next_step = REASONS[reason]
    return Draft(
        KIND,
        f"The model provider {what}, and the turn got no answer.",
        [f"reason: {reason}" + (f" (HTTP {status})" if status else "")],
        next_step=next_step,
        quotes=[error and f"error: {error}"],
    )
