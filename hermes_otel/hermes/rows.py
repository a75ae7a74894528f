"""The columns of `state.db`, as rows and sessions. Transcripts are brought to the same columns."""

import re
from typing import Any

import msgspec

from hermes_otel.hermes.authorship import row_kind
from hermes_otel.hermes.endings import SESSION_COMPRESSED
from hermes_otel.hermes.jsontext import leading_object, loads, to_text
from hermes_otel.hermes.tables.usage import cost_of
from hermes_otel.hermes.tools import tool_name, unbridged, well_named
from hermes_otel.hermes.values import flag, number
from hermes_otel.model.events import Call, Relation, Row, SessionInfo
from hermes_otel.sources.shortening import Ends

MESSAGE_COLUMNS = (
    "id",
    "session_id",
    "role",
    "timestamp",
    "content",
    "tool_calls",
    "tool_call_id",
    "tool_name",
    "finish_reason",
    "reasoning",
    "observed",
    "display_kind",
    "display_metadata",
    "_compressed_summary",
    "message_uid",
)
SESSION_COLUMNS = (
    "id",
    "source",
    "model",
    "billing_provider",
    "model_config",
    "parent_session_id",
    "started_at",
    "ended_at",
    "end_reason",
    "chat_id",
    "user_id",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "actual_cost_usd",
    "estimated_cost_usd",
    "cost_status",
)
# Up to this schema (Hermes 0.16), a turn's rows are saved together when it ends.
LAST_SCHEMA_SAVING_LATE = 14

_ROLES = frozenset(("user", "assistant", "tool"))
_NO_NAME = "unknown"
_STRUCTURED = "\0json:"
_CONFIG, _SHORT_CONFIG = SESSION_COLUMNS.index("model_config"), 1000
_MARKS = ("_reset_from", "_delegate_from", "_branched_from")
_BRANCHING_S = 10.0
_SPLITTING_S = 2.0
_LOCAL_LAYERS = ("gateway", "disk")
_NAMES_A_CALL = re.compile(r"API (?:call|response)|Error code: |HTTP \d")
_YEAR_2200 = 7_258_118_400


class _Function(msgspec.Struct, gc=False):
    name: str
    arguments: str


class _Request(msgspec.Struct, gc=False):
    id: str
    function: _Function


_decode_usual_calls = msgspec.json.Decoder(list[_Request]).decode


def to_row(record: tuple[Any, ...], fallback_ts: float) -> Row | None:
    """None for a row that is no part of a turn. `record` follows MESSAGE_COLUMNS."""
    row_id, session_id, role, ts, text, calls, call_id, tool, finish, reasoning = record[:10]
    observed, display_kind, metadata, is_summary, uid = record[10:]
    if role not in _ROLES or (observed and flag(observed)):
        return None
    timed = is_epoch(ts)
    row = Row(
        row_id,
        str(session_id),
        role,
        ts if timed else fallback_ts,
        text if type(text) is str and text[:1] != "\0" else _stored_text(text),
        tuple([well_named(unbridged(call)) for call in to_calls(calls)]) if calls else (),
        str(call_id) if call_id else "",
        tool_name(str(tool)) if tool else "",
        str(finish) if finish else "",
        str(reasoning) if reasoning else "",
        timed,
        uid=str(uid) if uid else "",
    )
    if type(text) is Ends and text[:1] != "\0":
        row.text, row.unread_chars = str(text), text.whole_chars - len(text)
    if is_summary and flag(is_summary) and not calls:
        row.kind = "summary"
    elif not calls:
        row.kind = row_kind(role, row.text, row.tool_name, row.finish_reason, display_kind or "")
    if row.kind == "failure":
        row.error = _provider_error(row.text, leading_object(str(metadata)) or {})
    return row


def is_epoch(ts: object) -> bool:
    return isinstance(ts, (float, int)) and 0 < ts < _YEAR_2200


def _provider_error(text: str, metadata: dict[str, Any]) -> str:
    """Of a row that closes a failed turn. Empty where the fault was Hermes' own, or is not told."""
    surface = metadata.get("error_surface")
    if isinstance(surface, dict) and surface.get("layer") in _LOCAL_LAYERS:
        return ""
    return str(metadata.get("error") or (text if _NAMES_A_CALL.search(text, 0, 200) else ""))


def to_calls(stored: str | bytes) -> tuple[Call, ...]:
    try:
        usual = _decode_usual_calls(stored)
        return tuple(
            [Call(one.id, one.function.name or _NO_NAME, one.function.arguments) for one in usual]
        )
    except (ValueError, TypeError, RecursionError):
        pass
    try:
        requests = loads(stored)
    except (ValueError, AttributeError):
        return ()
    requests = requests if isinstance(requests, list) else [requests]
    return tuple(_to_call(request) for request in requests if isinstance(request, dict))


def content_text(content: object) -> str:
    """The text of a message, which may be a list of parts. An image is only named."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, dict) and isinstance(content.get("content"), list):
        content = content["content"]
    if isinstance(content, list) and all(_is_part(part) for part in content):
        return "\n".join(_part_text(part) for part in content)
    return to_text(content)


def without_settings(record: tuple[Any, ...]) -> tuple[Any, ...]:
    """A session's record, with only the marks of a long `model_config`: it can hold any text."""
    if not isinstance(config := record[_CONFIG], str) or len(config) <= _SHORT_CONFIG:
        return record
    fields = leading_object(config) or {}
    marks = to_text({mark: fields[mark] for mark in _MARKS if mark in fields})
    return (*record[:_CONFIG], marks, *record[_CONFIG + 1 :])


def to_session(record: tuple[Any, ...], parent: tuple[Any, ...] | None) -> SessionInfo:
    """Both records follow SESSION_COLUMNS."""
    own = dict(zip(SESSION_COLUMNS, record, strict=True))
    inputs = [number(own[f"{kind}_tokens"]) for kind in ("input", "cache_read", "cache_write")]
    output = number(own["output_tokens"])
    config = leading_object(str(own["model_config"] or "")) or {}
    # A reset names the session before it, but takes nothing over and serves nothing.
    parent_id = (
        own["parent_session_id"] if config.get("_reset_from") != own["parent_session_id"] else None
    )
    return SessionInfo(
        id=str(own["id"]),
        platform=str(own["source"] or ""),
        model=str(own["model"] or ""),
        provider=str(own["billing_provider"] or ""),
        parent_id=str(parent_id) if parent_id else None,
        relation=_relation(own, config, parent) if parent_id else None,
        started_ts=number(own["started_at"]) or 0.0,
        ended_ts=number(own["ended_at"]),
        end_reason=str(own["end_reason"] or ""),
        chat_id=str(own["chat_id"] or ""),
        user_id=str(own["user_id"] or ""),
        input_tokens=int(sum(n or 0 for n in inputs)) if any(inputs) else None,
        cached_tokens=int(inputs[1] or 0) if any(inputs) else None,
        output_tokens=int(output) if output else None,
        cost_usd=cost_of(own),
    )


def _relation(
    own: dict[str, Any], config: dict[str, Any], parent_record: tuple[Any, ...] | None
) -> Relation | None:
    # A continuation inherits its parent's configuration, marks and all.
    if config.get("_delegate_from") == own["parent_session_id"]:
        return "subagent"
    if config.get("_branched_from") == own["parent_session_id"]:
        return "branch"
    if parent_record is None:
        return "subagent" if own["source"] == "subagent" else "continuation"
    parent = dict(zip(SESSION_COLUMNS, parent_record, strict=True))
    ended, started = number(parent["ended_at"]), number(own["started_at"]) or 0.0
    # The gateway makes a branch first, and leaves its parent once the history is copied.
    if parent["end_reason"] == "session_switch" and abs((ended or 0) - started) < _BRANCHING_S:
        return "branch"
    # From 0.20, a continuation starts a moment before its parent ends.
    if parent["end_reason"] == SESSION_COMPRESSED and ended and started > ended - _SPLITTING_S:
        return "continuation"
    if ended is None or started < ended or own["source"] == "subagent":
        return "subagent"
    return "branch" if parent["end_reason"] == "branched" else None


def _stored_text(stored: object) -> str:
    text = stored.decode(errors="replace") if isinstance(stored, bytes) else content_text(stored)
    if not text.startswith(_STRUCTURED):
        return str(text)
    try:
        return content_text(loads(text[len(_STRUCTURED) :]))
    except ValueError:
        return text[len(_STRUCTURED) :]


def _is_part(part: object) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and "type" in part)


def _part_text(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    text = part.get("text")
    return text if isinstance(text, str) else f"[{part['type']}]"


def _to_call(request: dict[str, Any]) -> Call:
    function = request["function"] if isinstance(request.get("function"), dict) else request
    arguments = function.get("arguments")
    return Call(
        str(request.get("id") or request.get("call_id") or ""),
        str(function.get("name") or _NO_NAME),
        arguments if isinstance(arguments, str) else to_text(arguments or {}),
    )
