"""Hermes' status files. A field of the wrong shape is left out; a whole file is a ValueError."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import structs

from hermes_otel.hermes.job_names import is_from_prompt
from hermes_otel.hermes.jsontext import loads
from hermes_otel.hermes.values import integer, moment, text
from hermes_otel.model.status import GatewayLifecycle, GatewayStatus, Job, Memory, PlatformStatus

GATEWAY_FILE = "gateway_state.json"
LIFECYCLE_FILE = "state/gateway.lifecycle.json"
HEARTBEAT_FILE = "state/gateway.heartbeat"
JOBS_FILE = "cron/jobs.json"
TICK_FILE = "cron/ticker_heartbeat"
GOOD_TICK_FILE = "cron/ticker_last_success"

_EVEN_SCHEDULES = {
    r"\d+ \* \* \* \*": 3600,
    r"\d+ \d+ \* \* \*": 86_400,
    r"\d+ \d+ \* \* \w+": 7 * 86_400,
}


def gateway_status(data: bytes) -> GatewayStatus:
    fields = _object(_json(data))
    served = fields.get("served_profiles")
    return GatewayStatus(
        state=text(fields.get("gateway_state")),
        exit_reason=text(fields.get("exit_reason")),
        restart_requested=fields.get("restart_requested") is True,
        updated_ts=moment(fields.get("updated_at")),
        platforms=tuple(
            _platform(name, entry)
            for name, entry in _part(fields, "platforms").items()
            if isinstance(entry, dict)
        ),
        version=text(fields.get("code_version")),
        served_profiles=tuple(map(text, served)) if isinstance(served, list) else (),
        storage_failing=_part(fields, "session_store").get("status") in ("unavailable", "retrying"),
    )


def as_seen_by(profile: str, gateway: GatewayStatus) -> GatewayStatus:
    """The default profile's gateway, with only the platforms that it runs for `profile`."""
    platforms = tuple(
        structs.replace(platform, name=platform.name.partition(":")[2])
        for platform in gateway.platforms
        if platform.name.startswith(f"{profile}:")
    )
    return structs.replace(gateway, platforms=platforms, shared=True)


def without_platforms_of(is_other: Callable[[str], bool], gateway: GatewayStatus) -> GatewayStatus:
    kept = tuple(one for one in gateway.platforms if not is_other(one.name.rpartition(":")[0]))
    return gateway if kept == gateway.platforms else structs.replace(gateway, platforms=kept)


def lifecycle(data: bytes) -> GatewayLifecycle:
    fields = _object(_json(data))
    if fields.get("phase") not in ("running", "exited"):
        raise ValueError("not a known phase")
    return GatewayLifecycle(
        running=fields["phase"] == "running",
        started_ts=moment(fields.get("started_at")) or moment(fields.get("start_time")),
        exited_ts=moment(fields.get("exited_at")),
        exit_code=integer(fields.get("exit_code")),
        exit_reason=text(fields.get("exit_reason")),
    )


def jobs(data: bytes) -> tuple[Job, ...]:
    document = _json(data)
    # Hermes accepts a bare list too.
    entries = document if isinstance(document, list) else _object(document).get("jobs", [])
    if not isinstance(entries, list):
        raise ValueError("not a list of jobs")
    listed = [entry for entry in entries if isinstance(entry, dict) and entry.get("id")]
    # Hermes writes this key after every run, even of a job that has no next run.
    have_run = [entry for entry in listed if entry.get("last_run_at")]
    # With none listed, they may have another key, or be under another.
    parts = document.values() if isinstance(document, dict) and not entries else [entries]
    unlisted = not listed and any(map(_holds_jobs, parts))
    if unlisted or (have_run and not any("next_run_at" in entry for entry in listed)):
        raise ValueError("the jobs have a new form")
    return tuple(map(_job, listed))


def heartbeat(data: bytes) -> tuple[float | None, Memory | None]:
    fields = _object(_json(data))
    kibibytes = _part(fields, "mem")
    gateway, total, available = (
        None if (size := integer(kibibytes.get(name))) is None else size * 1024
        for name in ("rss_kib", "mem_total_kib", "mem_available_kib")
    )
    memory = Memory(gateway=gateway, host_total=total, host_available=available)
    return moment(fields.get("updated_at")), memory if kibibytes else None


def tick(data: bytes) -> float | None:
    return moment(float(data))


def _platform(name: str, fields: dict[str, Any]) -> PlatformStatus:
    error = (text(fields.get("error_code")), text(fields.get("error_message")))
    return PlatformStatus(
        name=text(name),
        state=text(fields.get("state")),
        error=": ".join(filter(None, error)),
        updated_ts=moment(fields.get("updated_at")),
        retrying_since_ts=moment(fields.get("retrying_since")),
    )


def _holds_jobs(part: object) -> bool:
    entries = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return any(isinstance(entry, dict) and "schedule" in entry for entry in entries)


def _job(fields: dict[str, Any]) -> Job:
    job_id, state = text(str(fields["id"])), fields.get("state")
    schedule = _part(fields, "schedule")
    next_run, recurs = fields.get("next_run_at"), schedule.get("kind") in ("cron", "interval")
    if not (next_run or recurs or fields.get("last_run_at")):
        next_run = schedule.get("run_at")  # a one-off whose time has passed is given no next run
    target, name = text(fields.get("deliver")), text(fields.get("name"))
    return Job(
        id=job_id,
        name=job_id if not name or is_from_prompt(name, text(fields.get("prompt"))) else name,
        logged_name=name,
        active=bool(fields.get("enabled", True)) and state not in ("paused", "completed"),
        paused=state == "paused",
        unschedulable=not next_run and (recurs or state == "error"),
        delivers=bool(fields.get("origin") if target == "origin" else target not in ("", "local")),
        period_s=_period(schedule),
        next_run_ts=moment(next_run),
        last_run_ts=moment(fields.get("last_run_at")),
        failed=fields.get("last_status") in ("error", "blocked_config"),
        error=text(fields.get("last_error")),
        delivery_error=text(fields.get("last_delivery_error")),
        script_only=fields.get("no_agent") is True,
        blocked=fields.get("last_status") == "blocked_config",
        failure_streak=integer(fields.get("failure_streak")),
    )


def _period(schedule: dict[str, Any]) -> float | None:
    expression = text(schedule.get("expr"))
    return next((s for form, s in _EVEN_SCHEDULES.items() if re.fullmatch(form, expression)), None)


def _json(data: bytes) -> object:
    # As lenient as Hermes: a byte order mark and raw control characters are allowed.
    return loads(data.decode("utf-8-sig", errors="replace"))


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _part(fields: dict[str, Any], name: str) -> dict[str, Any]:
    value = fields.get(name)
    return value if isinstance(value, dict) else {}
