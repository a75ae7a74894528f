"""One row of running totals for each session."""

import sqlite3
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, TypeAlias

import msgspec
from msgspec import Struct

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Span
from hermes_otel.store.sql import as_json

SessionKey: TypeAlias = tuple[str, str, str]  # id, instance, profile


class Session(Struct, gc=False):
    id: str
    instance: str
    profile: str
    start_ts: float
    end_ts: float
    last_seq: int = 0
    first_turn_seq: int | None = None
    # History is read newest first, so "first" and "latest" go by time, not by seq.
    first_turn_ts: float = 0.0
    last_call_ts: float = 0.0
    parent_id: str | None = None
    platform: str = ""
    job: str = ""
    chat: str = ""
    model: str = ""  # the latest
    version: str = ""  # the latest
    tools: str = " "  # each name used, between spaces
    turns: int = 0
    tool_calls: int = 0
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None

    @property
    def key(self) -> SessionKey:
        return self.id, self.instance, self.profile


def number_of(key: SessionKey) -> int:
    """Stands for a session in a block's entries. Six bytes, which a float holds exactly."""
    return int.from_bytes(blake2b("\0".join(key).encode(), digest_size=6).digest())


def is_review(span: Span) -> bool:
    facts = span.attributes
    return bool(facts.get(a.BACKGROUND_REVIEW)) or facts.get(a.ORIGIN) == "background_review"


def load(db: sqlite3.Connection, ids: Iterable[str | None]) -> dict[SessionKey, Session]:
    wanted = as_json(list(ids))
    found = "SELECT * FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    return {row[:3]: Session(*row) for row in db.execute(found, (wanted,))}


def save(db: sqlite3.Connection, sessions: Iterable[Session]) -> None:
    marks = ", ".join("?" * len(Session.__struct_fields__))
    rows = (msgspec.structs.astuple(session) for session in sessions if session.id)
    db.executemany(f"REPLACE INTO sessions VALUES ({marks})", rows)


def count(
    sessions: dict[SessionKey, Session], spans: Iterable[Span], first_seq: int
) -> list[Session]:
    """Add each span to its session, and list those. Spans of no session share one with no id."""
    owners = []
    for seq, span in enumerate(spans, first_seq):
        facts: dict[str, Any] = span.attributes
        key = (span.session_id or "", facts.get(a.INSTANCE, ""), span.profile)
        session = sessions.get(key)
        if session is None:
            session = sessions[key] = Session(*key, span.start_ts, span.end_ts)
            _describe(session, facts)
        session.last_seq = seq
        session.errors += span.status == "error"
        if span.start_ts < session.start_ts:
            session.start_ts = span.start_ts
        if span.end_ts > session.end_ts:
            session.end_ts = span.end_ts
        if span.kind == "llm":
            if span.end_ts >= session.last_call_ts:
                session.last_call_ts = span.end_ts
                session.model = facts.get(a.MODEL) or session.model
                session.version = facts.get(a.VERSION) or session.version
            session.input_tokens += facts.get(a.INPUT_TOKENS, 0)
            session.output_tokens += facts.get(a.OUTPUT_TOKENS, 0)
        elif span.kind == "tool":
            session.tool_calls += 1
            if f" {(name := facts.get(a.TOOL_NAME, ''))} " not in session.tools:
                session.tools += f"{name} "
        else:
            _describe(session, facts)
            if span.kind == "turn" and not is_review(span):
                session.turns += 1
                if session.first_turn_seq is None or span.start_ts < session.first_turn_ts:
                    session.first_turn_seq, session.first_turn_ts = seq, span.start_ts
        owners.append(session)
    return owners


def _describe(session: Session, facts: dict[str, Any]) -> None:
    session.platform = session.platform or facts.get(a.PLATFORM, "")
    session.job = facts.get(a.JOB_NAME) or session.job or facts.get(a.JOB_ID, "")
    session.chat = session.chat or facts.get(a.CHAT, "")
    session.model = session.model or facts.get(a.MODEL, "")
    session.version = session.version or facts.get(a.VERSION, "")
    session.parent_id = session.parent_id or facts.get(a.PARENT_SESSION)
