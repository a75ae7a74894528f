"""Real Hermes 0.22 with a scripted model and a Telegram stand-in, cut off from any other network.

with current_hermes(tmp_path / "home", script) as hermes:
    hermes.add_job("backup", script="exit 3")
    with hermes.gateway():
        hermes.telegram.write("Hello.")
        eventually(lambda: hermes.telegram.sent)
"""

import json
import os
import queue
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl

from tests.support.command import eventually
from tests.support.hermes import Model, offline_config
from tests.support.isolation import children_of, isolated
from tests.support.outside import tool_environment

OWNER = 424242
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Test", "username": "test_bot"}
# Each would make model calls, or wait for minutes, outside the script.
QUIET = {
    "memory": {"nudge_interval": 0},
    "skills": {"creation_nudge_interval": 0},
    "curator": {"enabled": False},
    "agent": {"auto_recovery_cycles": 0},
}


class Telegram:
    """Enough of the Bot API for long polling and text."""

    def __init__(self):
        self.sent = []  # the texts that Hermes sent
        self.blocked = False  # the user has blocked the bot
        self._updates, self._ids = queue.Queue(), count(1)

    def write(self, text):
        """The owner writes to the bot."""
        message = self._message({"id": OWNER, "is_bot": False, "first_name": "Ada"}, text)
        if text.startswith("/"):
            command = {"type": "bot_command", "offset": 0, "length": len(text.split()[0])}
            message["entities"] = [command]
        self._updates.put({"update_id": message["message_id"], "message": message})

    def answer(self, method, form):
        result = True
        if method == "getMe":
            result = BOT
        elif method == "getWebhookInfo":
            result = {"url": "", "has_custom_certificate": False, "pending_update_count": 0}
        elif method == "getUpdates":
            result = []
            with suppress(queue.Empty):
                result = [self._updates.get(timeout=1)]
        elif method in ("sendMessage", "editMessageText"):
            if self.blocked:
                reason = "Forbidden: bot was blocked by the user"
                return 403, {"ok": False, "error_code": 403, "description": reason}
            self.sent.append(form["text"])
            result = self._message(BOT, form["text"])
        return 200, {"ok": True, "result": result}

    def _message(self, sender, text):
        facts = {"message_id": next(self._ids), "date": int(time.time()), "from": sender}
        return facts | {"text": text, "chat": {"id": OWNER, "type": "private"}}


class ModelAndTelegram(Model):
    def do_POST(self):  # noqa: N802
        if not self.path.startswith("/bot"):
            super().do_POST()
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        form = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        status, answer = self.server.telegram.answer(self.path.rpartition("/")[2], form)
        with suppress(ConnectionError):  # Hermes hangs up on a poll when it stops
            self.send(status, "application/json", json.dumps(answer))


class Hermes:
    def __init__(self, home, inside, url):
        venv = tool_environment("hermes-0.22.2").resolve()
        self.home, self.telegram = home, Telegram()
        self.python = venv / "bin/python"  # for a stdio MCP server, say
        self.workspace = home.with_name(f"{home.name}-workspace")
        self._command = [*inside, f"--wd={self.workspace}", self.python, venv / "bin/hermes"]
        self._environment = {
            "PATH": os.defpath,
            "HOME": str(self.workspace),
            "HERMES_HOME": str(home),
            "AWS_EC2_METADATA_DISABLED": "true",
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
            "TELEGRAM_BOT_TOKEN": f"{BOT['id']}:{'t' * 35}",
            "TELEGRAM_ALLOWED_USERS": str(OWNER),
            "TELEGRAM_HOME_CHANNEL": str(OWNER),
        }
        for folder in (home, self.workspace):
            folder.mkdir(exist_ok=True)
        self._config = offline_config(url) | QUIET
        self.configure(
            platforms={"telegram": {"enabled": True, "extra": {"base_url": f"{url}/bot"}}}
        )

    def configure(self, **sections):
        """Replaces sections of config.yaml: `mcp_servers={"name": {"command": …, "args": […]}}`."""
        self._config |= sections
        (self.home / "config.yaml").write_text(json.dumps(self._config, default=str))

    def run(self, *arguments, check=True):
        """One command, such as `"chat", "-q", prompt`. Gives what it printed."""
        command = [*self._command, *arguments]
        done = subprocess.run(
            command, env=self._environment, input="", capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, (done.returncode, done.stdout + done.stderr)
        return done.stdout

    def add_job(self, name, *, prompt=None, script=None, deliver="local"):
        """An hourly job, for the agent or a shell script alone, that is due at the next tick."""
        what = [prompt]
        if script is not None:
            (self.home / "scripts").mkdir(exist_ok=True)
            (self.home / f"scripts/{name}.sh").write_text(script)
            what = ["--no-agent", "--script", f"{name}.sh"]
        self.run("cron", "create", "every 1h", *what, "--name", name, "--deliver", deliver)
        path = self.home / "cron/jobs.json"
        document = json.loads(path.read_text())
        document["jobs"][-1]["next_run_at"] = datetime.now(UTC).isoformat()
        path.write_text(json.dumps(document))

    @contextmanager
    def gateway(self, stop_with=signal.SIGINT):
        """Runs the gateway for the length of the block. SIGKILL makes its end a crash."""
        log, console = self.home / "logs/gateway.log", self.workspace / "console.txt"

        def starts():
            return log.read_text().count("Press Ctrl+C to stop") if log.exists() else 0

        def started():
            assert process.poll() is None, console.read_text()
            return starts() > before

        before = starts()
        with console.open("a") as output:
            process = subprocess.Popen(
                [*self._command, "gateway", "run"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            eventually(started)
            yield
        finally:
            for pid in children_of(process.pid):  # nsenter passes no signal on
                os.kill(pid, stop_with)
            process.wait(60)


@contextmanager
def current_hermes(home, script):
    """`script` is as for `scripted_hermes`. It is also asked for titles and summaries."""
    with isolated() as (listener, inside):
        address = listener.getsockname()
        hermes = Hermes(home, inside, f"http://127.0.0.1:{address[1]}")
        server = ThreadingHTTPServer(address, ModelAndTelegram, bind_and_activate=False)
        server.socket.close()
        server.socket, server.script, server.telegram = listener, script, hermes.telegram
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hermes
        finally:
            server.shutdown()
