"""Count a finished cron run once, although both the log and jobs.json tell of it."""

from hermes_otel.detect.location import Location, at_line
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.lines.cron import JobEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.status import Job

_SAME_RUN_S = 600  # jobs.json is written after delivery, which can be slow


class CronRunState(SavedState):
    told_ts: dict[str, float] = {}  # by job id or name: the last run that was accounted for


class CronRunRule(Rule):
    state: CronRunState

    def logged(self, event: JobEvent, place: Place | None) -> Location:
        where = at_line(event, place)
        where.job_id, where.job_name = self.history.job(event.job)
        if where.span_id is None:
            where.key, where.session_id = f"{event.stamp} {event.job}", None
        remember(self.state.told_ts, event.job, event.ts)
        return where

    def unlogged(self, job: Job) -> Location | None:
        """The location of the job's last run, unless that has been accounted for."""
        if job.last_run_ts is None or job.paused:
            return None
        told_ts = max(self.state.told_ts.get(job.id, 0.0), self.state.told_ts.get(job.name, 0.0))
        if job.last_run_ts - told_ts <= _SAME_RUN_S:
            return None
        remember(self.state.told_ts, job.id, job.last_run_ts)
        key = f"{job.id} {job.last_run_ts:.0f}"
        return Location(key, job.last_run_ts, job_id=job.id, job_name=job.name)
