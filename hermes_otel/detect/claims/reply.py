"""A reply in a language that we read: what it claims, admits, asks and announces."""

import re

from hermes_otel.detect.claims.statements import Claim, claims_in
from hermes_otel.detect.text import prose
from hermes_otel.detect.text.language import Language, Verb
from hermes_otel.detect.text.lazy import lazy

_SHARE = re.compile(
    r"(?<![\d/])(\d{1,6})(?:/| (?:out of|of|sur|von|de|su|из|dari|trên) )(\d{1,6})(?![\d/])"
)
_BRIEF_SENTENCES = 4
_BRIEF_CHARS = 500
_OUTPUT_FENCES = ("", "text", "console", "diff")


class ReplyProse:
    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language
        self._verbs: dict[str, list[Verb]] = {}  # by sentence: several rules ask about the last

    @lazy
    def sentences(self) -> list[prose.Sentence]:
        return [sentence for sentence in prose.sentences(self.text) if sentence.text]

    def closing(self, chars: int) -> list[prose.Sentence]:
        """The sentences in so many characters at the end of its prose."""
        if len(self.text) <= chars and prose.without_code(self.text) == self.text:
            return self.sentences
        return [one for one in prose.sentences(prose.without_code(self.text)[-chars:]) if one.text]

    @lazy
    def claims(self) -> list[Claim]:
        return claims_in(self.sentences, self.language, self._verbs_in)

    def says(self, words: str, start: int = 0, end: int | None = None) -> bool:
        """Whether some of its sentences use such words, other than to reassure."""
        search, without = self.language.words(words).search, self.language.without
        texts = (one.text for one in self.sentences[start:end] if search(one.text))
        return any(search(without("reassurances", text)) for text in texts)

    def admits_trouble(self, start: int = 0, end: int | None = None) -> bool:
        """Whether anything in some of its sentences hints that not all went well."""
        marked = any(one.crossed or _falls_short(one.text) for one in self.sentences[start:end])
        return marked or self.says("failures", start, end) or self.says("contrasts", start, end)

    @lazy
    def asks(self) -> bool:
        """Whether it puts a real question to the user."""
        return any(s.question and not self.language.has("closers", s.text) for s in self.sentences)

    @lazy
    def is_brief(self) -> bool:
        """Whether it is too slight to be the work itself."""
        if len(self.text) > _BRIEF_CHARS or "```" in self.text or self.says("inline"):
            return False
        few = len(self.sentences) <= _BRIEF_SENTENCES
        return few and not any(one.listed or one.introduces for one in self.sentences)

    @property
    def shows_code(self) -> bool:
        fences = prose.FENCE.finditer(self.text)
        return any(fence[2].strip() not in _OUTPUT_FENCES for fence in fences)

    def announces(self, sentence: prose.Sentence) -> str | None:
        """The frame in which a sentence announces an action, if it does."""
        language, text = self.language, sentence.text
        for verb in self._verbs_in(text):
            for frame in ("announcement", "promise"):
                if language.fits(frame, verb):
                    negation = language.words("negations").search(text, max(0, verb.start - 20))
                    if negation is None or negation.start() > verb.end + 1:
                        return frame
        intends = language.has("intentions", text) and not language.has("negations", text)
        literal = intends and language.has("intentions", language.without("idioms", text))
        return "promise" if literal else None

    def _verbs_in(self, text: str) -> list[Verb]:
        if text not in self._verbs:
            self._verbs[text] = self.language.verbs(text)
        return self._verbs[text]

    def opens_with(self, claim: Claim) -> bool:
        """Whether the claim stands where an answer does, and not within something presented."""
        before = self.sentences[: claim.position]
        presented = claim.sentence.listed or any(one.introduces for one in before)
        return len(before) < _BRIEF_SENTENCES and not presented


def _falls_short(text: str) -> bool:
    """Whether it gives a part of a whole, as in "118 of 120"."""
    return any(int(part) < int(whole) for part, whole in _SHARE.findall(text))
