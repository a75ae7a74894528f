"""Where the fuzzer starts, and changes that keep enough of a format to get past its parser."""

import json
import re
from collections import Counter, defaultdict

from hermes_otel.hermes.logs import LogParser
from tests.support import recordings
from tests.support.growing import Script

RECORDS_PER_SEED, MESSAGES_PER_SEED = 16, 6
NUMBERS = (b"", b"0", b"-1", b".", b"1.2.3", b"0000", b"1969", b"9999", b"9" * 19, b"9" * 400)
VALUES = (
    *(None, True, 0, -1, 0.5, 1e9, 2**63, 10**400, 1e308, float("nan"), float("inf")),
    *("", "\0", "\ud800", "{", "[]", "0001-01-01T00:00:00", "9999-12-31T23:59:59"),
    *("user", "assistant", "tool", "terminal", "delegate_task", "write_file"),
    *([], [None], [[]], [{}], {}, {"type": "text"}, {"function": None}),
)


def log_seeds(home):
    for path in sorted(home.glob("logs/agent.log*")):
        data = path.read_bytes()
        records = [
            f"{event.stamp} {event.level}{f' [{event.tag}]' if event.tag else ''}"
            f" {event.logger}: {event.message}\n".encode()
            for event in LogParser(Counter()).parse(data, 0, path.name)
        ]
        for first in range(0, len(records), RECORDS_PER_SEED):
            yield b"".join(records[first : first + RECORDS_PER_SEED])


def transcript_seeds(home):
    """Hermes' own files, and each session as an export, as message lines and as a trajectory."""
    for path in sorted(home.glob("sessions/*.json")):
        yield _lines([json.loads(path.read_bytes())])
    writes, messages = Script(home).writes, defaultdict(list)
    for row in (write.value for write in writes if write.target == "messages"):
        row = row | {"tool_calls": json.loads(row["tool_calls"] or "null")}
        messages[row["session_id"]].append({k: v for k, v in row.items() if v is not None})
    for session in (write.value for write in writes if write.target == "sessions"):
        rows = messages[session["id"]][:MESSAGES_PER_SEED]
        yield _lines([session | {"messages": rows}])
        yield _lines(rows)
        yield _lines([{"conversations": [_sharegpt(row) for row in rows]}])


def seeds(kind, folder):
    make = log_seeds if kind == "log" else transcript_seeds
    return [
        seed for name in recordings.NAMES for seed in make(recordings.unpack(name, folder).home)
    ]


def _sharegpt(row):
    text = row.get("content", "")
    if row["role"] == "tool":
        answer = json.dumps({"name": row.get("tool_name"), "content": text})
        return {"from": "tool", "value": f"<tool_response>{answer}</tool_response>"}
    for call in row.get("tool_calls", []):
        text += f"<tool_call>{json.dumps(call.get('function'))}</tool_call>"
    return {"from": row["role"], "value": text}


def _lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def move_line(data, dice, others):
    """Drop a line, repeat one elsewhere, or bring one in from another input."""
    lines = data.splitlines(keepends=True)
    at = dice.randint(0, len(lines))
    donor = dice.choice([lines, dice.choice(others).splitlines(keepends=True)])
    lines[at : at + dice.randrange(2)] = dice.sample(donor, min(len(donor), dice.randrange(2)))
    return b"".join(lines)


def change_number(data, dice, _):
    numbers = list(re.finditer(rb"\d+", data))
    if not numbers:
        return data
    found = dice.choice(numbers)
    return data[: found.start()] + dice.choice(NUMBERS) + data[found.end() :]


def change_value(data, dice, _):
    """Put an odd value anywhere in a line of JSON, or in JSON that it holds as text."""

    def changed(value):
        if isinstance(value, str) and value.startswith('{"') and dice.random() < 0.8:
            return json.dumps(changed(json.JSONDecoder().raw_decode(value)[0]))
        if not isinstance(value, dict | list) or not value or dice.random() < 0.1:
            return dice.choice(VALUES)
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key = "messages" if "messages" in keys and dice.random() < 0.6 else dice.choice(keys)
        value[key] = changed(value[key])
        return value

    lines = data.splitlines(keepends=True) or [b""]
    at = dice.randrange(len(lines))
    try:
        lines[at] = _lines([changed(json.loads(lines[at]))])
    except (ValueError, RecursionError):
        return data
    return b"".join(lines)


MUTATIONS = {
    "log": (move_line, change_number),
    "transcript": (move_line, change_number, change_value, change_value, change_value),
}
