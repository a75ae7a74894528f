"""Real Hermes, with a scripted model: a function from the messages so far to the next one."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.outside import tool_environment

# Loaded into Hermes as `sitecustomize`: it can reach the scripted model and nothing else.
FENCE = """
import sys

def fence(event, args):
    lookup = event in ("socket.getaddrinfo", "socket.gethostbyname") and args[0] != "127.0.0.1"
    if lookup or (event == "socket.connect" and args[1] != ("127.0.0.1", {port})):
        raise OSError("this test has no network")

sys.addaudithook(fence)
"""


def say(text):
    return {"content": text}


def use(**calls):
    """Each call's id, with its tool's name and arguments."""
    requests = [
        {"index": n, "id": id_, "function": {"name": tool, "arguments": json.dumps(arguments)}}
        for n, (id_, (tool, arguments)) in enumerate(calls.items())
    ]
    return {"tool_calls": [request | {"type": "function"} for request in requests]}


def refuse(status, text):
    return {"status": status, "error": {"message": text}}


def offline_config(url):
    model = {"provider": "custom", "default": "scripted", "base_url": f"{url}/v1"}
    return {
        "model": model | {"api_key": "not-needed", "context_length": 128_000},
        # These would download things.
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "lsp": {"enabled": False},
    }


class Model(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        streaming = request.get("stream")
        message = {"role": "assistant", **self.server.script(request["messages"])}
        if "error" in message:
            self.send(
                message["status"], "application/json", json.dumps({"error": message["error"]})
            )
            return
        choice = {
            "index": 0,
            "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
            "delta" if streaming else "message": message,
        }
        answer = json.dumps(
            {
                "id": "chatcmpl-1",
                "model": "scripted",
                "choices": [choice],
                "usage": {"prompt_tokens": 100, "completion_tokens": 12, "total_tokens": 112},
            }
        )
        if streaming:
            self.send(200, "text/event-stream", f"data: {answer}\n\ndata: [DONE]\n\n")
        else:
            self.send(200, "application/json", answer)

    def send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_hermes(home, script):
    """Sets up `home`, and gives a function that runs one turn in it and returns what it printed."""
    venv = tool_environment("hermes-0.19.0")
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.script = script
        url = f"http://127.0.0.1:{server.server_port}"
        scratch = home.with_name("scratch")
        for folder in (home, scratch):
            folder.mkdir()
        (home / "config.yaml").write_text(json.dumps(offline_config(url)))
        (scratch / "sitecustomize.py").write_text(FENCE.format(port=server.server_port))
        environment = {
            "PATH": os.defpath,
            "HOME": str(scratch),
            "PYTHONPATH": str(scratch),
            "HERMES_HOME": str(home),
            "AWS_EC2_METADATA_DISABLED": "true",
            "https_proxy": url,  # for programs that it starts, such as git
            "no_proxy": "127.0.0.1",
        }

        def ask(prompt):
            command = [venv / "bin/python", venv / "bin/hermes", "chat", "-q", prompt]
            done = subprocess.run(
                command, env=environment, cwd=scratch, input="", capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield ask
        finally:
            server.shutdown()
