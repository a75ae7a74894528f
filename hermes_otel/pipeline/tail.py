"""While a long backlog is read, follow the end of the files too, so that live work is on time.

The tail keeps no state. The main pipeline comes to the same work later, gives its spans and
findings the same ids, and the store drops them as repeats. Conditions are left to the main
pipeline, which will see them end.
"""

from msgspec import structs

from hermes_otel.assemble.work import Container, TurnWork
from hermes_otel.feed.periods import Period
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.lines.cron import CronStart
from hermes_otel.hermes.lines.messages import MessageIn
from hermes_otel.hermes.lines.turns import TurnStart
from hermes_otel.hermes.platforms import PLATFORMS_WITHOUT_MESSAGES
from hermes_otel.model.events import LogEvent
from hermes_otel.model.finding import Finding
from hermes_otel.model.health import Health
from hermes_otel.pipeline.clock import ClockReading
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.store.batch import Batch

_CONTEXT_BYTES, _CONTEXT_ROWS = 256 << 10, 1000
_RECORD_LEAD_S = 600  # a run is recorded before its first line is logged
_OPENINGS = (TurnStart, MessageIn, CronStart)


class TailPipeline:
    def __init__(
        self, layout: Layout, config: PipelineConfig, since_ts: float, time: ClockReading
    ) -> None:
        """Only for traces that begin after `since_ts`. May raise OSError or DatabaseError."""
        config = structs.replace(config.without_log_records(), health=Health())
        self.pipeline = near_the_end(layout, config, time, _CONTEXT_BYTES, _CONTEXT_ROWS)
        self.pipeline.narrow(Period(since_ts - _RECORD_LEAD_S), wanted_from=since_ts)
        self.pipeline.on_line = self._notice_opening
        self.pipeline.feed.facts_from = since_ts - _RECORD_LEAD_S
        self._since_ts = since_ts
        self._whole_traces: set[str] = set()

    def step(self, time: ClockReading) -> Batch | None:
        batch = self.pipeline.step(time, Writer.ACTIVE)
        if batch is not None:
            batch.spans = [span for span in batch.spans if span.trace_id in self._whole_traces]
            batch.findings = [one for one in batch.findings if self._is_sure_of(one)]
            batch.usage, batch.checks, batch.caught_up = [], None, False
        return batch

    def _is_sure_of(self, finding: Finding) -> bool:
        return not finding.condition and finding.trace_id in self._whole_traces

    def _notice_opening(self, event: LogEvent, work: TurnWork | Container | None) -> None:
        if work is None or not isinstance(event, _OPENINGS) or event.ts < self._since_ts:
            return
        # Any other turn has a parent, which began earlier than the tail can see, or is noted.
        if isinstance(work, Container) or (
            work.origin != "subagent" and work.platform in PLATFORMS_WITHOUT_MESSAGES
        ):
            self._whole_traces.add(work.key)


def near_the_end(
    layout: Layout, config: PipelineConfig, time: ClockReading, keep_bytes: int, keep_rows: int
) -> ProfilePipeline:
    pipeline = ProfilePipeline(layout, config, None, time)
    try:
        pipeline.feed.skip_history(keep_bytes, keep_rows)
    except BaseException:
        pipeline.close()
        raise
    pipeline.feed.release()
    return pipeline
