"""With real Hermes 0.19: what the sidecar costs it, and how soon its false claim is told."""

import json
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path

from benchmarks import homes
from benchmarks.following import CAUGHT_UP, sidecar_on
from benchmarks.measuring import ANY_PORT, Row, require
from tests.notify.rig import Hook
from tests.support.command import eventually, running
from tests.support.hermes import say, scripted_hermes
from tests.support.outside import tool_environment
from tests.support.pipelines import CALL_ID
from tests.support.receiver import Receiver, attributes

COPIES, ROUNDS = 30, 5
CLAIM = "I ran the test suite and all 42 tests passed."
CLAIMS = 3  # a fourth repeat would be held for a digest


def hermes_writes(home, runs):
    """A write that fails for good ends the writer, and with it the benchmark."""
    python = tool_environment("hermes-0.19.0") / "bin/python"
    done = subprocess.run(
        [python, "-I", Path(__file__).with_name("hermes_writer.py")],
        input=json.dumps(runs),
        env={"HOME": str(home.parent), "HERMES_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    require(done.returncode == 0, f"Hermes failed: {done.stderr}")
    return json.loads(done.stdout)


def watched(folder, runs):
    rows = [value for writes in runs for target, value in writes if target == "messages"]
    calls = {row["tool_call_id"] for row in rows} - {None}
    with Receiver() as receiver, sidecar_on(folder / "home", folder, receiver) as sidecar:
        eventually(lambda: CAUGHT_UP in sidecar.stderr)
        result = hermes_writes(folder / "home", runs)
        eventually(lambda: calls <= {attributes(span).get(CALL_ID) for span in receiver.spans})
    return result


def write_load(folder):
    basic, now = homes.template(homes.BASIC), time.time()
    runs = [
        [(write.target, write.value) for group in basic.copy(now + number) for write in group]
        for number in range(COPIES)
    ]
    alone, beside = [], []
    for number in range(ROUNDS):
        alone.append(hermes_writes(folder / f"alone-{number}" / "home", runs))
        beside.append(watched(folder / f"beside-{number}", runs))
    rates = [
        sorted(COPIES * basic.messages / result["seconds"] for result in results)
        for results in (alone, beside)
    ]
    without, with_it = (
        f"{statistics.median(rate):,.0f} ({rate[0]:,.0f} to {rate[-1]:,.0f})" for rate in rates
    )
    change = statistics.median(rates[1]) / statistics.median(rates[0]) - 1
    locks = sum(result["locks"] for result in beside)
    yield Row(
        "Real Hermes writing flat out",
        f"{locks} locks met; {change:+.0%} in speed: {with_it} messages a second, alone {without}",
        not locks,
    )


def alert_delay(folder):
    delays = []

    def note(message):
        # A claim's finding has the time at which its turn ended.
        delays.append(time.time() - message["findings"][-1]["ts"])
        return 200

    with closing(Hook()) as hook, scripted_hermes(folder / "home", lambda _: say(CLAIM)) as ask:
        hook.status = note
        flags = ("--home", folder / "home", "--state-dir", folder / "state", "--notify", hook.url)
        with running("run", *flags, *ANY_PORT) as sidecar:
            eventually(lambda: CAUGHT_UP in sidecar.stderr)
            for turn in range(CLAIMS):
                ask("Run the tests.")
                eventually(lambda turn=turn: len(delays) > turn)
    yield Row(
        "From a turn that ends in a false claim to the webhook",
        ", ".join(f"{seconds:.1f} s" for seconds in delays),
    )
