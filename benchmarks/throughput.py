"""Reading a history to its end, beside the peers, in CPU time."""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import homes
from benchmarks.measuring import TRACES_ONLY, Row, cost, require
from benchmarks.realistic import realistic
from tests.support.command import COMMAND, environment
from tests.support.outside import program
from tests.support.receiver import Receiver

MESSAGES = 50_000
ROUNDS = 2  # the cheapest counts
HERE = Path(__file__).parent

STOCK_SDK = """
import sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
url, count, width = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
provider = TracerProvider()
exporter = OTLPSpanExporter(url + "/v1/traces")
provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=count + 512))
tracer = provider.get_tracer("bench")
attributes = {f"gen_ai.key{n}": f"value{n}" for n in range(width)}
for _ in range(count):
    tracer.start_span("execute_tool terminal", attributes=attributes).end()
provider.shutdown()
"""


def cheapest(*command, **options):
    return min(cost(*command, **options) for _ in range(ROUNDS))


def backfill(home, *flags, env=TRACES_ONLY):
    with tempfile.TemporaryDirectory() as state:
        places = ("--home", home, "--state-dir", state)
        return cost(*COMMAND, "run", "--once", *places, *flags, env=env)


def exported(messages, grow=homes.dense):
    """The cost of a first read, and the spans that it sent."""
    costs = []
    for _ in range(ROUNDS):
        with Receiver() as receiver:
            costs.append(backfill(homes.cached(messages, grow), "--otlp-endpoint", receiver.url))
    spans = receiver.spans
    require(len(spans) > messages * 0.9, f"only {len(spans)} spans for {messages} messages")
    return min(costs), spans


def logs(folder):
    parts = homes.cached(MESSAGES).glob("logs/agent.log*")
    oldest_first = sorted(parts, key=lambda path: -int(path.name.partition("log.")[2] or 0))
    log, spans = folder / "agent.log", folder / "spans"
    log.write_bytes(b"".join(path.read_bytes() for path in oldest_first))
    lines = log.read_bytes().count(b"\n")
    ours = cheapest(*COMMAND, "spans", log, "--tz", "UTC", output=spans).cpu_s
    require(spans.read_bytes().count(b"\n") > MESSAGES * 0.9, "too few spans came from the log")
    mtail = (program("mtail"), "-one_shot", "-address=127.0.0.1", "-port=0", f"-log_dir={folder}")
    theirs = cheapest(*mtail, f"-progs={HERE / 'latency.mtail'}", f"-logs={log}").cpu_s
    yield Row(
        "Logs to spans, beside mtail making only counters",
        f"{theirs / ours:.2f}×: {lines / ours:,.0f} lines per CPU second to {lines / theirs:,.0f}",
        theirs / ours >= 1,
    )


def pipeline(_):
    first_read, spans = exported(MESSAGES)
    ours = first_read.cpu_s
    count, width = len(spans), round(statistics.mean(len(span.attributes) for span in spans))
    with Receiver() as receiver:
        theirs = cheapest(sys.executable, "-c", STOCK_SDK, receiver.url, count, width).cpu_s
    require(len(receiver.spans) == count * ROUNDS, "the stock SDK dropped spans")
    yield Row(
        "Whole pipeline, beside the stock SDK only making and sending spans",
        f"{theirs / ours:.2f}×: {count / ours:,.0f} spans per CPU second to {count / theirs:,.0f}",
        theirs / ours >= 0.7,
    )


def growth(_):
    small, large = (exported(size, realistic)[0] for size in (MESSAGES // 10, MESSAGES))
    cpu, memory = large.cpu_s / small.cpu_s, large.peak_mib / small.peak_mib
    yield Row(
        "Ten times the history",
        f"{cpu:.1f}× the CPU, {memory:.2f}× the memory",
        cpu <= 12 and memory <= 1.5,
    )


def start_up(_):
    def cpu_ms(*command):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, stdout=subprocess.DEVNULL, env=environment(), check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000

    script = Path(sys.executable).with_name("hermes-otel")
    pairs = [(cpu_ms(script, "--help"), cpu_ms(sys.executable, "-c", "")) for _ in range(21)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    yield Row(
        "`--help`, beside bare Python",
        f"{ours / bare:.1f}×: {ours:.0f} ms of CPU to {bare:.0f}",
        ours / bare <= 5,
    )
