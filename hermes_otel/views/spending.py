"""Tokens and cost, by the very rules that the store applies for the page."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hermes_otel.model.span import Span
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.store.rollups.tally import Tally


class Charge(NamedTuple):
    """What a session's totals grew by."""

    session_id: str | None
    model: str
    job: str
    platform: str
    ts: float
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class Ledger:
    def __init__(self) -> None:
        self.sessions: dict[str | None, list[Session]] = {}  # by id: profiles may share one

    def enter(self, spans: Sequence[Span]) -> list[Charge]:
        ids = {span.session_id for span in spans}
        tally = Tally([session for one in ids for session in self.sessions.pop(one, ())])
        tally.count(spans, first_seq=0)
        for session in tally.sessions.values():
            self.sessions.setdefault(session.id, []).append(session)
        return [
            Charge(
                spans[int(seq)].session_id,
                model,
                job,
                platform,
                ts,
                int(used_in),
                int(used_out),
                cost if priced else None,
            )
            for (measure, model, _, _, job, platform), entries in tally.entries.items()
            if measure == "spend"
            for ts, seq, used_in, used_out, cost, priced in entries
        ]

    def unpriced(self, session_ids: Iterable[str | None]) -> int:
        """Ask at the end: Hermes' total for a session comes after the calls that it covers."""
        return sum(
            all(one.cost_usd is None for one in self.sessions.get(session_id, ()))
            for session_id in session_ids
        )
