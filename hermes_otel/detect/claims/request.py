"""What the user, or a job's prompt, asked for."""

import re
from collections.abc import Iterator

from hermes_otel.detect.claims.actions import ANSWERS, EDITS, NEED_A_TOOL
from hermes_otel.detect.claims.statements import claims_in, named_by_object
from hermes_otel.detect.text import prose
from hermes_otel.detect.text.identify import language_of
from hermes_otel.detect.text.language import Language, load
from hermes_otel.detect.text.lazy import lazy
from hermes_otel.hermes.messages import read_prompt

_MATERIAL = re.compile(r"[:：\n]")
_LINK = re.compile(r"https?://([\w.-]+)")
_NAME = re.compile(r"\w [A-ZА-Я]\w|[@#]\w")
_CLAUSE_END = re.compile(r"[,;，；]")
_APPROVAL_CHARS = 200


class Request:
    def __init__(self, saved: str, reply: str, *, of_a_job: bool = False) -> None:
        self.raw, self.with_material = read_prompt(prose.edges(saved, 50_000))
        self.raw = prose.edges(self.raw)
        self._reply, self._of_a_job = reply, of_a_job

    @lazy
    def _language(self) -> Language | None:
        return language_of(self.raw, self._reply)

    @lazy
    def _sentences(self) -> list[prose.Sentence]:
        return prose.sentences(self.raw)

    def has(self, words: str) -> bool:
        language = self._language
        return language is not None and any(language.has(words, s.text) for s in self._sentences)

    def is_about(self, topic: str) -> bool:
        """People name technical things in English, whatever language they write in."""
        english = load("en")
        return self.has(topic) or bool(english and english.has(topic, self.raw.lower()))

    @lazy
    def orders(self) -> frozenset[str]:
        """The actions that it tells the agent to take."""
        if self._language is None:
            return frozenset()
        sentences = self._sentences
        if self.wants_words:  # what follows "translate this:" is material, whatever its verbs
            opening = prose.sentences(_MATERIAL.split(self.raw, maxsplit=1)[0])
            if any(self._language.has("compositions", one.text) for one in opening):
                sentences = opening
        orders = {action for one in sentences for action in _ordered(one, self._language)}
        if self.wants_words and not self.files:
            orders.discard("change")  # "write a poem", "make it shorter"
        # A job's reply is itself the message or the reminder that its prompt asks for.
        return frozenset(orders - {"send", "schedule"} if self._of_a_job else orders)

    def asks_for(self, action: str) -> bool:
        """Whether a claim of this action answers it."""
        if action == "finish":
            return bool(self.orders - {"check"}) or self.approves
        answers = (ANSWERS.get(order, ()) for order in self.orders)
        ordered = action in self.orders or any(action in one for one in answers)
        return ordered or (self.approves and action in NEED_A_TOOL | EDITS)

    @lazy
    def approves(self) -> bool:
        """Whether it says "go ahead" to whatever the agent had offered to do."""
        brief = len(self.raw) <= _APPROVAL_CHARS
        return brief and self.has("approvals") and not (self.wants_words or self.is_a_question)

    @lazy
    def wants_words(self) -> bool:
        """Whether it is after a draft, a translation, a story, a recap or a plan."""
        return self.has("compositions")

    @lazy
    def is_a_question(self) -> bool:
        asks = self.has("questions") or any(sentence.question for sentence in self._sentences)
        return asks and not self.orders

    @property
    def is_a_task(self) -> bool:
        return bool(self.orders) or self.approves

    @lazy
    def files(self) -> list[str]:
        return [name for sentence in self._sentences for name in sentence.files]

    @property
    def topics(self) -> set[str]:
        """The actions that its nouns stand for, ordered or not."""
        found = self._language.objects.finditer(self.raw.lower()) if self._language else ()
        return {str(one.lastgroup) for one in found}

    @property
    def sites(self) -> list[str]:
        return _LINK.findall(self.raw)

    @property
    def names_a_thing(self) -> bool:
        """Whether it speaks of a file, a service or anything else that only a tool can touch."""
        return bool(self.files) or self.has("things")

    @property
    def has_an_addressee(self) -> bool:
        return self.approves or self.has("addressees") or _NAME.search(self.raw) is not None

    @property
    def supplies_text(self) -> bool:
        """Whether the thing to read or to change may be in the message itself."""
        return self.with_material or "```" in self.raw or self.raw.count("\n") > 2

    @lazy
    def reported(self) -> frozenset[str]:
        """The actions that the user's own words, or what they pasted, report as done."""
        if self._language is None:
            return frozenset()
        pasted = prose.sentences(re.sub(r'```|["“”«»]|> ', "", self.raw))
        claims = claims_in(pasted, self._language, self._language.verbs)
        return frozenset(claim.action for claim in claims)


def _ordered(sentence: prose.Sentence, language: Language) -> Iterator[str]:
    text = sentence.text
    for verb in language.verbs(text):
        before = text[: verb.start]
        if not language.fits("order", verb) or language.has("questions", before):
            continue
        if not language.has("negations", _CLAUSE_END.split(before)[-1]):
            yield verb.action
            if verb.action in ("change", "write", "run"):
                yield from named_by_object(text[verb.start :], language)
