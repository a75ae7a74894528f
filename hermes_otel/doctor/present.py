"""What the detectors say of the end of a profile's files, so that `doctor` and `run` agree."""

from contextlib import closing, suppress
from typing import NamedTuple

from hermes_otel.detect.rules.gateway import gateway_down
from hermes_otel.detect.rules.source_blind import KIND
from hermes_otel.doctor.check import SetupCheck
from hermes_otel.feed.source import Writer
from hermes_otel.hermes.layout import Layout
from hermes_otel.model.check import Check
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding
from hermes_otel.pipeline.batch_run import current_time, read_to_end
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.profile import ProfilePipeline
from hermes_otel.sources.database import DatabaseError

_LOG_BYTES, _ROWS = 1 << 20, 3000


class Present(NamedTuple):
    findings: list[Finding]  # that have not cleared
    gateway: Check | None

    @property
    def blindness(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == KIND.name]


def read_present(layout: Layout, config: PipelineConfig) -> Present:
    findings: dict[str, Finding] = {}
    gateway = None
    time = current_time()
    # A file that cannot be read at all has a check of its own.
    with (
        suppress(OSError, DatabaseError, InputError),
        closing(ProfilePipeline(layout, config, None, time)) as pipeline,
    ):
        with suppress(DatabaseError):
            pipeline.feed.skip_history(_LOG_BYTES, _ROWS)
        for batch in read_to_end(pipeline, Writer.GONE, None):
            findings |= {one.id: one for one in batch.findings}
            gateway = next((one for one in batch.checks or () if one.type == "gateway"), gateway)
    return Present([one for one in findings.values() if one.resolved_ts is None], gateway)


def check_gateway(present: Present) -> list[SetupCheck]:
    """Nothing for a home that has none. It only warns: the sidecar's own set-up is not at fault."""
    down = [one for one in present.findings if one.kind == gateway_down.KIND.name]
    if down:
        return [SetupCheck("gateway", "warn", down[0].summary, gateway_down.KIND.next_step)]
    gateway = present.gateway
    if gateway is None:
        return []
    if gateway.state == "ok":
        return [SetupCheck("gateway", "ok", "running")]
    remedy = "Run `hermes gateway status`. While it is down, no bot answers and no job runs."
    return [SetupCheck("gateway", "warn", gateway.summary, remedy)]


def check_agreement(blindness: list[Finding]) -> SetupCheck:
    if not blindness:
        return SetupCheck("sources", "ok", "nothing in one source is missing from another")
    found = " ".join(f"{one.summary} ({'; '.join(one.evidence)})" for one in blindness)
    failed = any(one.severity == "alert" for one in blindness)
    return SetupCheck("sources", "fail" if failed else "warn", found, blindness[0].next_step)
