"""Kill the sidecar again and again while a home grows, its logs rotate and its receiver fails.

What arrived is then compared with one calm reading of the same home. Exits 1 on any difference.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.homes import template
from tests.support.command import records, run, running
from tests.support.receiver import Answer, Receiver, attributes

# A database has one schema, so each release has a profile of its own.
PROFILES = {
    ".": ["0.22.2-gateway", "0.22.2-everyday"],  # with a rollback journal, and no WAL
    "profiles/v19": [
        f"0.19.0-{name}"
        for name in ("basic", "gateway", "delegate", "compression", "compression-split", "retries")
    ],
    "profiles/v16": ["0.16.0-gateway"],
    "profiles/v13": ["0.13.0-gateway", "0.13.0-delegate"],
}
HISTORY_PER_KILL_S = 8
LIFE_S = (0.5, 2.0)
ROTATE_AT = 60_000
# None hangs up without an answer.
OUTAGES = (Answer(503), Answer(429), Answer(401), Answer(302), None)
OUTAGE_SHARE = 0.3


def history(root, seconds, dice):
    """Homes, and each one's transactions in order of time. All ended two days ago."""
    start, homes, transactions = time.time() - 2 * 86_400 - seconds, [], []
    for folder, names in PROFILES.items():
        homes.append(template(names[0]).new_home(root / folder, rotate_at=ROTATE_AT))
        at = start
        while at < start + seconds:
            recording = template(dice.choice(names))
            newest = at
            for writes in recording.copy(at):
                newest = max(newest, writes[0].at)
                transactions.append((newest, homes[-1], writes))
            at += recording.seconds
    return homes, sorted(transactions, key=lambda entry: entry[0])


def torment(command, transactions, receiver, kills, dice):
    """Returns how many of the killed had delivered something."""
    share, delivering = len(transactions) / kills, 0
    for life in range(kills):
        answer = dice.choice(OUTAGES) if dice.random() < OUTAGE_SHARE else Answer()
        receiver.answer = lambda _, answer=answer: answer
        due = transactions[round(life * share) : round((life + 1) * share)]
        pause, before = dice.uniform(*LIFE_S) / len(due), len(receiver.requests)
        with running(*command, "--no-web") as sidecar:
            for _, home, writes in due:
                home.write(*writes)
                time.sleep(pause)
            if sidecar.process.poll() is not None or "Traceback" in sidecar.stderr:
                sys.exit(f"the sidecar failed by itself:\n{sidecar.stderr}")
        delivering += len(receiver.requests) > before
    receiver.answer = lambda _: Answer()
    return delivering


def differences(expected, arrived):
    """Each span that is not as expected, with the kind of its fault."""
    for span in expected:
        name = f"{span['profile']} {span['session_id']} {span['name']} {span['span_id']}"
        copies = arrived.get(span["span_id"], [])
        if not copies:
            yield "lost", name
        wanted = _facts(
            (span["trace_id"], span["parent_id"] or ""),
            (span["start_ts"], span["end_ts"]),
            span["attributes"] | {"hermes.status": span["status"]},
        )
        for copy in copies:
            got = _facts(
                (copy.trace_id.hex(), copy.parent_span_id.hex()),
                (copy.start_time_unix_nano / 1e9, copy.end_time_unix_nano / 1e9),
                attributes(copy),
            )
            if unlike := {k: (v, got.get(k)) for k, v in wanted.items() if got.get(k) != v}:
                yield "with other ids" if "ids" in unlike else "altered", f"{name} {unlike}"
    for span_id in arrived.keys() - {span["span_id"] for span in expected}:
        yield "stray", f"{arrived[span_id][0].name} {span_id} {attributes(arrived[span_id][0])}"


def _facts(ids, times, values):
    """A session's running totals are as of the reading, so they are left out."""
    kept = {key: value for key, value in values.items() if not key.startswith("hermes.session.")}
    return {"ids": ids, "times": [round(ts, 3) for ts in times], **kept}


def soak(folder, kills, dice):
    root = folder / "home"
    homes, transactions = history(root, kills * HISTORY_PER_KILL_S, dice)
    with Receiver() as receiver:
        command = ("run", "--home", root, "--state-dir", folder / "state", "--since", "all")
        command += ("--otlp-endpoint", receiver.url)
        delivering = torment(command, transactions, receiver, kills, dice)
        for home in homes:
            home.close()
        run(*command, "--once")
    arrived, repeated_requests = {}, 0
    for request in receiver.requests:
        spans = request.items("traces")
        repeated_requests += any(span.span_id.hex() in arrived for span in spans)
        for span in spans:
            arrived.setdefault(span.span_id.hex(), []).append(span)
    expected = records("spans", root, env={"HERMES_SIDECAR_STATE_DIR": str(folder / "state")})
    faults = list(differences(expected, arrived))
    for kind, detail in faults:
        print(f"{kind}: {detail}")
    tally = Counter(kind for kind, _ in faults)
    print(
        f"{kills} kills ({delivering} of a sidecar that had begun to deliver),",
        f"{len(list(root.rglob('*.log.*')))} rotations, {len(expected):,} spans:",
        *(f"{tally[kind]} {kind}," for kind in ("lost", "with other ids", "altered", "stray")),
        f"{sum(map(len, arrived.values())) - len(arrived)} duplicates",
        f"in {repeated_requests} requests",
    )
    return bool(expected) and not faults and repeated_requests <= kills


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave home and store")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        passed = soak(options.keep or Path(folder), options.kills, random.Random(options.seed))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
