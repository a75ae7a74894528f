"""Merge two files of one session. Each can hold calls that the other lacks.

A snapshot loses what compression removed, a gateway's file misses turns that failed, and a request
dump ends where its turn did. The better file is kept whole, and the other adds to it.
"""

from difflib import SequenceMatcher
from itertools import chain

from hermes_otel.hermes.copies.rows import signature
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


def _fuller(ours: _Message, theirs: _Message) -> _Message:
    if ours[0].kind == "stub" and theirs[0].kind != "stub":
        return theirs
    return ours


def _spliced(kept: list[_Message], offered: list[_Message]) -> list[_Message]:
    """Two stretches that differ. Each begins with the rest of the turn before it, if any."""
    ours, theirs = _turns(kept), _turns(offered)
    merged = _with_calls_of(ours.pop(0), theirs.pop(0))
    for turn in theirs:
        same = next((n for n, one in enumerate(ours) if _alike(one[0][0], turn[0][0])), None)
        if same is not None:
            merged += chain(*ours[:same], ours[same][:1], _with_calls_of(ours[same][1:], turn[1:]))
            del ours[: same + 1]
        elif _adds_calls(turn) or (len(turn) > 1 and not kept):
            merged += turn
    return [*merged, *chain(*ours)]


def _turns(messages: list[_Message]) -> list[list[_Message]]:
    turns: list[list[_Message]] = [[]]
    for message in messages:
        if message[0].opens_turn:
            turns.append([])
        turns[-1].append(message)
    return turns


def _alike(prompt: Row, other: Row) -> bool:
    """Hermes adds to a prompt before it sends it."""
    return prompt.text in other.text or other.text in prompt.text


def _adds_calls(messages: list[_Message]) -> bool:
    return any(_is_tool_use(row) or row.kind == "failure" for row, _ in messages)


def _with_calls_of(ours: list[_Message], theirs: list[_Message]) -> list[_Message]:
    """Two accounts of what followed one prompt."""
    return [message for message in theirs if _is_tool_use(message[0])] + ours if ours else theirs


def _without_recovered_failures(messages: list[_Message]) -> list[_Message]:
    """A request is also dumped when a retry or a fallback then gets an answer."""
    return [
        message
        for message, following in zip(messages, [*messages[1:], None], strict=False)
        if not (message[0].kind == "failure" and following and following[0].role == "assistant")
    ]
