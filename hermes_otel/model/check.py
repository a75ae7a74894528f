"""A check: how one part of Hermes is, since when, and why. It holds no content."""

from typing import Literal, TypeAlias

from msgspec import Struct

CheckType: TypeAlias = Literal[
    "source", "gateway", "storage", "platform", "provider", "job", "tasks", "mcp", "agent"
]
CheckState: TypeAlias = Literal["ok", "paused", "stopped", "unknown", "failing"]
RunOutcome: TypeAlias = Literal["ok", "failed", "undelivered", "unknown"]

# What most else depends on comes first.
CHECK_TYPES: tuple[CheckType, ...] = (
    *("source", "gateway", "storage", "platform"),
    *("provider", "job", "tasks", "mcp", "agent"),
)
# From best to worst. A state's position is its value in the gauge.
CHECK_STATES: tuple[CheckState, ...] = ("ok", "paused", "stopped", "unknown", "failing")


class RunResult(Struct, kw_only=True, frozen=True):
    """One finished run of a job."""

    start_ts: float | None  # None where only the job list tells of it
    end_ts: float
    duration_ms: float | None
    outcome: RunOutcome
    exit_code: int | None = None


class Check(Struct, kw_only=True, frozen=True):
    type: CheckType
    name: str
    instance: str = ""
    profile: str = ""
    state: CheckState
    summary: str
    since_ts: float | None = None
    last_ok_ts: float | None = None
    # The kind of finding behind a state other than `ok`, and its incident.
    cause: str | None = None
    incident_id: str | None = None
    incident_state: str | None = None
    # Of a job.
    job_id: str | None = None
    last_run_ts: float | None = None
    next_run_ts: float | None = None
    duration_ms: float | None = None  # of the last run
    runs: tuple[RunResult, ...] = ()  # the most recent, oldest first
