"""The turn ended with nothing for the user to read."""

import re

from hermes_otel.detect.causes import CUT_SHORT
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.text import prose
from hermes_otel.hermes.lines.turns import TurnEnd
from hermes_otel.hermes.messages import visible_reply
from hermes_otel.model import attributes
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="empty_response",
    severity="alert",
    layer="model",
    next_step="Ask again. If this recurs, check the model server's reasoning parser, chat "
    "template and output limit, or set a fallback model.",
    caused_by=(*CUT_SHORT, "tool_call_as_text"),
)
# Log lines that give a missing reply another cause, which has a finding of its own.
_OTHER_CAUSES = {"llm_gave_up", "llm_refused", "context_overflow", "loop_error", "save_failed"}
# What Hermes takes for an answer, and a reader cannot: end tokens, zero-width characters, or
# reasoning whose opening tag was in the prompt.
_NO_ANSWER = re.compile(
    r"(?:.*</think>)?(?:[\s\u200b-\u200d\u2060\ufeff]|<[|｜][\w▁]{1,30}[|｜]>|</s>|<eos>|<end_of_turn>)*",
    re.S,
)


class EmptyResponse(Rule):
    name = "empty_response"
    kinds = (KIND,)
    depends_on = (TurnEnd,)

    def examine(self, exchange: Exchange) -> Draft | None:
        turn = exchange.turn
        unreadable = _is_unreadable(exchange)
        if not (unreadable or turn.span.status == "error") or not _owes_a_reply(exchange):
            return None
        error = turn.span.attributes.get(attributes.ERROR_TYPE)
        blank = (
            unreadable
            or error == "empty_response"
            or turn.span.attributes.get(attributes.END_REASON) == "empty_response_exhausted"
        )
        last = turn.replies[-1] if turn.replies else None
        thought = last is not None and bool(last.reasoning.strip() or "think>" in last.text)
        # A reply cut short is another finding, unless the limit came before its first visible word.
        if error == "truncated_response" and last and thought:
            blank = not (exchange.reply or last.made_calls)
        if not blank and not (error == "no_reply" and _nothing_else_explains(turn)):
            return None
        evidence = [f"tool calls in this turn: {len(turn.tools)}"]
        if retries := turn.marks.count("empty_retry"):
            evidence.append(f"blank answers that Hermes retried: {retries}")
        if blank and thought:
            evidence.append("the model produced reasoning, and no answer after it")
        if not blank:
            evidence.append("no answer was saved, and no log line says why")
        draft = Draft(KIND, "The turn ended with no visible text.", evidence, stated=blank)
        if not blank:
            draft.severity, draft.unless = "suspect", (*CUT_SHORT, "cron_failed")
        draft.layer = "model" if blank and not thought else "harness"
        return draft


def _owes_a_reply(exchange: Exchange) -> bool:
    """Hermes takes for the reply what the model said along with a last, bookkeeping call."""
    turn, calls = exchange.turn, exchange.calls
    said = next((reply.text for reply in reversed(turn.replies) if reply.made_calls), "")
    answered = visible_reply(said) and calls and calls[-1].is_bookkeeping
    return turn.requested and not turn.interrupted and (turn.logged or not answered)


def _is_unreadable(exchange: Exchange) -> bool:
    if not exchange.reply.endswith((">", "\u200b", "\u200c", "\u200d", "\u2060", "\ufeff")):
        return False
    blank = _NO_ANSWER.fullmatch(prose.edges(exchange.reply)) is not None
    return blank and not exchange.request.is_about("tool_calls")


def _nothing_else_explains(turn: Turn) -> bool:
    failed_call = bool(turn.model_calls) and turn.model_calls[-1].status == "error"
    stopped = bool(turn.tools) and turn.tools[-1].status in ("cancelled", "unfinished")
    return not (failed_call or stopped or _OTHER_CAUSES.intersection(turn.marks))
