"""A job fired and failed, whatever Hermes called it."""

from collections.abc import Mapping

from hermes_otel.detect.causes import NO_ANSWER
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_span, in_trace
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler
from hermes_otel.detect.rules.cron.runs import CronRunRule
from hermes_otel.detect.rules.model.provider_failure import REASONS
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron, turns
from hermes_otel.hermes.outcomes import provider_reason, script_exit_code
from hermes_otel.model.attributes import ERROR_MESSAGE, ERROR_TYPE, EXIT_CODE, JOB_ID
from hermes_otel.model.facts import Fact, JobRun
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="cron_failed",
    severity="alert",
    layer="harness",
    next_step="Read its output under cron/output/, fix the cause, then `hermes cron run` it.",
    caused_by=NO_ANSWER,
    caused_during=("gateway_down",),
)
NO_RESULT = (
    *REASONS,
    "empty_response",
    "context_overflow",
    "compression_failed",
    "no_reply",
    "agent_error",
)
_REASONS_BY_LINE: dict[type, str] = {cron.CronIdle: "timeout", cron.CronBlocked: "blocked"}
_HUNG_S = 1800  # outside its turn, which is all that Hermes' own time limit covers
_TURN_S = 15  # for the run's turn to be judged first, since that is usually the cause


class CronFailedRule(CronRunRule):
    name = "cron_failed"
    kinds = (KIND,)
    depends_on = (turns.TurnStart, turns.TurnEnd, cron.CronStart, cron.CronDone)

    def lines(self) -> Mapping[str, LineHandler]:
        return on(self._failed, cron.CronFailed, cron.CronCrashed, cron.CronIdle, cron.CronBlocked)

    def on_turn(self, turn: Turn) -> None:
        """Hermes logs "completed successfully" for a run whose turn produced nothing."""
        reason = turn.span.attributes.get(ERROR_TYPE)
        if turn.origin == "cron" and reason in NO_RESULT and not self.findings.is_silenced:
            where = in_trace(at_span(turn.span))
            where.span_id = turn.span.parent_id or where.span_id
            error = (turn.span.content or {}).get(ERROR_MESSAGE, "")
            if where.job_id:
                remember(self.state.told_ts, where.job_id, where.ts)
            self.findings.report(_draft(where, str(reason), error), where)

    def on_span(self, span: Span) -> None:
        if span.kind != "cron":
            return
        failed = span.status == "error" and span.attributes.get(ERROR_TYPE) != "delivery_failed"
        if failed and (where := self.assembled(span)):
            error = (span.content or {}).get(ERROR_MESSAGE, "")
            code = span.attributes.get(EXIT_CODE)
            draft = _draft(where, _reason(error), error, code)
            draft.stated = span.attributes.get(ERROR_TYPE) != "no_reply"
            self.findings.report(draft, where)
        elif span.status == "unfinished" and not self.blind:
            where = in_trace(at_span(span))
            draft = _draft(where, "unfinished", "")
            draft.severity = "suspect" if self.history.stopped_on_purpose else "alert"
            self.findings.report(draft, where)

    def on_fact(self, fact: Fact) -> None:
        if isinstance(fact, JobRun) and fact.state == "failed" and (where := self.recorded(fact)):
            self.report_unless_span_does(_draft(where, _reason(fact.error), fact.error), where)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        self._find_hung(moment)
        # A run that the log knows of is left to the log.
        running = [span.attributes.get(JOB_ID) for span in moment.open_spans]
        for job in status.jobs or ():
            if job.failed and job.id not in running and (where := self.listed(job)):
                self.findings.report(_draft(where, _reason(job.error), job.error), where)

    def _find_hung(self, moment: Moment) -> None:
        history = self.history
        for span in moment.open_spans:
            if span.kind != "cron" or moment.now - max(span.end_ts, history.woke_ts) <= _HUNG_S:
                continue
            in_turn = any(turn.span.trace_id == span.trace_id for turn in moment.open_turns)
            if not (in_turn or self.blind or history.stopped_on_purpose):
                where = in_trace(at_span(span))
                draft = _draft(where, "unfinished", "")
                draft.severity = "suspect"
                draft.summary = f"The job '{where.job_name}' started, and has hung."
                self.findings.report(draft, where)

    def _failed(self, event: cron.JobEvent, place: Place | None) -> None:
        where = in_trace(self.logged(event, place))
        error = (event.error or event.message).partition("\n")[0]
        reason = _REASONS_BY_LINE.get(type(event))
        draft = _draft(where, reason or _reason(error), error)
        name = where.trace_id or event.job
        self.findings.begin(name, draft, where, due_ts=event.ts + _TURN_S, condition=False)


def _reason(error: str) -> str:
    return provider_reason(error, "job_failed")


def _draft(where: Location, reason: str, error: str, code: object = None) -> Draft:
    job, code = where.job_name or where.job_id, code or script_exit_code(error)
    how = f" with exit code {code}" if code else ""
    return Draft(
        KIND,
        f"The job '{job}' failed{how}." if job else "A scheduled job failed.",
        ["reason: nonzero_exit", f"exit code: {code}"] if code else [f"reason: {reason}"],
        quotes=[error and f"error: {error}"],
        subject=job,
        stated=reason != "unfinished",
    )
