"""A real Arize Phoenix, on loopback alone, with its telemetry and downloads off."""

import json
import os
import subprocess
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.command import eventually
from tests.support.outside import tool_environment
from tests.support.ports import reserved_port

# PHOENIX_HOST confines HTTP alone. No setting does so for gRPC, so the launcher does.
LAUNCHER = """
from grpc.aio._server import Server

add_port = Server.add_insecure_port
Server.add_insecure_port = lambda self, at: add_port(self, at.replace("[::]", "127.0.0.1"))

from phoenix.server.main import main

main()
"""
SELF_CONTAINED = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
}


@dataclass(frozen=True)
class Phoenix:
    http: str
    grpc: str

    def get(self, path):
        """None while it is not there."""
        try:
            with urllib.request.urlopen(self.http + path) as response:
                return response.read()
        except OSError:
            return None

    def spans(self, project):
        page = self.get(f"/v1/projects/{project}/spans")
        return json.loads(page)["data"] if page else []


@contextmanager
def started(folder):
    with reserved_port() as http, reserved_port() as grpc, _serving(folder, http, grpc) as phoenix:
        yield phoenix


@contextmanager
def _serving(folder, http_port, grpc_port):
    python = tool_environment("phoenix") / "bin/python"
    environment = SELF_CONTAINED | {
        "PATH": os.defpath,
        "HOME": str(folder),
        "PHOENIX_WORKING_DIR": str(folder),
        "PHOENIX_PORT": str(http_port),
        "PHOENIX_GRPC_PORT": str(grpc_port),
    }
    folder.mkdir()
    with (folder / "log").open("w") as log:
        command = [python, "-c", LAUNCHER, "serve"]
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
    phoenix = Phoenix(f"http://127.0.0.1:{http_port}", f"http://127.0.0.1:{grpc_port}")

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        return phoenix.get("/healthz")

    try:
        eventually(is_up, seconds=300)
        yield phoenix
    finally:
        process.kill()
        process.wait()
