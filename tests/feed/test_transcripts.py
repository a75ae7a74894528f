"""Each JSON shape that Hermes writes gives spans, which claim no more than it knows."""

import json
import os
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

from hermes_otel.hermes.documents import read_documents
from hermes_otel.model.health import Health
from tests.support.homes import Home, shell_result
from tests.support.pipelines import Live, comparable, of_kind, spans_of, tools_by_id

CALL = {"id": "c1", "type": "function", "function": {"name": "terminal", "arguments": "{}"}}
TURN = [
    {"role": "user", "content": "Go."},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": shell_result(exit_code=2)},
    {"role": "assistant", "content": "It failed."},
]
ASKED = json.dumps({"name": "terminal", "arguments": {}})
ANSWERED = json.dumps({"tool_call_id": "c1", "content": json.loads(shell_result(exit_code=2))})
SHAREGPT = [
    {"from": "system", "value": "<tool_call>\n{'name': <function-name>}\n</tool_call>"},
    {"from": "human", "value": "Go."},
    {"from": "gpt", "value": f"<think>\n</think>\n<tool_call>\n{ASKED}\n</tool_call>"},
    {"from": "tool", "value": f"<tool_response>\n{ANSWERED}\n</tool_response>"},
    {"from": "gpt", "value": "<think>\nHm.\n</think>\nIt failed."},
]
STAMP = "2026-07-21T09:40:00.5"
SHAPES = {
    "s.jsonl": [{"role": "session_meta", "model": "m"}, *({**m, "timestamp": STAMP} for m in TURN)],
    "session_s.json": [{"session_id": "s", "model": "m", "session_start": STAMP, "messages": TURN}],
    "export.jsonl": [{"id": "s", "model": "m", "started_at": 1784626800.5, "messages": TURN}],
    "trajectory_samples.jsonl": [{"conversations": SHAREGPT, "timestamp": STAMP, "model": "m"}],
    "batch_0.jsonl": [
        {
            "prompt_index": 0,
            "conversations": SHAREGPT,
            "metadata": {"timestamp": STAMP, "model": "m"},
        }
    ],
}


def save(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    indent = 2 if path.suffix == ".json" else None
    path.write_text("".join(json.dumps(document, indent=indent) + "\n" for document in documents))
    return path


def export(home):
    """As `hermes sessions export` does: newest first."""
    with closing(sqlite3.connect(f"file:{home}/state.db?immutable=1", uri=True)) as db:
        db.row_factory = sqlite3.Row
        for session in db.execute("SELECT * FROM sessions ORDER BY started_at DESC").fetchall():
            rows = db.execute(
                "SELECT * FROM messages WHERE session_id = ? ORDER BY id", [session["id"]]
            )
            messages = [
                {**row, "tool_calls": json.loads(row["tool_calls"] or "null")} for row in rows
            ]
            yield {**session, "messages": messages}


@pytest.mark.parametrize("place", ["alone", "sessions", "logs/sessions"])
@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_gives_the_turn_with_no_duration(tmp_path, name, place):
    path = save(tmp_path / place / name, SHAPES[name])
    spans = spans_of(path if place == "alone" else tmp_path, tz="UTC")
    assert sorted((span.name, span.status) for span in spans) == [
        ("chat m", "ok"),
        ("chat m", "ok"),
        ("execute_tool terminal", "error"),
        ("invoke_agent hermes", "ok"),
    ]
    assert {(span.start_ts, span.duration_ms) for span in spans} == {(1784626800.5, None)}
    assert tools_by_id(spans)["c1"].attributes["hermes.tool.exit_code"] == 2


def test_several_files_of_one_session_are_one_trace(tmp_path):
    for name in ("s.jsonl", "session_s.json", "export.jsonl"):
        save(tmp_path / "sessions" / name, SHAPES[name])
    assert len(spans_of(tmp_path)) == 4


def test_a_request_dump_ends_in_the_call_that_failed(recording):
    (dump,) = recording("0.19.0-delegate").home.glob("sessions/request_dump_*")
    spans = spans_of(dump)
    assert sorted((s.kind, s.status, s.attributes.get("error.type")) for s in spans) == [
        ("llm", "error", "server_error"),
        ("llm", "ok", None),
        ("tool", "ok", None),
        ("turn", "error", "server_error"),
    ]


@pytest.mark.parametrize("name", ["0.19.0-basic", "0.19.0-compression-split", "0.19.0-delegate"])
def test_an_export_gives_the_spans_of_its_database(recording, tmp_path, name):
    home = recording(name).home

    def placed(spans):
        return {s.span_id: (s.trace_id, s.parent_id, s.start_ts, s.end_ts, s.timing) for s in spans}

    exported = spans_of(save(tmp_path / "export.jsonl", export(home)))
    assert placed(exported) == placed(spans_of(home / "state.db"))


def test_a_snapshot_that_grows_gives_each_turn_once_across_restarts(tmp_path):
    home = Home(tmp_path / "home", database=False)
    live = Live(home.path, tz="UTC")
    for length in (2, 4, 5, 8):
        snapshot = SHAPES["session_s.json"][0] | {"messages": (TURN * 2)[:length]}
        path = save(home.path / "sessions/session_s.json", [snapshot])
        os.utime(path, (length, length))
        live.restart().settle()
        assert len(of_kind(live.spans, "turn")) == length // 4
    assert comparable(live.spans) == comparable(spans_of(home.path, tz="UTC"))


def as_text(value):
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_text, value))
    return str(value) if isinstance(value, int | float) else value


def test_numbers_written_as_text_give_the_same_spans(recording, tmp_path):
    sessions = list(export(recording("0.19.0-basic").home))
    expected = spans_of(save(tmp_path / "numbers.jsonl", sessions))
    assert expected
    assert spans_of(save(tmp_path / "texts.jsonl", as_text(sessions))) == expected


@pytest.mark.parametrize("padding", [0, 20_000], ids=["short lines", "a long first line"])
def test_lines_may_end_in_a_bare_carriage_return(tmp_path, padding):
    first, *rest = SHAPES["s.jsonl"]
    path = save(tmp_path / "s.jsonl", [first | {"tools": "x" * padding}, *rest])
    expected = spans_of(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert expected
    assert spans_of(path) == expected


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_a_log_with_bare_carriage_returns_may_stand_under_a_pasted_prompt(tmp_path, ending):
    home = Home(tmp_path / "home")
    home.turn(0, "s", "a")
    log = home.path / "logs/agent.log"
    expected = spans_of(log, tz="UTC")
    log.write_bytes(b"$ cat agent.log\n" + log.read_bytes().replace(b"\n", b"\r") + ending)
    assert expected
    assert spans_of(log, tz="UTC") == expected


def test_a_transcript_that_is_still_empty_draws_no_warning(tmp_path):
    home, health = Home(tmp_path / "home"), Health()
    home.turn(0, "s", "a")
    save(home.path / "sessions/new.jsonl", [])
    save(home.path / "sessions/other.jsonl", [{"not": "a transcript"}])
    spans_of(home.path, health=health)
    assert health.counts["foreign_files"] == 1


@pytest.mark.parametrize(
    ("template", "ids"),
    [('{"id": "a"}\n{"id": "%s"}\n{"id": "c"}\n', ["a", "c"]), ('[\n{"id":\n"%s"}\n]', [])],
    ids=["lines", "an array"],
)
def test_what_is_too_large_is_refused_without_being_loaded(tmp_path, template, ids):
    path, reports = tmp_path / "big.jsonl", []
    path.write_text(template % ("x" * (17 << 20)))
    tracemalloc.start()
    documents = list(read_documents(path, lambda name, _: reports.append(name), limit=16 << 20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ([one["id"] for one in documents], reports) == (ids, ["oversized_records"])
    assert peak < 4 << 20


def test_arrays_that_were_gathered_into_one_are_read(tmp_path):
    path = tmp_path / "slurped.json"
    path.write_text(json.dumps([[{"id": "a"}, {"id": "🙂"}], {"id": "c"}], indent=2))
    assert [one["id"] for one in read_documents(path, pytest.fail)] == ["a", "🙂", "c"]


def test_a_transcript_of_hundreds_of_turns_gives_each_once(tmp_path):
    turns = [[one | {"content": f"{one['content']} {n}"} for one in TURN[::3]] for n in range(250)]
    path = save(tmp_path / "long.jsonl", [message for turn in turns for message in turn])
    spans = of_kind(spans_of(path, capture="content"), "turn")
    assert [(span.status, f"Go. {n}" in str(span.content)) for n, span in enumerate(spans)] == [
        ("ok", True)
    ] * 250


def test_a_long_transcript_leaves_in_parts_that_add_up_to_it_across_restarts(tmp_path, monkeypatch):
    unanswered = [{"role": "user", "content": "Hello?"}]
    path = save(tmp_path / "sessions/long.jsonl", [*TURN, *unanswered] * 20 + TURN)
    os.utime(path, (1, 1))
    whole = spans_of(tmp_path)
    monkeypatch.setattr("hermes_otel.feed.transcripts.ROWS_AT_ONCE", 10)
    monkeypatch.setattr("hermes_otel.pipeline.profile.ROWS_AT_ONCE", 10)
    live = Live(tmp_path)
    live.one_step()
    assert 0 < len(live.spans) < 20
    live.one_step()
    assert comparable(live.restart().step().spans) == comparable(whole)


def test_a_follower_holds_only_so_many_single_messages_but_any_number_of_sessions(tmp_path):
    reports = []

    def count(name, documents):
        path = save(tmp_path / name, documents)
        return len(list(read_documents(path, lambda kind, _: reports.append(kind), limit=2000)))

    assert (count("export.jsonl", SHAPES["export.jsonl"] * 100), reports) == (100, [])
    assert 10 < count("s.jsonl", TURN * 100) < 30
    assert reports == ["oversized_records"]


def test_a_role_may_be_in_any_case_and_an_unknown_one_is_reported(tmp_path):
    messages = [one | {"role": f" {one['role'].title()} "} for one in TURN] + [{"role": "narrator"}]
    health, [session] = Health(), SHAPES["export.jsonl"]
    spans = spans_of(save(tmp_path / "a.jsonl", [session | {"messages": messages}]), health=health)
    assert spans == spans_of(save(tmp_path / "b.jsonl", [session]))
    assert health.counts["unknown_roles"] == 1


def test_a_time_that_cannot_be_read_is_reported(tmp_path):
    messages, health = [one | {"timestamp": "01/02/2026 10:00"} for one in TURN], Health()
    spans = spans_of(save(tmp_path / "A.JSONL", messages), health=health)
    assert {(span.session_id, span.timing) for span in spans} == {("A", "unknown")}
    assert health.counts["unreadable_times"] == len(TURN)


def test_a_hidden_file_among_the_transcripts_draws_no_warning(tmp_path):
    save(tmp_path / "a.jsonl", TURN)
    (tmp_path / "._a.jsonl").write_bytes(b"\0\5\26\7Mac OS X")
    assert spans_of(tmp_path, health=(health := Health()))
    assert not health.counts["foreign_files"]
