"""A real store with made-up records in it, and the exporters that read it."""

import time
from contextlib import closing, contextmanager

import msgspec

from hermes_otel.export import check as probing
from hermes_otel.export.destinations import resolve
from hermes_otel.export.metrics import Metrics
from hermes_otel.export.metrics.standing import Standing
from hermes_otel.export.service import Exporters
from hermes_otel.export.settings import ExportSettings
from hermes_otel.model.finding import Finding
from hermes_otel.model.health import Health
from hermes_otel.model.record import LogRecord
from hermes_otel.model.span import Span
from hermes_otel.store import outbox
from hermes_otel.store.batch import Batch
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import DATABASE, Store, connect

TRACE = "ab" * 16
HOUR, DAY = 3600, 86_400


def span(number, *, age=0.0, **changes):
    end = changes.pop("end_ts", None) or time.time() - age
    fields = {
        "trace_id": TRACE,
        "span_id": f"{number + 1:016x}",
        "parent_id": "f" * 16,
        "kind": "tool",
        "name": "execute_tool terminal",
        "session_id": "session-1",
        "profile": "default",
        "start_ts": end - 1,
        "end_ts": end,
        "timing": "measured",
        "status": "ok",
        "attributes": {"gen_ai.tool.name": "terminal"},
    }
    return Span(**{**fields, **changes})


def spans(count, first=0, **changes):
    return [span(number, **changes) for number in range(first, first + count)]


def ids(some_spans):
    return [each.span_id for each in some_spans]


def finding(name="f1", **changes):
    fields = {
        "id": name,
        "kind": "unverified_claim",
        "severity": "alert",
        "layer": "model",
        "ts": round(time.time(), 3),
        "instance": "acme",
        "profile": "default",
        "session_id": "session-1",
        "trace_id": TRACE,
        "span_id": "f" * 16,
        "summary": "The reply says that tests passed, but no command ran.",
        "evidence": ["tool calls in this session: 0"],
        "next_step": "Run them yourself.",
        "quotes": ["QUOTED WORDS"],
    }
    return Finding(**{**fields, **changes})


def log_record(level="WARNING", event="api_failed", text="LOGGED WORDS"):
    where = ("acme", "default", "session-1", TRACE, "f" * 16)
    return LogRecord(time.time(), level, "agent.loop", event, *where, text)


def metrics():
    source = Metrics("acme", Health(), Standing)
    source.observe([span(0)], [])
    return source


def destinations(*tables, capture="metadata", **settings):
    """Each table is a dict as in the settings file, or just an endpoint."""
    listed = [{"endpoint": table} if isinstance(table, str) else table for table in tables]
    return resolve(msgspec.convert({"destinations": listed, **settings}, ExportSettings), capture)


def check(destination):
    """The problem that `doctor` would show, or None."""
    return probing.check(destination).problem or None


class Rig:
    def __init__(self, state_dir):
        self.state_dir = state_dir
        self.store = Store(state_dir, StoreSettings(), Health())
        self.health = Health()

    def add(self, some_spans=(), **others):
        self.store.commit(Batch(home="home", spans=list(some_spans), **others))
        return ids(some_spans)

    def exporters(self, *tables, since_ts=None, backfill=False, metrics=None, **settings):
        self.health = Health()
        return Exporters(
            destinations(*tables, **settings),
            state_dir=self.state_dir,
            instance="acme",
            health=self.health,
            since_ts=since_ts,
            backfill=backfill,
            metrics=metrics,
        )

    @contextmanager
    def running(self, *tables, **options):
        exporters = self.exporters(*tables, **options)
        exporters.start()
        try:
            yield exporters
        finally:
            exporters.stop(10)

    def drain(self, *tables, **options):
        with self.running(*tables, **options) as exporters:
            return exporters.drain()

    def problem(self, name="otlp"):
        return self.health.destinations[name].problem

    def oldest_undelivered(self, table="spans"):
        with closing(connect(self.state_dir)) as db:
            return outbox.oldest_undelivered(db, table)

    def rebuild(self):
        self.store.close()
        for file in self.state_dir.glob(f"{DATABASE}*"):
            file.unlink()
        self.store = Store(self.state_dir, StoreSettings(), Health())
