"""Has the rules read what was said and done in turns, many turns at a time.

Each step goes through all of them before the next begins. Its code and patterns then stay in the
CPU's caches, which makes the reading a third quicker.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft
from hermes_otel.model.turn import Turn

Examine: TypeAlias = Callable[[Exchange], Draft | None]
Drafts: TypeAlias = list[tuple[str, Draft]]  # each with the name of its rule


def examine_all(
    turns: Sequence[Turn],
    rules: Sequence[tuple[str, Examine]],
    on_error: Callable[[str, Exception], None],
) -> list[Drafts]:
    """For each turn, what the rules make of it."""
    found: list[Drafts] = [[] for _ in turns]
    exchanges = []
    for turn, drafts in zip(turns, found, strict=True):
        try:
            exchanges.append((Exchange(turn), drafts))
        except Exception as error:
            on_error("that reads a turn", error)
    with suppress(Exception):  # the rule that needs it meets the same error, and is named
        _work_out_the_usual([exchange for exchange, _ in exchanges])
    for name, examine in rules:
        for exchange, drafts in exchanges:
            try:
                draft = examine(exchange)
            except Exception as error:
                on_error(name, error)
                continue
            if draft is not None:
                if exchange.turn.origin == "background_review" and draft.kind.severity != "notice":
                    draft.severity = "suspect"  # nobody is waiting for it
                drafts.append((name, draft))
    return found


def _work_out_the_usual(exchanges: list[Exchange]) -> None:
    """The views that the rules ask of nearly every turn. Each is kept once it is worked out."""
    for exchange in exchanges:
        _ = exchange.request
    for reply in [exchange.prose for exchange in exchanges]:
        _ = reply and reply.sentences
    calls = [call for exchange in exchanges for call in exchange.calls]
    for call in calls:
        _ = call.actions
    for call in calls:
        _ = call.failed
