"""A live turn does not wait behind the history."""

import pytest

from hermes_otel.cli.reading import read
from hermes_otel.hermes.layout import home_layouts
from hermes_otel.model.health import Health
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.tail import TailPipeline
from tests.support.growing import GrowingHome, Script
from tests.support.pipelines import FAR_FUTURE, comparable, settings


@pytest.mark.parametrize("name", ["0.19.0-gateway", "0.13.0-gateway", "0.19.0-delegate"])
def test_the_tail_pipeline_gives_new_traces_exactly_as_the_main_pipeline_will(
    recording, tmp_path, name
):
    script = Script(recording(name).home)
    home = GrowingHome(tmp_path / "home", script)
    half = len(script.writes) // 2
    home.write(*script.writes[:half])
    stages = make_config(settings(), [], Health(), capture="metadata", stateful=False)
    since = script.writes[half].at
    tail = TailPipeline(home_layouts(home.path)[0], stages, since, ClockReading(0, 0))
    early, found = [], set()
    for write in script.writes[half:]:
        home.write(write)
        while True:
            batch = tail.step(ClockReading(write.at - since, 0))
            early += batch.spans if batch else []
            found |= {finding.id for finding in batch.findings} if batch else set()
            if not tail.pipeline.more:
                break
    tail.pipeline.close()
    home.close()
    batches = list(read(home.path, settings(), now=FAR_FUTURE))
    spans = [span for batch in batches for span in batch.spans]
    assert found <= {finding.id for batch in batches for finding in batch.findings}
    assert found or "gateway" not in name
    new_traces = {s.trace_id for s in spans if s.parent_id is None and s.start_ts >= since}
    tools = {s.span_id for s in spans if s.kind == "tool" and s.trace_id in new_traces}
    assert tools
    assert tools <= {span.span_id for span in early}
    expected = comparable(spans)
    assert {key: expected.get(key) for key in comparable(early)} == comparable(early)
