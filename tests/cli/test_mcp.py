"""`hermes-otel mcp`: its answers in this process, and the protocol through the library's client."""

import re
import subprocess
import sys
import time
from contextlib import closing

import pytest

from hermes_otel.cli.mcp.server import LONGEST_ANSWER, answer
from hermes_otel.model.errors import InputError
from hermes_otel.model.health import Health
from hermes_otel.settings.load import load
from hermes_otel.store.batch import Batch
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store
from tests.store.records import finding
from tests.support.command import environment, run
from tests.support.homes import Home, iso, shell_result
from tests.support.mcp_client import ask_over_stdio


@pytest.fixture
def asking(tmp_path):
    def about(*homes):
        flags = {"homes": tuple(map(str, homes)), "state_dir": str(tmp_path / "state")}
        settings = load(None, flags | {"instance": "acme"})
        return lambda tool, **arguments: answer(settings, tool, arguments)

    return about


@pytest.fixture
def morning(tmp_path):
    """Three turns, two hours ago. The second spent 90 s in one tool."""
    home = Home(tmp_path / "home", start=time.time() - 7200)
    for at, session, seconds in ((0, "quick", 1), (600, "slow", 90), (1200, "later", 2)):
        home.begin(at, f"s_{session}", "The dairy's figures.")
        home.use_tool(at + 1, f"s_{session}", f"c{at}", "web_search", seconds, '{"hits": 1}')
        home.finish(at + seconds + 3, f"s_{session}")
    return home


def test_the_slow_turn_is_found_and_its_ids_lead_to_its_tree(asking, morning):
    ask = asking(morning.path)
    found = ask("turns", limit=1)
    assert "3 turns; these are the first 1." in found
    assert "longest step: web_search, 1 min 30 s" in found
    session, turn = re.search(r"session (\w+), turn (\w+), on acme/default", found).groups()
    assert session == "s_slow"
    tree = ask("session", id=session, turn=turn)
    assert "web_search  1 min 30 s" in tree
    assert "dairy" not in found + tree
    assert "s_later" in ask("turns", sort="latest", limit=1)
    assert "0 failed turns." in ask("turns", sort="failed")


def test_a_period_limits_turns_and_stats(asking, morning):
    ask, since = asking(morning.path), iso(time.time() - 7200 + 1000)
    assert re.findall(r"session (\w+)", ask("turns", since=since)) == ["s_later"]
    assert re.findall(r"session (\w+)", ask("turns", until=since)) == ["s_slow", "s_quick"]
    assert re.search(r"web_search +3 ", ask("stats"))
    assert re.search(r"web_search +1 ", ask("stats", since=since))
    assert "0 rows." in ask("stats", since="1h")
    newest = ask("stats", by="session", limit="1", until=None)
    assert ("s_later" in newest, "s_slow" in newest, "3 turns" in newest) == (True, False, True)


def test_a_wait_for_approval_is_not_the_tools_time(asking, recording):
    found = asking(recording("0.22.2-everyday").home)("turns", since="all", limit=1)
    assert re.search(r"longest step: terminal \w+, 0 ms, after 15.0 s for approval", found)


def test_a_quick_turn_that_was_long_queued_is_slow(asking, tmp_path):
    home, chat = Home(tmp_path / "home", release="0.22"), "agent:main:telegram:dm:42"
    home.session(0, "s", "telegram", chat_id="42")
    home.gateway(0, "inbound message: platform=telegram user=A chat=42 msg='Go.'")
    home.begin(0.1, "s", platform="telegram")
    home.gateway(1, f"[Telegram] Flushing text batch {chat} (3 chars)")
    home.finish(9, "s")
    home.gateway(10.2, f"Queued follow-up for session {chat}: sending first response")
    home.turn(11, "s", "a", "And this.", platform="telegram", history=2)
    home.gateway(
        14.1, "response ready: platform=telegram chat=42 time=14.1s api_calls=1 response=5 chars"
    )
    assert "queued for 10.0 s" in asking(home.path)("turns", since="all", limit=1)


def test_a_long_session_is_cut_down_to_what_failed_and_what_took_long(asking, tmp_path):
    home = Home(tmp_path / "home", start=time.time() - 7200)
    home.begin(0, "s_long")
    for n in range(150):
        result = shell_result("no", 7 if n == 20 else 0)
        home.use_tool(1 + n * 10, "s_long", f"c{n}", "terminal", 8.25 if n == 90 else 0.5, result)
    home.finish(1600, "s_long")
    tree = asking(home.path)("session", id="long")
    assert "these are the failed and the longest" in tree
    assert len(tree.splitlines()) < 60
    assert all(said in tree for said in ("150 tool calls", "exit code 7", "8.25 s"))
    assert "tools 1 min 23 s" in tree  # of all its calls


def test_no_answer_is_longer_than_the_limit(asking, tmp_path):
    home = Home(tmp_path / "home", start=time.time() - 7200)
    for n in range(25):
        home.turn(n * 10, f"s{n}_{'x' * 200}", f"c{n}")
    found = asking(home.path)("turns", limit=25)
    assert len(found) <= LONGEST_ANSWER
    assert found.endswith("such as a shorter period.]")


def test_incidents_follow_later_successes_and_peoples_verdicts(asking, recording, tmp_path):
    home, state = recording("0.22.2-jobs").home, ("--state-dir", tmp_path / "state")
    ask = asking(home)

    def states(**arguments):
        found = ask("incidents", since="all", **arguments)
        return {
            job: rest for *rest, job in re.findall(r"(\w+)  (.+?)  .*\n  The job '(\w+)", found)
        }

    (failing, now), (_, recovered) = states()["reservoir_32"], states()["voyage_92"]
    assert (now, recovered) == ("open", "resolved")
    assert not (tmp_path / "state").exists()

    run("run", "--once", "--home", home, "--instance", "acme", *state)
    run("incidents", "false-alarm", failing, *state)
    assert "reservoir_32" not in states()
    assert states(state="false_alarm") == {"reservoir_32": [failing, "false alarm"]}
    run("ignore", "--job", "voyage_92", *state)
    assert list(states(state="ignored")) == ["voyage_92"]
    assert "Start this server with the sidecar's --instance" in asking(f"other={home}")("incidents")


def test_status_follows_the_home_from_call_to_call(asking, tmp_path):
    home = Home(tmp_path / "home", start=time.time() - 60, release="0.22")
    home.turn(0, "s", "c")
    ask = asking(home.path)
    assert ask("status").startswith("ok, at ")
    home.wait(30)
    home.jobs({})
    home.execution(error="Script exited with code 3")
    state, _, worst, *_ = ask("status").splitlines()
    assert state.startswith("failing, at ")
    assert re.match(r"failing job digest: .*exit code 3.*acme/default.*incident \w+, open", worst)


def test_what_only_a_running_sidecar_saw_is_told_as_its_word(asking, morning, tmp_path):
    seen = finding("f", kind="gateway_down", ts=time.time() - 60, condition=True, instance="acme")
    with closing(Store(tmp_path / "state", StoreSettings(), Health())) as store:
        store.commit(Batch(home="home", findings=[seen]))
    found = asking(morning.path)("incidents")
    assert "gateway_down" in found
    assert "as the sidecar last saw it" in found


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("tree", {}, "incidents, stats, turns, session."),
        ("stats", {"by": "colour"}, "by (chat | command | day"),
        ("stats", {"period": "1h"}, "unknown field `period`. 'stats' takes: since, until, by"),
        ("turns", {"limit": 500}, "<= 25"),
        ("turns", {"since": "this morning"}, "write it like 30m"),
        ("turns", {"since": "2999-01-01"}, "before now"),
        ("incidents", {"since": "1h", "until": "2h"}, "before 'until'"),
        ("session", {"id": ""}, "missing required field `id`"),
        ("session", {"id": "nobody"}, "'turns' lists sessions"),
        ("session", {"id": "s_"}, "The latest: s_later, s_slow, s_quick"),
        ("session", {"id": "slow", "turn": "2"}, "no such turn"),
    ],
)
def test_a_bad_call_is_told_how_to_do_better(asking, morning, tool, arguments, said):
    with pytest.raises(InputError, match=re.escape(said)):
        asking(morning.path)(tool, **arguments)


def test_a_client_lists_and_calls_the_tools_and_nothing_is_written(morning, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    tools, (refused, tree), stderr = ask_over_stdio(
        ["--home", f"shop={morning.path}", "--state-dir", tmp_path / "state"],
        [("stats", {"by": 3}), ("session", {"id": "slow"})],
        HERMES_SIDECAR_CAPTURE="content",
    )
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
    assert all("type" in p for tool in tools for p in tool.input_schema["properties"].values())
    assert (refused.is_error, tree.is_error, stderr) == (True, False, "")
    assert "web_search" in tree.content[0].text
    assert "dairy" not in tree.content[0].text  # only the flag adds content
    assert files() == before


def test_a_home_that_cannot_be_read_is_told_of_without_its_path(morning, tmp_path):
    (morning.path / "state.db").write_text("junk" * 9999)
    _, (turns, status), _ = ask_over_stdio(
        ["--home", morning.path, "--state-dir", tmp_path / "state"], [("turns", {}), ("status", {})]
    )
    assert turns.is_error
    assert turns.content[0].text.startswith("<home>/state.db is corrupt")
    assert "source home: The home could not be judged." in status.content[0].text
    assert "catching up" not in status.content[0].text


def test_only_serving_needs_the_library(morning):
    without = (
        "import sys; sys.modules['mcp'] = None\n"
        "from hermes_otel.cli.group import cli, dispatch\n"
        "[cli.get_command(None, name) for name in cli.list_commands(None)]\n"
        "sys.exit(dispatch())"
    )
    command = [sys.executable, "-c", without, "mcp", "--home", morning.path]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, input="")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "pip install 'hermes-otel-sidecar[mcp]'" in done.stderr


def test_a_wrong_home_is_refused_at_the_start(tmp_path):
    assert "nowhere" in run("mcp", "--home", tmp_path / "nowhere", status=2, stdin="").stderr
