"""Redaction of nested values, where a key speaks for what lies under it."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from hermes_otel.redact.masks import HIDDEN
from hermes_otel.redact.names import Says, is_secret, is_secret_file, judge
from hermes_otel.redact.rules.assignments import is_hermes_field

_DEEPEST = 40
_LONGEST_NAME = 100
# As in `{"name": "DB_PASSWORD", "value": "x"}`.
_LABELS = ("name", "Name", "key", "Key", "ParameterKey", "field")
_LABELLED = ("value", "Value", "ParameterValue", "text")
_PRIVATE_IN_JWK = ("d", "p", "q", "dp", "dq", "qi", "k")
_FILE_PATH = ("path", "file_path")
FILE_TEXT = ("content", "old_string", "new_string")


def is_about_a_secret_file(fields: Mapping[Any, object]) -> bool:
    """Such as the arguments of a tool that reads or writes `/run/secrets/db`."""
    return any(
        isinstance(path := fields.get(key), str) and is_secret_file(path) for key in _FILE_PATH
    )


def parse(text: str) -> object:
    """The object or array that a text holds, or None."""
    if not text[:40].lstrip().startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Walker:
    """Redacts each string in a nested value, and in JSON that a string holds."""

    def __init__(
        self,
        text: Callable[[str], str],
        lines: Callable[[str], str],
        mask: Callable[[str, bool], str],
    ) -> None:
        """`lines` is as `text`, but keeps the number of lines."""
        self._text = text
        self._lines = lines
        self._mask = mask

    def walk(self, value: object, name: str = "", depth: int = 0) -> object:
        if depth > _DEEPEST:
            return HIDDEN
        if isinstance(value, str):
            return self._string(value, name, depth)
        if isinstance(value, Mapping):
            return self._mapping(value, name, depth + 1)
        if isinstance(value, list | tuple | set | frozenset):
            return self._items(list(value), name, depth + 1)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float):
            return HIDDEN if _says(name) >= Says.SECRET else value
        return self._string(str(value), name, depth)

    def _string(self, value: str, name: str, depth: int) -> str:
        if is_secret(_says(name), value):
            return self._mask(value, is_hermes_field(name))
        if (inner := parse(value)) and (walked := self.walk(inner, depth=depth + 1)) != inner:
            return dump(walked)
        # Also for JSON that seemed clean: parsing drops the first of two equal keys.
        return self._text(value)

    def _mapping(self, value: Mapping[object, object], name: str, depth: int) -> object:
        label = next((value[key] for key in _LABELS if key in value), name)
        walked = {}
        for key, given in value.items():
            item = given
            item_name = str(label if key in _LABELLED else key)
            if name.lower() == "cookies":
                item_name = "cookie"
            elif "kty" in value and key in _PRIVATE_IN_JWK:
                item_name = "private_key"
            elif key in FILE_TEXT and is_about_a_secret_file(value):
                item_name = "secret"
            elif key in ("data", "stringData") and value.get("kind") == "Secret":
                item = dict.fromkeys(item, HIDDEN) if isinstance(item, dict) else item
            elif _says(name) and _says(item_name) is Says.SHORTHAND:
                item_name = "password"
            elif _says(name) and not _says(item_name):
                item_name = "secrets"  # under such a name, whatever looks random is masked
            safe_key = self._text(key) if isinstance(key, str) else key
            walked[safe_key] = self.walk(item, item_name, depth)
        return walked

    def _items(self, items: list[object], name: str, depth: int) -> object:
        if len(items) > 1 and all(isinstance(item, str) for item in items):
            items = self._as_command(items)
        elif len(items) > 1:
            items = self._as_lines(items)
        walked = []
        previous = ""
        for item in items:
            is_named = _announces(previous, item, in_pair=len(items) == 2)
            walked.append(self.walk(item, previous if is_named else name, depth))
            previous = item if isinstance(item, str) else ""
        return walked

    def _as_lines(self, items: list[object]) -> list[object]:
        """A search gives each line as an item, so a name and its value can be in two."""
        matches = [item for item in items if isinstance(item, dict) and "line" in item]
        lines = [text for match in matches if isinstance(text := match.get("content"), str)]
        if len(lines) != len(items):
            return items
        masked = self._lines("\n".join(lines)).split("\n")
        if len(masked) != len(items):
            return items
        return [match | {"content": line} for match, line in zip(matches, masked, strict=True)]

    def _as_command(self, items: list[object]) -> list[object]:
        """In `["mysql", "-px"]` it is the program that tells the password."""
        if not any(str(item).startswith("-") for item in items):
            return items
        masked = parse(self._text(dump(items)))
        return masked if isinstance(masked, list) and len(masked) == len(items) else items


def _announces(previous: str, item: object, *, in_pair: bool) -> bool:
    """A flag before its value, as in `["--password", "x"]`, or the first half of a header."""
    if not isinstance(item, str) or item.startswith("-") or " " in previous:
        return False
    if previous.startswith("-"):
        return _says(previous) is not Says.NOTHING
    is_header = "-" in previous or previous.lower() == "authorization"
    return in_pair and is_header and _says(previous) >= Says.SECRET


def _says(name: str) -> Says:
    return judge(name[-_LONGEST_NAME:])
