"""The reply reports work that no call supports, or success where the call failed."""

from hermes_otel.detect.causes import NOT_DONE
from hermes_otel.detect.claims.actions import DESCRIPTIONS
from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.claims.printed_calls import printed_call
from hermes_otel.detect.claims.verdict import false_claim
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule

UNVERIFIED = Kind(
    name="unverified_claim",
    severity="alert",
    layer="model",
    next_step="Treat the work as not done. Ask the agent to do it and show the tool's output; "
    "if this recurs, check that the toolset is enabled and that the model can call tools.",
    caused_by=(*NOT_DONE, "argument_markup"),
)
CONTRADICTED = Kind(
    name="contradicted_claim",
    severity="alert",
    layer="model",
    next_step="Treat the work as not done. Read the tool's result, then ask for the work again.",
    caused_by=(*NOT_DONE, "argument_markup", "repeated_failure"),
)


class FalseClaim(Rule):
    name = "false_claim"
    kinds = (UNVERIFIED, CONTRADICTED)

    def examine(self, exchange: Exchange) -> Draft | None:
        if (verdict := false_claim(exchange)) is None:
            return None
        claim, claimed = verdict.claim, DESCRIPTIONS[verdict.claim.action]
        says = f"The reply {'implies' if claim.voice == 'implied' else 'says'} that {claimed}"
        if verdict.failed_call:
            draft = _contradicted(says, verdict.failed_call)
        else:
            draft = _unverified(says, exchange)
        draft.severity = "alert" if verdict.certain else "suspect"
        draft.evidence.insert(0, f"claim: {claimed}")
        draft.quotes.insert(0, f"reply: {claim.sentence.raw}")
        return draft


def _contradicted(says: str, call: CallEvidence) -> Draft:
    draft = Draft(
        CONTRADICTED,
        f"{says}, but the tool failed.",
        [call.failure()],
        layer=call.layer(),
        quotes=[f"result: {call.tool.result}"],
        span_id=call.tool.span_id,
        subject=call.tool.name,
    )
    if draft.layer != "model":
        draft.next_step = "Treat the work as not done. Remove what stopped the tool, then retry."
    return draft


def _unverified(says: str, exchange: Exchange) -> Draft:
    evidence = [f"tool calls in this turn: {len(exchange.calls)}"]
    draft = Draft(UNVERIFIED, f"{says}, but no tool call supports it.", evidence)
    if printed_call(exchange):
        draft.layer = "harness"
        draft.next_step = "The model's tool call was not parsed, so it never ran. Fix that first."
    return draft
