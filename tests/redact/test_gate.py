"""What each capture level lets through the gate."""

import json
from collections import Counter

import jsonschema
import msgspec
import pytest

from hermes_otel.cli.reading import read
from hermes_otel.model import attributes as names
from hermes_otel.model.check import Check
from hermes_otel.model.finding import Finding
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.model.record import LogRecord
from hermes_otel.model.span import Span
from hermes_otel.redact.gate import Gate
from hermes_otel.redact.known import KnownSecrets
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.settings import RedactSettings
from tests.support import outside
from tests.support.homes import Home, shell_result
from tests.support.pipelines import Live, of_kind, settings
from tests.support.secrets import noise, shows

BODY = noise("gate", 36)
KEY = f"ghp_{BODY}"
PSEUDONYMS = Pseudonyms(b"key")


def gate(capture="content", pseudonyms=PSEUDONYMS, **settings):
    return Gate(Redactor(RedactSettings(**settings)), capture, Counter(), pseudonyms=pseudonyms)


def span(name="n", content=None, **attributes):
    return Span(
        "t", "s", None, "tool", name, name, name, 1, 2, "measured", "ok", attributes, content
    )


def finding(text, **fields):
    return Finding(
        id="1", kind="cron_failed", severity="alert", layer="harness", ts=1, instance="acme",
        profile="default", summary=text, evidence=[text], next_step=text, **fields,
    )  # fmt: skip


def record(text):
    return LogRecord(1, "INFO", "gateway.run", "", "acme", "default", text=text)


def content(key, value, **settings):
    text = value if isinstance(value, str) else json.dumps(value)
    return gate(**settings).span(span(content={key: text})).content[key]


def test_metadata_holds_no_content():
    metadata = gate("metadata")
    assert metadata.span(span(content={names.TOOL_RESULT: "words"})).content is None
    assert metadata.finding(finding("a", quotes=["words"])).quotes == []
    assert metadata.log_record(record("words")).text is None


@pytest.mark.parametrize("capture", ["metadata", "content"])
def test_every_field_is_redacted_bounded_and_encodable(capture):
    text = f"{KEY} \ud800 " + "long " * 10_000
    labels = ("session_id", "subject", "model", "job_id", "job_name")
    passed = [
        gate(capture).span(span(text, {names.TOOL_RESULT: text}, one=text, many=[text])),
        gate(capture).finding(finding(text, quotes=[text], **dict.fromkeys(labels, text))),
        gate(capture).log_record(LogRecord(1, text, text, "", text, text, text, text=text)),
        gate(capture).text(text),
    ]
    for safe in passed:
        encoded = msgspec.json.encode(safe).decode()
        assert not shows(BODY, encoded)
        assert len(encoded) < 25_000


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chat anthropic/claude-sonnet-4.5", None),
        ("accounts/fireworks/models/llama-v3p1-8b", None),
        ("hf.co/unsloth/Qwen3-30B-GGUF:Q4_K_M", None),
        (f"toolu_01{BODY[:22]}", None),
        ("cron_ab12cd34ef56_20260721_094211", None),
        ("cron rotate token and/or password daily", None),
        ("chat /models/x.gguf", "chat x.gguf"),
        ("/Users/Ada Lovelace/models/qwen3/", "qwen3/"),
        ("C:\\Users\\ada\\x.gguf", "x.gguf"),
        ("models/ada/x.gguf", "x.gguf"),
        ("cron copy ~/tax/a.pdf to /mnt/backup/b.pdf", "cron copy a.pdf to b.pdf"),
        ("two\nlines\x1b[2J", "two lines [2J"),
        (
            "agent:main:telegram:dm:123456789",
            f"agent:main:telegram:dm:{PSEUDONYMS.of('123456789')}",
        ),
    ],
)
def test_names_stay_useful_without_a_folder_or_a_chat_id(name, expected):
    safe = gate("metadata").span(span(name, **{names.JOB_NAME: name}))
    assert safe.name == safe.attributes[names.JOB_NAME] == (expected or name)


def test_a_models_folder_stays_out_of_a_findings_sentences():
    raw = finding("/home/ada/x.gguf failed: tokens: 1234567.", model="/home/ada/x.gguf")
    assert gate().finding(raw).summary == "x.gguf failed: tokens: 1234567."


def test_a_name_is_judged_again_once_a_secret_is_learnt(tmp_path):
    known = KnownSecrets(lambda: [tmp_path])
    learning = Gate(Redactor(RedactSettings(), known), "metadata", Counter())
    assert (learning.span(span(BODY)).name, learning.state(BODY)) == (BODY, f'"{BODY}"'.encode())
    (tmp_path / ".env").write_text(f"A_TOKEN={BODY}")
    known.refresh()
    assert (learning.state(BODY), learning.span(span(BODY)).name) == (b'"***"', "***")


def test_redaction_comes_before_the_cut():
    for padding in range(350):  # the secret passes under both edges of the cut
        text = "a" * padding + f" postgres://app:{BODY}@db " + "b" * (350 - padding)
        safe = content(names.TOOL_RESULT, text, max_content_chars=256)
        assert len(safe) <= 256
        assert not shows(BODY, safe, window=4)


def test_a_long_result_keeps_its_start_and_its_end():
    output = "Building\n" + "compiling a file\n" * 5000 + "error: out of memory"
    plain = content(names.TOOL_RESULT, output)
    result = json.loads(content(names.TOOL_RESULT, {"output": output, "exit_code": 2}))
    assert result["exit_code"] == 2
    for kept in (plain, result["output"]):
        assert kept.startswith("Building") and kept.endswith("error: out of memory")
        assert kept.count("[cut]") == 1


@pytest.mark.parametrize(
    ("key", "schema"),
    [(names.INPUT_MESSAGES, "input"), (names.OUTPUT_MESSAGES, "output")],
)
@pytest.mark.parametrize("parts", [1, 500])
def test_shortened_messages_still_follow_the_schema(key, schema, parts):
    part = {"type": "text", "content": f'"{KEY}"\n' * (2000 // parts)}
    message = {"role": "assistant", "parts": [part] * parts, "finish_reason": "stop"}
    safe = content(key, [message], max_content_chars=1000)
    assert 400 < len(safe) <= 1000
    path = outside.shared(f"backend-schemas/otel-genai/gen-ai-{schema}-messages.json")
    jsonschema.validate(json.loads(safe), json.loads(path.read_text()))


@pytest.mark.parametrize("text", ["[" * 5000 + "]" * 5000, "[" * 300 + f'"{KEY}"' + "]" * 300])
def test_deep_nesting_is_bounded(text):
    assert not shows(BODY, content(names.TOOL_RESULT, text))


def test_a_field_whose_redaction_fails_is_dropped_and_counted():
    class Faulty(Redactor):
        def text(self, text, **options):
            if "bad" in text:
                raise MemoryError
            return text

    counts = Counter()
    faulty = Gate(Faulty(RedactSettings()), "content", counts)
    safe = faulty.span(span("bad", {"a": "bad", "b": "good"}))
    assert (safe.name, safe.content) == ("[dropped]", {"b": "good"})
    assert faulty.log_record(record("bad")).text is None
    assert counts == {"redaction_failed": 3}


@pytest.mark.parametrize(
    "line",
    [
        "inbound message: platform=telegram user=Ada Lovelace chat=@@ msg='hi'",
        "response ready: platform=telegram chat=@@ time=1.1s",
        "[Telegram] Sending response (12 chars) to @@",
        "produced no delivered message or attachment for @@ (empty)",
        "Agent error in session agent:main:telegram:dm:@@",
        "Job 'ab12': delivered to telegram:@@ via live adapter",
        "Unauthorized user: @@ (Ada Lovelace) on telegram",
        "{'chat_id': '@@'}",
    ],
)
@pytest.mark.parametrize("chat", ["-100123456789", "+155****4567", "15551234567@s.whatsapp.net"])
def test_people_in_log_text_become_pseudonyms(line, chat):
    text = line.replace("@@", chat)
    safe = gate().log_record(record(text)).text
    assert not any(part in safe for part in ("4567", "Ada", "Lovelace"))
    assert PSEUDONYMS.of(chat) in safe
    for keyless in (None, Pseudonyms(None)):
        assert "***" in gate(pseudonyms=keyless).log_record(record(text)).text


def test_a_chat_in_a_tools_arguments_becomes_its_pseudonym():
    alias = PSEUDONYMS.of("123456789")
    raw = {"target": "telegram:123456789", "origin": {"chat_id": 123456789}, "code": "f(user=me)"}
    safe = json.loads(content(names.TOOL_ARGUMENTS, raw))
    assert safe == {**raw, "target": f"telegram:{alias}", "origin": {"chat_id": alias}}


def test_state_keeps_ids_and_loses_secrets():
    ids = [
        "9f86d081884c7d65",
        "20260721_094211_ab12cd",
        f"call_{noise(1)}",
        "2026-07-21 09:42:11,204",
    ]
    state = {"token": ids[0], "ids": ids, "offset": 12345678, "ts": 1784626931.204}
    wide = gate(patterns=(r"\d{4}", "[0-9a-f]{16}"))
    assert wide.state(state) == msgspec.json.encode(state)
    for odd in (KEY, f'"\n{KEY}', f"\ud800 {KEY}", f"job password={BODY}"):
        safe = wide.state({**state, "tools": {odd: (odd,)}})
        assert not shows(BODY, safe.decode())
        assert json.loads(safe).items() >= state.items()


PLAIN = "vT4mQz8rKdW2xp7"  # no shape, and no name beside it


def after_a_call(arguments, result):
    """The call's span, the model's next request, and a reply that repeats the output."""
    call = span(content={names.TOOL_ARGUMENTS: json.dumps(arguments)})
    call.attributes[names.TOOL_CALL_ID], call.content[names.TOOL_RESULT] = "c1", json.dumps(result)
    response = {"type": "tool_call_response", "id": "c1", "response": json.dumps(result)}
    request = span(content={names.INPUT_MESSAGES: json.dumps([{"parts": [response]}])})
    request.content[names.OUTPUT_MESSAGES] = json.dumps(
        [{"parts": [{"content": f"It is {PLAIN}."}]}]
    )
    request.kind = "llm"
    return [one.content for one in gate().spans([request, call])]


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "echo $DB_PASSWORD"},
        {"command": 'cd app && printf "%s" "${STRIPE_KEY}"'},
        {"command": "docker exec db printenv API_TOKEN"},
        {"command": "sudo cat /run/secrets/db"},
        {"command": "head -1 ~/.vault-token"},
        {"command": "kubectl -n shop get secret db -o jsonpath='{.data.url}' | base64 -d"},
        {"command": "gh auth token"},
        {"code": "import os\nprint(os.environ['SMTP_PASS'])"},
        {"code": "pw = os.environ['DB_PASSWORD']\nprint('got', pw)"},
        {"code": "key = os.getenv('API_KEY')\nprint(f'got {key.strip()}')"},
        {"command": 'p="$DB_PASSWORD"; echo "got $p"'},
        {"path": "/srv/app/db_password.txt"},
    ],
)
def test_the_output_of_a_command_that_prints_a_secret_is_masked_wherever_it_recurs(arguments):
    request, call = after_a_call(arguments, {"output": f"{PLAIN}\ncorrect horse", "exit_code": 0})
    assert json.loads(call[names.TOOL_RESULT]) == {"output": "***", "exit_code": 0}
    assert PLAIN not in str(request)
    assert "horse" not in str(request)


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "echo $HOME $PWD $MAX_TOKENS; ls"},
        {"command": "echo ${API_TOKEN:+set}"},
        {"command": 'curl -H "Authorization: Bearer $TOKEN" example.test'},
        {"command": "cat /etc/passwd src/token.py docs/secrets.md"},
        {"command": "kubectl get secrets"},
        {"code": "pw = os.environ['DB_PASSWORD']\nprint('the pw has', len(pw), log(in_(pw)))"},
        {"code": "home = os.environ['HOME']\nprint(home)"},
        {"path": "auth.py"},
    ],
)
def test_other_output_is_kept(arguments):
    _, call = after_a_call(arguments, {"output": "all well"})
    assert json.loads(call[names.TOOL_RESULT]) == {"output": "all well"}


@pytest.mark.parametrize(
    "command",
    [
        "grep DB_PASSWORD .env | cut -d= -f2",
        "curl -s example.test | jq -r '.data.password'",
        "redis-cli config get requirepass",
        "aws --profile shop sts get-session-token --output text",
        'cat "$TOKEN_FILE"',
        "echo $env:API_KEY",
        "head -c 24 /dev/urandom | base64",
    ],
)
def test_a_bare_value_is_masked_if_the_command_asks_for_a_secret(command):
    assert PLAIN not in str(after_a_call({"command": command}, {"output": f"{PLAIN}\n"}))


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git rev-parse HEAD", "9f2c41d07be3a6"),
        ('curl -H "Authorization: Bearer $TOKEN" example.test/id', "9f2c41d07be3a6"),
        ("API_TOKEN=$SAVED ./build-id", "9f2c41d07be3a6"),
        ("source .env && git rev-parse HEAD", "9f2c41d07be3a6"),
        ("pytest -k token; ls", "2 passed\ntest_oauth2_token\nREADME2.md\nsrc/v2beta1:"),
        ("grep -rl password .", "./src/oauth2.py\nlib/oauth2.py"),
        ("grep -rn password src", "src/a1.py:12:def check(password):"),
    ],
)
def test_other_values_and_searches_are_kept(command, output):
    _, call = after_a_call({"command": command}, {"output": output})
    assert json.loads(call[names.TOOL_RESULT]) == {"output": output}


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("grep DB_PASSWORD .env | cut -d= -f2; ls", "@@\ntotal 0\noauth2_v1.py\nrelease-2024"),
        ("jq .password creds.json", 'Warning: old jq\n"@@"'),
        ("cut -d= -f2 .env", "localhost\n5432\ndb1.example.test\ninfo\n@@"),
        ("cat app/.env | awk -F= '{print $2}'", "My shop\n@@"),
    ],
)
def test_among_other_output_only_the_value_is_masked(command, output):
    request, call = after_a_call({"command": command}, {"output": output.replace("@@", PLAIN)})
    assert json.loads(call[names.TOOL_RESULT]) == {"output": output.replace("@@", "***")}
    assert PLAIN not in str(request)


def results_of(*calls):
    """Of these calls in turn, each given as its arguments and its result."""
    keys = names.TOOL_ARGUMENTS, names.TOOL_RESULT
    spans = [span(content=dict(zip(keys, map(json.dumps, call), strict=True))) for call in calls]
    return [json.loads(one.content[names.TOOL_RESULT]) for one in gate().spans(spans)]


@pytest.mark.parametrize(("command", "shown"), [("echo $DB_PASSWORD", "***"), ("make", PLAIN)])
def test_a_command_in_the_background_is_judged_when_its_output_is_read(command, shown):
    process = {"session_id": "proc_4dae56ca81f6"}
    _, log = results_of(
        ({"command": command, "background": True}, {"output": "Started", **process}),
        ({"action": "log", **process}, {"output": PLAIN, **process}),
    )
    assert log == {"output": shown, **process}
    [waited] = results_of(({"action": "wait", **process}, {"command": command, "output": PLAIN}))
    assert waited == {"command": command, "output": shown}


def test_a_printed_password_of_letters_is_masked_when_it_recurs():
    _, later = results_of(
        ({"command": "echo $DB_HOST; echo $DB_PASSWORD"}, {"output": "localhost\nCorrectHorse"}),
        ({"command": "history"}, {"output": "login localhost CorrectHorse"}),
    )
    assert later == {"output": "login localhost ***"}


@pytest.mark.parametrize(("path", "shown"), [("/run/secrets/db", "***"), ("id.txt", PLAIN)])
def test_what_is_written_to_a_secrets_file_is_masked(path, shown):
    written = {"path": path, "content": PLAIN}
    assert json.loads(content(names.TOOL_ARGUMENTS, written)) == {"path": path, "content": shown}
    _, later = results_of((written, {"bytes_written": 15}), ({}, {"output": f"got {PLAIN}"}))
    assert later == {"output": f"got {shown}"}


def test_a_search_shows_no_value_whose_name_is_in_the_match_before():
    def found(value):
        lines = ["  - name: DB_PASSWORD", f"    value: {value}", "  - name: PORT", "    value: 80"]
        return [{"path": "a.yaml", "line": n, "content": line} for n, line in enumerate(lines)]

    assert json.loads(content(names.TOOL_RESULT, found(PLAIN))) == found("***")


@pytest.mark.parametrize(("kind", "shown"), [("Secret", "***"), ("ConfigMap", PLAIN)])
def test_a_manifests_data_is_masked_if_it_is_a_secret(kind, shown):
    def result(value):
        other = "kind: Secret\n---\n"
        yaml = f"{other}data:\n  url: {value}\nkind: {kind}\nmetadata:\n  name: db\n"
        return {"output": yaml, "parsed": {"kind": kind, "data": {"url": value}}}

    assert json.loads(content(names.TOOL_RESULT, result(PLAIN))) == result(shown)


def test_a_finding_quotes_no_printed_secret_though_the_spans_are_not_wanted():
    asked = {names.TOOL_ARGUMENTS: '{"command": "echo $DB_PASSWORD"}', names.TOOL_RESULT: PLAIN}
    one = gate()
    assert one.discard([span(content=asked)]) == []
    assert one.finding(finding("x", quotes=[f"It is {PLAIN}"])).quotes == ["It is ***"]


@pytest.mark.parametrize(
    ("quoted", "shown"),
    [
        (shell_result(f'{PLAIN}\n"db" is down', 2), shell_result("***", 2)),
        (shell_result(f"{PLAIN}\n" * 20)[:199], '{"output": "***'),
        (f'{{"output": "{PLAIN}", "error": "{PLAIN}"}}', '{"output": "***", "error": "***"}'),
        ('{"output": "", "error": "BLOCKED"}', '{"output": "", "error": "BLOCKED"}'),
        (shell_result("hunter\nno such table", 2), shell_result("***", 2)),
        (shell_result(f"login as bob with {PLAIN} failed", 2), shell_result("***", 2)),
        (shell_result("cat: /w/a.txt: No such file", 1),) * 2,
        ('{"error": "File not found"}', '{"error": "File not found"}'),
    ],
)
def test_a_log_line_leaves_without_output_that_may_hold_a_secret(quoted, shown):
    line = "Tool terminal returned error (0.10s): "
    assert gate().log_record(record(line + quoted)).text == line + shown


def test_a_failed_commands_output_waits_for_the_rows_that_come_at_the_turns_end(tmp_path):
    home, result = Home(tmp_path), shell_result("no such table: orders2024", 2)
    home.start_line(0, "s1")
    home.session(0, "s1")
    home.call_line(1, "s1")
    home.error_line(2, "s1", "terminal", 1, result)
    live = Live(tmp_path, capture="content", tz="UTC").settle()
    [running] = of_kind(live.open_spans, "tool")
    assert running.content == {names.ERROR_MESSAGE: shell_result("***", 2)}
    home.call_line(3, "s1")
    home.row(3.001, "s1", "user", "Go.")
    home.asks(3.002, "s1", ("c1", "terminal", {"command": "psql -f report.sql"}))
    home.result(3.003, "s1", "c1", result)
    home.reply(3.004, "s1")
    home.end_line(3.006, "s1")
    [ended] = of_kind(live.finish(), "tool")
    assert json.loads(ended.content[names.TOOL_RESULT])["output"] == "no such table: orders2024"


def test_a_finding_quotes_no_output_that_only_the_log_has(tmp_path):
    home = Home(tmp_path, database=False)
    with home.in_turn():
        for _ in range(8):
            home.call()
            home.error_line(home.wait(1), home.current, "terminal", 1, shell_result(PLAIN, 2))
    [loop] = home.findings()
    assert loop.quotes == [f"result: {shell_result('***', 2)}"]
    line = "log: Tool terminal returned error (0.10s): "
    full = gate().finding(finding("x", quotes=[line + shell_result(PLAIN, 2)]))
    assert full.quotes == [line + shell_result("***", 2)]


def test_a_name_is_the_same_on_a_check_a_source_and_a_finding():
    one, words = gate(), "the name of four words"
    found = one.finding(finding("x", subject=words))
    check = one.check(Check(type="provider", name=words, state="ok", summary=""), words, words)
    assert (check.name, check.instance) == (found.subject, one.label(words))
    assert check.name != words


def test_a_diff_shows_neither_the_old_secret_nor_the_new():
    diff = "   - name: DB_PASSWORD\n-    value: {}\n+    value: {}"
    result = content(names.TOOL_RESULT, {"diff": diff.format(PLAIN, PLAIN[::-1])})
    assert json.loads(result)["diff"] == diff.format("***", "***")


SPANNING_LINES = pytest.mark.parametrize(
    "lines",
    [
        ["  - name: DB_PASSWORD", "    value: @@"],
        ["password: |", "  @@"],
        ["password:", "  @@"],
        ["<key>APIToken</key>", "<string>@@</string>"],
        ['variable "db_password" {', '  default = "@@"'],
        ["<password>", "  @@", "</password>"],
        ["PASSWORD = (", '    "@@"', ")"],
        ["kind: Secret", "stringData:", "  user: ada", "  url: @@"],
    ],
)


@pytest.mark.parametrize(
    "number",
    [
        *("{}|", "{:6}\t", "{}:", "{:4} │ ", "k8s/app.yaml-{}-", "k8s/app.yaml-"),
        *("+", "-", "> ", "# ", "\x1b[32m+", "web-1  | ", "2026-01-02T10:00:{:02}.123Z "),
        *("Jan 02 10:00:{:02} box app[12]: ", "3f2a91c0 (Ada 2026-01-02 10:00:00 +0000 {}) "),
    ],
)
@SPANNING_LINES
def test_a_margin_hides_no_secret_that_spans_lines(number, lines):
    text = "\n".join(number.format(n) + line for n, line in enumerate(lines, start=7))
    result = content(names.TOOL_RESULT, {"content": text.replace("@@", PLAIN)})
    assert PLAIN not in result
    assert json.loads(result)["content"].startswith(text.partition("\n")[0])


@pytest.mark.parametrize("shown", ["{1}$", "{1}^M$", "{0:6}\t{1}$"])
@SPANNING_LINES
def test_line_ends_that_cat_shows_hide_no_secret(shown, lines):
    text = "\n".join(shown.format(*numbered) for numbered in enumerate(lines, start=7))
    assert PLAIN not in content(names.TOOL_RESULT, {"output": text.replace("@@", PLAIN)})


def test_a_secret_that_was_printed_before_the_period_is_masked_within_it(tmp_path):
    home = Home(tmp_path)
    home.begin(0, "s1")
    home.asks(1, "s1", ("c1", "terminal", {"command": "echo $DB_PASSWORD"}))
    home.result(2, "s1", "c1", shell_result(PLAIN))
    home.finish(2, "s1")
    home.begin(7200, "s1")
    home.finish(7200, "s1", f"It was {PLAIN}.")
    batches = read(tmp_path, settings(capture="content"), now=home.start + 7300, since="1h")
    shown = str([batch.spans for batch in batches])
    assert "It was ***." in shown
    assert PLAIN not in shown


def test_a_printed_secret_is_still_masked_after_a_restart_though_it_was_not_saved(tmp_path):
    home, secret = Home(tmp_path), "vT4mQz8rKdW2xp7"
    home.begin(0, "s1")
    home.asks(1, "s1", ("c1", "terminal", {"command": "echo $DB_PASSWORD"}))
    home.result(2, "s1", "c1", shell_result(secret))
    home.finish(2, "s1")
    live = Live(tmp_path, capture="content", tz="UTC").settle()
    assert secret not in str(live.saved)
    live.restart()
    home.begin(60, "s1")
    home.finish(60, "s1", f"It was {secret}.")
    assert "It was ***." in str(spans := live.finish())
    assert secret not in str(spans)
