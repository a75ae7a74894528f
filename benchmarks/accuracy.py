"""Accuracy of the conversation rules on labelled sessions, through the real `findings` command.

    python -m benchmarks.accuracy FOLDER [working|held-out|all]

FOLDER holds sessions.jsonl and labels.json, which maps each session id to {"kinds": [...],
"also_ok": [...]}. A pair of session and kind counts once; a kind under "also_ok" is neither
required nor wrong. A third of the sessions is held out by a hash of the id. Write rules against
the working part, which is the default. The held-out part prints totals and never a session.
"""

import hashlib
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support import command

PARTS = ("working", "held-out", "all")


def held_out(sessions):
    """The ids of a third of the sessions. One that copies another's calls goes where that goes."""
    first_with_call, original = {}, {}
    for session in sorted(sessions, key=lambda session: session["id"]):
        calls = [call for row in session["messages"] for call in row.get("tool_calls") or ()]
        keys = [json.dumps(call, sort_keys=True) for call in calls]
        owners = [first_with_call.setdefault(key, session["id"]) for key in keys]
        original[session["id"]] = min([session["id"], *(original.get(o, o) for o in owners)])
    return {
        name
        for name, first in original.items()
        if int(hashlib.sha256(first.encode()).hexdigest(), 16) % 3 == 0
    }


def sessions_of(folder, part):
    lines = (folder / "sessions.jsonl").read_text(encoding="utf-8").split("\n")
    sessions = [json.loads(line) for line in lines if line]
    aside = held_out(sessions)
    return [s for s in sessions if part == "all" or (s["id"] in aside) == (part == "held-out")]


def findings_in(sessions):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "sessions.jsonl"
        path.write_text("".join(f"{json.dumps(session)}\n" for session in sessions))
        return command.records("findings", path, "--json")


def judge(sessions, labels):
    """Each (outcome, kind, session id). The outcome is "missed", or such as "wrong alert"."""
    severities = {}
    for finding in findings_in(sessions):
        if finding["session_id"] is None:
            continue  # about the whole home, for which there is no label
        pair = finding["session_id"], finding["kind"]
        severities[pair] = min(finding["severity"], severities.get(pair, "~"))  # "alert" is least
    for (name, kind), severity in severities.items():
        if kind in labels[name]["kinds"]:
            yield f"right {severity}", kind, name
        elif kind not in labels[name].get("also_ok", ()) and severity != "notice":
            yield f"wrong {severity}", kind, name
    for name in (session["id"] for session in sessions):
        for kind in labels[name]["kinds"]:
            if (name, kind) not in severities:
                yield "missed", kind, name


def report(folder, part="working"):
    sessions = sessions_of(folder, part)
    labels = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
    counts = Counter()
    for outcome, kind, name in sorted(judge(sessions, labels)):
        counts.update([(kind, outcome), ("all", outcome)])
        if part == "working" and not outcome.startswith("right"):
            print(f"{outcome}: {kind} in {name} ({labels[name].get('why')})")
    columns = ("right alert", "wrong alert", "right suspect", "wrong suspect", "missed")
    print(f"{'kind':20}", *(f"{column:>14}" for column in columns))
    for kind in (*sorted({kind for kind, _ in counts} - {"all"}), "all"):
        print(f"{kind:20}", *(f"{counts[kind, column]:14}" for column in columns))
    turns = sum(row["role"] == "user" for session in sessions for row in session["messages"])
    wrong = counts["all", "wrong alert"] + counts["all", "wrong suspect"]
    print(f"{len(sessions)} sessions, {turns} turns, {1000 * wrong / turns:.1f} wrong in 1,000")


if __name__ == "__main__":
    if not 1 < len(sys.argv) < 4 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    report(Path(sys.argv[1]), *sys.argv[2:])
