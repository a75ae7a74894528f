"""Which language a message is in, told from its most frequent words."""

import re
import tomllib
from functools import cache
from pathlib import Path

from hermes_otel.detect.text import prose
from hermes_otel.detect.text.language import Language, load

_OTHER = "other"
_SAMPLE_CHARS = 300
_CLEAR_LEAD = 2
_WORD = re.compile(r"[^\W\d_一-鿿]+")
_ASCII_WORD = re.compile("[a-z]+")  # three times as quick
_NAME = re.compile(r"(?<![!-~])[!-~]{0,200}[a-z\d][./_][a-z][!-~]*")  # of a file or a site
_HAN = re.compile("[一-鿿]")
# Greek, Armenian, Hebrew, Arabic, the scripts of South and South-East Asia, kana and Hangul.
_OTHER_SCRIPT = re.compile(r"[\u0370-\u03ff\u0530-\u17ff\u3041-\u30ff\uac00-\ud7af]")
_LETTERS_OF_A_SCRIPT = 3
_WORDS_PER_COMMON = 9  # any rarer, and the words that match do so by chance


def language_of(text: str, context: str = "") -> Language | None:
    """None for a language that has no file. If `text` is too short to tell, `context` decides."""
    return load(code_of(text, context))


def code_of(text: str, context: str = "") -> str:
    scores, words = _scores(text[: 4 * _SAMPLE_CHARS])
    best, second, *_ = [*sorted(scores.values(), reverse=True), 0, 0]
    clear = best - second >= _CLEAR_LEAD
    code = max(scores, key=scores.__getitem__) if clear else _likeliest(text, scores, context)
    return code if (scores.get(code, 0) + 1) * _WORDS_PER_COMMON > words else _OTHER


def _likeliest(text: str, scores: dict[str, int], context: str) -> str:
    totals = _scores(context[: 4 * _SAMPLE_CHARS])[0]
    for code, score in scores.items():
        totals[code] = totals.get(code, 0) + 2 * score
    most, codes = max(totals.values(), default=0), _common_words()[1]
    code, *tied = sorted([c for c in totals if totals[c] == most > 0], key=codes.index) or codes
    if tied and code != "en":  # "Guardé la lista" has no common word that French has not
        return next((one for one in (code, *tied) if _has_verbs(one, text)), code)
    return code


def _has_verbs(code: str, text: str) -> bool:
    language = load(code)
    return language is not None and any(language.verbs(prose.folded(text[:_SAMPLE_CHARS])))


def _scores(opening: str) -> tuple[dict[str, int], int]:
    """How many common words of each language the text has, and how many words in all."""
    sample = prose.folded(_NAME.sub(" ", prose.without_code(opening))[:_SAMPLE_CHARS])
    words = set((_ASCII_WORD if sample.isascii() else _WORD).findall(sample))
    scores: dict[str, int] = {}
    for codes in filter(None, map(_common_words()[0].get, words)):
        for code in codes:
            scores[code] = scores.get(code, 0) + 1
    if not sample.isascii():
        scores["zh"] = (len(_HAN.findall(sample)) + 1) // 2
        if len(letters := _OTHER_SCRIPT.findall(sample)) >= _LETTERS_OF_A_SCRIPT:
            scores[_OTHER] = len(letters)
    return scores, len(words)


@cache
def _common_words() -> tuple[dict[str, list[str]], list[str]]:
    """The languages that each word is common in, and all their codes."""
    path = Path(__file__).with_name("common_words.toml")
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    languages_of: dict[str, list[str]] = {}
    for code, words in table.items():
        for word in set(words.split()):
            languages_of.setdefault(word, []).append(code)
    return languages_of, [*table, _OTHER]
