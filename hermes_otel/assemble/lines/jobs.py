"""Cron runs, from their start to the delivery of their result: as logged, and as recorded."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import ContainerHandlers, Containers
from hermes_otel.assemble.work import Container
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron
from hermes_otel.model import attributes as names
from hermes_otel.model.facts import JobDelivery, JobRun
from hermes_otel.model.reasons import Reason
from hermes_otel.model.span import Attributes

_STARTING_S = 30.0  # from a run's record to its line, at most
_DELIVERIES: dict[JobDelivery, str] = {
    "delivered": "delivered",
    "failed": "failed",
    "queued": "attempted",
    "not_sent": "suppressed",
}


class Jobs:
    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self.handlers: ContainerHandlers = {
            **on(self._started, cron.CronStart),
            **on(self._done, cron.CronDone),
            **on(self._failed, cron.CronFailed, cron.CronIdle, cron.CronCrashed, cron.CronBlocked),
            **on(self._delivered, cron.CronDelivered, cron.CronSilent),
            **on(self._undelivered, cron.CronUndelivered),
            **on(self._note, cron.CronNote),
        }

    def run_of(self, job: str, *, ended: bool) -> Container | None:
        """`job` is an id or a name: Hermes' lines use both, and two jobs may share a name."""
        runs = [
            run
            for run in self._containers.of_kind("cron")
            if job in (run.match, run.attributes[names.JOB_NAME]) and (run.due is not None) == ended
        ]
        return next((run for run in runs if not run.open_turns), runs[0] if runs else None)

    def recorded(self, fact: JobRun, *, late: bool) -> Container | None:
        """`late`: the log has been read past this run, so it has its span if it was logged."""
        run = self._containers.by_record("cron", fact.id) or self._logged_run(fact)
        if fact.state != "running":
            return run and self._recorded_end(run, fact)
        if run is not None or (late and not fact.script_only):
            return run
        name = fact.job_name or fact.job_id
        own = _attributes(fact.job_id, name)
        return self._containers.begin_recorded(
            "cron", f"cron {name}", fact.id, fact.started_ts, fact.job_id, own
        )

    def _logged_run(self, fact: JobRun) -> Container | None:
        for run in self._containers.of_kind("cron"):
            began_after = run.start - fact.started_ts
            if run.match == fact.job_id and not run.record and -1 < began_after < _STARTING_S:
                run.record = fact.id
                return self._containers.touch(run)
        return None

    def _recorded_end(self, run: Container, fact: JobRun) -> Container:
        if fact.state == "unknown" or fact.ended_ts is None:
            self._containers.give_up(run, fact.ts)
            return run
        # The record's end includes some bookkeeping, so the log's is kept where there is one.
        ts = run.last if run.measured and run.logged else fact.ended_ts
        wait = fact.ended_ts - ts + grace.OTHER_SOURCE_S
        if fact.exit_code is not None:
            run.attributes[names.EXIT_CODE] = fact.exit_code
        if fact.delivery in _DELIVERIES:
            run.attributes[names.DELIVERY] = _DELIVERIES[fact.delivery]
        if fact.state == "failed":
            reason: Reason = "nonzero_exit" if fact.exit_code else "job_failed"
            return self._containers.fail(run, ts, wait, reason, fact.error)
        if fact.delivery == "failed":
            return self._containers.fail(run, ts, wait, "delivery_failed", fact.error)
        return self._containers.end(run, ts, wait)

    def _started(self, event: cron.CronStart) -> Container:
        job_id, name = event.id, event.name
        earlier, record = self.run_of(job_id, ended=False), ""
        if earlier is not None and not earlier.logged and not earlier.turns:
            record = earlier.record  # this same run, which is recorded just before it is logged
            self._containers.remove(earlier)
        elif earlier is not None:
            self._containers.give_up(earlier, event.ts)
        if earlier := self.run_of(job_id, ended=True):
            self._containers.touch(earlier).due = event.ts
        own = _attributes(job_id, name)
        run = self._containers.begin(event, "cron", f"cron {name}", job_id, own, job_id=job_id)
        run.record = record
        return run

    def _done(self, event: cron.JobEvent) -> Container | None:
        run = self.run_of(event.job, ended=False)
        return run and self._containers.end(run, event.ts, grace.DELIVERY_S)

    def _failed(self, event: cron.JobEvent) -> Container | None:
        job = event.job
        run = self.run_of(job, ended=False) or self.run_of(job, ended=True)
        if run is None:
            return None
        reason: Reason = "timeout" if isinstance(event, cron.CronIdle) else "job_failed"
        return self._containers.fail(run, event.ts, grace.DELIVERY_S, reason, event.message)

    def _delivered(self, event: cron.JobEvent) -> Container | None:
        run = self.run_of(event.job, ended=True)
        if run is None:
            return None
        if run.attributes.get(names.ERROR_TYPE) == "delivery_failed":  # another way then worked
            del run.attributes[names.ERROR_TYPE]
            run.status, run.raw.errors = "ok", {}
        run.attributes[names.DELIVERY] = (
            "delivered" if isinstance(event, cron.CronDelivered) else "suppressed"
        )
        return self._containers.end(run, event.ts, grace.OTHER_SOURCE_S)

    def _undelivered(self, event: cron.JobEvent) -> Container | None:
        run = self.run_of(event.job, ended=True)
        if run is None or run.attributes.get(names.DELIVERY) == "delivered":
            return run
        run.attributes[names.DELIVERY] = "failed"
        error = event.error
        return self._containers.fail(run, event.ts, grace.DELIVERY_S, "delivery_failed", error)

    def _note(self, event: cron.CronNote) -> Container | None:
        """The scheduler's generic line. Once a run has ended, a warning is about delivery."""
        if event.is_final_warning and (run := self._undelivered(event)):
            return run
        return self.run_of(event.job, ended=False)


def _attributes(job_id: str, name: str) -> Attributes:
    return {names.PLATFORM: "cron", names.JOB_ID: job_id, names.JOB_NAME: name}
