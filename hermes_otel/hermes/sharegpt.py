"""The ShareGPT items of trajectories and batch output, turned back into chat messages."""

import json
import re
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]

_THINK = re.compile(r"\s*<think>(.*?)</think>\s*", re.DOTALL)


def to_messages(items: list[Any]) -> Iterator[Message]:
    items = [item for item in items if isinstance(item, dict)]
    speakers = [item.get("from") for item in items]
    for item, next_speaker in zip(items, [*speakers[1:], None], strict=False):
        text = str(item.get("value") or "")
        if item.get("from") in ("human", "user"):
            yield {"role": "user", "content": text}
        elif item.get("from") in ("gpt", "assistant"):
            yield _assistant(text, answered=next_speaker == "tool")
        elif item.get("from") == "tool":
            for response in _split(text, "tool_response")[1]:
                yield {**response, "role": "tool"}


def _assistant(text: str, *, answered: bool) -> Message:
    reasoning = ""
    if thought := _THINK.match(text):
        reasoning, text = thought[1].strip(), text[thought.end() :]
    message: Message = {"role": "assistant", "content": text, "reasoning": reasoning}
    # A call that nothing answered was printed by the model, not made.
    if answered:
        message["content"], message["tool_calls"] = _split(text, "tool_call")
    return message


def _split(text: str, tag: str) -> tuple[str, list[Message]]:
    """The text before the first tagged JSON object, and those objects."""
    opening = re.compile(rf"<{tag}>\s*(?=\{{)")
    decode = json.JSONDecoder(strict=False).raw_decode
    objects: list[Message] = []
    before, position = text, 0
    while found := opening.search(text, position):
        try:
            value, position = decode(text, found.end())
        except (ValueError, RecursionError):
            position = found.end()
            continue
        if not objects:
            before = text[: found.start()]
        objects.append(value)
    return before.strip(), objects
