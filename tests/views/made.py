"""Spans and findings made by hand, for what no recording holds."""

import json
from itertools import count

from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.store.batch import Batch
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.scratch import scratch_store
from hermes_otel.views.stats.figures import rows
from hermes_otel.views.tree.choice import SessionChoice

T0 = 1_784_626_931.0
HOSTILE = (
    "\x1b[2J\x1b]0;title\x07\x9b31m\r\x08\u202e[bold]```\n````\n<script>alert(1)</script>"
    " [link](http://example.invalid) @everyone 漢字が続く漢字が続く漢字が続く漢字が続く "
) * 3
_ids = count(1)


def span(kind, session="s1", *, under=None, at=0.0, seconds=1.0, facts=None, **fields):
    span_id = f"{next(_ids):016x}"
    values = {
        "trace_id": under.trace_id if under else span_id * 2,
        "span_id": span_id,
        "parent_id": under and under.span_id,
        "kind": kind,
        "name": {"tool": "execute_tool terminal", "llm": "chat large"}.get(kind, kind),
        "session_id": session,
        "profile": "default",
        "start_ts": T0 + at,
        "end_ts": T0 + at + seconds,
        "timing": "measured",
        "status": "ok",
        "attributes": facts or {},
    }
    return Span(**values | fields)


def stats(by, *batches, since_ts=0, **more):
    with scratch_store(Batch(home="", spans=[*spans], **more) for spans in batches) as db:
        return rows(db, Scope(since_ts), by)


def finding(about, **fields):
    values = {
        "id": f"f{next(_ids)}",
        "kind": "unverified_claim",
        "severity": "alert",
        "layer": "model",
        "ts": about.end_ts,
        "instance": "acme",
        "profile": "default",
        "session_id": about.session_id,
        "trace_id": about.trace_id,
        "span_id": about.span_id,
        "summary": "No command ran.",
        "evidence": ["claim: tests passed"],
        "next_step": "Run the tests.",
    }
    return Finding(**values | fields)


def batch(*items, open_spans=None):
    spans = [item for item in items if isinstance(item, Span)]
    findings = [item for item in items if isinstance(item, Finding)]
    return Batch(home="home", spans=spans, findings=findings, open_spans=open_spans)


def choice(*items, wanted=None):
    return SessionChoice(lambda: [batch(*items)], wanted, lambda profile, session_id: [])


def story(*items):
    chosen = choice(*items)
    return chosen.stories(chosen.families[:1])[0]


def hostile_work(text=HOSTILE, status="error"):
    """`text` in every place that can come from Hermes' files."""
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": text}]}])
    names = ("hermes.platform", "hermes.job.name", "gen_ai.request.model", "gen_ai.tool.name")
    shared = {"facts": dict.fromkeys(names, text), "status": status, "profile": text}
    said = {"gen_ai.input.messages": messages, "gen_ai.output.messages": messages}
    turn = span("turn", text, content=said | {"hermes.error.message": text}, **shared)
    call = {
        "gen_ai.tool.call.arguments": json.dumps({"command": text}),
        "gen_ai.tool.call.result": text,
    }
    tool = span("tool", text, under=turn, name=text, content=call, **shared)
    model = span("llm", text, under=turn, name=text, **shared)
    found = finding(turn, summary=text, evidence=[text], quotes=[text], next_step=text)
    return tool, model, turn, found


def plain(lines):
    return [line.plain.rstrip() for line in lines]
