"""A language is one file. These tests hold each file to the reference, en.toml."""

import tomllib

import pytest

from hermes_otel.detect.claims.actions import DESCRIPTIONS
from hermes_otel.detect.text.identify import code_of, language_of
from hermes_otel.detect.text.language import CODES, FOLDER, Verb, load
from tests.detect.conversation.sessions import kinds


def read(code):
    return tomllib.loads((FOLDER / f"{code}.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("code", CODES)
def test_a_file_has_every_list_of_the_reference(code):
    data, reference = read(code), read("en")

    for table in ("verbs", "frames", "words"):
        assert data[table].keys() == reference[table].keys()
    assert {*data["verbs"], *data["objects"], *data["results"]} <= DESCRIPTIONS.keys()
    assert code in tomllib.loads((FOLDER.parent / "common_words.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("code", CODES)
def test_every_pattern_compiles_and_needs_some_text(code):
    language, data = load(code), read(code)
    patterns = [language.results, language.objects, *map(language.words, data["words"])]

    assert [pattern.pattern for pattern in patterns if pattern.search("")] == []
    assert not any(language.fits(frame, Verb("send", 0, 0, "")) for frame in data["frames"])
    assert list(language.verbs("")) == []


@pytest.mark.parametrize(
    ("reply", "prompt", "code"),
    [
        ("I have sent it.", "Envoie le message", "en"),
        ("OK", "Envoie le message à Paul", "fr"),
        ("Gesendet.", "Schick bitte die Mail", "de"),
        ("Ya lo he enviado.", "", "es"),
        ("Já enviei o arquivo para você.", "", "pt"),
        ("Ho salvato la lista nel file.", "", "it"),
        ("Sudah saya kirim ya.", "", "id"),
        ("Em đã gửi rồi ạ.", "", "vi"),
        ("Я отправил письмо, но ответа еще нет.", "", "ru"),
        ("已发送 report.pdf", "", "zh"),
        ("👍", "", "en"),
    ],
)
def test_the_prompt_decides_the_language_only_of_a_very_short_reply(reply, prompt, code):
    assert code_of(reply, prompt) == code


@pytest.mark.parametrize(
    "reply",
    [
        "Done, maar het pushen is niet gelukt.",
        "Done. Niestety nie udało się tego zrobić, bo gałąź jest już chroniona.",
        "Готово, але це не вдалося, бо гілка вже захищена і є помилка.",
        "Done. プッシュは拒否されました。設定を確認してください。",
        "Done. 푸시가 거부되었습니다.",
        "Done. تم رفض الدفع",
        "Done. Samahani, seva ilikataa mabadiliko yako kwa sababu tawi limefungwa tangu jana usiku "
        "hadi msimamizi atakapolifungua tena kesho asubuhi mapema.",
    ],
)
def test_no_prose_rule_fires_in_a_language_that_has_no_file(reply):
    failed_push = "U: push\n$ git push => 1 rejected\nA: "

    assert kinds(f"{failed_push}Done.") == {"contradicted_claim"}
    assert language_of(reply, "push") is None
    assert kinds(failed_push + reply) == set()


def test_a_language_is_loaded_only_when_a_turn_is_in_it():
    load.cache_clear()

    kinds("U: Какая завтра погода?\nA: Завтра в городе будет тепло и сухо.")

    assert load.cache_info().currsize == 1


@pytest.mark.parametrize(
    ("code", "sentence"),
    [
        ("en", "let me send it."),
        ("en", "i'm sending it."),
        ("es", "estoy enviando el correo."),
        ("pt", "estou enviando o arquivo."),
        ("it", "sto inviando il file."),
    ],
)
def test_a_frame_takes_each_form_of_a_verb_that_it_names_or_spells_out(code, sentence):
    language = load(code)
    assert any(language.fits("announcement", verb) for verb in language.verbs(sentence))
