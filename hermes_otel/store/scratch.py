"""A private, temporary store, so that a command can ask what the page asks with no sidecar."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from hermes_otel.store import migrations, rollups
from hermes_otel.store.batch import Batch, write
from hermes_otel.store.incidents import IncidentWriter


@contextmanager
def scratch_store(batches: Iterable[Batch]) -> Iterator[sqlite3.Connection]:
    """Holds the rollups, findings and incidents of `batches`, but not their spans."""
    # SQLite keeps a nameless database in memory while it is small, and deletes it on closing.
    with closing(sqlite3.connect("", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        migrations.migrate(db)
        db.execute("BEGIN")
        seq, prices = 1, None
        for batch in batches:
            rollups.add(db, batch.spans, seq)
            write(db, Batch(home="", findings=batch.findings, usage=batch.usage, caught_up=False))
            incidents = IncidentWriter(db)
            incidents.add_spans(batch.spans)  # a later success resolves an incident
            incidents.finish()
            seq, prices = seq + len(batch.spans), batch.prices or prices
        write(db, Batch(home="", prices=prices))
        yield db
