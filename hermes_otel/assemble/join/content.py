"""A span's conversation text, in the form that OpenTelemetry's GenAI conventions give it."""

import json
import sys

from hermes_otel.hermes.jsontext import leading_object, to_text
from hermes_otel.model import attributes as names
from hermes_otel.model.events import Call, Row

_LONG_CHARS = 16 << 10
_FINISH_REASONS = {"tool_calls": "tool_call", "": "stop"}


def exchange(asked: list[Row], reply: Row | None, error: str | None) -> dict[str, str] | None:
    """`asked` is what was new to the model: the whole prompt would repeat the history each time."""
    content = {}
    # Text that was cut before redaction may hold what the rules would have found in the whole.
    asked = [row for row in asked if row.whole_chars is None]
    if asked:
        content[names.INPUT_MESSAGES] = _compact([_message(row) for row in asked])
    if reply is not None and reply.whole_chars is None and (reply.text or not reply.by_hermes):
        reason = reply.finish_reason or ("tool_calls" if reply.calls else "")
        finished = {"finish_reason": _FINISH_REASONS.get(reason, reason)}
        content[names.OUTPUT_MESSAGES] = _compact([_message(reply) | finished])
    if error:
        content[names.ERROR_MESSAGE] = error
    return content or None


def tool_call(call: Call | None, result: Row | None, error: str | None) -> dict[str, str] | None:
    content = {}
    if call is not None and call.arguments:
        content[names.TOOL_ARGUMENTS] = call.arguments
    if result is not None:
        if result.whole_chars is None:
            content[names.TOOL_RESULT] = result.text
    elif error:
        content[names.ERROR_MESSAGE] = error
    return content or None


def _compact(messages: list[dict[str, object]]) -> str:
    """One emoji makes a string take four bytes a character. The gate undoes the escapes."""
    text = to_text(messages)
    if len(text) < _LONG_CHARS or text.isascii():
        return text
    return min(text, json.dumps(messages), key=sys.getsizeof)


def _message(row: Row) -> dict[str, object]:
    parts: list[dict[str, object]] = []
    if row.role == "tool":
        parts.append({"type": "tool_call_response", "id": row.call_id, "response": row.text})
    else:
        texts = (("reasoning", row.reasoning), ("text", row.text))
        parts += [{"type": kind, "content": text} for kind, text in texts if text]
    for call in row.calls:
        arguments = leading_object(call.arguments, exact=True) or call.arguments
        parts.append(
            {"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments}
        )
    return {"role": row.role, "parts": parts}
