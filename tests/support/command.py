"""Run the product as a user does: in a process of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

COMMAND = [sys.executable, "-m", "hermes_otel"]


def environment(**extra):
    """No inherited settings, and a zone that no recording uses, so that it must be inferred."""
    ours = ("HERMES_", "OTEL_", "LANGFUSE_", "SIGNOZ_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {**kept, "TZ": "Australia/Brisbane", **extra}


def run(*args, status=0, env=None, stdin=None):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        capture_output=True,
        text=True,
        input=stdin,
        env=environment(**(env or {})),
        check=False,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    assert "internal error" not in done.stderr, done.stderr
    return done


def unread(*args, env=None):
    """The exit status and standard error of a command whose reader has gone, as with `| true`."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as stdout:
        done = subprocess.run(
            [*COMMAND, *map(str, args)],
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            env=environment(**(env or {})),
            check=False,
        )
    return done.returncode, done.stderr


def records(*args, **options):
    return [json.loads(line) for line in run(*args, **options).stdout.splitlines()]


def eventually(probe, seconds=180):
    """The first true value that `probe` gives. The limit is for a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Running:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def stderr(self):
        return self._log.read_text()

    @property
    def url(self):
        """The page's address, once the sidecar has announced it."""
        return eventually(lambda: re.search(r"Dashboard: (http://[^\s/]+)", self.stderr))[1]


@contextmanager
def running(*args, env=None):
    """A long-lived command, such as `run`. It is killed on the way out."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "stderr"
        with log.open("w") as stderr:
            command = [*COMMAND, *map(str, args)]
            process = subprocess.Popen(command, stderr=stderr, env=environment(**(env or {})))
        try:
            yield Running(process, log)
        finally:
            process.kill()
            process.wait()
