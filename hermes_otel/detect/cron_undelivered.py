"""A job ran and its output reached nobody."""

import re
from collections.abc import Mapping

from hermes_otel.detect.cron_runs import CronRunWatcher
from hermes_otel.detect.scene import Scene, at_line
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, remember
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus

_DELIVERY_S = 300
_PLATFORM = re.compile(r"(?:delivery to |platform '|delivery error: )(\w+)")


class CronUndelivered(CronRunWatcher):
    awaited: dict[str, Scene] = {}  # by job id: a finished run with no word of its delivery

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            "cron_done": self._finished,
            "cron_delivered": self._settled,
            "cron_silent": self._settled,
            "cron_note": self._noted,
            "cron_undelivered": self._noted,
        }

    def on_clock(self, moment: Moment, status: HomeStatus, context: Context) -> None:
        for job in status.jobs or ():
            if job.delivery_error and (scene := self.unlogged(job)):
                context.book.report(_symptom(scene, job.delivery_error), scene)
            run = self.awaited.get(job.id)
            if run is None or moment.now - max(run.ts, context.timeline.woke_ts) < _DELIVERY_S:
                continue
            del self.awaited[job.id]
            if job.delivers and not (job.failed or job.delivery_error or context.blind):
                symptom = _symptom(run, "")
                symptom.severity, symptom.evidence = "suspect", ["no delivery was logged"]
                context.book.report(symptom, run)

    def _finished(self, event: LogEvent, place: Place | None, context: Context) -> None:
        scene = at_line(event, place)
        scene.job_id, scene.job_name = context.timeline.job(event.fields["job"])
        if scene.job_id is not None:
            remember(self.awaited, scene.job_id, scene)

    def _settled(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.awaited.pop(event.fields["job"], None)

    def _noted(self, event: LogEvent, place: Place | None, context: Context) -> None:
        fields = event.fields
        doubtful = fields.get("doubtful")
        if event.kind == "cron_note" and not (doubtful or fields.get("undelivered")):
            return
        self._settled(event, place, context)
        scene = self.logged(event, place, context)
        scene.job_id = fields["job"]
        symptom = _symptom(scene, fields["error"].partition("\n")[0])
        if doubtful:
            symptom.severity = "suspect"
            symptom.summary = f"Some output of the job '{scene.job_name}' was sent to nobody."
        context.book.report(symptom, scene)


def _symptom(scene: Scene, error: str) -> Symptom:
    reason, named = provider_reason(error), _PLATFORM.search(error)
    scene.platform = named[1].lower() if named else None
    return Symptom(
        kind="cron_undelivered",
        severity="alert",
        layer="environment",
        summary=f"The job '{scene.job_name}' ran, but its output was not delivered.",
        evidence=[f"reason: {'delivery_failed' if reason == 'provider_error' else reason}"],
        next_step="The output is kept under cron/output/. Check the job's `deliver` target.",
        quotes=[error and f"error: {error}"],
    )
