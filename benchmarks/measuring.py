"""What the benchmarks have in common: a row of the table, the cost of a process, a receiver."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.support.command import environment
from tests.support.outside import program
from tests.support.receiver import Answer, Receiver

MIB = 1 << 20
ANY_PORT = ("--listen", "127.0.0.1:0")
TRACES_ONLY = {"OTEL_LOGS_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"}


class Row(NamedTuple):
    measure: str
    figure: str
    met: bool = True  # whether it is within the bound that the project holds itself to

    def __str__(self):
        return f"| {self.measure} | {self.figure} |"


class Cost(NamedTuple):
    cpu_s: float
    peak_mib: float
    wall_s: float


def cost(*command, output=os.devnull, env=TRACES_ONLY, statuses=(0,)):
    """GNU time reports the peak: a child of this process would inherit our own."""
    with tempfile.NamedTemporaryFile("r") as report, Path(output).open("wb") as stdout:
        timed = [program("time"), "-o", report.name, "-f", "%U %S %M %e", *map(str, command)]
        done = subprocess.run(timed, stdout=stdout, stderr=subprocess.PIPE, env=environment(**env))
        require(done.returncode in statuses, f"{command[0]} failed: {done.stderr[-500:].decode()}")
        user, system, peak_kib, wall_s = map(float, report.read().splitlines()[-1].split())
    return Cost(user + system, peak_kib / 1024, wall_s)


def require(condition, problem):
    """A figure means nothing unless the work was really done."""
    if not condition:
        sys.exit(problem)


def cpu_s(pid):
    """Of the threads that a running process has now."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def children_cpu_s(pid):
    """Of those that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def children_peak_mib(pid):
    """Of those that are running."""
    with suppress(OSError, IndexError):  # one has just ended
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return sum(memory_mib(child, "VmHWM") for child in children)
    return 0


def memory_mib(pid, field):
    """VmRSS is what is resident now, and VmHWM its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


class TimingReceiver(Receiver):
    """Notes when each request came. Nothing is decoded until the measuring is over."""

    def __init__(self):
        super().__init__()
        self._arrivals = []

    def answer(self, request):
        self._arrivals.append((time.time(), request))
        return Answer()

    def arrivals(self):
        return [(at, span) for at, request in self._arrivals for span in request.items("traces")]
