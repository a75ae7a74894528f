"""Fuzz the log and transcript parsers with atheris, and all that lies behind them.

An input that raises, takes over 10 s or needs over 1 GiB is saved, and the exit status is 1.
Once it is fixed, move it to tests/fuzz/finds/, where it becomes a test.
"""

import argparse
import importlib
import logging
import random
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

KINDS = ("log", "transcript")
LONGEST = 16_384
CAPS = ("-timeout=10", "-rss_limit_mb=1024", f"-max_len={LONGEST}")


def fault_in(target, data):
    """Where it fails, as a name for the find; or None."""
    try:
        target.feed(data)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
    return None


def reraise(_, error):
    """The product survives its own bugs. Here they are what is looked for."""
    raise error


def shrunk(data, still_fails):
    lines = data.splitlines(keepends=True)
    for at in reversed(range(len(lines))):
        if still_fails(b"".join(lines[:at] + lines[at + 1 :])):
            del lines[at]
    return b"".join(lines)


def fuzz(kind, seconds, finds, folder):
    """Never returns: libFuzzer ends the process."""
    with atheris.instrument_imports(include=["hermes_otel"]):
        target = importlib.import_module("tests.fuzz.target").Target(kind, folder)
    from benchmarks import mutations  # only now, or the parsers would go uninstrumented

    logging.disable()
    importlib.import_module("hermes_otel.model.anomalies").ErrorBoundary.report = reraise
    seeds, corpus, seen = mutations.seeds(kind, folder), folder / "corpus", {None}
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def mutate(data, longest, seed):
        dice = random.Random(seed)
        if dice.random() < 0.2:
            return atheris.Mutate(data, longest)
        for change in dice.choices(mutations.MUTATIONS[kind], k=dice.randint(1, 8)):
            data = change(data, dice, seeds)
        return data[:longest]

    def attempt(data):
        if (fault := fault_in(target, data)) not in seen:
            seen.add(fault)
            smaller = shrunk(data, lambda fewer: fault_in(target, fewer) == fault)
            (finds / f"{kind}-{fault}").write_bytes(smaller)

    flags = (*CAPS, f"-max_total_time={seconds}", f"-artifact_prefix={finds}/{kind}-")
    flags += ("-verbosity=0", "-print_final_stats=1")
    atheris.Setup([sys.argv[0], *flags, str(corpus)], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz", description=__doc__)
    parser.add_argument("--only", choices=KINDS)
    parser.add_argument("--seconds", type=int, default=180, help="for each kind of input")
    parser.add_argument("--finds", type=Path, help="where to save them; by default, a new folder")
    parser.add_argument("--worker", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        fuzz(options.only, options.seconds, options.finds, options.worker)
    finds = options.finds or Path(tempfile.mkdtemp(prefix="hermes-otel-finds-"))
    finds.mkdir(exist_ok=True)
    statuses = []
    for kind in [options.only] if options.only else KINDS:
        with tempfile.TemporaryDirectory() as folder:
            flags = (f"--only={kind}", f"--seconds={options.seconds}", f"--finds={finds}")
            worker = [sys.executable, "-m", "benchmarks.fuzz", *flags, f"--worker={folder}"]
            statuses.append(subprocess.run(worker).returncode)
    found = sorted(finds.iterdir())
    print(f"{len(found)} finds", *found, sep="\n")
    sys.exit(bool(found) or any(statuses))


if __name__ == "__main__":
    main()
