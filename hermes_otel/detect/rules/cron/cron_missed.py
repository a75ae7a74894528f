"""A job did not fire when it was due, or the scheduler has stopped."""

from collections.abc import Mapping
from datetime import datetime

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron
from hermes_otel.model.attributes import JOB_ID
from hermes_otel.model.durations import format_duration
from hermes_otel.model.facts import Fact, JobRun
from hermes_otel.model.finding import Severity
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus, Job

KIND = Kind(
    name="cron_missed",
    severity="alert",
    layer="harness",
    next_step="Run `hermes cron status`. Jobs fire only while the gateway runs: restart it.",
    caused_during=("gateway_down", "cron_missed"),
    affects="gateway",
)
_BUSY_S = 3600  # before 0.16, no job starts while another runs
_WAKING_S = 120
_FORGOTTEN_S = 86_400  # a stop on purpose excuses its jobs for this long
_REPEATS = 3
_STUCK_S = 1800
_TICK_ERRORS_S = 300


class State(SavedState):
    overdue: list[str] = []  # the names of the findings that the status files uphold
    repeats: dict[str, Streak] = {}
    seen_ts: dict[str, float] = {}  # by job name: the last run that is accounted for


class CronMissed(Rule):
    name = "cron_missed"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(
                self._ran,
                cron.CronDone,
                cron.CronFailed,
                cron.CronDelivered,
                cron.CronSilent,
                cron.CronGated,
            ),
            **on(self._started, cron.CronStart),
            **on(self._late, cron.CronLate),
            **on(self._skipped, cron.CronOverlap),
            **on(self._dropped, cron.CronDropped),
            **on(self._tick_failed, cron.CronTickError),
        }

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        jobs = [job for job in status.jobs or () if job.active]
        for job in jobs:
            if self.history.job_names.get(job.id) != job.name:
                remember(self.history.job_names, job.id, job.name)
        upheld = []
        good_ts = status.good_tick_ts or status.tick_ts
        ticker = f"ticker {good_ts}"
        if jobs and ticker in self.state.overdue:
            upheld.append(ticker)
        elif jobs and good_ts and (draft := self._dead_ticker(good_ts, moment, status)):
            upheld.append(ticker)
            self._begin(ticker, draft, Location(ticker, good_ts))
        for job in jobs:
            name = _slot(job.name, job.next_run_ts or 0.0)
            if name in self.state.overdue and (job.next_run_ts or job.unschedulable):
                upheld.append(name)
            elif draft := self._judge(job, moment):
                upheld.append(name)
                ts = job.next_run_ts or job.last_run_ts or moment.now
                self._begin(name, draft, Location(name, ts, job_id=job.id, job_name=job.name))
            self._check_last_slot(job, moment)
        for name in self.state.overdue:
            if name not in upheld:
                self.findings.end(KIND, name, moment.now)
        self.state.overdue = upheld

    def on_fact(self, fact: Fact) -> None:
        if isinstance(fact, JobRun) and fact.job_name:  # a script's run leaves no line
            remember(self.state.seen_ts, fact.job_name, fact.ts)

    def _begin(
        self, name: str, draft: Draft, where: Location, expires_ts: float | None = None
    ) -> None:
        draft.subject = where.job_name or "scheduler"
        self.findings.begin(name, draft, where, expires_ts=expires_ts)

    def _report(self, draft: Draft, where: Location) -> None:
        draft.subject = where.job_name
        self.findings.report(draft, where)

    def _check_last_slot(self, job: Job, moment: Moment) -> None:
        """Hermes moves `next_run_at` on before a run, so one can vanish and not be overdue."""
        if job.period_s is None or job.next_run_ts is None or job.last_run_ts is None:
            return
        slot_ts, history = job.next_run_ts - job.period_s, self.history
        seen_ts = max(job.last_run_ts, self.state.seen_ts.get(job.name, 0.0))
        watched = 0 < history.gateway_since < slot_ts and history.woke_ts < slot_ts
        # After a more recent run, it is likelier that the schedule or the clocks were changed.
        if not watched or seen_ts >= slot_ts - job.period_s / 2:
            return
        if moment.now - slot_ts > min(_BUSY_S, job.period_s / 2) and not self.blind:
            remember(self.state.seen_ts, job.name, slot_ts)
            summary = f"The job '{job.name}' skipped its last run, unless it was paused or edited."
            draft = _draft(summary, "its next run moved on, and its last did not", "suspect")
            where = Location(_slot(job.name, slot_ts), slot_ts, job_id=job.id, job_name=job.name)
            self._report(draft, where)

    def _late(self, event: cron.CronLate, place: Place | None) -> None:
        """Hermes notices a missed run only once it ticks again."""
        try:
            due_ts = datetime.fromisoformat(event.due).timestamp()
        except (ValueError, OverflowError, OSError):
            due_ts = event.ts
        history, (job_id, job_name) = self.history, self.history.job(event.job)
        remember(self.state.seen_ts, job_name, event.ts)
        just_woke = event.ts - history.quiet_until < _WAKING_S
        awake_ts = history.quiet_from if just_woke else event.ts - _WAKING_S
        excused_until = max(history.started_ts, history.woke_ts)
        was_awake = awake_ts > max(due_ts + self.limits.cron_grace, excused_until)
        late = format_duration(max(0.0, event.ts - due_ts))
        name = _slot(job_name, due_ts)
        where = Location(name, due_ts, job_id=job_id, job_name=job_name)
        if event.dropped:
            summary = f"Hermes dropped a run of the job '{job_name}' because it was too late."
            severity: Severity = "alert" if was_awake else "suspect"
            self._begin(name, _draft(summary, f"late by {late}", severity), where)
        elif was_awake:
            summary = f"The job '{job_name}' did not run when it was due."
            self._begin(name, _draft(summary, f"it ran {late} late"), where)
        self.findings.end(KIND, name, event.ts)

    def _skipped(self, event: cron.CronOverlap, place: Place | None) -> None:
        job_id, job_name = self.history.job(event.job)
        remember(self.state.seen_ts, job_name, event.ts)
        streak = extend(self.state.repeats, f"job {job_name}", event, within_s=2 * 86_400)
        if streak.count >= _REPEATS and streak.seconds >= _STUCK_S:
            summary = f"The job '{job_name}' keeps being skipped: an earlier run never ended."
            draft = _draft(summary, f"runs skipped in a row: {streak.count}", "suspect")
            key = f"{job_name} {streak.first_stamp}"
            where = Location(key, streak.first_ts, job_id=job_id, job_name=job_name)
            self._begin(f"job {job_name}", draft, where)

    def _dropped(self, event: cron.CronDropped, place: Place | None) -> None:
        job_id, job_name = self.history.job(event.job)
        remember(self.state.seen_ts, job_name, event.ts)
        summary = f"Hermes let go of a run of the job '{job_name}' without carrying it out."
        draft = _draft(summary, "it was due, and not dispatched", "suspect")
        draft.quotes = [f"log: {event.message}"]
        key = f"{job_name} dropped {event.stamp[:10]}"  # it can recur at every tick
        self._report(draft, Location(key, event.ts, job_id=job_id, job_name=job_name))

    def _started(self, event: cron.CronStart, place: Place | None) -> None:
        remember(self.history.job_names, event.id, event.name)
        remember(self.state.seen_ts, event.name, event.ts)
        self._ran(event, place)

    def _ran(self, event: cron.JobEvent | cron.CronStart, place: Place | None) -> None:
        if self.state.repeats:
            job = event.job if isinstance(event, cron.JobEvent) else event.id
            name = f"job {self.history.job(job)[1]}"
            self.state.repeats.pop(name, None)
            self.findings.end(KIND, name, event.ts)

    def _tick_failed(self, event: cron.CronTickError, place: Place | None) -> None:
        streak = extend(self.state.repeats, "ticks", event, _TICK_ERRORS_S)
        if streak.count >= _REPEATS and streak.seconds >= _WAKING_S - 10:
            draft = _draft("The scheduler fails at every tick.", f"errors: {streak.count}")
            draft.quotes = [f"error: {event.error.partition(chr(10))[0]}"]
            where = Location(streak.first_stamp, streak.first_ts)
            self._begin("ticks", draft, where, event.ts + _TICK_ERRORS_S)

    def _judge(self, job: Job, moment: Moment) -> Draft | None:
        if job.unschedulable:
            return _draft(
                f"The job '{job.name}' will never run.", "Hermes cannot read its schedule"
            )
        if job.next_run_ts is None:
            return None
        if self.history.stopped_on_purpose:
            summary = f"The job '{job.name}' is not running, because the gateway was left stopped."
            forgotten = moment.now - job.next_run_ts > _FORGOTTEN_S
            return _draft(summary, "overdue by more than a day", "suspect") if forgotten else None
        running = [span.attributes.get(JOB_ID) for span in moment.open_spans if span.kind == "cron"]
        if job.id in running:  # a one-off job stays due until it ends
            return None
        grace_s = self.limits.cron_grace + _BUSY_S * bool(running)
        if self._waited(job.next_run_ts, moment) <= grace_s:
            return None
        # If the gateway may have been stopped on purpose, so may its jobs.
        doubtful = self.findings.severity_of("gateway_down", "gateway") == "suspect"
        summary = f"The job '{job.name}' did not run when it was due."
        evidence = f"overdue by more than {format_duration(grace_s)}"
        return _draft(summary, evidence, "suspect" if doubtful else "alert")

    def _dead_ticker(self, good_ts: float, moment: Moment, status: HomeStatus) -> Draft | None:
        """Seen before any job is due, where the gateway's heartbeat shows that it is alive."""
        alive_ts = max(status.heartbeat_ts or 0.0, status.tick_ts or 0.0)
        if moment.now - alive_ts > self.limits.gateway_grace or self.findings.has(KIND, "ticks"):
            return None
        grace_s = 2 * self.limits.cron_grace
        if self.history.stopped_on_purpose or self._waited(good_ts, moment) <= grace_s:
            return None
        evidence = f"no tick has succeeded for over {format_duration(grace_s)}"
        return _draft("The gateway is up, but its scheduler has stopped.", evidence)

    def _waited(self, since: float, moment: Moment) -> float:
        return moment.now - max(since, self.history.started_ts, self.history.woke_ts)


def _slot(job_name: str, due_ts: float) -> str:
    return f"{job_name} {due_ts:.0f}"


def _draft(summary: str, evidence: str, severity: Severity = "alert") -> Draft:
    return Draft(KIND, summary, [evidence], severity=severity)
