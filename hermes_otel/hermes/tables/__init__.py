"""The tables in which Hermes records facts beside its messages. Each is one module."""

from collections.abc import Callable, Iterator

from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.tables import deliveries, job_runs, kanban, usage
from hermes_otel.hermes.tables.table import Table
from hermes_otel.model.status import Job


def tables_of(layout: Layout, job: Callable[[str], Job | None]) -> Iterator[Table]:
    """Those that may hold facts about this profile. `job` looks one up by its id."""
    if layout.database is not None:
        yield usage.table(layout.database)
    if layout.home is not None:
        yield from deliveries.tables(layout.home)
        yield job_runs.table(layout.home, job)
        yield from kanban.tables(layout.home)
