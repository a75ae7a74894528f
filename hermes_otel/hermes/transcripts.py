"""Each JSON shape in which Hermes saves a conversation, brought to the columns of `state.db`."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from hermes_otel.hermes import sharegpt
from hermes_otel.hermes.documents import Document
from hermes_otel.hermes.jsontext import to_text
from hermes_otel.hermes.layout import TRANSCRIPT_SUFFIXES
from hermes_otel.hermes.rows import MESSAGE_COLUMNS, content_text
from hermes_otel.hermes.values import integer, number
from hermes_otel.sources.connection import Record

ToEpoch = Callable[[float], float]  # from a zoneless time that was read as UTC

_FILE_NAME = re.compile(
    r"(?:request_dump_(.+)_\d{8}_\d{6}_\d+|session_(.+))\.json(?:\.gz)?|(.+)\.jsonl?(?:\.gz)?",
    re.IGNORECASE,
)
_TIME_IN_ID = re.compile(r"(?<!\d)(\d{8})_(\d{6})(?!\d)")
_COPIED_COLUMNS = (
    "observed",
    "display_kind",
    "display_metadata",
    "_compressed_summary",
    "message_uid",
)
_ROLES = ("user", "assistant", "tool", "system", "developer", "session_meta", None)
_ROLE, _TIME, _CONTENT = map(MESSAGE_COLUMNS.index, ("role", "timestamp", "content"))


# From the poorest kind of file to the best.
_DUMP_RANK, _SNAPSHOT_RANK, LINES_RANK, _EXPORT_RANK = range(4)


class Transcript(NamedTuple):
    session: Document  # keyed by column
    messages: list[Record]  # they follow MESSAGE_COLUMNS
    # Of two transcripts of one session, the higher rank is the better, and then the longer.
    rank: int
    unreadable_times: int  # of messages that have one

    @property
    def prompts(self) -> Iterator[str]:
        return (record[_CONTENT] for record in self.messages if record[_ROLE] == "user")


def unknown_roles(transcript: Transcript) -> int:
    """How many of its messages will be passed over, since nobody can tell who wrote them."""
    return sum(record[_ROLE] not in _ROLES for record in transcript.messages)


def may_be_transcript(file_name: str) -> bool:
    hidden = file_name.startswith(".")  # such as the `._` files that a copy from macOS brings
    return file_name.endswith(TRANSCRIPT_SUFFIXES) and file_name != "sessions.json" and not hidden


def session_in_name(file_name: str) -> str:
    found = _FILE_NAME.fullmatch(file_name)
    return next(filter(None, found.groups())) if found else file_name


def to_transcripts(
    documents: Iterable[Document], file_name: str, to_epoch: ToEpoch
) -> Iterator[Transcript]:
    loose: dict[str, list[Document]] = {}
    repeats: dict[str, int] = {}
    for document in documents:
        if isinstance(document.get("role"), str):
            session_id = str(document.get("session_id") or session_in_name(file_name))
            loose.setdefault(session_id, []).append(document)
        elif isinstance(document.get("conversations"), list):
            yield _trajectory(document, repeats, to_epoch)
        elif isinstance(document.get("request"), dict) and "session_id" in document:
            yield _request_dump(document, to_epoch)
        elif isinstance(document.get("messages"), list) and document.keys() & {"id", "session_id"}:
            yield _whole_session(document, to_epoch)
    for session_id, messages in loose.items():
        yield _message_lines(session_id, messages, to_epoch)


def _whole_session(document: Document, to_epoch: ToEpoch) -> Transcript:
    """A line of `hermes sessions export`, or a snapshot."""
    if "id" in document:
        session = document | {
            column: _epoch(document.get(column), to_epoch) for column in ("started_at", "ended_at")
        }
        return _transcript(session, document["messages"], _EXPORT_RANK, to_epoch)
    session = {
        "id": document["session_id"],
        "source": document.get("platform"),
        "model": document.get("model"),
        "started_at": _epoch(document.get("session_start"), to_epoch),
    }
    return _transcript(session, document["messages"], _SNAPSHOT_RANK, to_epoch)


def _message_lines(session_id: str, messages: list[Document], to_epoch: ToEpoch) -> Transcript:
    meta = next((message for message in messages if message["role"] == "session_meta"), {})
    session = {"id": session_id, "source": meta.get("platform"), "model": meta.get("model")}
    return _transcript(session, messages, LINES_RANK, to_epoch)


def _trajectory(document: Document, repeats: dict[str, int], to_epoch: ToEpoch) -> Transcript:
    facts = document["metadata"] if isinstance(document.get("metadata"), dict) else document
    # These have no session id, so one is made from the record itself.
    digest = hashlib.blake2b(to_text(document).encode(), digest_size=8).hexdigest()
    repeats[digest] = repeats.get(digest, 0) + 1
    session = {
        "id": f"trajectory-{digest}" + (f"-{repeats[digest]}" if repeats[digest] > 1 else ""),
        "source": "batch" if "prompt_index" in document else None,
        "model": facts.get("model"),
        "started_at": _epoch(facts.get("timestamp"), to_epoch),
    }
    return _transcript(
        session, list(sharegpt.to_messages(document["conversations"])), _SNAPSHOT_RANK, to_epoch
    )


def _request_dump(document: Document, to_epoch: ToEpoch) -> Transcript:
    body = document["request"].get("body")
    body = body if isinstance(body, dict) else {}
    session = {
        "id": document["session_id"],
        "model": body.get("model"),
        "started_at": _epoch(document.get("timestamp"), to_epoch),
    }
    sent = body.get("messages") or body.get("input")
    messages = [one for item in _objects(sent) for one in _as_chat_messages(item)]
    if isinstance(error := document.get("error"), dict):
        # The row with which a later Hermes closes a failed turn, so that both are one failure.
        status = f"HTTP {error['status_code']}: " if error.get("status_code") else ""
        details = {"error": f"{status}{error.get('type')}: {error.get('message')}"}
        messages.append(
            {"role": "assistant", "display_kind": "failed_turn", "display_metadata": details}
        )
    return _transcript(session, messages, _DUMP_RANK, to_epoch)


def _as_chat_messages(item: Document) -> Iterator[Document]:
    """A request is dumped as it was sent, which may be in the Responses or the Anthropic form."""
    if item.get("type") == "function_call":
        yield {"role": "assistant", "tool_calls": [item | {"id": item.get("call_id")}]}
        return
    if item.get("type") == "function_call_output":
        yield {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
        return
    parts = _objects(item.get("content"))
    results = [part for part in parts if part.get("type") == "tool_result"]
    uses = [part for part in parts if part.get("type") == "tool_use"]
    for result in results:
        yield result | {"role": "tool", "tool_call_id": result.get("tool_use_id")}
    if uses:
        calls = [use | {"arguments": use.get("input")} for use in uses]
        texts = [part for part in parts if part.get("type") == "text"]
        yield item | {"tool_calls": calls, "content": texts}
    elif not results:
        yield item


def _transcript(session: Document, messages: list[Any], rank: int, to_epoch: ToEpoch) -> Transcript:
    session_id = str(session["id"]).encode(errors="replace").decode()
    messages = _objects(messages)
    # A turn's id derives from its first message's, so those are used only if they are distinct.
    ids = [integer(message.get("id")) for message in messages]
    own_ids = len(set(ids) - {None}) == len(messages)
    by_column = (
        {
            "id": ids[position] if own_ids else position,
            "session_id": session_id,
            "role": _role(message.get("role")),
            "timestamp": _epoch(message.get("timestamp"), to_epoch),
            "content": content_text(message.get("content")),
            "tool_calls": message.get("tool_calls") or None,
            "tool_call_id": message.get("tool_call_id"),
            "tool_name": message.get("tool_name") or message.get("name"),
            "finish_reason": message.get("finish_reason"),
            "reasoning": message.get("reasoning") or message.get("reasoning_content"),
            **{column: message.get(column) for column in _COPIED_COLUMNS},
        }
        for position, message in enumerate(messages)
    )
    rows = list(map(itemgetter(*MESSAGE_COLUMNS), by_column))
    started = (
        session.get("started_at")
        or next((row[_TIME] for row in rows if row[_TIME]), None)
        or _time_in_id(session_id, to_epoch)
    )
    pairs = zip(messages, rows, strict=True)
    unread = sum(bool(message.get("timestamp")) and not row[_TIME] for message, row in pairs)
    return Transcript(session | {"id": session_id, "started_at": started}, rows, rank, unread)


def _role(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _objects(value: object) -> list[Document]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _time_in_id(session_id: str, to_epoch: ToEpoch) -> float | None:
    found = _TIME_IN_ID.search(session_id)
    return _epoch(f"{found[1]}T{found[2]}", to_epoch) if found else None


def _epoch(value: object, to_epoch: ToEpoch) -> float | None:
    if (seconds := number(value)) is not None:
        return float(seconds) if 0 < seconds < 1e10 else None
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value)
        if moment.tzinfo is not None:
            return moment.timestamp()
        return to_epoch(moment.replace(tzinfo=UTC).timestamp())
    except (ValueError, OverflowError, OSError):
        return None
