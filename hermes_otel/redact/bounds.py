"""Shortening of text that is already redacted."""

from hermes_otel.redact.structure import dump

CUT = "…[cut]"

_SHORTEST_STRING = 32  # leaves roles, part types and call ids whole
_SHORTEST_WITH_END = 64  # two scraps would say less than one opening


def encodable(text: str) -> str:
    """Without lone surrogates, which neither UTF-8 nor protobuf can carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def shorten(text: str, limit: int) -> str:
    """Cuts the middle out, since a command's output says at its end what went wrong."""
    if len(text) <= limit:
        return text
    room = max(0, limit - len(CUT))
    tail = room // 2 if limit >= _SHORTEST_WITH_END else 0
    return text[: room - tail] + CUT + text[len(text) - tail :]


def shorten_json(value: object, limit: int) -> str:
    """Valid JSON of the same shape: long strings lose their middles, then long lists their ends."""
    text = dump(value)
    chars = items = limit
    while len(text) > limit and items > 1:
        if chars > _SHORTEST_STRING:
            chars = max(_SHORTEST_STRING, chars * 3 // 4)
        items = items // 2 if chars == _SHORTEST_STRING else min(items, limit // 2)
        value = _pruned(value, chars, items)
        text = dump(value)
    return text if len(text) <= limit else dump(type(value)())


def _pruned(value: object, chars: int, items: int) -> object:
    if isinstance(value, str):
        return shorten(value, chars)
    if isinstance(value, list):
        return [_pruned(item, chars, items) for item in value[:items]]
    if isinstance(value, dict):
        kept = list(value.items())[: max(items, 8)]  # a message needs its few keys
        return {shorten(key, chars): _pruned(item, chars, items) for key, item in kept}
    return value
