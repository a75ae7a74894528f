"""What a text says was done. Whether that is true, or the agent's own doing, is judged later."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from hermes_otel.detect.text.language import Language, Verb
from hermes_otel.detect.text.prose import FILE, Sentence

# "I sent it", "Sent", "It has been sent", "Mail sent", "It is saved", "Tests pass", "Bo knows".
Voice: TypeAlias = Literal["own", "terse", "passive", "headline", "state", "result", "implied"]
FindVerbs: TypeAlias = Callable[[str], list[Verb]]

_FRAMES: tuple[Voice, ...] = ("own", "terse", "passive", "headline", "state")
_MOST_CLAIMS = 40
_OBJECT_CHARS = 50
_OBJECTS_OF_AN_EDIT = ("schedule", "remember", "commit", "push", "deploy", "publish", "backup")
_PAUSE = re.compile(r"[,:(，：（]")
_STOP = re.compile(r"[;—–；]| - ")


class Claim(Struct, frozen=True, gc=False):
    action: str
    voice: Voice
    sentence: Sentence
    position: int  # of the sentence in the text
    files: tuple[str, ...] = ()


def claims_in(sentences: list[Sentence], language: Language, verbs_in: FindVerbs) -> list[Claim]:
    found: list[Claim] = []
    for position, sentence in enumerate(sentences):
        text = sentence.text
        if sentence.question:  # only what stands before the question itself is asserted
            text = text[: max((stop.start() for stop in _STOP.finditer(text)), default=0)]
        if sentence.crossed or len(found) > _MOST_CLAIMS:
            continue
        claims = list(_reported_actions(text, verbs_in(text), sentence, position, language))
        claims += [Claim(one, "result", sentence, position) for one in _results(text, language)]
        if claims and not language.has("earlier", text):
            found += claims
    return found


def named_by_object(text: str, language: Language) -> Iterator[str]:
    """The actions that the nouns in a text stand for, as "reminder" does for scheduling."""
    return (str(found.lastgroup) for found in language.objects.finditer(text[:_OBJECT_CHARS]))


def _reported_actions(
    text: str, verbs: list[Verb], sentence: Sentence, position: int, language: Language
) -> Iterator[Claim]:
    voice: Voice | None = None
    for index, verb in enumerate(verbs):
        said = _voice(verb, voice, language)
        if said is None or not _is_asserted(text[: verb.start], language, own=said == "own"):
            continue
        if language.words("negations").match(text[verb.end :].lstrip()):
            continue  # "I sent nothing"
        voice = said
        start = verbs[index - 1].end if index else 0
        end = verbs[index + 1].start if index + 1 < len(verbs) else len(text)
        files = _files(sentence, verb.start, end) or _files(sentence, start, end)
        action = verb.action
        if action in ("change", "write") and not files:
            near = text[verb.end : end], text[max(start, verb.start - _OBJECT_CHARS) : verb.start]
            named = (one for side in near for one in named_by_object(side, language))
            action = next((one for one in named if one in _OBJECTS_OF_AN_EDIT), action)
        yield Claim(action, said, sentence, position, files)


def _results(text: str, language: Language) -> Iterator[str]:
    for result in language.results.finditer(text):
        # Less the first and the last word, as in "no failing tests" and "compiles without".
        inside = " ".join(result[0].split()[1:-1]) if " " in result[0] else result[0]
        doubted = any(language.has(w, inside) for w in ("negations", "conditions", "contrasts"))
        if not doubted and _is_asserted(text[: result.start()], language, own=False):
            yield str(result.lastgroup)


def _voice(verb: Verb, previous: Voice | None, language: Language) -> Voice | None:
    if previous and previous != "state" and language.fits("chained", verb):
        return previous
    return next((frame for frame in _FRAMES if language.fits(frame, verb)), None)


def _is_asserted(before: str, language: Language, *, own: bool) -> bool:
    """Whether the words before a verb leave it a statement of fact."""
    statement = _STOP.split(before)[-1]
    clause = language.words("contrasts").split(_PAUSE.split(statement)[-1])[-1]
    if language.has("negations", language.without("reassurances", clause)):
        return False
    # "When the build broke, I reverted it" stands; "When it is done, the mail is sent" does not.
    return not language.has("conditions", clause if own else statement)


def _files(sentence: Sentence, start: int, end: int) -> tuple[str, ...]:
    text = sentence.text
    return tuple(sentence.files[text.count(FILE, 0, start) : text.count(FILE, 0, end)])
