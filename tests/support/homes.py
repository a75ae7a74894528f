"""Small homes written by hand, in Hermes' own wording, for cases that no recording has."""

import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from hermes_otel.cli.reading import read
from hermes_otel.settings.load import load
from tests.support.growing import stamp

T0 = 1_784_626_800.0  # 2026-07-21 09:40:00 UTC
MINUTE, HOUR = 60, 3600
SESSION = "20260721_094000_ab12cd"
JOB_ID, JOB = "c0ffee123456", "digest"
LOOP, TOOLS = "agent.conversation_loop", "agent.tool_executor"
BASE, TELEGRAM = "gateway.platforms.base", "hermes_plugins.telegram_platform.adapter"
SCHEMA = """
CREATE TABLE schema_version (version INTEGER NOT NULL);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, user_id TEXT, model TEXT, model_config TEXT,
    parent_session_id TEXT, started_at REAL NOT NULL, ended_at REAL, end_reason TEXT, chat_id TEXT,
    input_tokens INTEGER DEFAULT 0, output_tokens INTEGER DEFAULT 0,
    cache_read_tokens INTEGER DEFAULT 0, estimated_cost_usd REAL, cost_status TEXT
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, role TEXT NOT NULL,
    content TEXT, tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, timestamp REAL NOT NULL,
    finish_reason TEXT
);
CREATE INDEX idx_messages_session ON messages(session_id, timestamp);
"""
# What Hermes 0.22 adds, by file.
SCHEMAS_0_22 = {
    "state.db": """
        UPDATE schema_version SET version = 31;
        ALTER TABLE messages ADD display_kind; ALTER TABLE messages ADD display_metadata;
        ALTER TABLE messages ADD message_uid;
        CREATE TABLE delivery_obligations (
            obligation_id PRIMARY KEY, session_key, platform, chat_id, content, state,
            attempts DEFAULT 0, created_at, updated_at, last_error, adapter_profile
        );
        CREATE TABLE session_model_usage (
            session_id, model, billing_provider, billing_base_url DEFAULT '',
            billing_mode DEFAULT '', task, api_call_count, input_tokens, output_tokens,
            cache_read_tokens, cache_write_tokens DEFAULT 0, estimated_cost_usd,
            actual_cost_usd DEFAULT 0, cost_status, first_seen, last_seen,
            PRIMARY KEY (session_id, model, billing_provider, task)
        );
        CREATE TABLE session_turn_leases (
            conversation_id PRIMARY KEY, holder, acquired_at, expires_at
        );""",
    "cron/executions.db": """
        CREATE TABLE executions (
            id PRIMARY KEY, job_id, source, status, claimed_at, started_at, finished_at, error,
            delivery_outcome, scheduled_instant, progress_at
        );""",
    "kanban.db": """
        CREATE TABLE tasks (
            id PRIMARY KEY, title, assignee, status, created_at, started_at, completed_at,
            consecutive_failures DEFAULT 0, last_failure_error, last_heartbeat_at, current_run_id,
            block_kind
        );
        CREATE TABLE task_runs (
            id INTEGER PRIMARY KEY, task_id, profile, status, last_heartbeat_at, started_at,
            ended_at, outcome, summary, metadata, error
        );
        CREATE TABLE task_events (
            id INTEGER PRIMARY KEY, task_id, run_id, kind, payload, created_at
        );""",
}


def iso(ts):
    return datetime.fromtimestamp(ts, UTC).isoformat()


def shell_result(output="", exit_code=0, **more):
    return json.dumps({"output": output, "exit_code": exit_code, "error": None, **more})


class Home:
    """Each call is on disk when it returns.

    Methods that take `at`, in seconds after `start`, write exactly then. The others tell a story:
    they write at `now`, and move it on a little. `release` is "0.19" or "0.22". To add to a
    recorded home, give `database=False`.
    """

    def __init__(self, path, *, version=22, zone=UTC, start=T0, database=True, release="0.19"):
        self.path, self.zone, self.start = path, zone, start
        self.now, self.current, self.logs, self.release = start, "", ["agent.log"], release
        self.model = "m"
        (path / "logs").mkdir(parents=True, exist_ok=True)
        if database:
            with self.connect() as db:
                db.executescript(f"{SCHEMA} INSERT INTO schema_version VALUES ({version});")
        for name, schema in SCHEMAS_0_22.items() if database and release == "0.22" else ():
            (path / name).parent.mkdir(exist_ok=True)
            with self.connect(name) as db:
                db.executescript(f"PRAGMA synchronous = OFF; {schema}")

    def connect(self, name="state.db"):
        return closing(sqlite3.connect(self.path / name, isolation_level=None))

    def sql(self, statement, *values, file="state.db"):
        with self.connect(file) as db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(statement, values).fetchall()

    def log(self, at, message, tag="", level="INFO", logger="run_agent", files=None):
        header = f"{stamp(self.start + at, self.zone)} {level}{f' [{tag}]' if tag else ''} {logger}"
        for name in files or (n for n in self.logs if n != "gateway.log" or "gateway" in logger):
            with (self.path / "logs" / name).open("a") as file:
                file.write(f"{header}: {message}\n")

    def gateway(self, at, message, level="INFO"):
        self.log(at, message, "", level, "gateway.run", ("agent.log", "gateway.log"))

    def session(self, at, session_id, source="cli", **columns):
        columns |= {"id": session_id, "source": source, "started_at": self.start + at}
        self.insert("sessions", {"model": self.model} | columns)

    def row(self, at, session_id, role, content=None, **columns):
        columns |= {"session_id": session_id, "role": role, "content": content}
        self.insert("messages", columns | {"timestamp": self.start + at})

    def asks(self, at, session_id, *calls):
        """An assistant row. Each call is (id, name) or (id, name, arguments)."""
        requests = [
            {"id": call_id, "function": {"name": name, "arguments": json.dumps(*rest or [{}])}}
            for call_id, name, *rest in calls
        ]
        stored = json.dumps(requests)
        self.row(at, session_id, "assistant", "", tool_calls=stored, finish_reason="tool_calls")

    def result(self, at, session_id, call_id, content):
        self.row(at, session_id, "tool", content, tool_call_id=call_id)

    def reply(self, at, session_id, text="Done."):
        self.row(at, session_id, "assistant", text, finish_reason="stop")

    def start_line(self, at, session_id, prompt="Go.", platform="cli", history=0, provider="p"):
        route = f"model={self.model} provider={provider} platform={platform}"
        facts = f"session={session_id} {route} history={history}"
        self.log(at, f"conversation turn: {facts} msg={prompt!r}", session_id)

    def call_line(self, at, tag, seconds=1.0, tokens=100, number=1, *, cached=0, output=5):
        usage = f"in={tokens} out={output} total={tokens + output} latency={seconds:.1f}s"
        usage += f" cache={cached}/{tokens} ({cached / tokens:.0%})" if cached else ""
        self.log(at, f"API call #{number}: model={self.model} provider=p {usage}", tag)

    def usage(self, at, session_id, tokens, *, cached=0, output=5, usd=0, task="", provider="p"):
        """Add one call to Hermes' running totals. Its `input_tokens` leave the cached ones out."""
        sums = (
            "api_call_count",
            "input_tokens",
            "cache_read_tokens",
            "output_tokens",
            "estimated_cost_usd",
        )
        self.sql(
            f"""INSERT INTO session_model_usage
            (session_id, model, billing_provider, task, first_seen, last_seen, {", ".join(sums)})
            VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            last_seen = excluded.last_seen,
            {", ".join(f"{name} = {name} + excluded.{name}" for name in sums)}""",
            *(session_id, self.model, provider, task, self.start + at, self.start + at),
            *(tokens - cached, cached, output, usd),
        )

    def tool_line(self, at, tag, name, seconds, result):
        self.log(at, f"tool {name} completed ({seconds:.2f}s, {len(result)} chars)", tag)

    def error_line(self, at, tag, name, seconds, result):
        self.log(at, f"Tool {name} returned error ({seconds:.2f}s): {result[:200]}", tag, "WARNING")

    def end_line(
        self, at, session_id, text="Done.", reason="text_response(finish_reason=stop)", tag=""
    ):
        counts = "api_calls=2/90 budget=2/90 tool_turns=1 last_msg_role=assistant"
        facts = f"{counts} response_len={len(text)} session={session_id}"
        self.log(at, f"Turn ended: reason={reason} model={self.model} {facts}", tag or session_id)

    def begin(self, at, session_id, prompt="Go.", platform="cli", history=0):
        """How Hermes 0.19 starts a turn."""
        self.start_line(at, session_id, prompt, platform, history)
        if not self.sql("SELECT 1 FROM sessions WHERE id = ?", session_id):
            self.session(at + 0.002, session_id, platform)
        self.row(at + 0.004, session_id, "user", prompt)

    def use_tool(self, at, session_id, call_id, name="terminal", seconds=1.0, result=None):
        """A model call of one second from `at`, then the tool."""
        result = shell_result(call_id) if result is None else result
        self.call_line(at + 1, session_id)
        self.asks(at + 1.004, session_id, (call_id, name))
        self.tool_line(at + 1.01 + seconds, session_id, name, seconds, result)
        self.result(at + 1.014 + seconds, session_id, call_id, result)

    def finish(self, at, session_id, text="Done."):
        self.call_line(at + 1, session_id)
        self.reply(at + 1.004, session_id, text)
        self.end_line(at + 1.006, session_id, text)

    def turn(self, at, session_id, call_id, prompt="Go.", **options):
        """A whole turn with one tool, in a little over three seconds."""
        self.begin(at, session_id, prompt, **options)
        self.use_tool(at + 0.01, session_id, call_id)
        self.finish(at + 2.03, session_id)

    def insert(self, table, columns, file="state.db"):
        """A row with the same key is replaced, as when Hermes changes one in place."""
        names, marks = ",".join(columns), ",".join("?" * len(columns))
        self.sql(f"REPLACE INTO {table} ({names}) VALUES ({marks})", *columns.values(), file=file)

    def wait(self, seconds):
        """Move the clock on. Returns the new time as an `at`."""
        self.now += seconds
        return self.now - self.start

    def info(self, message, level="INFO", logger="gateway.run", *, tagged=False, after=0.01):
        self.log(self.wait(after), message, self.current if tagged else "", level, logger)

    def warn(self, message, logger="gateway.run", **options):
        self.info(message, "WARNING", logger, **options)

    def error(self, message, logger="gateway.run", **options):
        self.info(message, "ERROR", logger, **options)

    def write(self, name, content):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def start_gateway(self):
        self.info("Starting Hermes Gateway...")
        self.info("Connecting to telegram...")
        self.info("✓ telegram connected", after=1)
        self.info("Gateway running with 1 platform(s)")

    def stop_gateway(self, how="Received SIGTERM as a planned gateway stop — exiting cleanly"):
        self.info(how)
        if not how.startswith("Stopping"):
            self.info("Stopping gateway...")
        self.info("Gateway stopped (total teardown 0.87s)", after=1)

    def gateway_state(self, state="running", platforms=None, **more):
        entries = {
            name: {"updated_at": iso(self.now + 0.01), **entry}
            for name, entry in (platforms or {}).items()
        }
        fields = {"gateway_state": state, "updated_at": iso(self.now + 0.01), "platforms": entries}
        self.write("gateway_state.json", fields | more)

    def heartbeat(self):
        self.write("state/gateway.heartbeat", {"pid": 7, "updated_at": iso(self.now)})

    def jobs(self, *jobs):
        base = {"id": JOB_ID, "name": JOB, "enabled": True, "state": "scheduled"}
        base["next_run_at"] = iso(self.now + 24 * HOUR)
        self.write("cron/jobs.json", {"jobs": [base | job for job in jobs]})

    def lifecycle(self, phase="running", **more):
        self.write("state/gateway.lifecycle.json", {"phase": phase, "pid": 7, **more})

    def begin_turn(self, platform="cli", session=SESSION, history=2, text="hello", provider="p"):
        self.current = session
        self.start_line(self.wait(0.01), session, text, platform, history, provider)

    def call(self, seconds=3.0, tokens=1000, cached=0, output=50):
        at = self.wait(seconds)
        self.call_line(at, self.current, seconds, tokens, cached=cached, output=output)

    def failed_call(self, error="HTTP 503: overloaded", *, final=False):
        self.warn(
            "API call failed (attempt 1/3) error_type=APIError thread=main:1 provider=p"
            f" base_url=https://acme.test model=m summary={error}",
            LOOP,
            tagged=True,
            after=1,
        )
        if final:
            line = f"API call failed after 3 retries. {error} | provider=p model=m msgs=2"
            self.error(line, LOOP, tagged=True)

    def tool(self, name="terminal", seconds=0.5, error=None):
        write = self.tool_line if error is None else self.error_line
        write(self.wait(seconds), self.current, name, seconds, json.dumps({"error": error}))

    def end_turn(self, reason="text_response(finish_reason=stop)"):
        self.end_line(self.wait(0.01), self.current, reason=reason)

    @contextmanager
    def in_turn(self, *args, **options):
        self.begin_turn(*args, **options)
        self.call()
        yield
        self.call()
        self.end_turn()

    def receive(self, text="hello"):
        self.asked = self.now
        self.info(f"inbound message: platform=telegram user=Sam chat=42 msg={text!r}")

    def ready(self, chars=80, calls=1, *, send=True):
        self.readied = self.now + 0.015
        key = " session=agent:main:telegram:dm:42" * (self.release == "0.22")
        self.info(
            f"response ready: platform=telegram chat=42{key} time={self.now - self.asked:.1f}s"
            f" api_calls={calls} response={chars} chars"
        )
        if send:
            self.info(f"[Telegram] Sending response ({chars} chars) to 42", logger=BASE)

    def chat(self, text="hello", history=2, **ready):
        self.receive(text)
        with self.in_turn("telegram", history=history, text=text):
            pass
        self.ready(**ready)

    def cron(self, message, level="INFO"):
        self.info(message, level, "cron.scheduler")

    def begin_job(self):
        self.cron(f"Running job '{JOB}' (ID: {JOB_ID})")
        stamp = datetime.fromtimestamp(self.now, UTC).strftime("%Y%m%d_%H%M%S")
        self.begin_turn("cron", f"cron_{JOB_ID}_{stamp}", history=0)

    def run_job(self):
        self.begin_job()
        self.call()
        self.end_turn()
        self.cron(f"Job '{JOB}' completed successfully")

    def delivery(self, state="delivered", error=None, *, key="agent:main:telegram:dm:42", id_="d1"):
        """Hermes' record of sending the reply that was last made ready."""
        self.wait(0.1)
        row = {"obligation_id": id_, "session_key": key, "platform": "telegram", "chat_id": "42"}
        times = {"created_at": self.readied, "updated_at": self.now}
        self.insert("delivery_obligations", row | times | {"state": state, "last_error": error})

    def execution(self, error=None, delivery="delivered", seconds=2, **columns):
        """Hermes' record of a job's run that has just ended. It is all that a script leaves."""
        began = iso(self.now - seconds)
        row = {"id": f"run{self.now}", "job_id": JOB_ID, "claimed_at": began, "started_at": began}
        row |= {"status": "failed" if error else "completed", "error": error}
        row |= {"finished_at": iso(self.now), "delivery_outcome": delivery}
        self.insert("executions", row | columns, "cron/executions.db")

    def findings(self, after=10 * MINUTE, **detect):
        """Each in its latest state, as of a while after the last line."""
        flags = {f"detect.{key}": value for key, value in detect.items()}
        settings = load(None, {"tz": "UTC", "capture": "content", **flags})
        batches = read(self.path, settings, now=self.now + after)
        return list({one.id: one for batch in batches for one in batch.findings}.values())

    def kinds(self, *args, **detect):
        """Such as ["cron_failed", "gateway_down suspect resolved"]; "alert" goes without saying."""
        return sorted(
            " ".join([one.kind, one.severity, "resolved" * bool(one.resolved_ts)])
            .replace(" alert", "")
            .strip()
            for one in self.findings(*args, **detect)
        )
