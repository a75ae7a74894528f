"""Every metric. Its Prometheus name and labels follow from OpenTelemetry's usual translation."""

from typing import Final, Literal

from msgspec import Struct

from hermes_otel.model.attributes import (
    ERROR_TYPE,
    INSTANCE,
    JOB_NAME,
    MODEL,
    PLATFORM,
    PROFILE,
    TOOL_NAME,
    WAIT_REASON,
)


class Metric(Struct, frozen=True, eq=False):
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    description: str
    labels: tuple[str, ...] = ()  # besides the instance, which every series has
    unit: Literal["", "s"] = ""
    bounds: tuple[float, ...] = ()

    def labelled(self, values: tuple[str, ...], own_instance: str) -> dict[str, str]:
        """A profile belongs to a home, so `values` gives that home's instance in front of it."""
        if self.labels[:1] != (PROFILE,):
            values = (own_instance, *values)
        return dict(zip((INSTANCE, *self.labels), values, strict=True))

    @property
    def prometheus_name(self) -> str:
        unit = "_seconds" if self.unit == "s" else ""
        return self.name.replace(".", "_") + unit + ("_total" if self.kind == "counter" else "")


_STATUS = "hermes.status"
_SPAN_KIND = "hermes.span.kind"
_FINDING = (PROFILE, "hermes.finding.kind", "hermes.finding.severity")
_SOURCE = (PROFILE, "hermes.source")
_DESTINATION = ("hermes.destination",)

# Hermes logs tools to 10 ms and model calls to 100 ms; a local model can take many minutes.
_TOOL_BOUNDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800)
_MODEL_BOUNDS = (0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800)
_TURN_BOUNDS = (1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)

TOOL_DURATION: Final = Metric(
    "hermes.tool.duration",
    "histogram",
    "Tool calls whose duration Hermes measured.",
    (PROFILE, TOOL_NAME),
    "s",
    _TOOL_BOUNDS,
)
TOOL_CALLS: Final = Metric(
    "hermes.tool.calls", "counter", "Tool calls, measured or not.", (PROFILE, TOOL_NAME, _STATUS)
)
MODEL_DURATION: Final = Metric(
    "hermes.model.duration",
    "histogram",
    "Model calls whose duration Hermes measured.",
    (PROFILE, MODEL),
    "s",
    _MODEL_BOUNDS,
)
MODEL_CALLS: Final = Metric(
    "hermes.model.calls", "counter", "Attempts at a model call.", (PROFILE, MODEL, _STATUS)
)
TOKENS: Final = Metric(
    "hermes.model.tokens",
    "counter",
    "Input and output tokens. Input includes cached tokens.",
    (PROFILE, MODEL, "gen_ai.token.type"),
)
CACHED_TOKENS: Final = Metric(
    "hermes.model.cached_tokens", "counter", "Input tokens read from a cache.", (PROFILE, MODEL)
)
COST: Final = Metric(
    "hermes.model.cost_usd",
    "counter",
    "Cost by the model's price, or else as Hermes recorded it.",
    (PROFILE, MODEL),
)
TURN_DURATION: Final = Metric(
    "hermes.turn.duration",
    "histogram",
    "Finished turns whose start and end are known.",
    (PROFILE, PLATFORM),
    "s",
    _TURN_BOUNDS,
)
TURN_TIME: Final = Metric(
    "hermes.turn.time",
    "counter",
    "Time of turns, split into model, tool, wait and overhead.",
    (PROFILE, "hermes.time.part"),
    "s",
)
WAIT_DURATION: Final = Metric(
    "hermes.wait.duration",
    "histogram",
    "Waits for approval, in the queue and before a retry.",
    (PROFILE, WAIT_REASON),
    "s",
    _TURN_BOUNDS,
)
REPLY_DURATION: Final = Metric(
    "hermes.reply.duration",
    "histogram",
    "Time from a chat message to its reply.",
    (PROFILE, PLATFORM),
    "s",
    _TURN_BOUNDS,
)
SPANS: Final = Metric(
    "hermes.spans", "counter", "Spans of every kind.", (PROFILE, _SPAN_KIND, _STATUS)
)
ERRORS: Final = Metric(
    "hermes.errors", "counter", "Failed spans, by reason.", (PROFILE, _SPAN_KIND, ERROR_TYPE)
)

FINDINGS: Final = Metric("hermes.findings", "counter", "Findings raised.", _FINDING)
RECENT_FINDINGS: Final = Metric(
    "hermes.findings.recent", "gauge", "One-off findings raised in the last 15 minutes.", _FINDING
)
OPEN_FINDINGS: Final = Metric(
    "hermes.findings.open",
    "gauge",
    "Conditions that have neither cleared nor been closed.",
    _FINDING,
)
OPEN_INCIDENTS: Final = Metric(
    "hermes.incidents.open",
    "gauge",
    "Incidents that are open, and going on or seen within a day.",
    (PROFILE, "hermes.finding.severity"),
)
CHECK_STATE: Final = Metric(
    "hermes.check.state",
    "gauge",
    "0 ok, 1 paused, 2 stopped, 3 unknown, 4 failing.",
    (PROFILE, "hermes.check.type", "hermes.check.name"),
)
JOB_SUCCESS: Final = Metric(
    "hermes.job.last_success_timestamp",
    "gauge",
    "Unix time at which a job last succeeded. Absent before the first.",
    (PROFILE, JOB_NAME),
    "s",
)

HEARTBEAT: Final = Metric(
    "hermes.sidecar.heartbeat_timestamp",
    "gauge",
    "Unix time of the last pass over the home: the sign of life.",
    unit="s",
)
UPTIME: Final = Metric("hermes.sidecar.uptime", "gauge", "Time since the start.", unit="s")
PAUSED: Final = Metric(
    "hermes.sidecar.paused", "gauge", "1 while reading is paused, as on a full disk."
)
CATCHING_UP: Final = Metric("hermes.sidecar.catching_up", "gauge", "1 while history is being read.")
EVENTS: Final = Metric(
    "hermes.sidecar.events",
    "counter",
    "Lines read, and all that was unknown, skipped or dropped.",
    ("hermes.event",),
)
SOURCE_LAG: Final = Metric(
    "hermes.sidecar.source.lag", "gauge", "How far reading is behind.", _SOURCE, "s"
)
SOURCE_BACKLOG: Final = Metric(
    "hermes.sidecar.source.backlog", "gauge", "Log bytes, rows or files still to read.", _SOURCE
)
SOURCE_PRESENT: Final = Metric(
    "hermes.sidecar.source.present", "gauge", "1 if the source exists.", _SOURCE
)
SOURCE_FAILING: Final = Metric(
    "hermes.sidecar.source.failing", "gauge", "1 while the source cannot be read.", _SOURCE
)
DESTINATION_BACKLOG: Final = Metric(
    "hermes.sidecar.destination.backlog", "gauge", "Items waiting to be sent.", _DESTINATION
)
DESTINATION_FAILING: Final = Metric(
    "hermes.sidecar.destination.failing", "gauge", "1 while data is held back.", _DESTINATION
)
DESTINATION_SUCCESS: Final = Metric(
    "hermes.sidecar.destination.last_success_timestamp",
    "gauge",
    "Unix time of the last delivery. Absent before the first.",
    _DESTINATION,
    "s",
)

ALL: Final = tuple(value for value in list(globals().values()) if isinstance(value, Metric))
