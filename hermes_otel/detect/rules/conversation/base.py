"""What the conversation rules share: one reading of each turn."""

from typing import ClassVar

from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft
from hermes_otel.detect.location import at_span
from hermes_otel.detect.rule import Rule
from hermes_otel.model.turn import Turn


class ConversationRule(Rule):
    # The rules are shown a turn one after another, so the latest reading is all that is kept.
    # It is in a list because setting a class's attribute undoes Python's caches for that class.
    _latest: ClassVar[list[Exchange | None]] = [None]

    def on_turn(self, turn: Turn) -> None:
        exchange = self._latest[0]
        if exchange is None or exchange.turn is not turn:
            exchange = self._latest[0] = Exchange(turn)
        if draft := self.examine(exchange):
            if turn.origin == "background_review" and draft.kind.severity != "notice":
                draft.severity = "suspect"  # nobody is waiting for it
            self.findings.report(draft, at_span(turn.span))

    def examine(self, exchange: Exchange) -> Draft | None:
        raise NotImplementedError
