"""The sidecar's own condition, judged."""

from typing import Literal

from msgspec import Struct, structs

from hermes_otel.model.durations import format_duration
from hermes_otel.model.health import Health, SourceHealth

STUCK_AFTER_S = 300


class HealthReport(Struct):
    # Only "failing" fails the route: a restart would not fix a dead backend or a missing home.
    status: Literal["ok", "degraded", "failing"]
    problems: list[str]


def check(health: Health, now: float) -> HealthReport:
    failures = [f"Reading is paused: {health.paused}"] if health.paused else []
    last_sign = max(health.last_pass_ts, health.started_ts)
    if last_sign and not failures and now - last_sign > STUCK_AFTER_S:
        silence = format_duration(now - last_sign)
        failures.append(f"Nothing has been read for {silence}. Restart the sidecar.")
    # Other threads add to these tables, so each is copied first.
    sources = list(health.sources.values())
    warnings = [
        *(source.problem for source in sources if source.problem),
        *(_stall(source) for source in sources if source.stalled_s and not source.problem),
        *(f"{to.name}: {to.problem}" for to in list(health.destinations.values()) if to.problem),
    ]
    problems = list(dict.fromkeys(failures + warnings))
    return HealthReport("failing" if failures else "degraded" if warnings else "ok", problems)


def _stall(source: SourceHealth) -> str:
    return (
        f"The {source.source} of the profile {source.profile} has been locked or written without a"
        f" pause for {format_duration(source.stalled_s)}, so reading waits."
    )


def details(health: Health, now: float) -> dict[str, object]:
    report = check(health, now)
    return {
        "status": report.status,
        "problems": report.problems,
        "sample": health.sample,
        "catching_up": health.catching_up,
        "started_ts": health.started_ts,
        "last_pass_ts": health.last_pass_ts,
        "sources": [
            {"home": key.rpartition(":")[0], **structs.asdict(source)}
            for key, source in list(health.sources.items())
        ],
        "destinations": list(health.destinations.values()),
        "counts": dict.copy(health.counts),
    }
