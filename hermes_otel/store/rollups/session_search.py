"""What sessions and turns are found by: their times, their models and their ids."""

import sqlite3
from collections.abc import Iterable, Sequence

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Span

_SEARCHED = {"llm": a.MODEL, "turn": a.MODEL, "compression": a.NEXT_SESSION}


def terms(spans: Iterable[Span]) -> set[tuple[str, str]]:
    """Pairs of a session's id and a word that finds it."""
    return {
        (span.session_id, str(term))
        for span in spans
        if span.kind in _SEARCHED
        and span.session_id
        and (term := span.attributes.get(_SEARCHED[span.kind]))
    }


def add(db: sqlite3.Connection, spans: Sequence[Span], first_seq: int) -> None:
    turns = [(seq, span) for seq, span in enumerate(spans, first_seq) if span.kind == "turn"]
    db.executemany(
        "REPLACE INTO subagent_turns VALUES (?, ?, ?)",
        [
            (turn.span_id, turn.trace_id, seq)
            for seq, turn in turns
            if turn.attributes.get(a.ORIGIN) == "subagent"
        ],
    )
    db.executemany(
        "REPLACE INTO session_turns VALUES (?, ?, ?, ?, ?)",
        [
            (turn.session_id, seq, turn.start_ts, turn.end_ts, turn.duration_ms)
            for seq, turn in turns
            if turn.session_id
        ],
    )
    db.executemany("INSERT OR IGNORE INTO session_terms VALUES (?, ?)", terms(spans))
