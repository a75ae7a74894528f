"""Merge two files of one session. Each can hold calls that the other lacks.

A snapshot loses what compression removed, a gateway's file misses turns that failed, and a request
dump ends where its turn did. The better file is kept whole, and the other adds to it.
"""

from difflib import SequenceMatcher

from hermes_otel.feed.copies import signature
from hermes_otel.hermes.rows import to_row
from hermes_otel.model.events import Row
from hermes_otel.sources.connection import Record

_Message = tuple[Row, Record]


def union(best: list[Record], other: list[Record]) -> list[Record]:
    """The records follow MESSAGE_COLUMNS. They are numbered afresh if any is added."""
    ours, theirs = _messages(best), _messages(other)
    our_signs, their_signs = ([signature(row) for row, _ in side] for side in (ours, theirs))
    known = {sign for sign, (row, _) in zip(our_signs, ours, strict=True) if _is_tool_use(row)}
    merged: list[_Message] = []
    matcher = SequenceMatcher(None, our_signs, their_signs, autojunk=False)
    for tag, start, end, their_start, their_end in matcher.get_opcodes():
        kept, offered = ours[start:end], theirs[their_start:their_end]
        if tag == "equal":
            merged += map(_fuller, kept, offered)
        else:
            merged += _spliced(kept, [one for one in offered if signature(one[0]) not in known])
    merged = _without_recovered_failures(merged)
    if merged == ours:
        return best
    return [(number, *record[1:]) for number, (_, record) in enumerate(merged)]


def _messages(records: list[Record]) -> list[_Message]:
    rows = ((to_row(record, 0.0), record) for record in records)
    return [(row, record) for row, record in rows if row and row.kind != "summary"]


def _is_tool_use(row: Row) -> bool:
    return bool(row.calls) or row.role == "tool"


def _is_reply(row: Row) -> bool:
    return row.role == "assistant" and not row.calls


def _fuller(ours: _Message, theirs: _Message) -> _Message:
    if ours[0].kind == "stub" and theirs[0].kind != "stub":
        return theirs
    return ours


def _spliced(kept: list[_Message], offered: list[_Message]) -> list[_Message]:
    """Two stretches that differ. Files word the same prompt or reply a little differently."""
    rows = [row for row, _ in offered]
    whole_turn = not kept and len(rows) > 1 and rows[0].opens_turn
    if not (whole_turn or any(_is_tool_use(row) or row.kind == "failure" for row in rows)):
        return kept
    same_prompt = int(bool(kept) and kept[0][0].opens_turn and rows[0].opens_turn)
    rest = kept[same_prompt:]
    same_reply = bool(rest) and not rest[0][0].opens_turn and _is_reply(rows[-1])
    return kept[:same_prompt] + offered[same_prompt : len(offered) - same_reply] + rest


def _without_recovered_failures(messages: list[_Message]) -> list[_Message]:
    """A request is also dumped when a retry or a fallback then gets an answer."""
    return [
        message
        for message, following in zip(messages, [*messages[1:], None], strict=False)
        if not (message[0].kind == "failure" and following and following[0].role == "assistant")
    ]
