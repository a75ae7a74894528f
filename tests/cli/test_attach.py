import shlex
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from tests.support import outside
from tests.support.command import COMMAND, environment, eventually, run
from tests.support.growing import GrowingHome, Script


@pytest.fixture
def mid_tool(recording, tmp_path):
    """A home whose first turn has just called `terminal`, and the writes that end that turn."""
    script = Script(recording("0.19.0-retries").home)
    writes = script.writes
    asked = next(
        n for n, w in enumerate(writes) if w.target == "messages" and w.value["tool_calls"]
    )
    ended = next(n for n, w in enumerate(writes) if "Turn ended" in str(w.value))
    writes = script.starting_at(time.time() - (writes[ended].at - writes[0].at) - 5)
    with closing(GrowingHome(tmp_path / "live", script)) as home:
        home.write(*writes[: asked + 1])
        yield home, writes[asked + 1 : ended + 1]


@contextmanager
def attached(home, output, *flags):
    command = [*COMMAND, "attach", "--home", home, "--tz", "UTC", *flags]
    state = output.with_name("state")
    with output.open("w") as stdout:
        env = environment(HERMES_SIDECAR_STATE_DIR=str(state))
        process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, env=env)
    try:
        yield
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[1].startswith(b"Watching")
        assert process.returncode == 0
        assert not state.exists()
    finally:
        process.kill()
        process.wait()


def test_a_pipe_gets_a_plain_line_for_each_event(mid_tool, tmp_path):
    (home, rest), output = mid_tool, tmp_path / "events"
    with attached(home.path, output):
        eventually(lambda: "start  terminal  sleep" in output.read_text())
        home.write(*rest)
        eventually(lambda: "done   turn" in output.read_text())
    lines = output.read_text().splitlines()
    assert [line.split()[2] for line in lines if " terminal " in line] == ["start", "done"]
    assert any("rate_limit, HTTP 429" in line for line in lines)
    assert all(line.isprintable() and len(line) <= 80 for line in lines)


def test_metadata_names_the_tool_and_quotes_nothing(mid_tool, tmp_path):
    output = tmp_path / "events"
    with attached(mid_tool[0].path, output, "--capture", "metadata"):
        eventually(lambda: "start  terminal" in output.read_text())
    assert "/workspace" not in output.read_text()


def test_a_terminal_gets_a_live_board_and_is_restored_on_ctrl_c(mid_tool, tmp_path):
    def tmux(*words):
        command = [outside.program("tmux"), "-u", "-f", "/dev/null", "-S", "tmux", *words]
        options = {"cwd": tmp_path, "env": environment(), "capture_output": True, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    def await_screen(*texts, without="Traceback"):
        """All on one screen. It can be captured while it is half drawn."""

        def is_shown():
            screen = tmux("capture-pane", "-p")
            return all(text in screen for text in texts) and without not in screen

        eventually(is_shown)

    home, rest = mid_tool
    attach = shlex.join([*COMMAND, "attach", "--home", str(home.path), "--tz", "UTC"])
    script = f"trap : INT; {attach}; echo exit $?; sleep 240"
    tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script)
    try:
        await_screen("▸ terminal  sleep", "13.7k in")
        home.write(*rest)
        await_screen("Nothing. Waiting for Hermes.", "✗ rate_limit")
        tmux("send-keys", "C-c")
        await_screen("exit 0", without="Watching")
    finally:
        tmux("kill-session")


def test_a_missing_home_is_one_line_and_exit_2(tmp_path):
    done = run("attach", "--home", tmp_path / "absent", status=2)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)


def test_a_real_chat_id_narrows_it(recording, tmp_path):
    home, output = recording("0.19.0-gateway").home, tmp_path / "events"
    with closing(sqlite3.connect(f"file:{home}/state.db?immutable=1", uri=True)) as db:
        query = "SELECT id, chat_id FROM sessions WHERE source = 'telegram' ORDER BY started_at"
        session, chat = db.execute(query).fetchone()
    with attached(home, output, "--chat", chat, "--since", "all"):
        eventually(lambda: output.read_text().count("done   turn") == 2)
    assert {line.split()[1] for line in output.read_text().splitlines()} == {session[-8:]}
