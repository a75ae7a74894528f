"""A running sidecar, with its page served, while recordings are replayed in real time."""

import random
import statistics
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import count, takewhile

from benchmarks import homes
from benchmarks.measuring import ANY_PORT, Row, TimingReceiver, cpu_s, memory_mib, require
from hermes_otel.export.otlp.spans import TIMING
from hermes_otel.model.attributes import CONVERSATION
from tests.support.command import eventually, run, running
from tests.support.growing import GrowingHome
from tests.support.pipelines import CALL_ID
from tests.support.receiver import attributes

HISTORY = 50_000
REPLAY_S = 34  # to the end of a turn with parallel calls, whose lines name no session
SETTLE_S, IDLE_S = 5, 10
SESSIONS, STAGGER_S = 100, 5
CAUGHT_UP = "Read the history in"


class Replay:
    """Writes each transaction when its time comes, and notes each tool result that it saves."""

    def __init__(self):
        self.saved = {}  # by call id: when, and in which session

    def play(self, timetable):
        for home, writes in timetable:
            time.sleep(max(0, writes[0].at - time.time()))
            home.write(*writes)
            for row in (write.value for write in writes if write.target == "messages"):
                if row["tool_call_id"]:
                    self.saved[row["tool_call_id"]] = time.time(), row["session_id"]

    def lags(self, receiver):
        """From each result being saved to its span arriving; infinite if it never did."""
        arrived = {attributes(span).get(CALL_ID): at for at, span in receiver.arrivals()[::-1]}
        return [arrived.get(call, float("inf")) - at for call, (at, _) in self.saved.items()]

    def astray(self, receiver):
        """How many tool spans are another session's, and how many of the rest went unmeasured."""
        wrong, inferred, durations = 0, 0, defaultdict(list)
        for _, span in receiver.arrivals():
            if span.name.startswith("execute_tool"):
                facts = attributes(span)
                _, session = self.saved.get(facts.get(CALL_ID), (0, None))
                if facts[CONVERSATION] != session:
                    wrong += 1
                elif facts[TIMING] != "measured":
                    inferred += 1
                else:
                    milliseconds = (span.end_time_unix_nano - span.start_time_unix_nano) / 1e6
                    durations[homes.original_of(facts[CALL_ID])].append(milliseconds)
        for copies in durations.values():
            wrong += sum(abs(one - statistics.median(copies)) > 2 for one in copies)
        return wrong, inferred


def endless(home, start, recording=homes.BASIC):
    played = homes.template(recording)
    for number in count():
        yield from ((home, writes) for writes in played.copy(start + number * played.seconds))


def briefly(home, start):
    return takewhile(lambda entry: entry[1][0].at < start + REPLAY_S, endless(home, start))


def describe(lags):
    return f"median {statistics.median(lags):.2f} s, slowest of {len(lags)} {max(lags):.2f} s"


@contextmanager
def sidecar_on(home, folder, receiver, *flags):
    places = ("--home", home, "--state-dir", folder / "state", "--otlp-endpoint", receiver.url)
    with running("run", *places, *ANY_PORT, *flags) as sidecar:
        yield sidecar
        require(sidecar.process.poll() is None, f"the sidecar stopped:\n{sidecar.stderr}")
        sidecar.process.terminate()
        sidecar.process.wait()


def idle(sidecar):
    """Its share of a core and its resident memory, once the last work has been sent."""
    pid = sidecar.process.pid
    time.sleep(SETTLE_S)
    before = cpu_s(pid)
    time.sleep(IDLE_S)
    return (cpu_s(pid) - before) / IDLE_S, memory_mib(pid, "VmRSS")


def live(folder):
    replay = Replay()
    home = homes.writable(homes.cached(HISTORY), folder / "home")
    run("run", "--once", "--home", home.path, "--state-dir", folder / "state")
    with (
        closing(home),
        TimingReceiver() as receiver,
        sidecar_on(home.path, folder, receiver, "--since", "1s") as sidecar,
    ):
        eventually(lambda: CAUGHT_UP in sidecar.stderr)
        replay.play(briefly(home, time.time()))
        share, resident = idle(sidecar)
    lags = replay.lags(receiver)
    yield Row(
        "From a tool's last fact on disk to the receiver",
        describe(lags),
        max(lags) <= 1,
    )
    yield Row(
        "Idle, with the page served",
        f"{resident:.0f} MiB, {share:.2%} of a core",
        resident <= 55 and share <= 0.005,
    )


def crowd(folder, profiles):
    """The lags, how many calls went astray, and the cost of idling afterwards."""
    script, root = homes.template(homes.BASIC).script, folder / "home"
    paths = [root, *(root / "profiles" / f"p{number}" for number in range(1, profiles))]
    places, replay = [GrowingHome(path, script) for path in paths], Replay()
    with TimingReceiver() as receiver, sidecar_on(root, folder, receiver) as sidecar:
        eventually(lambda: CAUGHT_UP in sidecar.stderr)
        start, offsets = time.time() + 1, random.Random(1).sample(range(STAGGER_S * 1000), SESSIONS)
        timetable = [
            entry
            for number, offset_ms in enumerate(offsets)
            for entry in briefly(places[number % profiles], start + offset_ms / 1000)
        ]
        replay.play(sorted(timetable, key=lambda entry: entry[1][0].at))
        share, resident = idle(sidecar)
    for place in places:
        place.close()
    idling = f"{resident:.0f} MiB, {share:.2%} of a core"
    return replay.lags(receiver), replay.astray(receiver), idling


def profiles(folder):
    for number, name in ((50, "50 profiles"), (1, "one profile")):
        lags, (astray, inferred), idling = crowd(folder / str(number), number)
        yield Row(
            f"{SESSIONS} sessions at once, in {name}",
            f"{describe(lags)}; {astray} astray, {inferred} inferred; then idle {idling}",
            max(lags) <= 1 and not astray,
        )
