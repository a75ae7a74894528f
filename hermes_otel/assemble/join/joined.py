"""A turn's own span, and the record of it that detectors read."""

from collections.abc import Sequence
from functools import partial

from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.ids import own_span_id
from hermes_otel.assemble.join import content
from hermes_otel.assemble.join.calls import TurnCalls
from hermes_otel.assemble.join.model_spans import model_spans
from hermes_otel.assemble.join.outcome import final_reply, turn_outcome
from hermes_otel.assemble.join.steps import to_steps
from hermes_otel.assemble.join.tool_spans import tool_spans
from hermes_otel.assemble.join.wait_spans import approval_spans, backoff_spans
from hermes_otel.assemble.times import to_millisecond
from hermes_otel.assemble.work import GIVEN_UP, TurnWork
from hermes_otel.hermes.authorship import own_words, prompt_kind
from hermes_otel.hermes.lines.models import ContextOverflow, LlmGaveUp, LlmRefused
from hermes_otel.hermes.lines.turns import TurnEnd
from hermes_otel.hermes.outcomes import tool_outcome
from hermes_otel.hermes.tools import CLARIFY, DELEGATE
from hermes_otel.model import attributes as names
from hermes_otel.model.events import Call, Row
from hermes_otel.model.lookup import CannotTellError
from hermes_otel.model.span import Attributes, Span, Timing
from hermes_otel.model.turn import OpenTurn, Reply, ToolUse, Turn, WaitingFor

_AGENT = "hermes"
_ENDED_IN_THE_LOG = (TurnEnd.kind, LlmGaveUp.kind, LlmRefused.kind, ContextOverflow.kind)


class JoinedTurn:
    def __init__(self, turn: TurnWork, context: JoinContext, *, provisional: bool = False) -> None:
        self._turn, self._context = turn, context
        shared = {
            **context.attributes_at(turn.start),
            names.CONVERSATION: turn.session_id,
            **turn.inherited,
        }
        if turn.platform:
            shared[names.PLATFORM] = turn.platform
        if turn.origin == "background_review":
            shared[names.BACKGROUND_REVIEW] = True
        self._shared = shared
        self.calls = TurnCalls(turn, context, shared, provisional=provisional)
        self.models, self.tools = model_spans(self.calls), tool_spans(self.calls)
        waits = backoff_spans(self.calls) + approval_spans(self.calls, self.tools)
        self.drafts = waits + self.models + self.tools

    def span(self) -> Span:
        turn, calls = self._turn, self.calls
        outcome = turn_outcome(turn)
        own = self._attributes()
        if outcome.reason is not None:
            own[names.ERROR_TYPE] = outcome.reason
        start = to_millisecond(calls.floor)
        span = Span(
            turn.trace_id or turn.key,
            own_span_id(turn.key),
            turn.parent_id,
            "turn",
            f"invoke_agent {_AGENT}",
            turn.session_id,
            self._context.profile,
            start,
            max(start, to_millisecond(self._end()), *[draft.span.end_ts for draft in self.drafts]),
            self._timing(),
            outcome.status,
            own,
        )
        if self._context.with_content:
            asked = [calls.prompt] if calls.prompt else []
            reply = final_reply(turn.raw.rows)
            error = turn.raw.errors.get("turn") or (reply.error if reply else None)
            said = (asked, reply) if self._context.with_messages else ([], None)
            span.content = content.exchange(*said, error)
        return span

    def finished(self, span: Span) -> Turn:
        turn, calls = self._turn, self.calls
        rows = turn.raw.rows
        given_up = span.status == "unfinished" and turn.closed_by in GIVEN_UP
        abandoned_by = "restart" if turn.closed_by == "process_gone" else turn.closed_by
        untimed = turn.closed_by == "next_turn" and not turn.logged and not rows[-1].timed
        return Turn(
            span,
            turn.origin,
            own_words(calls.prompt) if calls.prompt else "" if rows else None,
            [
                Reply(row.text, row.reasoning, row.finish_reason, bool(row.calls))
                for row in rows
                if row.role == "assistant" and not row.by_hermes
            ],
            [draft.use for draft in self.tools if draft.use is not None],
            [draft.span for draft in self.models],
            turn.logged,
            turn.marks,
            abandoned_by if given_up else None,
            partial(self._other_tools, span.end_ts),
            partial(self._earlier_prompts, span.end_ts),
            # Without stamps, a prompt that follows an unanswered one is most often an interruption.
            interrupted=span.status == "cancelled" or (given_up and untimed),
            steers=[own_words(row) for row in rows[1:] if row.role == "user" and not row.by_hermes],
        )

    def open(self, span: Span) -> OpenTurn:
        tools = [draft.use for draft in self.tools if draft.use is not None]
        running = [use.name for use in tools if use.status == "unfinished"]
        known = running if self.calls.timed else None
        return OpenTurn(span, self._turn.origin, self._turn.logged, known, self._waiting_for(known))

    def _waiting_for(self, running_tools: list[str] | None) -> WaitingFor | None:
        turn = self._turn
        if turn.backoffs and turn.backoffs[-1].start >= turn.last:
            return "backoff"
        if running_tools:
            return (
                "user"
                if CLARIFY in running_tools
                else "subagent"
                if DELEGATE in running_tools
                else "tool"
            )
        asked_nothing = turn.logged and not turn.start_unseen and not (turn.attempts or turn.lines)
        return "model" if running_tools is not None or asked_nothing or turn.failures else None

    def _other_tools(self, until: float) -> Sequence[ToolUse]:
        if self._lost_its_middle(until):
            raise CannotTellError
        rows = self._turn.raw.rows
        session_id = rows[0].session_id if rows else self._turn.session_id
        related = self._context.lookup.related_rows(
            session_id, rows[0].id if rows else None, until + 1
        )
        return [
            _saved_use(call, result)
            for step in to_steps(related)
            for call, result in zip(step.row.calls, step.results, strict=True)
            if result is not None
        ]

    def _lost_its_middle(self, until: float) -> bool:
        """Whether a summary stands among the turn's rows, for calls that may be nowhere else."""
        rows = self._turn.raw.rows
        if not rows:
            return False
        first, last = rows[0], rows[-1]
        return any(
            row.session_id == last.session_id
            and row.id > first.id
            and row.role != "tool"
            and prompt_kind(row.text) == "summary"
            for row in self._context.lookup.related_rows(last.session_id, last.id, until + 1)
        )

    def _earlier_prompts(self, until: float) -> Sequence[str]:
        if not (rows := self._turn.raw.rows):
            return ()
        session_id = rows[0].session_id
        related = self._context.lookup.related_rows(session_id, rows[0].id, until + 1)
        return [
            own_words(row) for row in related if row.role == "user" and row.session_id == session_id
        ]

    def _end(self) -> float:
        turn = self._turn
        # A line from whoever ran the turn only bounds its end. A saved reply is nearer the truth.
        if turn.closed_at is None or turn.closed_by in GIVEN_UP:
            return turn.last
        if turn.closed_by not in _ENDED_IN_THE_LOG and final_reply(turn.raw.rows):
            return min(turn.last, turn.closed_at)
        return turn.closed_at

    def _timing(self) -> Timing:
        turn = self._turn
        if not turn.logged:
            return "inferred" if self.calls.timed and len(turn.raw.rows) > 1 else "unknown"
        return (
            "measured"
            if turn.closed_by in _ENDED_IN_THE_LOG and not turn.start_unseen
            else "inferred"
        )

    def _attributes(self) -> Attributes:
        turn = self._turn
        own = {
            **self._shared,
            names.OPERATION: "invoke_agent",
            names.AGENT: _AGENT,
            names.ORIGIN: turn.origin,
            names.TURN_CALLS: len(self.models),
            names.TURN_TOOLS: len(self.tools),
        }
        facts: dict[str, str | int | float | None] = {
            names.MODEL: turn.model or None,
            names.PROVIDER: turn.provider or None,
            names.PARENT_SESSION: turn.parent_session or None,
            names.END_REASON: turn.end_reason or None,
        }
        if answered := [
            attempt
            for attempt in turn.attempts
            if attempt.input_tokens is not None and not attempt.failure
        ]:
            own[names.TURN_INPUT_TOKENS] = sum([one.input_tokens or 0 for one in answered])
            own[names.TURN_OUTPUT_TOKENS] = sum([one.output_tokens or 0 for one in answered])
        if info := self._context.lookup.session(turn.session_id):
            facts[names.PARENT_SESSION] = turn.parent_session or info.parent_id
            facts[names.SESSION_COST] = info.cost_usd
            facts[names.SESSION_INPUT_TOKENS] = info.input_tokens
            facts[names.SESSION_CACHED_TOKENS] = info.cached_tokens
            facts[names.SESSION_OUTPUT_TOKENS] = info.output_tokens
        for name, fact in facts.items():
            if fact is not None:
                own[name] = fact
        return own


def _saved_use(call: Call, result: Row) -> ToolUse:
    outcome = tool_outcome(call.name, result.text)
    return ToolUse(
        call.name, call.arguments, result.text, *outcome, None, result.ts, result.kind == "stub"
    )
