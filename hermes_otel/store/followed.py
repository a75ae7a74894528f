"""Which homes each instance is, so that an alert can lead to them without naming a path."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from hermes_otel.model.errors import InputError
from hermes_otel.store.errors import translated
from hermes_otel.store.store import connect, open_readonly


def note_homes(state_dir: Path, by_instance: Mapping[str, Sequence[str]]) -> None:
    # A full disk must not stop the start.
    with translated(), suppress(sqlite3.OperationalError), closing(connect(state_dir)) as db:
        db.execute("REPLACE INTO meta VALUES ('homes', ?)", (json.dumps(by_instance),))


def homes_of(state_dir: Path, instance: str) -> list[str]:
    """As they are given to `--home`."""
    with translated(), closing(open_readonly(state_dir)) as db:
        row = db.execute("SELECT value FROM meta WHERE key = 'homes'").fetchone()
    by_instance: dict[str, list[str]] = json.loads(row[0]) if row else {}
    if instance not in by_instance:
        raise InputError(
            f"the sidecar of {state_dir} follows no instance {instance!r}. "
            f"It follows: {', '.join(by_instance) or 'none'}. Check --state-dir, or give --home."
        )
    return by_instance[instance]
