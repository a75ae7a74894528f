"""JSON as it is found inside Hermes' messages: wrapped, followed by hints, or cut short."""

import json
import re
from typing import Any

import msgspec
import orjson

_UNTRUSTED_WRAPPER = re.compile(r"\s*<untrusted_tool_result[^>]*>[^{]{0,600}")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_BEYOND_64_BITS = b"0" * 19
_decode_prefix = json.JSONDecoder(strict=False).raw_decode


class NestedTooDeeplyError(ValueError):
    pass


def loads(data: str | bytes) -> Any:
    """Raises ValueError. It takes all that Python writes: NaN, or half a surrogate pair."""
    try:
        encoded = data.encode() if isinstance(data, str) else data
        # orjson would round such an integer.
        if _BEYOND_64_BITS not in encoded.translate(_DIGITS_AS_ZERO):
            return orjson.loads(encoded)
    except ValueError:
        pass
    try:
        return json.loads(data if isinstance(data, str) else data.decode(), strict=False)
    except RecursionError:
        raise NestedTooDeeplyError from None


def leading_object(text: str, *, exact: bool = False) -> dict[str, Any] | None:
    """The JSON object that a tool's arguments or result begins with, if there is one.

    `exact` is for what will be written out again: it keeps an integer beyond 64 bits unrounded.
    """
    if not text.startswith("{"):
        wrapper = _UNTRUSTED_WRAPPER.match(text)
        text = text[wrapper.end() :] if wrapper else text.lstrip()
        if not text.startswith("{"):
            return None
    try:
        value: dict[str, Any] = loads(text) if exact else orjson.loads(text)
    except ValueError:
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
