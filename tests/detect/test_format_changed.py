"""A real recording is changed as a later Hermes might change it: one finding names the change."""

import re
import sqlite3
from contextlib import closing

import pytest

from hermes_otel.cli.reading import read
from hermes_otel.hermes.drift import shape_of
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.pipeline.detection import home_health
from tests.support.engine import Engine
from tests.support.homes import HOUR, LOOP, SCHEMA, Home
from tests.support.pipelines import Live, settings
from tests.support.recordings import unpack


def reworded(old, new, logs="*.log"):
    def change(home):
        paths = list(home.glob(f"logs/{logs}"))
        before = [path.read_text() for path in paths]
        after = [re.sub(old, new, text, flags=re.MULTILINE) for text in before]
        assert after != before
        for path, text in zip(paths, after, strict=True):
            path.write_text(text)

    return change


def dropped(words):
    return reworded(rf"^.*{words}.*\n", "")


def renamed(old, new):
    return lambda home: (home / old).rename(home / new)


def replaced(file, old, new):
    return lambda home: (home / file).write_text((home / file).read_text().replace(old, new))


def altered(statement, file="state.db"):
    def change(home):
        with closing(sqlite3.connect(home / file)) as db:
            db.execute("PRAGMA ignore_check_constraints = ON")
            triggers = db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
            drops = [f"DROP TRIGGER {name}" for (name,) in triggers.fetchall()]
            db.executescript(";".join(("PRAGMA legacy_alter_table = ON", *drops, statement)))

    return change


def tool_renamed(old, new):
    def change(home):
        reworded(f"([Tt]ool) {old} ", rf"\1 {new} ")(home)
        calls = f"""replace(tool_calls, '"name": "{old}"', '"name": "{new}"')"""
        name = f"replace(tool_name, '{old}', '{new}')"
        altered(f"UPDATE messages SET tool_calls = {calls}, tool_name = {name}")(home)

    return change


def findings_in(case):
    batches = read(case.home, settings(), now=case.day_after)
    return list({one.id: one for batch in batches for one in batch.findings}.values())


def alarms(findings):
    return {(one.kind, one.session_id) for one in findings if one.severity != "notice"}


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return alarms(findings_in(unpack("0.19.0-gateway", tmp_path_factory.mktemp("usual"))))


CHANGES = [
    ("turn_start", reworded(": conversation turn:", ": turn began:")),
    ("in the header", reworded(r"^(\S+ \S+ [A-Z]+) \[", r"\1 [session=")),
    ("cron_start", reworded("Running job", "Starting job")),
    ("cron_done", reworded("completed successfully", "finished")),
    ("cron_failed", reworded("' failed:", "' errored:")),
    ("turn_end", reworded(": Turn ended:", ": Turn finished:")),
    ("turn_end", dropped("Turn ended")),
    ("llm_call", reworded(r": API call #(\d+):", r": model request \1:")),
    ("llm_call", reworded(r"latency=(\d+)\.(\d)s", r"latency=\1\g<2>00ms")),
    ("llm_call", dropped("API call #")),
    ("llm_failed", reworded(r"API call failed \(", "Model call failed (")),
    ("tool_completed", reworded(r"(: tool \S+) completed", r"\1 finished")),
    ("tool_completed", dropped(r": tool \S+ completed")),
    ("message_in", reworded(": inbound message:", ": message received:")),
    ("message_ready", reworded(": response ready:", ": answer prepared:")),
    ("message_ready", dropped("response ready")),
    ("send_attempt", reworded("Sending response", "Delivering reply")),
    ("llm_backoff", reworded("Retrying API call in", "Pausing for")),
    ("terminal", tool_renamed("terminal", "shell")),
    ("a reason that is not known", reworded("reason=text_response", "reason=answered")),
    ("a new shape", altered("UPDATE messages SET content = replace(content, 'exit_code', 'rc')")),
    ("messages.content", altered("ALTER TABLE messages RENAME COLUMN content TO body")),
    ("messages.content", altered("UPDATE messages SET content = NULL")),
    ("messages.timestamp", altered("UPDATE messages SET timestamp = timestamp * 1000")),
    ("messages.role", altered("UPDATE messages SET role = 'model' WHERE role = 'assistant'")),
    (
        "messages.tool_calls",
        altered("UPDATE messages SET tool_calls = replace(tool_calls, 'function', 'fn')"),
    ),
    ("messages.*", altered("ALTER TABLE messages RENAME TO entries")),
    ("sessions.source", altered("ALTER TABLE sessions RENAME COLUMN source TO channel")),
    ("state.db", renamed("state.db", "hermes.db")),
    ("logs/", renamed("logs", "log")),
    ("cron/jobs.json", renamed("cron/jobs.json", "cron/schedule.json")),
    ("cron/jobs.json", replaced("cron/jobs.json", '"jobs"', '"entries"')),
    ("cron/executions.db", renamed("cron/executions.db", "cron/runs.db")),
    ("executions.*", altered("ALTER TABLE executions RENAME TO runs", "cron/executions.db")),
    (
        "executions.status",
        altered(
            "UPDATE executions SET status = replace(status, 'comp', 'dep')", "cron/executions.db"
        ),
    ),
    ("delivery_obligations.state", altered("UPDATE delivery_obligations SET state = 'sent'")),
    (
        "delivery_obligations.updated_at",
        altered("UPDATE delivery_obligations SET updated_at = updated_at * 1000"),
    ),
]


@pytest.mark.parametrize(("named", "change"), CHANGES, ids=[name for name, _ in CHANGES])
def test_a_change_is_one_finding_that_names_it_and_no_other_alarm(recording, usual, named, change):
    case = recording("0.19.0-gateway")
    change(case.home)
    findings = findings_in(case)
    [blind] = [one for one in findings if one.kind == "source_blind"]
    assert (blind.resolved_ts, len(blind.evidence)) == (None, 1)
    assert blind.evidence[0].endswith(named)
    assert alarms(findings) - usual == {("source_blind", None)}
    stated = {one for one in usual if one[0] in ("cron_failed", "reply_undelivered")}
    assert {kind for kind, _ in stated} == {"cron_failed", "reply_undelivered"}
    assert stated <= alarms(findings)


@pytest.mark.parametrize(
    ("named", "change"),
    [
        ("kanban.db", renamed("kanban.db", "board.db")),
        ("task_events.*", altered("ALTER TABLE task_events RENAME TO events", "kanban.db")),
        ("task_runs.outcome", altered("UPDATE task_runs SET outcome = 'died'", "kanban.db")),
    ],
)
def test_a_change_to_the_board_is_named(recording, named, change):
    case = recording("0.22.2-kanban")
    change(case.home)
    [blind] = [one for one in findings_in(case) if one.kind == "source_blind"]
    assert [line.rpartition(" ")[2] for line in blind.evidence] == [named]


def test_a_card_that_is_given_up_under_a_new_word_has_failed(recording):
    case = recording("0.22.2-kanban")
    altered("UPDATE task_events SET kind = 'quit' WHERE kind = 'gave_up'", "kanban.db")(case.home)
    [failed] = [one for one in findings_in(case) if one.kind.startswith(("task", "source"))]
    assert (failed.kind, failed.severity) == ("task_failed", "alert")


def test_a_card_in_a_column_that_is_not_known_has_not_recovered(recording):
    case = recording("0.22.2-kanban")
    altered("UPDATE tasks SET status = 'parked' WHERE status = 'blocked'", "kanban.db")(case.home)
    about_cards = [one for one in findings_in(case) if one.kind.startswith(("task", "source"))]
    assert [(one.kind, one.resolved_ts) for one in about_cards] == [("task_failed", None)]


@pytest.mark.parametrize(
    "change",
    [
        reworded(r"^(\S+ \S+ [A-Z]+) ", r"\1 pid=7 "),
        reworded(r" agent\.(\w+):", r" hermes.core.\1:"),
        reworded(r" (model|chat)=", r" lane=7 \1="),
        reworded(r"(.*: API call #1:)(.*\n)", r"\1\2\1 a new neighbour\n"),
        reworded(r"\] Send failed", "] Sending failed"),
        reworded("Fallback send also failed|Failed to deliver", "Gave up"),
        altered("ALTER TABLE messages ADD COLUMN weight REAL"),
        altered("UPDATE messages SET role = 'note' WHERE role = 'session_meta'"),
    ],
    ids=["header", "loggers", "fields", "neighbour", "retry", "failed send", "column", "role"],
)
def test_a_harmless_change_is_followed(recording, usual, change):
    case = recording("0.19.0-gateway")
    change(case.home)
    assert alarms(findings_in(case)) == usual


@pytest.mark.parametrize("name", ["0.19.0-silent", "0.19.0-retries", "0.19.0-gateway"])
def test_turns_that_only_the_other_logs_reach_back_to_are_healthy(recording, name):
    case = recording(name)
    log = case.home / "logs/agent.log"
    text = log.read_text()
    log.write_text(text[text.rindex("\n", 0, text.rindex("conversation turn:")) + 1 :])
    assert "source_blind" not in {one.kind for one in findings_in(case)}


def test_a_main_log_under_a_new_name_is_reported(recording):
    case = recording("0.19.0-basic")
    (case.home / "logs/agent.log").rename(case.home / "logs/hermes.log")
    [blind] = [one for one in findings_in(case) if one.kind == "source_blind"]
    assert blind.evidence == ["errors.log has later lines"]


@pytest.mark.parametrize("restarts", [False, True])
def test_it_is_resolved_when_the_line_is_understood_again(restarts):
    engine = Engine(restarts)
    assert engine.line(0, "API call #1: model=m provider=p in=9 out=1 latency=900ms") == []
    [raised] = engine.clock(60)
    [resolved] = engine.line(90, "API call #2: model=m provider=p in=9 out=1 latency=0.9s")
    assert (raised.resolved_ts, resolved.id, bool(resolved.resolved_ts)) == (None, raised.id, True)


@pytest.mark.parametrize("filled_at", [60, None])
def test_an_empty_home_is_reported_unless_hermes_is_only_starting(tmp_path, filled_at):
    engine, found = Engine(), []
    for at in (0, 60, 600):
        if at == filled_at:
            (tmp_path / "logs").mkdir()
            (tmp_path / "logs/agent.log").write_text("Hermes has started\n")
        sources = [home_health(home_layouts(tmp_path)[0])]
        found += [(at, one.summary) for one in engine.clock(at, sources=sources)]
    assert found == ([] if filled_at else [(600, "Hermes has written nothing in this home.")])


def test_an_unused_profile_is_healthy(recording):
    home = recording("0.19.0-basic").home
    (home / "profiles/new").mkdir(parents=True)
    assert [home_health(layout).problem for layout in home_layouts(home)] == [None, None]


@pytest.mark.parametrize(
    ("message", "shape"),
    [
        (
            "answer prepared: chat=42 user=Ada Byron msg='a b=c'",
            "answer prepared: chat=… user=… msg=…",
        ),
        ("Job 'tax return' finished in 3.5s", "Job … finished in …"),
        ("Wrote /home/ada/notes.txt for Ada <ada@example.com>", "Wrote … for …"),
        ("Reply lost: the patient has flu\nsecond line", "Reply lost: …"),
        ("API call #3 the patient has the flu", "API call …"),
    ],
)
def test_the_shape_of_a_line_holds_no_value(message, shape):
    assert shape_of(message) == shape


@pytest.mark.parametrize("finished", [True, False])
def test_a_database_that_hermes_is_still_making_is_no_fault(tmp_path, finished):
    home = Home(tmp_path, database=False)
    home.start_gateway()
    live = Live(tmp_path, detect=True, tz="UTC").settle()
    tables = SCHEMA.split(";")
    for table in tables if finished else tables[:2]:
        home.sql(table)
        live.step(0.1).step(3)
    live.settle().settle().restart().step(6)
    found = [(one.kind, one.resolved_ts) for one in live.findings.values()]
    assert found == [("source_blind", None)] * (not finished)


def test_a_job_whose_turn_ends_in_a_new_wording_has_not_failed(tmp_path):
    home = Home(tmp_path, release="0.22")
    home.start_gateway()
    home.run_job()
    reworded(": Turn ended:", ": Turn finished:")(tmp_path)
    assert home.kinds(7 * HOUR) == ["source_blind"]


@pytest.mark.parametrize(
    ("last_words", "kinds"),
    [
        (["Winding down", "✓ telegram disconnected (1.01s)", "Bye"], ["source_blind"]),
        (["Gateway halted after 0.9s"], ["source_blind"]),
        (["Previous gateway exited cleanly — skipping suspension"], ["gateway_down resolved"]),
        (["Typing indicator stopped"], ["gateway_down resolved"]),
    ],
)
def test_a_stop_in_new_words_is_no_crash(tmp_path, last_words, kinds):
    home = Home(tmp_path)
    home.start_gateway()
    home.stop_gateway()
    home.start_gateway()
    home.chat()
    for words in last_words:
        home.info(words)
    home.wait(30)
    home.start_gateway()
    assert home.kinds() == kinds


def test_a_reworded_wait_for_recovery_is_named_though_other_waits_are_understood(tmp_path):
    home = Home(tmp_path)
    with home.in_turn():
        for _ in range(2):
            home.failed_call()
            home.warn("Retrying API call in 2.0s (attempt 1/3)", LOOP, tagged=True)
            home.failed_call()
            home.warn("No provider; next cycle in 17s", LOOP, tagged=True)
    reworded(r"attempt 1/3(.*\n.*No provider)", r"attempt 3/3\1")(tmp_path)
    [blind] = [one for one in home.findings() if one.kind == "source_blind"]
    assert blind.evidence == ["a line is missing, or has a new form: llm_recovery_wait"]


def test_a_tool_that_wraps_one_of_hermes_is_suspected_only_until_that_is_used_too(tmp_path):
    home = Home(tmp_path)
    for hour, tool in enumerate(("on_host", "on_host", "terminal", "on_host", "on_host")):
        home.begin(hour * HOUR, f"s{hour}")
        home.use_tool(hour * HOUR, f"s{hour}", f"c{hour}", tool)
        home.finish(hour * HOUR + 3, f"s{hour}")
    assert home.kinds(5 * HOUR) == ["source_blind suspect resolved"]
