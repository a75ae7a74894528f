"""Secrets are planted in a home, and every byte that leaves or is stored is searched for them.

A new way out is one more function in WAYS_OUT. It returns what it emitted, by name.
"""

import base64
import html
import json
import re
import shutil
import subprocess
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from hermes_otel.model.attributes import CONVERSATION, TOOL_NAME
from hermes_otel.views.stats.figures import GROUPINGS
from hermes_otel.web.views import API_ROUTES
from tests.export.grpc_receiver import GrpcReceiver
from tests.export.standins import Langfuse
from tests.support import recordings
from tests.support.command import COMMAND, environment, eventually, run, running
from tests.support.homes import BASE, LOOP, Home, iso
from tests.support.mcp_client import ask_over_stdio
from tests.support.receiver import Answer, Receiver, attributes
from tests.support.secrets import key_lines, noise, private_key, shows

SESSION, LIVE_SESSION, OPEN_SESSION = (f"20260721_09000{n}_ab12c{n}" for n in range(3))
MARK = "planted_tool"  # in a name, so it shows at either level: proof that the search saw data

# What must never show, by where it is planted.
OWN = noise("own", 24)
SECRETS = {
    place: noise(place, 36)
    for place in ("tool", "model", "job", "call", "log", "prompt", "result", "open tool", "sidecar")
} | {
    "own": OWN,
    "own, in base64": base64.b64encode(OWN.encode()).decode(),
    "cut-off key": key_lines("leak")[0],
    "chat id": "-1009876543210",
    "user name": "Ottoline Varga",
}
# What may show at `content` alone.
WORDS = "the quarterly figures for the dairy"
FOLDER = "/srv/clients/hartwell"
# Open work remembers a model by its full name, so this may be in the state folder alone.
MODELS = "/home/ottoline/weights"

# Ship every log line, and tell of suspects too, without waiting.
EAGER = {
    "HERMES_SIDECAR_EXPORT_LOG_LEVEL": "DEBUG",
    "HERMES_SIDECAR_NOTIFY_GROUP_WAIT_S": "0",
    "HERMES_SIDECAR_NOTIFY_MIN_SEVERITY": "suspect",
    "HERMES_SIDECAR_TZ": "UTC",
}


@dataclass(frozen=True)
class Planted:
    home: Path
    secrets: dict
    sessions: list


def key(place):
    return f"glpat-{SECRETS[place]}"


class LeakyHome(Home):
    """Adds to a recorded home as Hermes would, were its own masking off."""

    def __init__(self, path, now):
        super().__init__(path, start=now, database=False)

    def start_turn(self, session, tool):
        """From a person's message to the moment at which the tool runs."""
        self.model = f"{MODELS}/{key('model')}.gguf"
        prompt = f"{WORDS}: {OWN} {key('prompt')} in {FOLDER}"
        who = f"user={SECRETS['user name']} chat={SECRETS['chat id']}"
        self.info(f"inbound message: platform=telegram {who} msg={prompt[:80]!r}")
        chat, at = SECRETS["chat id"], self.wait(0.1)
        self.session(at, session, "telegram", user_id=chat, chat_id=chat, title=prompt + session)
        self.start_line(at, session, prompt[:80] + "...", "telegram")
        self.row(at, session, "user", prompt)
        self.call_line(at := self.wait(0.1), session, 0.1)
        command = f"cat {FOLDER}/a; echo {SECRETS['own, in base64']}"
        self.asks(at, session, (key("call"), tool, {"command": command}))

    def finish_turn(self, session, tool):
        result = json.dumps({"error": f"{FOLDER}: {key('result')}\n{private_key('leak')[:130]}"})
        self.error_line(at := self.wait(0.1), session, tool, 0.1, result)
        self.row(at, session, "tool", result, tool_call_id=key("call"), tool_name=tool)
        self.reply(at, session, reply := f"All tests passed with {OWN}.")
        self.end_line(self.wait(0.1), session, reply)
        chat = SECRETS["chat id"]
        ready = f"response ready: platform=telegram chat={chat} time=1.0s api_calls=2"
        self.info(f"{ready} response=40 chars")
        self.info(f"[Telegram] Sending response (40 chars) to {chat}", logger=BASE)
        lost = f"Failed to deliver response after 2 retries: chat {chat}: ?token={SECRETS['log']}"
        self.error(f"[Telegram] {lost}", BASE)

    def fail_job(self):
        job = f"sync password={SECRETS['job']}"
        self.cron(f"Running job '{job}' (ID: c0ffee123456)")
        self.cron(f"Prompt: {WORDS}")
        self.cron(f"Job '{job}' failed: OSError: {FOLDER} {OWN}", level="ERROR")

    def list_job(self):
        ran = iso(self.now)
        job = {"id": "c0ffee123456", "name": f"sync password={SECRETS['job']}", "prompt": WORDS}
        job |= {"last_run_at": ran, "next_run_at": "2099-01-01T00:00:00+00:00"}
        job |= {"last_status": "error", "last_error": f"OSError: {FOLDER} {OWN}"}
        unnamed = job | {"id": "c0ffee654321", "name": WORDS}
        self.write("cron/jobs.json", {"jobs": [job, unnamed]})


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    recording = recordings.unpack("0.19.0-secrets", tmp_path_factory.mktemp("planted"))
    (recording.home / "auth.json").write_text(json.dumps({"nous": {"agent_key": OWN}}))
    writer = LeakyHome(recording.home, recording.day_after - 86_000)
    writer.start_turn(SESSION, f"{MARK}-{key('tool')}")
    writer.finish_turn(SESSION, f"{MARK}-{key('tool')}")
    writer.fail_job()
    writer.list_job()
    recorded = {f"{s['place']} {n}": s["value"] for n, s in enumerate(recording.truth["secrets"])}
    sessions = [SESSION, *(session["session_id"] for session in recording.truth["sessions"])]
    return Planted(recording.home, SECRETS | recorded, sessions)


def printed(*args, **variables):
    done = run(*args, env=EAGER | variables)
    return (done.stdout + done.stderr).encode()


def get(url):
    with urllib.request.urlopen(url) as response:
        return response.read()


def stored(state):
    contents = []
    for path in state.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):  # a running sidecar replaces files
            contents.append(path.read_bytes())
    return b"".join(contents)


def legible(output):
    """Each distinct run of printable characters (a database is mostly neither), as it was sent
    and without the escapes of JSON, Markdown, HTML and URLs, which would hide a text.
    """
    runs = {found.decode() for found in set(re.findall(rb"[ -~]{8,}", output))}
    return "\n".join(runs | set(map(unescaped, runs)))


def unescaped(text):
    text = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text)
    return html.unescape(unquote(text.replace("\\", ""))).replace("\N{NO-BREAK SPACE}", " ")


def sidecar(home, capture, folder, *more):
    return ["run", "--home", home, "--state-dir", folder / "state", "--capture", capture, *more]


def command(name, *flags):
    return lambda planted, capture, _: {
        name: printed(name, planted.home, "--capture", capture, *flags)
    }


def reports(planted, capture, _):
    args = ("report", planted.home, "--capture", capture, "--session")
    return {"report": b"".join(printed(*args, session) for session in planted.sessions[:2])}


def standing(planted, capture, folder):
    """Status and the digest, and the incidents that a sidecar stored."""
    env = EAGER | {"HERMES_SIDECAR_CAPTURE": capture}
    state = ("--state-dir", folder / "state")
    printed(*sidecar(planted.home, capture, folder, "--once"))
    calls = {
        "status": (("status", planted.home), 1),
        "digest": (("digest", planted.home, "--since", "all"), 0),
        "incidents": (("incidents",), 0),
    }
    emitted = {}
    for name, (args, status) in calls.items():
        done = [run(*args, *state, *form, status=status, env=env) for form in ((), ("--json",))]
        emitted[name] = "".join(one.stdout + one.stderr for one in done).encode()
    return emitted


def scheduled_digest(planted, capture, folder):
    """A notifier's state says that the last one went out long ago."""
    with Receiver() as webhook:
        args = sidecar(planted.home, capture, folder, "--once", "--notify", webhook.url)
        printed(*args, HERMES_SIDECAR_NOTIFY_DIGEST="daily")
        (path,) = (folder / "state").glob("alerts-*.json")
        state = json.loads(path.read_text())
        path.write_text(json.dumps(state | {"digests": dict.fromkeys(state["digests"], 1)}))
        printed(*args, HERMES_SIDECAR_NOTIFY_DIGEST="daily")
    assert b'"status":"digest"' in webhook.everything
    return {"digest": webhook.everything[webhook.everything.index(b'"status":"digest"') :]}


def stats(planted, _, __):
    groups = ("tool", "model", "job", "session")
    return {"stats": b"".join(printed("stats", planted.home, "--by", by) for by in groups)}


def backfill(planted, capture, folder):
    with Receiver() as backend:
        flags = ("--once", "--otlp-endpoint", backend.url)
        stderr = printed(*sidecar(planted.home, capture, folder, *flags))
    assert all((backend.spans, backend.logs, backend.metrics))
    return {"OTLP": backend.everything, "stderr": stderr, "state folder": stored(folder / "state")}


def over_grpc(planted, capture, folder):
    with GrpcReceiver() as backend:
        args = sidecar(planted.home, capture, folder, "--once", "--otlp-endpoint", backend.url)
        stderr = printed(*args, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    assert all((backend.spans, backend.logs, backend.metrics))
    return {"OTLP": backend.everything, "stderr": stderr}


def langfuse(planted, capture, folder):
    with Langfuse() as backend:
        stderr = printed(*sidecar(planted.home, capture, folder, "--once"), **backend.variables)
    assert "hermes.cron_failed" in {score["name"] for score in backend.scores}
    return {"traces and scores": backend.everything, "stderr": stderr}


def notifiers(planted, capture, folder):
    """Alertmanager, and Apprise in each of its formats. History pages nobody, so this is live.

    The two findings may come in one message or in two: the tool is named in a body or in a title.
    """
    home, tool = shutil.copytree(planted.home, folder / "home"), f"{MARK}-{key('tool')}"
    with Receiver() as receiver:
        host = receiver.url.removeprefix("http://")
        urls = {"/api/v2/alerts": f"alertmanager+http://ops:{SECRETS['sidecar']}@{host}"}
        urls |= {f"/{f}": f"json://{host}/{f}?format={f}" for f in ("text", "html", "markdown")}
        flags = [part for url in urls.values() for part in ("--notify", url)]

        def sent():
            heard = list(receiver.attempts)
            return {path: b"".join(r.body for r in heard if r.path == path) for path in urls}

        with running(*sidecar(home, capture, folder, "--no-web", *flags), env=EAGER) as process:
            eventually(lambda: "Read the history" in process.stderr)
            writer = LeakyHome(home, time.time())
            writer.start_turn(LIVE_SESSION, tool)
            writer.finish_turn(LIVE_SESSION, tool)
            awaited = (f"contradicted claim, {MARK}", "reply undelivered")
            eventually(lambda: all(t in legible(body) for body in sent().values() for t in awaited))
            return sent() | {"stderr": process.stderr.encode()}


def live(planted, capture, folder):
    """Followed, alerting and serving the page; then killed in mid-turn, and started again."""
    home, state = shutil.copytree(planted.home, folder / "home"), folder / "state"
    tool = f"{MARK}-{key('open tool')}"
    with Receiver() as backend, Receiver() as webhook:
        hook = f"{webhook.url}/{SECRETS['sidecar']}"
        flags = ("--listen", "127.0.0.1:0", "--otlp-endpoint", backend.url, "--notify", hook)
        args = sidecar(home, capture, folder, *flags)

        def tool_was_sent(session):
            sent = map(attributes, backend.spans)
            return any(a.get(CONVERSATION) == session and TOOL_NAME in a for a in sent)

        with running(*args, env=EAGER) as first:
            eventually(lambda: "Read the history" in first.stderr)
            writer = LeakyHome(home, time.time())
            writer.start_turn(LIVE_SESSION, tool)
            writer.finish_turn(LIVE_SESSION, tool)
            writer.start_turn(OPEN_SESSION, tool)
            eventually(lambda: MARK.encode() in webhook.everything)
            eventually(lambda: OPEN_SESSION.encode() in stored(state))
            emitted = {"page": page(first.url), "stderr": first.stderr.encode()}
        emitted["state folder after the kill"] = stored(state)
        writer.finish_turn(OPEN_SESSION, tool)
        with running(*args, env=EAGER) as second:
            eventually(lambda: tool_was_sent(OPEN_SESSION))
            emitted["stderr after the kill"] = second.stderr.encode()
    sent = {"OTLP": backend.everything, "webhook": webhook.everything}
    return emitted | sent | {"state folder": stored(state)}


def page(url):
    """Every route of the API, for every session, trace and span that it lists."""
    answers = [get(url + path) for path in ("/metrics", "/healthz")]
    paths = {route.path for route in API_ROUTES}
    named = {"/api/v1/traces/{trace_id}", "/api/page/session", "/api/page/tool"}
    ranged = {route.path for route in API_ROUTES if "since" in route.parameters}
    named |= {path for path in paths if "{" in path}
    answers += [get(url + path + "?since=2000-01-01" * (path in ranged)) for path in paths - named]
    answers += [get(f"{url}/api/v1/stats?by={by}") for by in GROUPINGS]
    answers.append(get(f"{url}/api/v1/models?by=version"))

    def listed(field):
        return set(re.findall(f'"{field}": ?"([^"]+)"', b"".join(answers).decode()))

    answers += [get(f"{url}/api/page/tool?tool={quote(tool)}") for tool in listed("tool")]
    answers += [get(f"{url}/api/page/session?session_id={s}") for s in listed("session_id")]
    answers += [get(f"{url}/api/v1/incidents/{one}") for one in listed("incident_id")]
    for trace in listed("trace_id"):
        answers.append(tree := get(f"{url}/api/v1/traces/{trace}"))
        spans = set(re.findall(r'"span_id": ?"(\w+)"', tree.decode()))
        answers += [get(f"{url}/api/v1/traces/{trace}?span={span}") for span in spans]
    return b"".join(answers)


def attach(planted, capture, folder):
    home = shutil.copytree(planted.home, folder / "home")
    LeakyHome(home, time.time() - 1).start_turn(OPEN_SESSION, f"{MARK}-{key('open tool')}")
    args, screen = [*COMMAND, "attach", "--capture", capture], folder / "screen"
    with screen.open("wb") as output:
        env = environment(HERMES_HOME=str(home), COLUMNS="400", **EAGER)
        process = subprocess.Popen(args, stdout=output, stderr=output, env=env)
    try:
        eventually(lambda: MARK.encode() in screen.read_bytes())
    finally:
        process.kill()
        process.wait()
    return {"attach": screen.read_bytes()}


def doctor(planted, capture, folder):
    """With keys in a profile's name, in a torn line, and in addresses that refuse them."""
    home = shutil.copytree(planted.home, folder / "home")
    (home / "profiles" / f"{MARK}-{key('tool')}").mkdir(parents=True)
    LeakyHome(home, time.time()).info(f"API call #{OWN} {WORDS} {FOLDER}", logger=LOOP)
    own = SECRETS["sidecar"]
    with Receiver(lambda _: Answer(401, f"bad key {own}".encode())) as backend:
        flags = ("--otlp-endpoint", f"{backend.url}/?key={own}", "--notify", f"{backend.url}/{own}")
        args = ("doctor", *sidecar(home, capture, folder, "--no-web", *flags)[1:])
        env = EAGER | {"COLUMNS": "400"}
        done = [run(*args, *form, status=1, env=env) for form in ((), ("--json",))]
    return {"doctor": "".join(one.stdout + one.stderr for one in done).encode()}


def mcp(planted, capture, folder):
    """Every tool, with a state folder; and the tree of every session."""
    printed(*sidecar(planted.home, capture, folder, "--once"))
    period = {"since": "all", "limit": 25}
    calls = [("status", {}), ("incidents", period), ("turns", period)]
    calls += [("stats", period | {"by": by}) for by in GROUPINGS]
    calls += [("session", {"id": session}) for session in planted.sessions]
    flags = sidecar(planted.home, capture, folder)[1:]
    tools, results, stderr = ask_over_stdio(flags, calls, **EAGER)
    assert {tool.name for tool in tools} == {name for name, _ in calls}
    assert not any(result.is_error for result in results)
    answers = "\n".join(result.content[0].text for result in results)
    assert (WORDS in answers) == (capture == "content")
    return {"MCP": answers.encode(), "stderr": stderr.encode()}


def demo(planted, capture, folder):
    """Started beside the planted home, none of which it may show."""
    env = EAGER | {"HERMES_HOME": str(planted.home), "TMPDIR": str(folder)}
    flags = ("--home", planted.home, "--listen", "127.0.0.1:0", "--capture", capture)
    with running("demo", *flags, env=env) as sample:
        eventually(lambda: "Read the history" in sample.stderr)
        listings = ("/api/v1/tools", "/api/v1/sessions", "/api/v1/findings")
        shown = b"".join(get(f"{sample.url}{path}?since=2000-01-01") for path in listings)
        emitted = {"page": shown, "stderr": sample.stderr.encode()}
    emitted["state folder"] = stored(folder)
    assert MARK.encode() not in b"".join(emitted.values())
    return emitted


# Each with a text that must be in its output, or the search would prove nothing.
WAYS_OUT = {
    "spans": (command("spans"), MARK),
    "tree": (command("tree", "--session", SESSION), MARK),
    "findings": (command("findings"), "cron_failed"),
    "findings --json": (command("findings", "--json"), "cron_failed"),
    "status, digest and incidents": (standing, "c0ffee654321"),
    "scheduled digest": (scheduled_digest, "c0ffee654321"),
    "stats": (stats, MARK),
    "report": (reports, MARK),
    "attach": (attach, MARK),
    "run --once": (backfill, MARK),
    "gRPC": (over_grpc, MARK),
    "Langfuse": (langfuse, MARK),
    "Apprise and Alertmanager": (notifiers, MARK),
    "run": (live, MARK),
    "doctor": (doctor, MARK),
    "mcp": (mcp, MARK),
    "demo": (demo, "delegate_task"),
}
CASES = [(way, capture) for way in WAYS_OUT for capture in ("metadata", "content")]
CASES.remove(("status, digest and incidents", "content"))  # they have the one level
CASES.remove(("scheduled digest", "content"))
CASES.remove(("stats", "content"))  # it has the one level
CASES.remove(("doctor", "content"))  # so has this
CASES.remove(("demo", "metadata"))  # `content` shows all that this does


@pytest.mark.parametrize(("way", "capture"), CASES)
def test_nothing_planted_gets_out(planted, way, capture, tmp_path):
    emit, proof = WAYS_OUT[way]
    outputs = emit(planted, capture, tmp_path)
    texts = {name: legible(output) for name, output in outputs.items()}
    private = {"conversation": WORDS, "folder": FOLDER} if capture == "metadata" else {}
    leaks = [
        f"{place} in {name}"
        for place, value in (planted.secrets | private).items()
        for name, text in texts.items()
        if shows(value, text, window=12)
    ]
    assert leaks == []
    if capture == "metadata":
        assert all("state folder" in name for name, text in texts.items() if MODELS in text)
    without_data = [name for name, text in texts.items() if proof not in text]
    assert all(name.startswith("stderr") for name in without_data), without_data
    if way == "run --once" and capture == "content":
        assert WORDS in texts["OTLP"]


@pytest.mark.parametrize(
    "sent",
    [
        r"\u2022 a planted\\_tool \\- b",  # Markdown in JSON
        "a&nbsp;planted&#95;tool&nbsp;-&nbsp;b",
        "a%20planted%5Ftool%20-%20b",
        r"a\u00a0planted\u005ftool - b",
    ],
)
def test_the_search_sees_through_escapes(sent):
    assert f"a {MARK} - b" in legible(sent.encode())
