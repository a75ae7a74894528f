"""A home like those in use: Hermes 0.22, no WAL, long results and sessions, gateway and cron."""

import json
import random
import re
import sysconfig
import time
from contextlib import closing
from functools import cache
from pathlib import Path

from benchmarks.homes import template, write_at_once
from tests.support.growing import Write

RECORDING = "0.22.2-gateway"
MESSAGES_A_DAY = 5000
COPIES_PER_CHAT_SESSION = 200  # which gives the two chats 3,400 and 1,400 messages a session
MEDIAN_RESULT_CHARS, LONGEST_RESULT_CHARS = 1500, 60_000

_SPREAD = 1.5  # of the logarithm of a result's length
_TEXT_FIELDS = {"terminal": '{"output": "', "read_file": '{"content": "'}
_HISTORY = re.compile(r"(?<= history=)\d+")
_COMPLETED = re.compile(r"tool (\w+) completed \([\d.]+s, (\d+) chars")


def realistic(path, messages):
    recording, dice = template(RECORDING), random.Random(1)
    copies = -(-messages // recording.messages)
    apart_s = 86_400 * recording.messages / MESSAGES_A_DAY
    start = time.time() - recording.seconds - (copies - 1) * apart_s
    sessions = (write.value for write in recording.script.writes if write.target == "sessions")
    chats = [session["id"] for session in sessions if session["session_key"]]
    with closing(recording.new_home(path)) as home:
        for number in range(copies):
            goes_on = number % COPIES_PER_CHAT_SESSION
            first_ids = recording.ids_at(start + (number - goes_on) * apart_s)
            kept = {chat: first_ids[chat] for chat in chats}
            copy = recording.copy(start + number * apart_s, kept)
            writes = [write for group in copy for write in group]
            if goes_on:
                writes = list(_carried_on(writes, set(kept.values()), goes_on))
            write_at_once(home, _with_long_results(writes, dice))


def _carried_on(writes, sessions, copies_before):
    """These sessions have their rows already, and a longer history."""
    for write in writes:
        column = {"sessions": "id", "session_model_usage": "session_id"}.get(write.target)
        if write.target == "log" and any(f"session={one} " in write.value for one in sessions):
            line = _HISTORY.sub(lambda found: str(int(found[0]) + 10 * copies_before), write.value)
            yield Write(write.at, "log", line)
        elif not column or write.value[column] not in sessions:
            yield write


def _with_long_results(writes, dice):
    """The log gives a result's length, so that is what a row and its line are matched by."""

    @cache
    def added(tool, _chars):
        if tool not in _TEXT_FIELDS:
            return ""
        wanted = min(dice.lognormvariate(0, _SPREAD) * MEDIAN_RESULT_CHARS, LONGEST_RESULT_CHARS)
        start = dice.randrange(len(_source_code()) - LONGEST_RESULT_CHARS)
        lines = _source_code()[start : start + int(wanted)].splitlines(keepends=True)
        if tool == "read_file":
            lines = [f"{number}|{line}" for number, line in enumerate(lines, 1)]
        return json.dumps("".join(lines), ensure_ascii=False)[1:-1]

    logged, longer = set(), []
    for write in writes:
        if write.target == "log" and (found := _COMPLETED.search(write.value)):
            tool, chars = found[1], int(found[2])
            logged.add((tool, chars))
            line = write.value.replace(
                f" {chars} chars", f" {chars + len(added(tool, chars))} chars"
            )
            longer.append(Write(write.at, "log", line))
        else:
            longer.append(write)
    for row in (write.value for write in longer if write.target == "messages"):
        tool, text = row["tool_name"], row["content"] or ""
        if (tool, len(text)) in logged and (opening := _TEXT_FIELDS.get(tool)):
            row["content"] = text.replace(opening, opening + added(tool, len(text)), 1)
    return longer


@cache
def _source_code():
    """Some megabytes of the standard library, to stand for what tools print."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text(errors="replace") for path in files)
