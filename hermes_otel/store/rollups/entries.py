"""The entries that spans add to the blocks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import count
from operator import attrgetter
from typing import Any

import msgspec

from hermes_otel.model import attributes as a
from hermes_otel.model.span import Span
from hermes_otel.model.timesplit import TimedStep, as_step, latency_ms, split
from hermes_otel.model.usage import MAIN, REVIEW
from hermes_otel.store.rollups import sessions
from hermes_otel.store.rollups.blocks import UNMEASURED, Entry, Measure, Series
from hermes_otel.store.rollups.ledgers import ANY_MODEL
from hermes_otel.store.rollups.sessions import Session
from hermes_otel.store.rollups.update import Update
from hermes_otel.store.sql import as_json

_NOT_SPLIT = (0, 0, 0, 0, 0)
_decode_steps = msgspec.json.Decoder(list[TimedStep]).decode


def add(update: Update, spans: Sequence[Span], first_seq: int) -> None:
    owners = sessions.count(update.sessions, spans, first_seq)
    maker = _EntryMaker(update, spans)
    turns = []  # a turn's figures need its children, so turns go last
    for span, session, seq in zip(spans, owners, count(first_seq)):
        if span.kind == "turn":
            turns.append((span, session, seq))
        else:
            maker.add(span, session, seq)
    for turn in turns:
        maker.add(*turn)
    maker.keep_steps(first_seq + len(spans) - 1)


class _EntryMaker:
    def __init__(self, update: Update, spans: Sequence[Span]) -> None:
        self._update, self._entries = update, update.entries
        self._number_of = cache(sessions.number_of)
        turns = {span.span_id if span.kind == "turn" else span.parent_id for span in spans}
        taken = update.db.execute(
            "SELECT turn_id, steps FROM turn_steps"
            " WHERE turn_id IN (SELECT value FROM json_each(?))",
            (as_json(list(turns)),),
        ).fetchall()
        update.db.executemany("DELETE FROM turn_steps WHERE turn_id = ?", [r[:1] for r in taken])
        self._steps = defaultdict(list, {turn: _decode_steps(steps) for turn, steps in taken})

    def keep_steps(self, last_seq: int) -> None:
        """A live turn's children are stored long before it is."""
        encode = msgspec.json.encode
        rows = [(turn, last_seq, encode(steps)) for turn, steps in self._steps.items() if turn]
        self._update.db.executemany("INSERT INTO turn_steps VALUES (?, ?, ?)", rows)

    def add(self, span: Span, session: Session, seq: int) -> None:
        facts: dict[str, Any] = span.attributes
        ms = latency_ms(span)
        entry = (span.end_ts, seq, UNMEASURED if ms is None else ms, span.status == "error")
        if span.kind == "llm":
            self._call(span, session, entry)
        elif span.kind == "tool":
            name, command = facts.get(a.TOOL_NAME, ""), facts.get(a.COMMAND, "")
            self._entries[_series("tool", span, session, name, command)].append(entry)
        elif span.kind == "turn":
            self._turn(span, session, entry)
        elif span.kind == "wait":  # Hermes logs few waits outright, so inferred ones count
            entry = (span.end_ts, seq, span.duration_ms or 0, False)
            self._entries[_series("wait", span, session, facts.get(a.WAIT_REASON, ""))].append(
                entry
            )
        elif span.kind == "cron":
            self._entries[_placed("run", span, session)].append(entry)
        elif span.kind == "message" and span.status != "cancelled":
            self._entries[_placed("reply", span, session)].append(entry)
        if step := as_step(span):
            self._steps[span.parent_id].append(step)

    def _call(self, span: Span, session: Session, entry: Entry) -> None:
        facts: dict[str, Any] = span.attributes
        model = facts.get(a.MODEL, "")
        chatty = facts.get(a.TEXT_WITH_CALL)  # known only of answers that made a call
        self._entries[_series("call", span, session, model)].append(
            (*entry, chatty is not None, bool(chatty))
        )
        logged, review = a.INPUT_TOKENS in facts, a.BACKGROUND_REVIEW in facts
        if not logged and span.status != "ok":
            return
        is_first, key = not review, session.key
        for step in self._steps[span.parent_id]:
            if step.answered and step.model == model and step.kind == "llm":
                is_first = False
                break
        head = (entry[0], entry[1], self._number_of(key), is_first)
        measure: Measure = "tokens" if logged else "unlogged"
        provider, task = facts.get(a.PROVIDER, ""), REVIEW if review else MAIN
        series = _placed(measure, span, session, model, provider, task)
        if logged:
            used = (
                facts[a.INPUT_TOKENS],
                facts.get(a.CACHED_TOKENS, 0),
                facts.get(a.OUTPUT_TOKENS, 0),
            )
            self._update.charge(session, series, (*head, *used))
        else:
            self._entries[series].append(head)
        ledger = self._update.ledgers[key]
        ledger.due = bool(ledger.totals)

    def _turn(self, turn: Span, session: Session, entry: Entry) -> None:
        facts: dict[str, Any] = turn.attributes
        steps, model = self._steps.pop(turn.span_id, []), facts.get(a.MODEL, "")
        if sessions.is_review(turn):
            return
        self._note_session_total(turn, session)
        origin = facts.get(a.ORIGIN)
        # A subagent's time is already its parent's tool time.
        parts = None if origin == "subagent" else split(turn, steps)
        if parts:
            self._update.splits[turn.span_id] = parts
        task = "subagent" if origin == "subagent" else MAIN
        self._entries[_placed("turn", turn, session, model, task=task)].append(
            (*entry, self._number_of(session.key), *((1, *parts) if parts else _NOT_SPLIT))
        )
        for name, counts in _tools_by_model(model, steps).items():
            self._entries[_series("model_turn", turn, session, name)].append((*entry, *counts))
        # With no cron run or gateway message around it, the turn stands in for one.
        if turn.parent_id is None and origin == "cron":
            self._entries[_placed("run", turn, session)].append(entry)
        elif turn.parent_id is None and origin == "user" and turn.status != "cancelled":
            self._entries[_placed("reply", turn, session)].append(entry)

    def _note_session_total(self, turn: Span, session: Session) -> None:
        facts: dict[str, Any] = turn.attributes
        if a.SESSION_COST not in facts and a.SESSION_INPUT_TOKENS not in facts:
            return
        ledger = self._update.ledgers[session.key]
        total, ledger.due = ledger.total(ANY_MODEL), True
        used = (a.SESSION_INPUT_TOKENS, a.SESSION_CACHED_TOKENS, a.SESSION_OUTPUT_TOKENS)
        fresh, cached, output = (facts.get(name, 0) for name in used)
        total.tokens = max(total.tokens, (fresh, cached, output))
        if a.SESSION_COST in facts:
            total.usd = max(total.usd or 0, facts[a.SESSION_COST])
        total.first_ts, total.last_ts = session.start_ts, max(total.last_ts, turn.end_ts)


def _tools_by_model(first_model: str, steps: list[TimedStep]) -> dict[str, list[int]]:
    """For each model called in a turn: the tool calls that followed it, and the redundant ones."""
    models: dict[str, list[int]] = {}
    counts = None
    for step in sorted(steps, key=attrgetter("end_ts")):
        if step.kind == "llm":
            counts = models.setdefault(step.model, [0, 0])
        elif step.kind == "tool":
            counts = counts or models.setdefault(first_model, [0, 0])
            counts[0] += 1
            counts[1] += step.redundant
    return models or {first_model: [0, 0]}


def _series(measure: Measure, span: Span, session: Session, name: str, detail: str = "") -> Series:
    version = str(span.attributes.get(a.VERSION, ""))
    return Series(measure, session.instance, session.profile, name, detail, version)


def _placed(
    measure: Measure, span: Span, session: Session, name: str = "", detail: str = "", task: str = ""
) -> Series:
    """A series that is also kept apart by job and platform."""
    facts: dict[str, Any] = span.attributes
    job, platform = (session.job, session.platform) if session.id else ("", "")
    return Series(
        measure,
        session.instance,
        session.profile,
        name,
        detail,
        facts.get(a.VERSION, ""),
        facts.get(a.JOB_NAME) or job or facts.get(a.JOB_ID, ""),
        facts.get(a.PLATFORM) or platform,
        task,
    )
