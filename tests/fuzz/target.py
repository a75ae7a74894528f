"""Any bytes, as a log or a transcript, through the parsers, join, detectors, store and encoders."""

import re
from contextlib import closing, suppress

import msgspec

from hermes_otel.export.metrics import Metrics
from hermes_otel.export.metrics.standing import Standing
from hermes_otel.export.otlp import spans as otlp
from hermes_otel.export.otlp.resource import resource_for
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout
from hermes_otel.model.errors import InputError
from hermes_otel.model.health import Health
from hermes_otel.pipeline.batch_run import current_time, read_to_end
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.store import batch as batches
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store, connect
from tests.support.pipelines import FAR_FUTURE, settings

KINDS = {"log": "agent.log", "transcript": "20260721_094211_abcdef.jsonl"}
STAMP = re.compile(rb"\d\d:\d\d:\d\d,\d{3}")


class Target:
    def __init__(self, kind, folder):
        self._path = folder / KINDS[kind]
        source = {"logs": self._path} if kind == "log" else {"transcripts": (self._path,)}
        self._layout = Layout(profile="default", **source)
        self._stages = make_config(
            settings(tz="UTC"), [], Health(), capture="content", stateful=False, log_level="WARNING"
        )
        Store(folder / "state", StoreSettings(), Health()).close()
        self._db = connect(folder / "state")

    def feed(self, data):
        """Returns the spans. Raises if any stage does, or if what comes out is unsound."""
        self._path.write_bytes(data)
        spans, metrics = [], Metrics("test", Health(), Standing)
        self._db.execute("BEGIN")
        try:
            for batch in self._batches():
                stored = batches.write(self._db, batch)
                metrics.observe(stored.spans, stored.findings)
                spans += batch.spans
        finally:
            self._db.execute("ROLLBACK")
        metrics.prometheus_text()
        for span in spans:
            assert span.start_ts <= span.end_ts, "a span ends before it starts"
            msgspec.json.encode(span.public())
            otlp.encode(resource_for("test"), [span])
        # Ids derive from stamps, so a log that repeats itself may repeat a span.
        stamps = STAMP.findall(data)
        if len(set(stamps)) == len(stamps):
            assert len({span.span_id for span in spans}) == len(spans), "two spans have one id"
        return spans

    def close(self):
        self._db.close()

    def _batches(self):
        pipeline = ProfilePipeline(self._layout, self._stages, {}, current_time())
        with closing(pipeline), suppress(InputError):
            yield from read_to_end(pipeline, Writer.GONE, FAR_FUTURE)
