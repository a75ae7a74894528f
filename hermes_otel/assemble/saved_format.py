"""The format in which open work is saved: facts and row ids, without any text.

Each table lists the stored keys. If you rename an attribute, keep its key, as `key="attribute"`.
A new key needs no migration if its default suits work that was saved without it. Any other change
to what is stored does.
"""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec

from hermes_otel.assemble import work
from hermes_otel.model.saved import SavedFormat

R = TypeVar("R", bound=msgspec.Struct)
Json = dict[str, Any]


class _Record(Generic[R]):
    """Stored as an object. A list of other records is given as its attribute and their table."""

    def __init__(
        self, kind: type[R], plain: str, /, **other: "str | tuple[str, _Record[Any]]"
    ) -> None:
        """`plain` lists the keys that are named as their attributes are."""
        keys = {key: key for key in plain.split()} | other
        self._kind = kind
        self._attributes = {key: to if isinstance(to, str) else to[0] for key, to in keys.items()}
        self._nested = {key: to[1] for key, to in keys.items() if not isinstance(to, str)}
        self._values = attrgetter(*self._attributes.values())
        if unmapped := set(kind.__struct_fields__) ^ set(self._attributes.values()):
            raise TypeError(f"{kind.__name__} and its saved format differ in {unmapped}")

    def write(self, record: R) -> Any:
        stored = dict(zip(self._attributes, self._values(record), strict=True))
        for key, table in self._nested.items():
            stored[key] = list(map(table.write, stored[key]))
        for key, value in stored.items():  # copies, since the work goes on changing
            if key not in self._nested and (copy := _COPIES.get(type(value))):
                stored[key] = copy(value)
        return stored

    def read(self, stored: Any) -> R:
        return msgspec.convert(self._by_attribute(stored), self._kind, dec_hook=_read_raw)

    def _by_attribute(self, stored: Any) -> Json:
        return {
            self._attributes[key]: (
                [self._nested[key]._by_attribute(one) for one in value]
                if key in self._nested
                else value
            )
            for key, value in stored.items()
            if key in self._attributes
        }


class _Columns(_Record[R]):
    """Stored as an array, for what a turn has thousands of. Add columns only at the end."""

    def write(self, record: R) -> Any:
        return self._values(record)

    def _by_attribute(self, stored: Any) -> Json:
        return dict(zip(self._attributes.values(), stored, strict=False))


def _write_raw(raw: work.RawText) -> Json:
    return {"ids": [row.id for row in raw.rows if row.timed], "trimmed": raw.trimmed}


def _read_raw(_: type, stored: Mapping[str, Any]) -> work.RawText:
    raw = work.RawText()
    raw.saved_ids = msgspec.convert(stored["ids"], list[int])
    raw.trimmed = msgspec.convert(stored["trimmed"], int)
    return raw


_COPIES: dict[type, Callable[[Any], object]] = {
    list: list,
    dict: dict,
    set: sorted,
    work.RawText: _write_raw,
}

_ATTEMPT = _Columns(
    work.Attempt,
    "start end model provider number measured input_tokens output_tokens cached_tokens failure "
    "http_status discarded fallback_from",
)
_TOOL_LINE = _Columns(
    work.ToolLine,
    "name end seconds chars digest status reason exit_code parallel ours confirmed",
)
_TURN = _Record(
    work.TurnWork,
    "key session_id start last origin platform model provider fingerprint history parent_session "
    "trace_id parent_id container inherited logged marks call_number failures fallback_from "
    "fallback_model fallback_provider alive_until closed_at closed_by end_reason reply_chars "
    "failure emitted",
    floor="parent_start",
    headless="start_unseen",
    attempts=("attempts", _ATTEMPT),
    lines=("lines", _TOOL_LINE),
    backoffs=("backoffs", _Columns(work.BackoffWait, "start end")),
    approvals=("approvals", _Columns(work.Approval, "ts certain")),
    resume="next_attempt_ts",
    rows="raw",
)
_DELEGATION = _Record(
    work.Delegation,
    "trace_id span_id start earliest latest goals inherited session_id",
)
CONVERSATION = _Record(
    work.Conversation,
    "sessions last prompts finished_from finished_until began_in skipping message",
    turns=("turns", _TURN),
    delegations=("delegations", _DELEGATION),
)
CONTAINER = _Record(
    work.Container,
    "key kind name start last match record logged fingerprint session_id attributes status "
    "measured start_known queued_until injected followed due turn turns open_turns",
    rows="raw",
)

# Version 1 stored each call as an object, and left out the values that are given here.
_VERSION_1_CALLS: dict[str, Json] = {
    "attempts": dict.fromkeys(("start", "end", "model", "provider"))
    | {"number": 1, "measured": True, "input_tokens": 0, "output_tokens": 0, "cached_tokens": None}
    | {"failure": None, "http_status": None, "discarded": False, "fallback_from": ""},
    "lines": dict.fromkeys(("name", "end", "seconds", "chars"))
    | {"digest": "", "status": "ok", "reason": None, "exit_code": None, "parallel": False}
    | {"ours": "surely", "confirmed": False},
}


def _rows_to_2(stored: Json) -> Json:
    return stored | {"rows": {"ids": stored.get("raw", []), "trimmed": 0}}


def _conversation_to_2(stored: Json) -> Json:
    for turn in stored.get("turns", ()):
        turn |= _rows_to_2(turn)
        for key, columns in _VERSION_1_CALLS.items():
            turn[key] = [list((columns | call).values()) for call in turn.get(key, ())]
    return stored


CONVERSATION_FORMAT = SavedFormat("open conversation", CONVERSATION.read, _conversation_to_2)
CONTAINER_FORMAT = SavedFormat("open span", CONTAINER.read, _rows_to_2)
