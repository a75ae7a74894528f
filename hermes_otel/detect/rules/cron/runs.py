"""Count a finished cron run once, although the log, Hermes' record and jobs.json all tell of it."""

import math

from hermes_otel.detect.kind import Draft
from hermes_otel.detect.location import Location, at_line, at_span, in_trace
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.lines.cron import JobEvent
from hermes_otel.model.facts import JobRun
from hermes_otel.model.moment import Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import Job

_SAME_RUN_S = 600  # jobs.json is written after delivery, which can be slow
_SPAN_S = 45  # for a recorded run's span to be final


class CronRunState(SavedState):
    told_ts: dict[str, float] = {}  # by job id or name: the last run that was accounted for
    waiting: dict[str, str] = {}  # by job id: a recorded run whose finding waits for its span


class CronRunRule(Rule):
    """A method for each source gives a run's location, or None if it has been accounted for."""

    state: CronRunState

    def logged(self, event: JobEvent, place: Place | None) -> Location:
        where = at_line(event, place)
        where.job_id, where.job_name = self.history.job(event.job)
        if where.span_id is None:
            where.key, where.session_id = f"{event.stamp} {event.job}", None
        remember(self.state.told_ts, event.job, event.ts)
        return where

    def recorded(self, run: JobRun) -> Location | None:
        name = run.job_name or self.history.job(run.job_id)[1]
        told = self._told_ts(run.job_id, name) >= run.started_ts
        remember(self.state.told_ts, run.job_id, run.ts)
        return None if told else Location(run.id, run.ts, job_id=run.job_id, job_name=name)

    def report_unless_span_does(self, draft: Draft, where: Location) -> None:
        """A finding from the span is better, since it has a trace. An old run may get none."""
        job_id = where.job_id or ""
        # An earlier run that is still waiting has got no span, so it is raised now.
        self.findings.end(self.kinds[0], self.state.waiting.get(job_id, ""), math.inf)
        remember(self.state.waiting, job_id, where.key)
        self.findings.begin(where.key, draft, where, due_ts=where.ts + _SPAN_S, condition=False)

    def assembled(self, span: Span) -> Location | None:
        where = in_trace(at_span(span))
        job_id = where.job_id or ""
        record = self.state.waiting.pop(job_id, "")
        if self.findings.has(self.kinds[0], record):
            self.findings.cancel(self.kinds[0], record)
        elif self._told_ts(job_id, where.job_name or "") >= span.start_ts:
            return None
        remember(self.state.told_ts, job_id, span.end_ts)
        return where

    def listed(self, job: Job) -> Location | None:
        if job.last_run_ts is None or job.paused:
            return None
        if job.last_run_ts - self._told_ts(job.id, job.name) <= _SAME_RUN_S:
            return None
        remember(self.state.told_ts, job.id, job.last_run_ts)
        key = f"{job.id} {job.last_run_ts:.0f}"
        return Location(key, job.last_run_ts, job_id=job.id, job_name=job.name)

    def _told_ts(self, job_id: str, name: str) -> float:
        return max(self.state.told_ts.get(job_id, 0.0), self.state.told_ts.get(name, 0.0))
