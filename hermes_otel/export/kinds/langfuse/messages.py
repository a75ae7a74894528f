"""OpenTelemetry's GenAI messages in OpenAI's chat form, from which Langfuse reads tool calls."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct


class _Part(Struct):
    type: str
    content: str = ""
    id: str | None = None
    name: str | None = None
    arguments: Any = None
    response: Any = None


class _Message(Struct):
    role: str
    parts: list[_Part]


def as_chat(text: str) -> str:
    """Text that is no list of messages, as when it was cut short, is left as it is."""
    try:
        messages = msgspec.json.decode(text, type=list[_Message])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return text
    return _as_text([chat for message in messages for chat in _converted(message)])


def _converted(message: _Message) -> Iterator[dict[str, object]]:
    def parts(kind: str) -> list[_Part]:
        return [part for part in message.parts if part.type == kind]

    results = parts("tool_call_response")
    for result in results:
        yield {
            "role": "tool",
            "tool_call_id": result.id or "",
            "content": _as_text(result.response),
        }
    if results and len(results) == len(message.parts):
        return
    thinking = [{"type": "thinking", "content": part.content} for part in parts("reasoning")]
    calls = [
        {
            "id": call.id or "",
            "type": "function",
            "function": {"name": call.name, "arguments": _as_text(call.arguments or {})},
        }
        for call in parts("tool_call")
    ]
    yield {
        "role": message.role,
        "content": "\n".join(part.content for part in parts("text")),
        **({"thinking": thinking} if thinking else {}),
        **({"tool_calls": calls} if calls else {}),
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
