"""One language's vocabulary and grammar: read from its file, and compiled as far as it is used."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hermes_otel.detect.text.lazy import lazy

FOLDER = Path(__file__).with_name("languages")
CODES = sorted(path.stem for path in FOLDER.glob("*.toml"))
_PART = re.compile(r"\{([a-z_]+)\}")
_ANY_VERB = "⟨[^⟩]*⟩"
_CONTEXT_CHARS = 100


class Verb(NamedTuple):
    action: str
    start: int
    end: int
    in_context: str  # "i have ⟨sent⟩ it", which is what a frame is matched against


class Language:
    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        self.words = cache(self._words)
        self._frame = cache(self._compile_frame)
        # Several rules ask about a reply's last sentences, one after another.
        self.verbs = lru_cache(maxsize=3)(self._find_verbs)

    def has(self, words: str, text: str) -> bool:
        return self.words(words).search(text) is not None

    def without(self, words: str, text: str) -> str:
        """The text with such words blanked out, at the same length."""
        return self.words(words).sub(lambda found: "~" * len(found[0]), text)

    def _find_verbs(self, text: str) -> list[Verb]:
        """The verbs of action in a sentence, in whatever form, less those in an idiom."""
        matches = list(self._verbs.finditer(text))
        if matches and self.has("idioms", text):
            matches = list(self._verbs.finditer(self.without("idioms", text)))
        verbs = []
        for found in matches:
            start, end = found.span()
            before, after = text[:start][-_CONTEXT_CHARS:], text[end : end + _CONTEXT_CHARS]
            verbs.append(Verb(str(found.lastgroup), start, end, f"{before}⟨{found[0]}⟩{after}"))
        return verbs

    def fits(self, frame: str, verb: Verb) -> bool:
        form, whole = self._frame(frame)
        return bool(form.search(verb.in_context) and whole.search(verb.in_context))

    @lazy
    def objects(self) -> re.Pattern[str]:
        """Nouns that narrow a general verb. Here and in `results`, `lastgroup` is the action."""
        return self._by_action(self._data["objects"])

    @lazy
    def results(self) -> re.Pattern[str]:
        """Phrases that state an action's outcome, such as "the tests pass"."""
        return self._by_action(self._data["results"])

    @lazy
    def _verbs(self) -> re.Pattern[str]:
        forms = {
            action: "|".join(self._inflected(verb.strip()) for verb in verbs.split(", "))
            for action, verbs in self._data["verbs"].items()
        }
        return self._by_action(forms, self._data.get("prefix", ""))

    def _inflected(self, verb: str) -> str:
        """A pattern for every form of a verb that is given as in a dictionary."""
        head, space, particle = verb.partition(" ")
        endings = self._data["endings"]
        ending = max(filter(head.endswith, endings), key=len)
        return f"{head.removesuffix(ending)}(?:{endings[ending]}){space}{particle}"

    def _by_action(self, patterns: dict[str, str], prefix: str = "") -> re.Pattern[str]:
        # The name goes on an empty group at the end: one around the whole would slow every miss.
        either = "|".join(f"(?:{one})(?P<{action}>)" for action, one in patterns.items())
        return self._whole_words(f"(?:|{prefix})(?:{either})" if prefix else either)

    def _words(self, name: str) -> re.Pattern[str]:
        return self._whole_words(self._data["words"][name])

    def _compile_frame(self, name: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """The forms of a verb that it takes, which turn most away quickly; and the whole frame."""
        source, parts = "|".join(self._data["frames"][name]), self._data["parts"]
        forms = sorted({parts[one] for one in _PART.findall(source) if parts[one][0] == "⟨"})
        form = "" if "§" in source or "⟨" in source else self._expanded("|".join(forms))
        return re.compile(form), re.compile(self._expanded(source).replace("§", _ANY_VERB))

    def _whole_words(self, source: str) -> re.Pattern[str]:
        if self._data.get("spaced", True):
            source = rf"(?<!\w)(?:{source})(?:(?!\w)|(?<!\w))"
        return re.compile(self._expanded(source))

    def _expanded(self, source: str) -> str:
        while _PART.search(source):
            source = _PART.sub(lambda part: f"(?:{self._data['parts'][part[1]]})", source)
        return source


@cache
def load(code: str) -> Language | None:
    """The language with this code, or None if it has no file."""
    if code not in CODES:
        return None
    return Language(tomllib.loads((FOLDER / f"{code}.toml").read_text(encoding="utf-8")))
