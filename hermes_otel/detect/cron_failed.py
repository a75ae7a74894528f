"""A job fired and failed, whatever Hermes called it."""

from collections.abc import Mapping

from hermes_otel.detect.cron_runs import CronRunWatcher
from hermes_otel.detect.provider_failure import REASONS
from hermes_otel.detect.scene import Scene, at_span, in_trace
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, remember
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.attributes import ERROR_MESSAGE, ERROR_TYPE, JOB_ID
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = "cron_failed"
_NO_RESULT = (*REASONS, "empty_response", "context_overflow", "no_reply", "agent_error")
_HUNG_S = 1800  # outside its turn, which is all that Hermes' own time limit covers
_TURN_S = 15  # for the run's turn to be judged first, since that is usually the cause


class CronFailed(CronRunWatcher):
    def lines(self) -> Mapping[str, LineHandler]:
        kinds = ("cron_failed", "cron_crashed", "cron_idle", "cron_blocked")
        return dict.fromkeys(kinds, self._failed)

    def on_turn(self, turn: Turn, context: Context) -> None:
        """Hermes logs "completed successfully" for a run whose turn produced nothing."""
        reason = turn.span.attributes.get(ERROR_TYPE)
        if turn.origin == "cron" and reason in _NO_RESULT:
            scene = in_trace(at_span(turn.span))
            scene.span_id = turn.span.parent_id or scene.span_id
            error = (turn.span.content or {}).get(ERROR_MESSAGE, "")
            if scene.job_id:
                remember(self.told_ts, scene.job_id, scene.ts)
            context.book.report(_symptom(scene, str(reason), error), scene)

    def on_span(self, span: Span, context: Context) -> None:
        if span.kind == "cron" and span.status == "unfinished" and not context.blind:
            scene = in_trace(at_span(span))
            symptom = _symptom(scene, "unfinished", "")
            symptom.severity = "suspect" if context.timeline.stopped_on_purpose else "alert"
            context.book.report(symptom, scene)

    def on_clock(self, moment: Moment, status: HomeStatus, context: Context) -> None:
        self._find_hung(moment, context)
        # A run that the log knows of is left to the log.
        running = [span.attributes.get(JOB_ID) for span in moment.open_spans]
        for job in status.jobs or ():
            if job.failed and job.id not in running and (scene := self.unlogged(job)):
                context.book.report(_symptom(scene, _reason(job.error), job.error), scene)

    def _find_hung(self, moment: Moment, context: Context) -> None:
        timeline = context.timeline
        for span in moment.open_spans:
            if span.kind != "cron" or moment.now - max(span.end_ts, timeline.woke_ts) <= _HUNG_S:
                continue
            in_turn = any(turn.span.trace_id == span.trace_id for turn in moment.open_turns)
            if not (in_turn or context.blind or timeline.stopped_on_purpose):
                scene = in_trace(at_span(span))
                symptom = _symptom(scene, "unfinished", "")
                symptom.severity = "suspect"
                symptom.summary = f"The job '{scene.job_name}' started, and has hung."
                context.book.report(symptom, scene)

    def _failed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        scene = in_trace(self.logged(event, place, context))
        error = event.fields.get("error", event.message).partition("\n")[0]
        reason = {"cron_idle": "timeout", "cron_blocked": "blocked"}.get(event.kind)
        symptom = _symptom(scene, reason or _reason(error), error)
        name = scene.trace_id or event.fields["job"]
        context.book.begin(name, symptom, scene, due_ts=event.ts + _TURN_S, condition=False)


def _reason(error: str) -> str:
    reason = provider_reason(error)
    return "job_failed" if reason == "provider_error" else reason


def _symptom(scene: Scene, reason: str, error: str) -> Symptom:
    job = scene.job_name or scene.job_id
    return Symptom(
        kind=KIND,
        severity="alert",
        layer="harness",
        summary=f"The job '{job}' failed." if job else "A scheduled job failed.",
        evidence=[f"reason: {reason}"],
        next_step="Read its output under cron/output/, mend the cause, then `hermes cron run` it.",
        quotes=[error and f"error: {error}"],
    )
