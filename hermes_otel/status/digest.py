"""One instance's period in brief, beside the period before."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from hermes_otel.incidents.incident import Incident
from hermes_otel.model.check import Check
from hermes_otel.model.finding import Severity
from hermes_otel.model.span import SCHEMA
from hermes_otel.status.report import StatusReport, public_checks
from hermes_otel.store.queries import series
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.store.queries.scope import Scope, extent
from hermes_otel.store.rollups import prices
from hermes_otel.store.rollups.blocks import Measure
from hermes_otel.views.sums import SPEND, Calls, Spend

Timed: TypeAlias = Literal["reply", "model", "job", "tool"]

_TIMED: dict[Measure, Timed] = {"reply": "reply", "call": "model", "run": "job", "tool": "tool"}
_SLOWEST: dict[Timed, int] = {"reply": 1, "model": 1, "job": 1, "tool": 2}
_DISMISSED = ("false_alarm", "ignored")


class Figures(Struct, kw_only=True):
    turns: int
    failed_turns: int
    tool_calls: int
    failed_tool_calls: int
    job_runs: int
    failed_job_runs: int
    alerts: int  # incidents
    suspects: int
    notices: int
    tokens: int | None
    cost_usd: float | None
    unpriced_tokens: int


class JobRuns(Struct):
    name: str
    runs: int
    failed: int


class SlowestEntry(Struct):
    kind: Timed
    name: str  # empty for the wait for a reply
    calls: int
    p95_ms: float
    previous_p95_ms: float | None


class Digest(Struct, kw_only=True):
    instance: str
    since_ts: float
    until_ts: float
    status: StatusReport  # at the time of writing
    figures: Figures
    previous: Figures | None  # None if nothing is known of that time
    previous_is_partial: bool
    incidents: list[Incident]  # the alerts, the current ones first
    suspects: list[Incident]
    jobs: list[JobRuns]  # those that failed most come first
    slowest: list[SlowestEntry]

    @property
    def troubled(self) -> list[Check]:
        return [check for check in self.status.checks if check.state in ("failing", "unknown")]

    def public(self) -> dict[str, object]:
        """The documented JSON form."""
        status = self.status
        plain = ("figures", "previous", "previous_is_partial", "jobs", "slowest")
        return {
            "schema": SCHEMA,
            "instance": self.instance,
            "since_ts": self.since_ts,
            "until_ts": self.until_ts,
            "state": status.state,
            "summary": status.summary,
            "checks": public_checks(one for one in status.checks if one.state != "ok"),
            "incidents": [one.public(status.ts) for one in self.incidents],
            "suspects": [one.public(status.ts) for one in self.suspects],
            **{name: msgspec.to_builtins(getattr(self, name)) for name in plain},
        }


class _Period:
    def __init__(
        self, db: sqlite3.Connection, incidents: list[Incident], scope: Scope, only: Collection[str]
    ) -> None:
        self._incidents = [
            one
            for one in incidents
            if one.state not in _DISMISSED
            and (not only or one.lead.profile in only)
            and _was_going_on(one, scope)
        ]
        self._spend = Spend(prices.load(db))
        self._totals: defaultdict[Measure, Calls] = defaultdict(Calls)
        self.timed: defaultdict[tuple[Timed, str], Calls] = defaultdict(Calls)
        for block in series.read(db, scope, "turn", *_TIMED, *SPEND):
            about = block.series
            if only and about.profile not in only:
                continue
            if about.measure in SPEND:
                self._spend.add(block)
                continue
            self._totals[about.measure].add(block)
            if kind := _TIMED.get(about.measure):
                name = {"reply": "", "job": about.job}.get(kind, about.name)
                self.timed[kind, name].add(block)

    def incidents(self, severity: Severity) -> list[Incident]:
        return [one for one in self._incidents if one.severity == severity]

    def p95_ms(self, key: tuple[Timed, str]) -> float | None:
        return self.timed[key].public()["p95_ms"] if key in self.timed else None

    def figures(self) -> Figures:
        totals, spend = self._totals, self._spend.public()
        used_in, used_out = spend["input_tokens"], spend["output_tokens"]
        return Figures(
            turns=totals["turn"].count,
            failed_turns=totals["turn"].errors,
            tool_calls=totals["tool"].count,
            failed_tool_calls=totals["tool"].errors,
            job_runs=totals["run"].count,
            failed_job_runs=totals["run"].errors,
            alerts=len(self.incidents("alert")),
            suspects=len(self.incidents("suspect")),
            notices=len(self.incidents("notice")),
            tokens=None if used_in is None else used_in + used_out,
            cost_usd=spend["cost_usd"],
            unpriced_tokens=spend["unpriced_tokens"],
        )


def digest_of(
    db: sqlite3.Connection,
    incidents: Incidents,
    status: StatusReport,
    scope: Scope,
    profiles: Collection[str] = (),
) -> Digest:
    """`scope` names the instance and the period. With `profiles`, only those are in it."""
    instance = scope.instance or ""
    before = Scope(2 * scope.since - scope.until, scope.since, instance)
    found = incidents.in_scope(Scope(before.since, scope.until, instance), status.ts)
    period, previous = _Period(db, found, scope, profiles), _Period(db, found, before, profiles)
    first_ts, _ = extent(db, scope) or (scope.until, None)
    own = status.of(instance)
    checks = [one for one in own.checks if not profiles or one.profile in profiles]
    jobs = [
        JobRuns(name, runs.count, runs.errors)
        for (kind, name), runs in period.timed.items()
        if kind == "job"
    ]
    return Digest(
        instance=instance,
        since_ts=scope.since,
        until_ts=scope.until,
        status=StatusReport(status.ts, checks),
        figures=period.figures(),
        previous=previous.figures() if first_ts < scope.since else None,
        previous_is_partial=before.since < first_ts < scope.since,
        incidents=period.incidents("alert"),
        suspects=period.incidents("suspect"),
        jobs=sorted(jobs, key=lambda job: (-job.failed, -job.runs, job.name)),
        slowest=_slowest(period, previous),
    )


def instances_in(status: StatusReport) -> list[str]:
    return sorted({check.instance for check in status.checks})


def _was_going_on(incident: Incident, scope: Scope) -> bool:
    """One that has recurred may have been over for all of the period."""
    end_ts = float("inf") if incident.ongoing else max(incident.last_ts, incident.resolved_ts or 0)
    began_in_it = scope.since <= incident.first_ts < scope.until
    return began_in_it or (incident.opened_ts < scope.until and end_ts >= scope.since)


def _slowest(period: _Period, previous: _Period) -> list[SlowestEntry]:
    found = [
        SlowestEntry(*key, calls.count, p95_ms, previous.p95_ms(key))
        for key, calls in period.timed.items()
        if (p95_ms := period.p95_ms(key)) is not None
    ]
    found.sort(key=lambda one: -one.p95_ms)
    return [
        one
        for kind, most in _SLOWEST.items()
        for one in [one for one in found if one.kind == kind][:most]
    ]
