"""A job's recent runs, from Hermes' records, its log and its job list, each run once."""

from msgspec import Struct

from hermes_otel.model.check import RunOutcome, RunResult
from hermes_otel.model.facts import JobRun
from hermes_otel.model.status import Job

_KEPT_RUNS = 10
_SLACK_S = 1.0
_DELIVERY_S = 300  # the job list is written once the output has been sent
_RECORDED: dict[str, RunOutcome] = {"ok": "ok", "failed": "failed"}


class KnownRun(Struct, array_like=True):
    start_ts: float | None
    end_ts: float
    outcome: RunOutcome
    exit_code: int | None = None
    recorded: bool = False
    listed: bool = False  # the job list has had it as the last run

    def covers(self, ts: float) -> bool:
        return (self.start_ts or self.end_ts) - _SLACK_S <= ts <= self.end_ts + _SLACK_S

    def public(self) -> RunResult:
        start_ts = self.start_ts
        return RunResult(
            start_ts=start_ts,
            end_ts=self.end_ts,
            duration_ms=None if start_ts is None else float(round((self.end_ts - start_ts) * 1000)),
            outcome=self.outcome,
            exit_code=self.exit_code,
        )


class RunSummary(Struct, array_like=True):
    """What a series of runs comes to."""

    last_ok_ts: float | None = None
    failing: bool = False
    streak: int = 0  # runs in a row that went as the last did
    since_ts: float | None = None  # the end of the first of those

    def after(self, run: KnownRun) -> "RunSummary":
        failing = run.outcome != "ok"
        goes_on = self.streak > 0 and failing == self.failing
        return RunSummary(
            run.end_ts if run.outcome in ("ok", "undelivered") else self.last_ok_ts,
            failing,
            self.streak * goes_on + 1,
            self.since_ts if goes_on else run.end_ts,
        )


class JobHistory(Struct):
    runs: list[KnownRun] = []  # oldest first
    earlier: RunSummary | None = None  # of those that are no longer kept
    started_ts: float | None = None  # of a logged run that has not ended
    started_as: int = 0  # a hash of the name that it was logged under, which may be its prompt
    spoiled_ts: float = 0.0  # the end of the last turn that came to nothing
    listed_ts: float = 0.0

    @property
    def summary(self) -> RunSummary:
        summary = self.earlier or RunSummary()
        for run in self.runs:
            summary = summary.after(run)
        return summary

    def note_record(self, fact: JobRun) -> None:
        if fact.ended_ts is None:
            return
        outcome = _RECORDED.get(fact.state, "unknown")
        if outcome == "ok" and fact.delivery == "failed":
            outcome = "undelivered"
        run = KnownRun(fact.started_ts, fact.ended_ts, outcome, fact.exit_code, recorded=True)
        for other in [one for one in self.runs if _is_same(run, one)]:
            self.runs.remove(other)
            run.listed |= other.listed
            if run.outcome == "ok" and not other.recorded:
                run.outcome = other.outcome
        self._add(run)

    def note_logged_end(self, ts: float, *, failed: bool) -> None:
        start_ts, self.started_ts = self.started_ts, None
        if start_ts is not None and not any(
            run.recorded and _is_same(run, KnownRun(start_ts, ts, "ok")) for run in self.runs
        ):
            self._add(KnownRun(start_ts, ts, "failed" if failed else "ok"))

    def note_spoiled(self, ts: float) -> None:
        """Hermes calls a run a success though its turn produced nothing."""
        self.spoiled_ts = ts
        for run in self.runs:
            self._apply_spoiled(run)

    def note_listing(self, job: Job, exit_code: int | None) -> None:
        ts = job.last_run_ts
        if ts is None or ts == self.listed_ts:
            return
        self.listed_ts = ts
        begun = [run for run in self.runs if (run.start_ts or run.end_ts) <= ts]
        run = begun[-1] if begun else None
        if run is None or run.listed or run.end_ts < ts - _DELIVERY_S:
            self._add(run := KnownRun(None, ts, "ok"))
        run.listed = True
        if job.failed:
            run.outcome, run.exit_code = "failed", run.exit_code or exit_code
        elif job.delivery_error and run.outcome == "ok":
            run.outcome = "undelivered"

    def _add(self, run: KnownRun) -> None:
        self._apply_spoiled(run)
        self.runs = sorted([*self.runs, run], key=lambda one: one.end_ts)
        while len(self.runs) > _KEPT_RUNS:
            self.earlier = (self.earlier or RunSummary()).after(self.runs.pop(0))

    def _apply_spoiled(self, run: KnownRun) -> None:
        if run.start_ts is not None and run.start_ts <= self.spoiled_ts <= run.end_ts + _SLACK_S:
            run.outcome = "failed"


def _is_same(record: KnownRun, other: KnownRun) -> bool:
    if other.recorded:
        return other.start_ts == record.start_ts
    return record.covers(other.end_ts) and record.covers(other.start_ts or other.end_ts)
