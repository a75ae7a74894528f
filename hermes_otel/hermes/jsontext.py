"""JSON as it is found inside Hermes' messages: wrapped, followed by hints, or cut short."""

import json
import re
from typing import Any

import msgspec

_UNTRUSTED_WRAPPER = re.compile(r"\s*<untrusted_tool_result[^>]*>[^{]{0,600}")
_decode = msgspec.json.Decoder().decode
_decode_prefix = json.JSONDecoder(strict=False).raw_decode


def leading_object(text: str) -> dict[str, Any] | None:
    """The JSON object that a tool's arguments or result begins with, if there is one."""
    if not text.startswith("{"):
        wrapper = _UNTRUSTED_WRAPPER.match(text)
        text = text[wrapper.end() :] if wrapper else text.lstrip()
        if not text.startswith("{"):
            return None
    try:
        value: dict[str, Any] = _decode(text)
    except (ValueError, RecursionError):
        try:
            value = _decode_prefix(text)[0]
        except (ValueError, RecursionError):
            return None
    return value


def to_text(value: object) -> str:
    """JSON text that can always be encoded, though the value holds half a surrogate pair."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return json.dumps(value)
