"""Hermes' status files. A field of the wrong shape is left out; a whole file is a ValueError."""

import json
import re
from datetime import datetime
from typing import Any

from hermes_otel.model.status import GatewayStatus, Job, PlatformStatus

_LATEST_TS = 253_370_764_800  # the year 9999
_EVEN_SCHEDULES = {
    r"\d+ \* \* \* \*": 3600,
    r"\d+ \d+ \* \* \*": 86_400,
    r"\d+ \d+ \* \* \w+": 7 * 86_400,
}


def gateway_status(data: bytes) -> GatewayStatus:
    fields = _object(_json(data))
    platforms = fields.get("platforms")
    return GatewayStatus(
        state=_text(fields.get("gateway_state")),
        exit_reason=_text(fields.get("exit_reason")),
        restart_requested=fields.get("restart_requested") is True,
        updated_ts=_moment(fields.get("updated_at")),
        platforms=tuple(
            _platform(name, entry)
            for name, entry in (platforms.items() if isinstance(platforms, dict) else ())
            if isinstance(entry, dict)
        ),
    )


def jobs(data: bytes) -> tuple[Job, ...]:
    document = _json(data)
    # Hermes accepts a bare list too.
    entries = document if isinstance(document, list) else _object(document).get("jobs", [])
    if not isinstance(entries, list):
        raise ValueError("not a list of jobs")
    return tuple(_job(entry) for entry in entries if isinstance(entry, dict) and entry.get("id"))


def heartbeat(data: bytes) -> float | None:
    return _moment(_object(_json(data)).get("updated_at"))


def tick(data: bytes) -> float | None:
    return _moment(float(data))


def _platform(name: str, fields: dict[str, Any]) -> PlatformStatus:
    error = (_text(fields.get("error_code")), _text(fields.get("error_message")))
    return PlatformStatus(
        name=_text(name),
        state=_text(fields.get("state")),
        error=": ".join(filter(None, error)),
        updated_ts=_moment(fields.get("updated_at")),
    )


def _job(fields: dict[str, Any]) -> Job:
    job_id, state = _text(str(fields["id"])), fields.get("state")
    schedule = fields["schedule"] if isinstance(fields.get("schedule"), dict) else {}
    next_run, recurs = fields.get("next_run_at"), schedule.get("kind") in ("cron", "interval")
    if not (next_run or recurs or fields.get("last_run_at")):
        next_run = schedule.get("run_at")  # a one-off whose time has passed is given no next run
    target = _text(fields.get("deliver"))
    return Job(
        id=job_id,
        name=_text(fields.get("name")) or job_id,
        active=bool(fields.get("enabled", True)) and state not in ("paused", "completed"),
        paused=state == "paused",
        unschedulable=not next_run and (recurs or state == "error"),
        delivers=bool(fields.get("origin") if target == "origin" else target not in ("", "local")),
        period_s=_period(schedule),
        next_run_ts=_moment(next_run),
        last_run_ts=_moment(fields.get("last_run_at")),
        failed=fields.get("last_status") == "error",
        error=_text(fields.get("last_error")),
        delivery_error=_text(fields.get("last_delivery_error")),
    )


def _period(schedule: dict[str, Any]) -> float | None:
    expression = _text(schedule.get("expr"))
    return next((s for form, s in _EVEN_SCHEDULES.items() if re.fullmatch(form, expression)), None)


def _json(data: bytes) -> object:
    try:
        # As lenient as Hermes: a byte order mark and raw control characters are allowed.
        return json.loads(data.decode("utf-8-sig", errors="replace"), strict=False)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _text(value: object) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _moment(value: object) -> float | None:
    """Epoch seconds. A time without an offset is local, as it is to Hermes."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
    return float(value) if isinstance(value, int | float) and 1 < value < _LATEST_TS else None
