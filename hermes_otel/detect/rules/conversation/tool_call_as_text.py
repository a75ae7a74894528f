"""A tool call was printed in the reply instead of being made."""

from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.claims.printed_calls import printed_call
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule

KIND = Kind(
    name="tool_call_as_text",
    severity="alert",
    layer="harness",
    next_step="Check that the model server's tool-call parser and chat template match "
    "this model (vLLM: --tool-call-parser; llama.cpp: --jinja), then ask again.",
    caused_by=("truncated_response",),
)


class ToolCallAsText(Rule):
    name = "tool_call_as_text"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        if (syntax := printed_call(exchange)) is None:
            return None
        return Draft(
            KIND,
            "A tool call was printed in the reply, so it never ran.",
            [f"written as: {syntax}"],
            quotes=[f"reply: {exchange.turn.replies[-1].text}"],
        )
