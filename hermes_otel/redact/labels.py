"""Names of tools, models, jobs and sessions: short, untrusted, and mostly the same few."""

import re
from collections.abc import Callable, Iterable
from hashlib import blake2b

from hermes_otel.redact.bounds import shorten
from hermes_otel.redact.identities import Identities

_LONGEST = 256
_MOST_CACHED = 4096

_FOLDER = r"[^/\\\n]{0,100}[^/\\\s][/\\]+"
_FOLDERS = re.compile(
    rf"""(?<![^\s"'(=,])(?:(?:~\w*|\.\.?|[A-Za-z]:|file:)?[/\\]+(?=\S)(?:{_FOLDER})+(?=\S)"""
    r"|\S+[/\\](?=[^\s/\\]+\.(?:gguf|ggml|safetensors|bin|onnx|llamafile)\b))"
)
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
# Quotes and markup, a fourth word, a sentence in a script without spaces, or an e-mail address.
_READS_AS_TEXT = re.compile(
    r'["<>{}]|(?: +\S+){3}|[^\x00-\u0dff]{10}|@(?<=\w@)[\w.-]+\.[^\W\d_]{2}'
)
HASHED = "text-[0-9a-f]{12}"  # what such text becomes
_SIMPLE = re.compile(r"[\w.-]{0,256}")


def as_label(redacted: str, identities: Identities) -> str:
    """One short line with no folder and no chat id in it: fit for the `metadata` level."""
    if _SIMPLE.fullmatch(redacted):
        return redacted
    line = CONTROL_CHARACTERS.sub(" ", redacted[: 4 * _LONGEST])
    return shorten(identities.hide_in_log(_FOLDERS.sub("", line)), _LONGEST)


def folders_pattern(folders: Iterable[str]) -> re.Pattern[str]:
    """Finds each of these in a text, but not where it is only part of another's name."""
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return re.compile(rf"(?<![\w/.-])(?:{longest_first})(?![\w-])")


def reads_as_text(name: str) -> bool:
    is_one_word = name.isascii() and name.isidentifier()
    return not is_one_word and _READS_AS_TEXT.search(name) is not None


def as_identifier(label: str) -> str:
    """An id or a name that a model or a caller can choose. Text in its place leaves as a hash."""
    if not reads_as_text(label):
        return label
    return f"text-{blake2b(label.encode(), digest_size=6).hexdigest()}"


class LabelCache(dict[str, str]):
    """A bounded cache of what a function makes of each string."""

    def __init__(self, make: Callable[[str], str]) -> None:
        self._make = make
        self.unchanged: set[str] = set()  # of its keys: asking this is three times as quick

    def __missing__(self, text: str) -> str:
        label = text and self._make(text)
        if len(self) >= _MOST_CACHED:
            self.clear()
        if len(text) <= _LONGEST:
            self[text] = label
            if label == text:
                self.unchanged.add(text)
        return label

    def clear(self) -> None:
        super().clear()
        self.unchanged.clear()

    def keep(self, texts: list[str]) -> bool:
        """Whether every one of them comes out as it is."""
        return all(self[text] == text for text in set(texts) - self.unchanged)
