"""What the spans of a turn's model calls and tool calls are both made from."""

from bisect import bisect_right
from operator import attrgetter

from msgspec import Struct

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.ids import own_span_id, span_id
from hermes_otel.assemble.join.pairing import pair
from hermes_otel.assemble.join.steps import prompt_of, steps_of
from hermes_otel.assemble.times import ROUNDING_S, to_millisecond
from hermes_otel.assemble.work import TurnWork
from hermes_otel.model.span import Attributes, Span, SpanKind, Status, Timing
from hermes_otel.model.turn import ToolUse

# No model answers faster. Rows closer together than this were saved in one go.
SHORTEST_CALL_S = 0.1
_END = attrgetter("end")


class DraftSpan(Struct, gc=False):
    """A call's span, and what decides when it may be emitted."""

    span: Span
    positions: tuple[str, ...]  # it has been emitted already if any of these has
    # 0: it is final. Else it is final once the other source has had time to catch up with this.
    settles_after: float
    use: ToolUse | None = None


class TurnCalls:
    """One turn's saved replies, paired with its logged model calls."""

    def __init__(
        self, turn: TurnWork, context: JoinContext, shared: Attributes, *, provisional: bool
    ) -> None:
        """`shared` holds the attributes of every span in the turn."""
        self.provisional = provisional  # the spans are only shown, and not emitted
        self.turn, self.context, self.shared = turn, context, shared
        self.prompt = prompt_of(turn.raw.rows)
        self.steps = steps_of(turn)
        self.timed = self._rows_are_timed()
        self.rows_expected = context.lookup.rows_expected and turn.origin != "background_review"
        self.floor = max(turn.start, turn.parent_start)
        self._parent_id = own_span_id(turn.key)
        pair(self.steps, turn.attempts, turn.lines, timed=self.timed)
        self._name_models()

    def span(
        self,
        kind: SpanKind,
        name: str,
        position: str,
        start: float,
        end: float,
        timing: Timing,
        status: Status,
        own: Attributes,
    ) -> Span:
        turn = self.turn
        start = to_millisecond(start if start > self.floor else self.floor)
        return Span(
            turn.trace_id or turn.key,
            span_id(turn.key, position),
            self._parent_id,
            kind,
            name,
            turn.session_id,
            self.context.profile,
            start,
            to_millisecond(end) if end > start else start,
            timing,
            status,
            own,
        )

    def model_at(self, ts: float) -> str:
        """The model that asked for a tool which began at this time."""
        attempts = self.turn.attempts
        before = bisect_right(attempts, ts + ROUNDING_S, key=_END)
        return attempts[before - 1].model if before else self.turn.model

    def _name_models(self) -> None:
        """A reply that the log did not see came from the model that answered before it."""
        model, provider = self.turn.model, self.turn.provider
        for step in self.steps:
            if step.attempt is not None:
                model, provider = step.attempt.model, step.attempt.provider
            step.model, step.provider = model, provider

    def _rows_are_timed(self) -> bool:
        """Whether the rows were saved as things happened, rather than together at the end."""
        rows, turn = self.turn.raw.rows, self.turn
        if not rows or not rows[0].timed or not self.context.lookup.saves_promptly:
            return False
        if self.prompt and turn.attempts:
            return self.prompt.ts < turn.attempts[0].end
        return len(rows) == 1 or rows[-1].ts - rows[0].ts >= SHORTEST_CALL_S


def by_end(draft: DraftSpan) -> float:
    return draft.span.end_ts
