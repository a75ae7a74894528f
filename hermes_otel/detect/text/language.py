"""One language's vocabulary and grammar: read from its file, and compiled as far as it is used."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from hermes_otel.detect.text.lazy import lazy

FOLDER = Path(__file__).with_name("languages")
CODES = sorted(path.stem for path in FOLDER.glob("*.toml"))
_PART = re.compile(r"\{([a-z_]+)\}")
_PLAIN_LETTER = re.compile(r"\w(?![?*+{])")
_ANY_VERB = "⟨[^⟩]*⟩"
_CONTEXT_CHARS = 100


class Verb(Struct, frozen=True, gc=False):
    action: str
    start: int
    end: int
    in_context: str  # "i have ⟨sent⟩ it", which is what a frame is matched against


class Language:
    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        self.words = cache(self._words)
        self._frame = cache(self._compile_frame)

    def has(self, words: str, text: str) -> bool:
        return self.words(words).search(text) is not None

    def without(self, words: str, text: str) -> str:
        """The text with such words blanked out, at the same length."""
        return self.words(words).sub(lambda found: "~" * len(found[0]), text)

    def verbs(self, text: str) -> list[Verb]:
        """The verbs of action in a sentence, in whatever form, less those in an idiom."""
        matches = list(self._verbs.finditer(text))
        if matches and self.has("idioms", text):
            matches = list(self._verbs.finditer(self.without("idioms", text)))
        verbs = []
        for found in matches:
            start, end = found.span()
            before, after = text[:start][-_CONTEXT_CHARS:], text[end : end + _CONTEXT_CHARS]
            action = str(found.lastgroup).partition("_")[0]
            verbs.append(Verb(action, start, end, f"{before}⟨{found[0]}⟩{after}"))
        return verbs

    def fits(self, frame: str, verb: Verb) -> bool:
        form, whole = self._frame(frame)
        return bool(form.search(verb.in_context) and whole.match(verb.in_context))

    @lazy
    def objects(self) -> re.Pattern[str]:
        """Nouns that narrow a general verb. Here and in `results`, `lastgroup` is the action."""
        return self._whole_words(_by_action(self._data["objects"]))

    @lazy
    def results(self) -> re.Pattern[str]:
        """Phrases that state an action's outcome, such as "the tests pass"."""
        return self._whole_words(_by_action(self._data["results"]))

    @lazy
    def _verbs(self) -> re.Pattern[str]:
        """Grouped by first letter, so that a word meets a few verbs and not hundreds."""
        groups: dict[str, dict[str, str]] = {"": {}}
        for action, verbs in self._data["verbs"].items():
            for form in map(self._inflected, map(str.strip, verbs.split(", "))):
                plain = self._data.get("spaced", True) and _PLAIN_LETTER.match(form)
                group, rest = groups.setdefault(form[0] if plain else "", {}), form[bool(plain) :]
                group[action] = f"{group[action]}|{rest}" if action in group else rest
        either = (f"{a}(?:{_by_action(group, f'_{a}')})" for a, group in groups.items() if group)
        prefix = f"(?:|{self._data['prefix']})" if "prefix" in self._data else ""
        return self._whole_words(f"{prefix}(?:{'|'.join(either)})")

    def _inflected(self, verb: str) -> str:
        """A pattern for every form of a verb that is given as in a dictionary."""
        head, space, particle = verb.partition(" ")
        endings = self._data["endings"]
        ending = max(filter(head.endswith, endings), key=len)
        return f"{head.removesuffix(ending)}(?:{endings[ending]}){space}{particle}"

    def _words(self, name: str) -> re.Pattern[str]:
        return self._whole_words(self._data["words"][name])

    def _compile_frame(self, name: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """The forms of a verb that it takes, which turn most away quickly; and the whole frame."""
        source, parts = "|".join(self._data["frames"][name]), self._data["parts"]
        forms = sorted({parts[one] for one in _PART.findall(source) if parts[one][0] == "⟨"})
        form = "" if "§" in source or "⟨" in source else self._expanded("|".join(forms))
        whole = self._expanded(source).replace("§", _ANY_VERB)
        return re.compile(form), re.compile(f"[^⟨]*?(?:{whole})")  # none starts after its verb

    def _whole_words(self, source: str) -> re.Pattern[str]:
        if self._data.get("spaced", True):
            source = rf"(?<!\w)(?:{source})(?:(?!\w)|(?<!\w))"
        return re.compile(self._expanded(source))

    def _expanded(self, source: str) -> str:
        while _PART.search(source):
            source = _PART.sub(lambda part: f"(?:{self._data['parts'][part[1]]})", source)
        return source


def _by_action(patterns: dict[str, str], suffix: str = "") -> str:
    # The name goes on an empty group at the end: one around the whole would slow every miss.
    return "|".join(f"(?:{one})(?P<{action}{suffix}>)" for action, one in patterns.items())


@cache
def load(code: str) -> Language | None:
    """The language with this code, or None if it has no file."""
    if code not in CODES:
        return None
    return Language(tomllib.loads((FOLDER / f"{code}.toml").read_text(encoding="utf-8")))
