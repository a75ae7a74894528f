"""`cron/executions.db` (0.19 and later): the last thousand runs of a profile's cron jobs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import structs

from hermes_otel.hermes.outcomes import script_exit_code
from hermes_otel.hermes.tables.table import Fields, Table
from hermes_otel.hermes.values import moment, text
from hermes_otel.model.facts import Fact, JobDelivery, JobRun, JobRunState
from hermes_otel.model.status import Job

NAME = "executions"
_ENDS: dict[str, JobRunState] = {"completed": "ok", "failed": "failed"}
_DELIVERIES: dict[str, JobDelivery] = {
    "delivered": "delivered",
    "failed": "failed",
    "queued": "queued",
    "suppressed": "not_sent",
    "suppressed_acked": "not_sent",
    "not_configured": "no_target",
}


def table(home: Path, job: Callable[[str], Job | None]) -> Table:
    return Table(
        key="job_runs",
        source="cron",
        path=home / "cron" / "executions.db",
        name=NAME,
        essential=("id", "job_id", "status", "started_at", "finished_at"),
        optional=("claimed_at", "error", "delivery_outcome"),
        words={
            "status": ("claimed", "running", "unknown", *_ENDS),
            "delivery_outcome": tuple(_DELIVERIES),
        },
        times=("started_at", "finished_at"),
        events=partial(_events, job),
    )


def _events(find_job: Callable[[str], Job | None], row: Fields) -> tuple[list[Fact], bool]:
    started, ended = moment(row["started_at"]), moment(row["finished_at"])
    if started is None and ended is not None:  # it failed before it could start
        started = moment(row["claimed_at"]) or ended
    if started is None:
        return [], True
    job, error = find_job(text(row["job_id"])), text(row["error"])
    exit_code = script_exit_code(error)
    begun = JobRun(
        ts=started,
        id=str(row["id"]),
        job_id=text(row["job_id"]),
        job_name=job.name if job else "",
        script_only=job.script_only if job else True if exit_code else None,
        state="running",
        started_ts=started,
    )
    if ended is None:
        return [begun], True
    finished = structs.replace(
        begun,
        ts=max(started, ended),
        state=_ENDS.get(row["status"], "unknown"),
        ended_ts=max(started, ended),
        error=error,
        exit_code=exit_code,
        delivery=_DELIVERIES.get(row["delivery_outcome"]),
    )
    return [begun, finished], False
