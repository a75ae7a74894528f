"""A job ran and its output reached nobody."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler
from hermes_otel.detect.rules.cron.runs import CronRunRule, CronRunState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.attributes import DELIVERY, ERROR_MESSAGE, JOB_ID
from hermes_otel.model.facts import Fact, JobRun
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus

KIND = Kind(
    name="cron_undelivered",
    severity="alert",
    layer="environment",
    next_step="The output is kept under cron/output/. Check the job's `deliver` target.",
    caused_by=("cron_failed",),
    caused_during=("platform_down",),
)
_DELIVERY_S = 300


class State(CronRunState):
    awaited: dict[str, Location] = {}  # by job id: a finished run with no word of its delivery


class CronUndeliveredRule(CronRunRule):
    name = "cron_undelivered"
    kinds = (KIND,)
    depends_on = (cron.CronStart, cron.CronDone)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._finished, cron.CronDone),
            **on(self._settled, cron.CronDelivered, cron.CronSilent),
            **on(self._noted, cron.CronNote, cron.CronUndelivered),
        }

    def on_fact(self, fact: Fact) -> None:
        if not isinstance(fact, JobRun) or fact.delivery is None:
            return
        self.state.awaited.pop(fact.job_id, None)
        if fact.delivery in ("failed", "no_target") and (where := self.recorded(fact)):
            draft = _draft(where, "")
            if fact.delivery == "no_target":
                draft.severity, draft.evidence = "suspect", ["it had no chat to go to"]
            self.report_unless_span_does(draft, where)

    def on_span(self, span: Span) -> None:
        failed = span.kind == "cron" and span.attributes.get(DELIVERY) == "failed"
        if (
            failed
            and span.attributes.get(JOB_ID) in self.state.waiting
            and (where := self.assembled(span))
        ):
            self.findings.report(_draft(where, (span.content or {}).get(ERROR_MESSAGE, "")), where)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        for job in status.jobs or ():
            if job.delivery_error and (where := self.listed(job)):
                self.findings.report(_draft(where, job.delivery_error), where)
            run = self.state.awaited.get(job.id)
            if run is None or moment.now - max(run.ts, self.history.woke_ts) < _DELIVERY_S:
                continue
            del self.state.awaited[job.id]
            if job.delivers and not (job.failed or job.delivery_error or self.blind):
                draft = _draft(run, "")
                draft.severity, draft.evidence = "suspect", ["no delivery was logged"]
                draft.stated = False
                self.findings.report(draft, run)

    def _finished(self, event: cron.CronDone, place: Place | None) -> None:
        where = at_line(event, place)
        where.job_id, where.job_name = self.history.job(event.job)
        if where.job_id is not None:
            remember(self.state.awaited, where.job_id, where)

    def _settled(self, event: cron.JobEvent, place: Place | None) -> None:
        self.state.awaited.pop(event.job, None)

    def _noted(self, event: cron.JobEvent, place: Place | None) -> None:
        doubtful = isinstance(event, cron.CronNote) and event.doubtful
        if isinstance(event, cron.CronNote) and not (doubtful or event.undelivered):
            return
        self._settled(event, place)
        where = self.logged(event, place)
        where.job_id = event.job
        draft = _draft(where, event.error.partition("\n")[0])
        if doubtful:
            draft.severity = "suspect"
            draft.summary = f"Some output of the job '{where.job_name}' was sent to nobody."
        self.findings.report(draft, where)


def _draft(where: Location, error: str) -> Draft:
    where.platform = cron.platform_in(error)
    return Draft(
        KIND,
        f"The job '{where.job_name}' ran, but its output was not delivered.",
        [f"reason: {provider_reason(error, 'delivery_failed')}"],
        quotes=[error and f"error: {error}"],
        subject=where.job_name,
        stated=True,
    )
