"""Keep the text of open turns within a budget, by shortening the oldest rows of the largest.

A trimmed row keeps its length, and its JSON keeps its short fields, so the join and a tool's
status come out the same. Its span is emitted first if it can be, or else without content.
"""

import json

from hermes_otel.assemble.work import RawText
from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.model.events import Call, Row

_HEAD_CHARS, _TAIL_CHARS = 600, 200
_LONGEST_WORD = 100
_SHORT_CHARS = _HEAD_CHARS + _TAIL_CHARS + _LONGEST_WORD
_LONGEST_JSON = 4 * _SHORT_CHARS
_MOST_ITEMS, _DEEPEST = 20, 4


def bytes_of(row: Row) -> int:
    size = row.text.__sizeof__() + row.reasoning.__sizeof__()
    for call in row.calls:
        size += call.arguments.__sizeof__()
    return size


def trim_oldest(raw: RawText, wanted_bytes: int) -> int:
    """Returns how many bytes were freed."""
    freed = 0
    while freed < wanted_bytes and raw.trimmed < len(raw.rows):
        row = raw.rows[raw.trimmed]
        before = bytes_of(row)
        trim(row)
        freed += before - bytes_of(row)
        raw.trimmed += 1
    return freed


def trim(row: Row) -> None:
    texts = (row.text, row.reasoning, *(call.arguments for call in row.calls))
    if max(map(len, texts)) > _SHORT_CHARS:
        row.whole_chars = row.chars
        row.text, row.reasoning = _short_document(row.text), _short_text(row.reasoning)
        row.calls = tuple(
            Call(one.id, one.name, _short_document(one.arguments)) for one in row.calls
        )


def _short_document(text: str) -> str:
    fields = leading_object(text, exact=True) if len(text) > _SHORT_CHARS else None
    for depth in (_DEEPEST, 1) if fields is not None else ():
        # Hermes' own separators, so that the opening still equals its preview in the log.
        short = json.dumps(_short_value(fields, depth), ensure_ascii=False)
        if len(short) <= _LONGEST_JSON:
            return short
    return _short_text(text)


def _short_value(value: object, depth: int) -> object:
    if isinstance(value, dict):
        return {key: _short_value(item, depth - 1) for key, item in value.items()} if depth else {}
    if isinstance(value, list):
        return [_short_value(item, depth - 1) for item in value[:_MOST_ITEMS]] if depth else []
    return _short_text(value) if isinstance(value, str) else value


def _short_text(text: str) -> str:
    if len(text) <= _SHORT_CHARS:
        return text
    # Between words: redaction would not know half of a secret.
    head, tail = text[:_HEAD_CHARS].rsplit(maxsplit=1), text[-_TAIL_CHARS:].split(maxsplit=1)
    return f"{head[0] if len(head) > 1 else ''} [...] {tail[1] if len(tail) > 1 else ''}"
