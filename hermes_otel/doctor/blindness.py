"""What `source_blind` says of the end of a profile's files, so that `doctor` and `run` agree."""

from contextlib import closing, suppress

from hermes_otel.detect.rules.source_blind import KIND
from hermes_otel.doctor.check import Check
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding
from hermes_otel.pipeline.batch_run import current_time, read_to_end
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.sources.database import DatabaseError

_LOG_BYTES, _ROWS = 1 << 20, 3000


def open_blindness(layout: Layout, config: PipelineConfig) -> list[Finding]:
    findings: dict[str, Finding] = {}
    time = current_time()
    # A file that cannot be read at all has a check of its own.
    with (
        suppress(OSError, DatabaseError, InputError),
        closing(ProfilePipeline(layout, config, None, time)) as pipeline,
    ):
        with suppress(DatabaseError):
            pipeline.feed.skip_history(_LOG_BYTES, _ROWS)
        for batch in read_to_end(pipeline, Writer.GONE, None):
            findings |= {one.id: one for one in batch.findings if one.kind == KIND.name}
    return [finding for finding in findings.values() if finding.resolved_ts is None]


def check_agreement(blindness: list[Finding]) -> Check:
    if not blindness:
        return Check("sources", "ok", "nothing in one source is missing from another")
    found = " ".join(f"{one.summary} ({'; '.join(one.evidence)})" for one in blindness)
    failed = any(one.severity == "alert" for one in blindness)
    return Check("sources", "fail" if failed else "warn", found, blindness[0].next_step)
