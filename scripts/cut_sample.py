"""Rebuild the scenes that `hermes-otel demo` replays, from the recordings in tests/data.

python -m scripts.cut_sample [FOLDER]
"""

import json
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from hermes_otel.demo.home import COLUMNS
from hermes_otel.demo.scene import SCENES
from hermes_otel.hermes.logs import LogParser
from tests.support.recordings import unpack

# By recording: a name for each session that is kept, with its subagents.
CUTS = {
    "0.19.0-basic": {
        "20261225_034642_6f223b": "cli-five-turns",
        "20261225_034730_a937c2": "cli-search",
    },
    "0.19.0-gateway": {
        "20261225_034628_59be669f": "telegram-chat",
        "20261225_034645_be7ab3ab": "reply-undelivered",
        "api-e9c3b90da1b592f0": "api-write-note",
        "api-475c6a7decc7363d": "api-find-lock",
        "cron_bde70677acb7_20261225_034626": "cron-job",
        "cron_c87c6004b6de_20261225_034626": "cron-failed",
    },
    "0.19.0-delegate": {
        "api-17acca4af7dc3724": "api-subagents",
        "api-9c60ed8e297816db": "subagent-failed",
        "20261225_034521_dbc9775f": "telegram-subagents",
    },
    "0.19.0-retries": {
        "20261225_034239_17b715": "cli-retry",
        "20261225_034309_6dbfb8": "model-fallback",
    },
    "0.19.0-silent": {
        "20261225_034037_c2da1e": "cli-write-file",
        "20261225_034058_ac4cc7": "contradicted-claim",
        "20261225_034113_2dcd3a": "repeated-failure",
        "20261225_034122_ea0961": "narration-only",
        "20261225_034126_642331": "unverified-claim",
        "20261225_034137_93407f": "tool-call-as-text",
    },
}
JOB_NAMES = {"parcel_75": "count-tickets", "nursery_25": "morning-digest"}
TURN_LOGGERS = (
    *("agent.turn_context", "agent.conversation_loop", "agent.tool_executor"),
    *("agent.chat_completion_helpers", "tools.delegate_tool", "tools.async_delegation"),
)
CHAT_KINDS = ("message_", "send_", "attachment_")


def rows_of(db, session_id):
    """(time, table, row) for a session and its subagents."""
    family = "SELECT id FROM sessions WHERE ?1 IN (id, parent_session_id)"
    for table, key, time in (
        ("sessions", "id", "started_at"),
        ("messages", "session_id", "timestamp"),
    ):
        sql = f"SELECT {time}, {', '.join(COLUMNS[table])} FROM {table} WHERE {key} IN ({family})"
        for at, *values in db.execute(f"{sql} ORDER BY rowid", (session_id,)):
            row = dict(zip(COLUMNS[table], values, strict=True))
            yield at, table, {name: value for name, value in row.items() if value is not None}


def records_of(events, rows):
    """The log records of the same work. Many bear no session id, and are known by what they say."""
    sessions = [row for _, table, row in rows if table == "sessions"]
    ids = {session["id"] for session in sessions}
    chat, jobs = None, set()
    for event in events:
        if event.kind == "message_in":
            chat = event.chat
        if event.kind == "cron_start" and event.message[-13:-1] in sessions[0]["id"]:
            jobs.add(event.message.split("'")[1])
        if event.tag:
            ours = event.tag in ids and event.logger in TURN_LOGGERS
        elif event.kind.startswith("tool_"):
            ours = any(is_result(event, at, row) for at, _, row in rows)
        elif event.kind.startswith(CHAT_KINDS):
            ours = chat is not None and chat == sessions[0].get("chat_id")
        else:
            ours = any(name in event.message for name in ids | jobs)
        if ours:
            tag = f" [{event.tag}]" if event.tag else ""
            message = event.message.partition("\nTraceback")[0]
            yield event.ts, "log", f"{event.level}{tag} {event.logger}: {message}"


def is_result(event, saved_at, row):
    if f"tool {row.get('tool_name')} " not in event.message or not 0 < saved_at - event.ts < 2:
        return False
    return event.kind == "tool_failed" or event.message.endswith(f" {len(row['content'])} chars)")


def scene_text(writes):
    writes = sorted(writes, key=lambda write: write[0])
    text = "".join(
        json.dumps([round(at - writes[0][0], 6), target, value], ensure_ascii=False) + "\n"
        for at, target, value in writes
    )
    for recorded, readable in JOB_NAMES.items():
        text = text.replace(f"'{recorded}'", f"'{readable}'")
    return text


def main(folder=SCENES):
    with tempfile.TemporaryDirectory() as scratch:
        for recording, names in CUTS.items():
            home = unpack(recording, Path(scratch)).home
            events = LogParser(Counter()).parse((home / "logs/agent.log").read_bytes(), 0, "")
            with closing(sqlite3.connect(home / "state.db")) as db:
                for session_id, name in names.items():
                    rows = list(rows_of(db, session_id))
                    text = scene_text([*records_of(events, rows), *rows])
                    Path(folder, f"{name}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
