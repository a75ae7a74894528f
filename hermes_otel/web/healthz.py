"""The sidecar's own condition, judged."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, structs

from hermes_otel.model.durations import format_duration
from hermes_otel.model.health import Health, SourceHealth
from hermes_otel.redact.labels import folders_pattern

SLOW_AFTER_S, STUCK_AFTER_S = 60, 300


class HealthReport(Struct):
    # Only "failing" fails the route: a restart would not fix a dead backend or a missing home.
    status: Literal["ok", "degraded", "failing"]
    problems: list[str]


def check(health: Health, now: float) -> HealthReport:
    failures = [f"Reading is paused: {health.paused}"] if health.paused else []
    last_sign = max(health.last_pass_ts, health.started_ts)
    silent_s = now - last_sign if last_sign and not failures else 0.0
    silence = f"Nothing has been read for {format_duration(max(0.0, silent_s))}."
    if silent_s > STUCK_AFTER_S:
        failures.append(f"{silence} Restart the sidecar.")
    sources = _without_homes(health).values()
    warnings = [
        *([silence] if SLOW_AFTER_S < silent_s <= STUCK_AFTER_S else ()),
        *(source.problem for source in sources if source.problem),
        *(_stall(source) for source in sources if source.stalled_s and not source.problem),
        *(f"{to.name}: {to.problem}" for to in list(health.destinations.values()) if to.problem),
    ]
    problems = list(dict.fromkeys(failures + warnings))
    return HealthReport("failing" if failures else "degraded" if warnings else "ok", problems)


def _without_homes(health: Health) -> dict[str, SourceHealth]:
    """The sources, with no home's path in their problems. The sidecar's log has those whole."""
    sources = dict(health.sources)  # other threads add to it
    homes = {key.rpartition(":")[0] for key in sources} - {""}
    homes |= {os.path.abspath(home) for home in homes}  # noqa: PTH100 (it must touch no disk)
    path = folders_pattern(homes)

    def cleaned(source: SourceHealth) -> SourceHealth:
        if not (source.problem and homes):
            return source
        names = [source.instance, source.profile * (source.profile != "default")]
        label = f"<home of {'/'.join(filter(None, names))}>" if any(names) else "<home>"
        return structs.replace(source, problem=path.sub(lambda _: label, source.problem))

    return {key: cleaned(source) for key, source in sources.items()}


def _named_homes(health: Health) -> Iterator[tuple[str, SourceHealth]]:
    """A home goes by its instance, with a number where that alone would not tell it apart."""
    folders: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for key, source in _without_homes(health).items():
        folder, alike = key.rpartition(":")[0], folders[source.instance, source.profile]
        alike += [folder] * (folder not in alike)
        number = alike.index(folder) + 1
        yield (source.instance or "home") + f" #{number}" * (number > 1), source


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
            {"home": home, **structs.asdict(source)} for home, source in _named_homes(health)
        ],
        "destinations": list(health.destinations.values()),
        "counts": dict.copy(health.counts),
    }
