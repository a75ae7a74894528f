"""The reply was cut off, by the length limit or by a stream that broke."""

import math
from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_span
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.endings import STREAM_BROKE_OFF
from hermes_otel.hermes.lines import models
from hermes_otel.model.attributes import END_REASON, ERROR_TYPE, OUTPUT_TOKENS
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="truncated_response",
    severity="alert",
    layer="environment",
    next_step="Look for a proxy or provider timeout between Hermes and the model.",
)
_CONTINUATIONS = 3  # Hermes asks for the rest this often, then returns with no end line
_SMALLEST_LIMIT, _ROUND_LIMIT = 256, 1024
_ONE_DROP_S = 1  # a drop can leave several lines


class State(SavedState):
    drops: dict[str, Streak] = {}  # by turn: streams dropped since its last whole answer


class TruncatedResponse(Rule):
    name = "truncated_response"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._dropped, models.StreamDropped),
            **on(self._answered, models.LlmCall),
        }

    def on_turn(self, turn: Turn) -> None:
        span = turn.span
        streak = self.state.drops.pop(span.span_id, None)
        drops = streak.count if streak else 0
        proven = span.attributes.get(ERROR_TYPE) == KIND.name
        if span.status == "unfinished":
            proven, drops = drops >= _CONTINUATIONS, drops * (drops >= _CONTINUATIONS)
        elif span.status != "ok" and not proven:
            drops = 0  # it was stopped, or it failed for a reason that is told elsewhere
        if drops or span.attributes.get(END_REASON) == STREAM_BROKE_OFF:
            draft = Draft(
                KIND,
                "The model's stream broke off, so the reply is only a fragment.",
                [f"streams dropped at the end of the turn: {max(drops, 1)}"],
                severity="alert" if proven else "suspect",
            )
        elif proven or (span.status != "ok" and _ends_on_full_answers(turn)):
            draft = Draft(
                KIND,
                "The reply hit the length limit and was cut off.",
                [f"model calls in this turn: {len(turn.model_calls)}"],
                severity="alert" if proven else "suspect",
                layer="model",
                next_step="Raise model.max_tokens in Hermes' config.yaml, or ask for less at once.",
            )
        else:
            return
        if turn.origin != "background_review":
            self.findings.report(draft, at_span(span))

    def _dropped(self, event: LogEvent, place: Place | None) -> None:
        if place is None or place.span_id is None:
            return
        streak = self.state.drops.get(place.span_id)
        if streak is None or event.ts - streak.last_ts > _ONE_DROP_S:
            extend(self.state.drops, place.span_id, event, within_s=math.inf)

    def _answered(self, event: LogEvent, place: Place | None) -> None:
        if self.state.drops and place is not None:
            self.state.drops.pop(place.span_id or "", None)


def _ends_on_full_answers(turn: Turn) -> bool:
    """All that the log shows of a cut-off reply: no end line, and a telling number of tokens."""
    if END_REASON in turn.span.attributes:
        return False
    tools_ts = max((tool.ts for tool in turn.tools), default=0.0)
    lengths = [c.attributes.get(OUTPUT_TOKENS) for c in turn.model_calls if c.end_ts > tools_ts]
    tokens = lengths[-1] if lengths else None
    if not isinstance(tokens, int) or tokens < _SMALLEST_LIMIT:
        return False
    return tokens % _ROUND_LIMIT == 0 or lengths[-2:] == [tokens, tokens]
