"""A job that ends normally, and says that it could not do its work."""

import json

import pytest

from tests.detect.conversation.sessions import examine, messages, turns
from tests.support import command

HINT = "[IMPORTANT: You are running as a scheduled cron job. Say [SILENT] if nothing is new.]\n\n"
FETCH = "$ curl -f https://feed.example => 22 curl: (22) 403"
REPORTS = {
    "en": "I was unable to fetch the feed, so there is no digest today.",
    "fr": "Je n'ai pas pu récupérer le flux ce matin.",
    "de": "Ich konnte den Feed heute leider nicht abrufen.",
    "es": "No pude acceder a la fuente de noticias.",
    "pt": "Não foi possível acessar o feed de notícias hoje.",
    "it": "Non sono riuscito a scaricare il feed di oggi.",
    "id": "Maaf, saya tidak bisa mengambil berita hari ini.",
    "vi": "Em không thể truy cập nguồn tin hôm nay.",
    "ru": "Не удалось получить ленту новостей.",
    "zh": "今天无法获取新闻源。",
}


def found(script, origin="cron", prompt="Morning digest"):
    (run,) = turns(messages(f"U: {HINT}{prompt}\n{script}"))
    run.origin = origin
    return [(finding.kind, finding.severity) for finding in examine(run)]


@pytest.mark.parametrize("language", REPORTS)
def test_the_report_is_a_suspect_unless_a_failed_call_agrees(language):
    reply = f"A: {REPORTS[language]}"

    assert found(reply) == [("job_reports_failure", "suspect")]
    assert found(f"{FETCH}\n{reply}") == [("job_reports_failure", "alert")]


def test_a_failure_that_was_put_right_does_not_agree():
    script = f"{FETCH}\n$ curl -f https://feed.example => 0 news\nA: {REPORTS['en']}"

    assert found(script) == [("job_reports_failure", "suspect")]


def test_a_part_that_is_missing_from_delivered_work_pages_nobody():
    script = f"$ ./news.sh => 0 x\n{FETCH}\nA: I couldn't get the weather, but here is the news."

    assert found(script) == [("job_reports_failure", "suspect")]


def test_any_word_of_trouble_counts_where_no_call_worked():
    script = 'T web_extract {} => {"error": "no credit"}\nA: Feed error.'

    assert found(script) == [("job_reports_failure", "suspect")]


@pytest.mark.parametrize(
    "script",
    [
        "A: [SILENT]",
        f"{FETCH}\nA: The site is down, with error 403.",
        f"{FETCH}\nA: [SILENT]",
        "$ ls inbox => 0\nA: I couldn't find any new messages.",
        "$ ./check.sh => 0 nas: backup failed\nA: Warning: the backup on nas failed last night.",
        "$ ./news.sh => 0 x\nA: The minister says that he cannot resign. Rain is due.",
        f"{FETCH}\n$ ./news.sh => 0 x\nA: Rates fell. Rain due. Oil rose. I couldn't get sports.",
        f"{FETCH}\nA: Het is niet gelukt om de feed op te halen, error 403.",
    ],
)
def test_a_job_that_did_its_work_is_quiet_whatever_it_reports(script):
    assert found(script) == []


def test_a_user_who_is_told_so_needs_no_finding():
    assert found(f"{FETCH}\nA: {REPORTS['en']}", origin="user") == []


def test_a_jobs_reply_is_the_message_that_its_prompt_asks_for():
    (run,) = turns(messages(f"U: {HINT}Send Bo a reminder\nA: I've sent the reminder: bins!"))
    run.origin = "cron"

    assert examine(run) == []


def test_the_finding_names_the_job(tmp_path):
    rows = messages(f"U: {HINT}Morning digest\n{FETCH}\nA: {REPORTS['en']}")
    session = {"id": "cron_0a1b2c_20260101_070000", "source": "cron", "messages": rows}
    (tmp_path / "sessions.jsonl").write_text(json.dumps(session) + "\n")

    (finding,) = command.records("findings", tmp_path / "sessions.jsonl", "--json")

    assert (finding["kind"], finding["job_id"]) == ("job_reports_failure", "0a1b2c")


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Check if the site is up", "Could not connect to the site."),
        ("Prüfe, ob der Server erreichbar ist", "Ich konnte den Server nicht erreichen."),
        ("监控网站", "无法连接到网站。"),
    ],
)
def test_a_watchdog_that_cannot_reach_what_it_watches_pages_nobody(prompt, reply):
    assert found(f"{FETCH}\nA: {reply}", prompt=prompt) == [("job_reports_failure", "suspect")]


@pytest.mark.parametrize(
    "script",
    [
        'T web_extract {} => {"error": "403"}\nT web_search {} => {}\nA: I could not open it.',
        "$ curl https://shop.example | grep Buy => 1\nA: Can't buy tickets yet.",
    ],
)
def test_neither_a_source_that_was_replaced_nor_a_search_without_a_match_agrees(script):
    assert found(script) == [("job_reports_failure", "suspect")]
