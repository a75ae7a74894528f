"""Drop the history that a transcript took over from another session, which it does not name.

A background review, a continuation after compression and a branch each get a snapshot that opens
with a copy of the parent's messages. Equal text is no proof, since a job's runs repeat each other.
So two sessions must share a call id that a provider made up, or open alike where the later one is
a review or was compressed.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from hermes_otel.hermes.copies.rows import signature
from hermes_otel.model.events import Row

# Providers' ids are at least this long. Those that Hermes and local servers count or hash are not.
_UNIQUE_ID_CHARS = 22
_EARLIER_KIN = f"""
    WITH kin(id, shared) AS (
        SELECT session_id, count(*) FROM messages WHERE tool_call_id IN (
            SELECT tool_call_id FROM messages
            WHERE session_id = ?1 AND length(tool_call_id) >= {_UNIQUE_ID_CHARS}
        ) GROUP BY session_id
        UNION ALL SELECT id, 0 FROM sessions WHERE opening = ?2
    )
    SELECT id FROM kin JOIN sessions USING (id)
    WHERE (started_at, id) < (SELECT started_at, id FROM sessions WHERE id = ?1)
    GROUP BY id ORDER BY is_review, max(shared) DESC, started_at DESC LIMIT 5
"""


def opening_of(rows: Iterable[Row]) -> str | None:
    """A hash of the first two messages, which every copy of a session keeps."""
    first = [signature(row) for _, row in zip(range(2), rows, strict=False)]
    text = repr(first).encode(errors="replace")
    return blake2b(text, digest_size=8).hexdigest() if len(first) == 2 else None


def is_review(rows: list[Row]) -> bool:
    return any(row.kind == "review" for row in rows)


def sessions_copied(transcripts: sqlite3.Connection, rows: list[Row]) -> list[str]:
    """The transcripts from which the one with these rows may have been copied."""
    summarised = any(row.kind == "summary" for row in rows) and not any(r.calls for r in rows[:2])
    opening = opening_of(rows) if summarised or is_review(rows) else None
    return [found for (found,) in transcripts.execute(_EARLIER_KIN, (rows[0].session_id, opening))]


def reviewed_among(candidates: Iterable[list[Row]], review: list[Row]) -> list[Row]:
    """The rows of the session that a review was about: it has the reply that set the review off."""
    prompt = next(index for index, row in enumerate(review) if row.kind == "review")
    wanted = {signature(row) for row in review[max(0, prompt - 2) : prompt]}
    return next((rows for rows in candidates if wanted <= set(map(signature, rows))), [])


def without_copies(rows: list[Row], originals: Iterable[Row]) -> list[Row]:
    """`rows` without the opening that `originals` have too, and without any call of theirs."""
    left = Counter(map(signature, originals))
    prompt, copied = None, 0
    for row in rows:
        if row.kind == "review" or not left[signature(row)]:
            break
        left[signature(row)] -= 1
        prompt, copied = row if row.opens_turn else prompt, copied + 1
    rest = [row for row in rows[copied:] if not (_has_unique_id(row) and signature(row) in left)]
    # A turn that was compressed halfway goes on here, and still needs its prompt.
    return [prompt, *rest] if prompt and rest and not rest[0].opens_turn else rest


def _has_unique_id(row: Row) -> bool:
    return len(row.calls[0].id if row.calls else row.call_id) >= _UNIQUE_ID_CHARS
