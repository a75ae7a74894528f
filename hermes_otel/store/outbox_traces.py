"""The rest of a span's trace, for a backend that wants the trace's facts on each span."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import msgspec

from hermes_otel.redact import safe
from hermes_otel.redact.safe import SafeSpan
from hermes_otel.store.batch import trace_key


class TraceLookup:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def opening_span(self, trace_id: str) -> SafeSpan | None:
        """A span from the trace's start, finished or not: a subagent's comes later than that."""
        rows = self._db.execute("SELECT body FROM open_spans WHERE trace_id = ?", (trace_id,))
        known = [safe.stored_span(body) for (body,) in rows]
        known += islice(self._spans(trace_id, "NULL"), 1)
        return min(known, key=lambda span: span.start_ts, default=None)

    def turns_under(self, parent: SafeSpan) -> list[SafeSpan]:
        spans = self._spans(parent.trace_id, "content")
        return [span for span in spans if span.kind == "turn" and span.parent_id == parent.span_id]

    def _spans(self, trace_id: str, content_column: str) -> Iterator[SafeSpan]:
        query = f"SELECT body, {content_column} FROM spans WHERE trace_key = ? ORDER BY end_ts, seq"
        with closing(self._db.execute(query, (trace_key(trace_id),))) as rows:
            for body, content in rows:
                try:
                    span = safe.stored_span(body, content)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    continue  # it is counted when its own turn comes
                if span.trace_id == trace_id:
                    yield span
