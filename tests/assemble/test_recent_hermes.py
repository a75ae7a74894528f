"""What Hermes 0.20 to 0.22 added: on real recordings, then in cases that none of them has."""

import json
import shutil
from collections import Counter

import pytest

from hermes_otel.model.health import Health
from tests.support.homes import JOB, JOB_ID, Home, iso, shell_result
from tests.support.pipelines import Live, of_kind, spans_of, tools_by_id


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", release="0.22")


def facts(spans, kind, *names):
    return [(s.status, *(s.attributes.get(name) for name in names)) for s in of_kind(spans, kind)]


def test_every_turn_of_a_chat_says_whose_it_is(recording):
    home = recording("0.22.2-everyday").home

    def origins(spans):
        return Counter(turn.attributes["hermes.turn.origin"] for turn in of_kind(spans, "turn"))

    saved = {"user": 14, "notification": 2}
    assert origins(spans_of(home / "state.db")) == saved
    assert origins(spans_of(home / "logs", tz="UTC")) == saved | {"background_review": 1}
    assert origins(spans_of(home)) == saved | {"background_review": 1}


def test_a_reset_session_has_no_parent(recording):
    last = of_kind(spans_of(recording("0.22.2-everyday").home), "turn")[-1]
    assert last.attributes["hermes.turn.origin"] == "user"
    assert "hermes.session.parent_id" not in last.attributes


def test_each_profile_of_one_gateway_has_its_own_messages_and_deliveries(recording):
    messages = of_kind(spans_of(recording("0.22.2-multiplex").home), "message")
    assert [(m.profile, m.attributes["hermes.delivery"]) for m in messages] == [
        ("billing", "delivered"),
        ("default", "delivered"),
        ("billing", "delivered"),
    ]
    assert {m.attributes["hermes.version"] for m in messages} == {"0.22.2.post1"}


@pytest.mark.parametrize("with_logs", [True, False])
def test_each_run_of_a_job_is_one_span_with_or_without_a_model(recording, with_logs):
    recorded = recording("0.22.2-jobs")
    if not with_logs:
        shutil.rmtree(recorded.home / "logs")
    spans = spans_of(recorded.home)
    runs = of_kind(spans, "cron")
    for job in recorded.truth["jobs"]:
        ours = [run.status for run in runs if run.attributes["hermes.job.name"] == job["name"]]
        assert ours == ["ok" if run["ok"] else "error" for run in job["runs"]]
    failed = [run.attributes["hermes.tool.exit_code"] for run in runs if run.status == "error"]
    assert Counter(failed) == {17: 3, 20: 2}
    assert [turn.parent_id for turn in of_kind(spans, "turn")] == [runs[0].span_id]


@pytest.mark.parametrize("with_logs", [True, False])
def test_a_task_holds_its_workers_turn_to_its_end(recording, with_logs):
    recorded = recording("0.22.2-kanban")
    if not with_logs:
        shutil.rmtree(recorded.home / "logs")
    spans = spans_of(recorded.home)
    outcomes = Counter(facts(spans, "task", "hermes.task.outcome"))
    assert outcomes == {("ok", "completed"): 2, ("error", "crashed"): 3}
    tasks = {task.span_id: task for task in of_kind(spans, "task")}
    cards = {run["session_id"]: t["id"] for t in recorded.truth["tasks"] for run in t["runs"]}
    for turn in of_kind(spans, "turn"):
        task = tasks.pop(turn.parent_id)
        assert task.attributes["hermes.task.id"] == cards[turn.session_id]
        assert turn.attributes["hermes.turn.origin"] == "task"
        assert task.start_ts <= turn.start_ts < turn.end_ts <= task.end_ts
    assert not tasks


@pytest.mark.parametrize("first", ["record", "line"])
def test_a_run_is_one_span_whichever_of_its_record_and_its_line_is_read_first(home, first):
    live = Live(home.path).step()
    row = {"id": "r", "job_id": JOB_ID, "status": "running", "started_at": iso(home.now)}
    writes = [
        lambda: home.insert(
            "executions", row | {"claimed_at": iso(home.start)}, "cron/executions.db"
        ),
        home.begin_job,
    ]
    for write in writes if first == "record" else writes[::-1]:
        write()
        live.step(0.3).step(0.3).restart()
    home.call()
    home.end_turn()
    home.cron(f"Job '{JOB}' completed successfully")
    done = (
        "UPDATE executions SET status = 'completed', finished_at = ?, delivery_outcome = 'failed'"
    )
    home.sql(done, iso(home.now + 1), file="cron/executions.db")
    spans = live.finish()
    assert facts(spans, "cron", "hermes.delivery") == [("error", "failed")]
    assert (
        of_kind(spans, "cron")[0].span_id
        == of_kind(spans_of(home.path / "logs", tz="UTC"), "cron")[0].span_id
    )


def test_records_that_are_read_long_after_the_log_add_only_the_scripts(home):
    """As after an upgrade from a release that did not read them."""
    home.jobs(
        {"id": JOB_ID, "name": JOB},
        {"id": "b", "name": "backup", "no_agent": True, "script": "b.sh"},
    )
    home.run_job()
    ended = home.now
    home.turn(600, "s", "a")
    live = Live(home.path).settle().restart()
    home.now = ended
    home.execution(seconds=ended - home.start)
    home.execution(id="script", job_id="b")
    assert sorted(run.name for run in of_kind(live.finish(), "cron")) == [
        "cron backup",
        f"cron {JOB}",
    ]


def test_a_call_without_usage_has_its_time_and_no_tokens(home):
    home.begin(0, "s")
    home.log(
        2, "API call #1: model=m provider=p in=? out=? total=? latency=2.0s usage=unavailable", "s"
    )
    home.reply(2.004, "s")
    home.end_line(2.006, "s")
    call, turn = spans_of(home.path)
    assert (call.timing, call.duration_ms) == ("measured", 2000)
    assert not [name for name in (*call.attributes, *turn.attributes) if name.endswith("_tokens")]


@pytest.mark.parametrize(
    ("reason", "outcome", "counted"),
    [
        ("session_persistence_failed", ("error", "agent_error"), 0),
        ("repeated_outer_errors(it broke)", ("error", "agent_error"), 0),
        ("interrupted_by_system(shutdown)", ("cancelled", None), 0),
        ("something_new", ("unfinished", None), 1),
    ],
)
def test_no_new_end_reason_is_a_success(home, reason, outcome, counted):
    home.begin(0, "s")
    home.call_line(1, "s")
    home.end_line(1.1, "s", "Sorry, I could not go on.", reason)
    health = Health()
    assert facts(spans_of(home.path, health=health), "turn", "error.type") == [outcome]
    assert health.counts["unknown_end_reasons"] == counted


@pytest.mark.parametrize(
    ("metadata", "reason", "calls"),
    [
        ({"error": "HTTP 401: bad key", "error_surface": {"layer": "auth"}}, "auth", [("error",)]),
        ({"error": "disk is full", "error_surface": {"layer": "disk"}}, "agent_error", []),
        (None, "agent_error", []),
    ],
)
def test_a_failed_turns_row_is_no_reply_of_the_model(home, metadata, reason, calls):
    home.row(0, "s", "user", "Go.")
    marks = {"display_kind": "failed_turn", "display_metadata": metadata and json.dumps(metadata)}
    home.row(5, "s", "assistant", "Reworded in the next release.", **marks)
    spans = spans_of(home.path)
    assert (facts(spans, "turn", "error.type"), facts(spans, "llm")) == ([("error", reason)], calls)


@pytest.mark.parametrize("cut_off", [{"display_kind": "hidden"}, {"content": "I was say"}])
def test_a_correction_while_the_model_writes_opens_no_turn(home, cut_off):
    home.begin(0, "s")
    home.row(2, "s", "assistant", **cut_off)
    home.row(2.001, "s", "user", "No, the other file.")
    home.use_tool(2.01, "s", "a")
    home.finish(4.1, "s")
    spans = spans_of(home.path)
    assert facts(spans, "turn") == [("ok",)]
    assert tools_by_id(spans)["a"].timing == "measured"


def test_a_bridged_call_that_hermes_refuses_is_still_one_span(home):
    home.begin(0, "s")
    home.call_line(1, "s")
    home.asks(1.004, "s", ("a", "tool_call", {"calls": [{"name": "terminal", "arguments": {}}]}))
    refusal = json.dumps({"error": "'terminal' is not a deferrable tool"})
    home.error_line(1.02, "s", "tool_call", 0.01, refusal)
    home.row(1.03, "s", "tool", refusal, tool_call_id="a", tool_name="tool_call")
    home.finish(1.1, "s")
    assert [(t.status, t.timing) for t in of_kind(spans_of(home.path), "tool")] == [
        ("error", "measured")
    ]


def test_after_a_fallback_each_call_and_tool_has_its_own_model(recording):
    home = recording("0.19.0-retries").home
    for source in (home, home / "logs"):
        spans = spans_of(source, tz="UTC")
        turn = of_kind(spans, "turn")[-1]
        calls = [s for s in spans if s.parent_id == turn.span_id and s.kind != "wait"]
        models = [
            s.attributes["gen_ai.request.model"] for s in sorted(calls, key=lambda s: s.end_ts)
        ]
        rescued = models.index("orchard-small")
        assert (set(models[:rescued]), set(models[rescued:])) == (
            {"orchard-large"},
            {"orchard-small"},
        )
        assert (
            len({tool.attributes["gen_ai.request.model"] for tool in of_kind(calls, "tool")}) == 2
        )


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("git status", "git"),
        ("cd /srv/app && FOO='a b' sudo -u www /usr/bin/npm test | tail", "npm"),
        ("timeout 30 uv run pytest -q", "pytest"),
        ("python3.12 -m pytest", "pytest"),
        ("python3 -m secret_module", "python"),
        ("# look first\nexport A=1; ls -la", "ls"),
        ("./deploy-to-acme.sh && git push", "other"),
        ("", "other"),
    ],
)
def test_a_command_is_named_only_from_a_fixed_list(home, command, program):
    home.row(0, "s", "user", "Go.")
    home.asks(1, "s", ("a", "terminal", {"command": command}))
    home.result(2, "s", "a", shell_result())
    assert tools_by_id(spans_of(home.path))["a"].attributes["hermes.tool.command"] == program


def test_a_nudge_that_the_log_shows_as_a_prompt_opens_a_turn(home):
    home.begin(0, "s")
    home.row(1, "s", "assistant", "It failed.", display_kind="failed_turn")
    home.turn(2, "s", "a", "[System: the previous turn ended UNFINISHED. Go on.]", history=2)
    spans = spans_of(home.path)
    assert facts(spans, "turn") == [("error",), ("ok",)]
    assert tools_by_id(spans)["a"].parent_id == of_kind(spans, "turn")[1].span_id
