"""The `hermes-otel` command."""

import atexit
import gc
import sys

from hermes_otel.cli.overview import overview


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):  # loading click takes three times Python's own start
        sys.stdout.write(f"{overview()}\n")
        return
    # The work makes many short-lived objects and few cycles, so frequent collections only cost.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # or Python searches all that is left for cycles, several times
    from hermes_otel.cli.group import dispatch

    sys.exit(dispatch())
