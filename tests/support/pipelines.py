"""The real pipeline inside the test's process, on a clock that the test moves."""

from functools import partial
from pathlib import Path

from hermes_otel.cli.reading import read
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.health import Health
from hermes_otel.pipeline.batch_run import read_to_end
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.settings.schema import Settings

FAR_FUTURE = 4e9
CALL_ID = "gen_ai.tool.call.id"


def settings(**given):
    return Settings(instance="test", pseudonym_key="key", state_dir="/nonexistent", **given)


def spans_of(path, *, now=FAR_FUTURE, health=None, **given):
    batches = read(Path(path), settings(**given), now=now, detect=False, health=health)
    return [span for batch in batches for span in batch.spans]


def of_kind(spans, kind):
    return sorted((span for span in spans if span.kind == kind), key=lambda span: span.start_ts)


def tools_by_id(spans):
    tools = of_kind(spans, "tool")
    assert len({tool.span_id for tool in tools}) == len(tools)
    return {tool.attributes.get(CALL_ID): tool for tool in tools}


def comparable(spans):
    """By id. A session's running totals are as of the reading, so they are left out."""
    by_id = {span.span_id: span.public() for span in spans}
    assert len(by_id) == len(spans), "a span was given twice"
    for span in by_id.values():
        attributes = span["attributes"].items()
        span["attributes"] = {k: v for k, v in attributes if not k.startswith("hermes.session.")}
    return by_id


class Live:
    """Follows a home, keeping what a store would keep."""

    def __init__(self, home, *, detect=False, store=None, **given):
        self.home, self.health, self._store = home, Health(), store
        self.spans, self.open_spans, self.saved = [], [], {}
        self.time = ClockReading(0.0, 0.0)
        self.findings = {}  # by id, as they now stand
        self._make_config = partial(
            make_config,
            settings(**given),
            [home],
            self.health,
            capture=given.get("capture", "metadata"),
            stateful=False,
            detect=detect,
            trust_file_times=False,
        )
        self.pipeline = self._open()

    def step(self, seconds=0.0):
        """Let this much time pass, then read all that is there."""
        self.time = ClockReading(self.time.steady + seconds, self.time.epoch + seconds)
        while True:
            self._keep(self.pipeline.step(self.time, Writer.ACTIVE))
            if not self.pipeline.more:
                return self

    def one_step(self):
        self._keep(self.pipeline.step(self.time, Writer.ACTIVE))

    def settle(self):
        """Long enough for whatever has ended to be final."""
        for _ in range(3):
            self.step(4)
        return self

    def restart(self):
        self.pipeline.close()
        self.pipeline = self._open()
        return self

    def finish(self):
        """All the spans, once nothing more will be written."""
        for batch in read_to_end(self.pipeline, Writer.GONE, FAR_FUTURE):
            self._keep(batch)
        self.pipeline.close()
        return self.spans

    def _open(self):
        config = self._make_config()  # afresh, as a new process has it
        return ProfilePipeline(home_layouts(self.home)[0], config, self.saved, self.time)

    def _keep(self, batch):
        if batch is not None:
            if self._store:
                self._store.commit(batch)
            self.spans += batch.spans
            self.findings |= {finding.id: finding for finding in batch.findings}
            self.open_spans = self.open_spans if batch.open_spans is None else batch.open_spans
            self.saved = {k: v for k, v in (self.saved | batch.progress).items() if v is not None}
