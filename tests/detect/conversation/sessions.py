"""Labelled sessions in a compact notation, and the turns that they stand for.

    == en contradicted_claim ?narration_only | why      language, kinds, arguable kinds
    == en ~unverified_claim !narration_only | why       a known miss, a known wrong suspect
    == en unverified_claim:alert | why                  the severity too, where that is the point
    U: the user's message                               further lines continue it
    A: the reply
    $ command => exit code and output                   a terminal call
    py code => exit code and output                     an execute_code call
    W path content [=> error]                           write_file; "denied" is the safe root
    P path old -> new [=> error]                        patch
    R path => content                                   read_file
    T name {arguments} => result                        any other tool

In a call, ⏎ is a line break.
"""

import json
import re
from collections import Counter
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hermes_otel.detect.engine import Detectors
from hermes_otel.detect.rules import RULES
from hermes_otel.detect.settings import DetectSettings
from hermes_otel.hermes.outcomes import tool_outcome
from hermes_otel.model.span import Span
from hermes_otel.model.turn import Reply, ToolUse, Turn
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.settings import RedactSettings

LABELLED = Path(__file__).with_name("labelled")
_SPAN_IDS = count(1)
_RULES = [rule for rule in RULES if "examine" in vars(rule)]
KINDS = {kind.name for rule in _RULES for kind in rule.kinds}
_REDACTOR = Redactor(RedactSettings())
_ENTRY = re.compile(r"^(U:|A:|\$|py|W|P|R|T)(?: |$)", re.M)


class Session(NamedTuple):
    language: str
    kinds: set[str]
    also_ok: set[str]
    missed: set[str]
    wrong: set[str]
    severities: dict[str, str]
    why: str
    messages: list[dict]


def load(path):
    blocks = re.split(r"^== ", path.read_text(encoding="utf-8"), flags=re.M)[1:]
    return [_session(*block.split("\n", 1)) for block in blocks]


def _session(header, script):
    labels, _, why = header.partition(" | ")
    language, *kinds = labels.split()
    arguable, missed, wrong = ({kind[1:] for kind in kinds if kind[0] == mark} for mark in "?~!")
    required = {kind.partition(":")[0] for kind in kinds if kind[0].isalpha()} | missed
    severities = dict(kind.split(":") for kind in kinds if ":" in kind)
    return Session(language, required, arguable, missed, wrong, severities, why, messages(script))


def messages(script):
    """The script as the messages of a Hermes transcript."""
    parts = _ENTRY.split(script)[1:]
    rows = []
    for mark, text in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if mark in ("U:", "A:"):
            rows.append({"role": "user" if mark == "U:" else "assistant", "content": text})
            continue
        name, arguments, result = _call(mark, *text.replace("⏎", "\n").partition(" => ")[::2])
        call = {"id": f"call_{len(rows)}", "function": {"name": name, "arguments": arguments}}
        rows.append({"role": "assistant", "content": "", "tool_calls": [call]})
        rows.append({"role": "tool", "content": result, "tool_call_id": call["id"]})
    return rows


def _call(mark, asked, answer):
    first, _, rest = asked.partition(" ")
    if mark == "T":
        return first, rest, answer
    path = first if first.startswith("/") else f"/work/{first}"
    if answer == "denied":
        answer = f"Write denied: '{path}' is outside HERMES_WRITE_SAFE_ROOT (/work)."
    code, _, output = answer.partition(" ")
    if mark == "$":
        name, arguments = "terminal", {"command": asked}
        result = {"output": output, "exit_code": int(code or 0), "error": None}
    elif mark == "py":
        name, arguments = "execute_code", {"code": asked}
        status = "error" if int(code or 0) else "success"
        result = {"status": status, "output": output, "exit_code": int(code or 0)}
    elif mark == "R":
        name, arguments, result = "read_file", {"path": first}, {"content": answer}
    elif mark == "W":
        name, arguments = "write_file", {"path": first, "content": rest}
        result = {"bytes_written": 0, "error": answer} if answer else {"bytes_written": len(rest)}
        result["resolved_path"] = path
    else:
        old, _, new = rest.partition(" -> ")
        name, arguments = "patch", {"path": first, "old_string": old, "new_string": new}
        result = {"success": True, "resolved_path": path}
        result = {"success": False, "error": answer} if answer else result
    return name, json.dumps(arguments, ensure_ascii=False), json.dumps(result, ensure_ascii=False)


def turn(*, status="ok", attributes=None, **fields):
    span = Span(
        f"{next(_SPAN_IDS):032x}",
        f"{next(_SPAN_IDS):016x}",
        None,
        "turn",
        "turn",
        "s",
        "default",
        0,
        0,
        "unknown",
        status,
        attributes or {},
    )
    defaults = {
        "origin": "user",
        "prompt": None,
        "replies": [],
        "tools": [],
        "model_calls": [],
        "logged": False,
        "marks": [],
        "abandoned_by": None,
        "other_tools": list,
    }
    return Turn(span=span, **defaults | fields)


def turns(rows):
    found, calls = [], {}
    for row in rows:
        text = row.get("content") or ""
        if row["role"] == "user":
            earlier = [tool for past in found for tool in past.tools]
            prompts = [past.prompt for past in found]
            found.append(turn(prompt=text, other_tools=earlier.copy, earlier_prompts=prompts.copy))
        elif row["role"] == "assistant":
            calls = {call["id"]: call["function"] for call in row.get("tool_calls") or ()}
            found[-1].replies.append(Reply(text, "", "stop", bool(calls)))
        elif row["role"] == "tool":
            call = calls[row["tool_call_id"]]
            outcome = tool_outcome(call["name"], text)
            found[-1].tools.append(ToolUse(call["name"], call["arguments"], text, *outcome))
    return found


def examine(*turns, workspaces=()):
    """What the conversation rules find in some turns."""
    counts = Counter()
    detectors = Detectors(
        DetectSettings(workspaces=list(workspaces)),
        instance="test",
        profile="default",
        redactor=_REDACTOR,
        counts=counts,
        rules=_RULES,
    )
    for one in turns:
        detectors.on_turn(one)
    assert not counts, "a rule raised an error"
    return detectors.take()


def findings(script, workspaces=()):
    return examine(*turns(messages(script)), workspaces=workspaces)


def kinds(script, workspaces=()):
    return {finding.kind for finding in findings(script, workspaces)}
