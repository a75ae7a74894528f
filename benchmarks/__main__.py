"""Measure what docs/performance.md reports, and print its rows. Exits 1 if one is too slow."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks import beside_hermes, following, history, redaction, sizing, throughput, views

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
# Each takes an empty folder, and yields rows.
BENCHMARKS = {
    "logs": throughput.logs,
    "pipeline": throughput.pipeline,
    "history": history.dense,
    "live": following.live,
    "realistic": history.realistic,
    "growth": throughput.growth,
    "start-up": throughput.start_up,
    "profiles": following.profiles,
    "write-load": beside_hermes.write_load,
    "views": views.views,
    "alert-delay": beside_hermes.alert_delay,
    "redaction": redaction.redaction,
    "sizing": sizing.sizing,
}
MAIN = ["logs", "pipeline", "history", "live"]  # the page's first table


def measure(name):
    print(f"Measuring {name}...", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return list(BENCHMARKS[name](Path(folder)))
        except pytest.skip.Exception as absent:  # how tests.support says that a program is missing
            print(f"  skipped: {absent}", file=sys.stderr)
            return []


def update_page(row):
    """The page does not show every row."""
    line = re.compile(rf"^\| {re.escape(row.measure)} \|.*", re.MULTILINE)
    PAGE.write_text(line.sub(lambda _: str(row), PAGE.read_text()))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument(
        "--update", action="store_true", help="also update the rows that the page has"
    )
    parser.add_argument("--main", action="store_true", help=f"the same as: {' '.join(MAIN)}")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"there is no {unknown[0]!r}. Choose from: {', '.join(BENCHMARKS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    rows = []
    for name in MAIN * options.main + options.names or BENCHMARKS:
        for row in measure(name):
            print(row, flush=True)
            rows.append(row)
            if options.update:
                update_page(row)
    if missed := [row.measure for row in rows if not row.met]:
        sys.exit(f"Out of bounds: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
