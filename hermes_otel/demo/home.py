"""A Hermes home to play scenes into: only the columns that they fill, and of bounded size."""

import json
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from hermes_otel.demo.scene import Write
from hermes_otel.hermes.catalogue import read_line
from hermes_otel.hermes.lines.cron import CronStart
from hermes_otel.hermes.status import JOBS_FILE

# Beside these, each table has its time.
COLUMNS = {
    "sessions": (
        *("id", "source", "model", "billing_provider", "model_config", "parent_session_id"),
        *("chat_id", "user_id"),
    ),
    "messages": (
        *("session_id", "role", "content", "tool_calls", "tool_call_id", "tool_name"),
        "finish_reason",
    ),
}
_TIME_COLUMNS = {"sessions": "started_at", "messages": "timestamp"}
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE schema_version AS SELECT 22 AS version;
CREATE TABLE sessions ({", ".join(COLUMNS["sessions"])}, started_at, PRIMARY KEY (id));
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, {", ".join(COLUMNS["messages"])}, timestamp
);
CREATE INDEX sessions_by_parent ON sessions (parent_session_id);
CREATE INDEX messages_by_session ON messages (session_id, timestamp);
"""


class SampleHome:
    def __init__(self, path: Path, *, log_bytes: int = 5 << 20, rows: int = 20_000) -> None:
        """Keeps one backup of a log of `log_bytes`, and the newest `rows` of each table."""
        self._log = path / "logs" / "agent.log"
        self._log_bytes, self._rows = log_bytes, rows
        self._jobs_file = path / JOBS_FILE
        self._jobs: dict[str, dict[str, str]] = {}
        self._log.parent.mkdir(parents=True)
        self._log.touch()
        self._db = sqlite3.connect(path / "state.db", check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def write(self, writes: Sequence[Write]) -> None:
        """Rows first: Hermes saves a turn before it logs the turn's end."""
        records = []
        with self._db:
            for at, target, value in writes:
                if isinstance(value, str):
                    records.append(f"{_stamp(at)} {value}\n")
                    self._list_job(value)
                else:
                    self._insert(target, {**value, _TIME_COLUMNS[target]: at})
        if records:
            self._append("".join(records))

    def close(self) -> None:
        self._db.close()

    def _insert(self, table: str, row: dict[str, object]) -> None:
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        newest = self._db.execute(sql, [*row.values()]).lastrowid or 0
        self._db.execute(f"DELETE FROM {table} WHERE rowid <= ?", (newest - self._rows,))

    def _list_job(self, record: str) -> None:
        """The scenes have no jobs.json, from which the Health view takes its jobs."""
        line = read_line(record.partition(": ")[2], 0, "", "", "", "")
        if isinstance(line, CronStart) and line.id not in self._jobs:
            self._jobs[line.id] = {"id": line.id, "name": line.name}
            self._jobs_file.parent.mkdir(exist_ok=True)
            self._jobs_file.write_text(json.dumps({"jobs": [*self._jobs.values()]}))

    def _append(self, text: str) -> None:
        if self._log.stat().st_size > self._log_bytes:
            self._log.replace(f"{self._log}.1")
        with self._log.open("a", encoding="utf-8") as log:
            log.write(text)


def _stamp(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S,%f}"[:-3]
