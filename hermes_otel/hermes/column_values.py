"""Whether the columns of `messages` still hold what they held: a release can keep only the name."""

from collections.abc import Sequence

from hermes_otel.hermes.rows import MESSAGE_COLUMNS, is_epoch, to_calls
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.sources.connection import Record

# Only the newest rows are judged, so that odd rows in the past never hold up the reading.
_NEWEST_ROWS = 40
_ROLES = ("user", "assistant", "tool", "system", "session_meta")
_ENOUGH_ROWS, _ENOUGH_CALLS = 6, 3


def changed_columns(db: HermesDb) -> list[str]:
    """Those in which none of the newest rows makes sense. The essential columns must be there."""
    rows = [_sample(record) for record in db.newest_records(_NEWEST_ROWS)]
    if len(rows) < _ENOUGH_ROWS:
        return []
    roles, times, openings, is_result, calls, finishes = zip(*rows, strict=True)
    requests = [stored for stored in calls if stored and stored != "[]"]
    # A role that is new is harmless. One that has taken the place of an old one is not.
    old_roles = {
        "tool": sum(is_result) >= _ENOUGH_CALLS,
        "assistant": sum(map(bool, finishes)) >= _ENOUGH_CALLS,
        "user": finishes.count("stop") >= _ENOUGH_CALLS,
    }
    replaced = any(expected and role not in roles for role, expected in old_roles.items())
    changed = {
        "role": replaced and any(role not in _ROLES for role in roles),
        "timestamp": not any(map(is_epoch, times)),
        "content": not _any_text(openings),
        "tool_calls": len(requests) >= _ENOUGH_CALLS and not any(map(_has_named_call, requests)),
    }
    return [f"messages.{name}" for name, is_changed in changed.items() if is_changed]


def _sample(record: Record) -> Record:
    row = dict(zip(MESSAGE_COLUMNS, record, strict=True))
    content, calls = row["content"], row["tool_calls"]
    return (
        row["role"],
        row["timestamp"],
        content[:8] if isinstance(content, str | bytes) else content,
        row["tool_call_id"] is not None,
        None if isinstance(calls, str | bytes) and len(calls) > 20_000 else calls,
        row["finish_reason"],
    )


def _has_named_call(stored: str | bytes) -> bool:
    return any(call.name != "unknown" for call in to_calls(stored))


def _any_text(openings: Sequence[object]) -> bool:
    texts = (
        one.decode(errors="replace")[:2] if isinstance(one, bytes) else one for one in openings
    )
    return any(text and "\ufffd" not in str(text) for text in texts)
