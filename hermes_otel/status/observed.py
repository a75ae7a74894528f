"""One profile's checks, by its evidence and its status files. `ok` needs positive evidence.

Whether a trouble has lasted long enough to count is for the detectors to say. Until they do, the
check is `unknown`.
"""

from collections.abc import Iterator

from hermes_otel.detect.rules.gateway.gateway_down import State as GatewayState
from hermes_otel.model.check import Check, CheckState
from hermes_otel.model.status import HomeStatus, Job, PlatformStatus, TaskQueue
from hermes_otel.status.evidence import Evidence, LastSeen
from hermes_otel.status.job_history import JobHistory

_DAY_S = 86_400
_NO_HEARTBEAT_S = 900  # before 0.19, a sign of life vouches for the gateway for this long
_START_SLACK_S = 2

_READING = Check(type="source", name="home", state="ok", summary="Hermes' files are being read.")
STARTING = Check(
    type="source", name="home", state="unknown", summary="The sidecar is still catching up."
)


class Observer:
    """Makes the checks of one profile at one moment."""

    def __init__(
        self, evidence: Evidence, gateway: GatewayState, status: HomeStatus, now: float
    ) -> None:
        self._seen, self._history, self._limits = evidence.state, evidence.history, evidence.limits
        self._life, self._status, self._now = gateway, status, now
        started_ts = status.lifecycle.started_ts if status.lifecycle else None
        self._started_ts = self._history.started_ts or started_ts or 0.0

    def checks(self, *, judged: bool) -> list[Check]:
        """`judged`: the detectors' clock has reached `now`, so what they find is up to date."""
        status, gateway = self._status, self._gateway(judged)
        checks = [_READING if judged else STARTING]
        if gateway is not None:
            checks += [] if status.gateway and status.gateway.shared else [gateway]
            checks += self._platforms(gateway)
        checks += [*self._storage(), *self._providers(), *self._servers(gateway)]
        checks += filter(None, map(self._job, status.jobs or ()))
        return checks + list(_tasks(status.queue))

    def _gateway(self, judged: bool) -> Check | None:
        status, life, file = self._status, self._life, self._status.gateway
        if file is None and life.phase == "unknown" and status.heartbeat_ts is None:
            return None  # this home is used from the command line alone

        def check(state: CheckState, summary: str, since_ts: float | None) -> Check:
            return Check(
                type="gateway",
                name="gateway",
                state=state,
                summary=summary,
                since_ts=since_ts or None,
            )

        if self._history.stopped_on_purpose:
            return check("stopped", "The gateway was stopped on purpose.", life.alive_ts)
        if life.phase == "stopping":
            return check("unknown", "The gateway has stopped, and is not back yet.", life.alive_ts)
        if life.phase == "starting" or (file is not None and file.state == "starting"):
            return check("unknown", "The gateway is starting.", self._started_ts)
        running = file is not None and file.state in ("running", "degraded")
        written_ts = file.updated_ts if file is not None and running else None
        signs = (status.heartbeat_ts, status.tick_ts, written_ts, life.alive_ts)
        alive_ts = max(self._seen.gateway_ts, *(ts or 0.0 for ts in signs))
        beats = (status.heartbeat_ts or -1.0) >= self._started_ts
        if self._now - alive_ts <= (self._limits.gateway_grace if beats else _NO_HEARTBEAT_S):
            return check("ok", "The gateway is running.", self._started_ts)
        if not beats:
            summary = "The gateway has been quiet, and this release of Hermes has no heartbeat."
            return check("unknown", summary, alive_ts)
        # The detectors excuse a machine that has slept, but they have not spoken yet.
        return check(
            "unknown" if judged else "failing", "The gateway's heartbeat has stopped.", alive_ts
        )

    def _platforms(self, gateway: Check) -> Iterator[Check]:
        file = self._status.gateway
        # Both keep platforms that are no longer configured, which the last start passed over.
        start_ts = self._started_ts - _START_SLACK_S
        listed = {
            entry.name: entry
            for entry in (file.platforms if file else ())
            if (entry.updated_ts or start_ts) >= start_ts
        }
        logged = {
            name: one for name, one in self._seen.platforms.items() if one.last_ts >= start_ts
        }
        # The log is the default profile's, and has the bots of the others too.
        for name in listed or [name for name in logged if ":" not in name]:
            seen = logged.get(name)
            state, summary, since_ts = _platform_state(listed.get(name), seen)
            if gateway.state == "stopped":
                state, summary, since_ts = "stopped", "Its gateway is stopped.", gateway.since_ts
            elif gateway.state != "ok":
                state, since_ts = "unknown", gateway.since_ts
                summary = "Its gateway is not seen to be running."
            last_ok_ts = seen.last_ok_ts if seen else None
            yield Check(
                type="platform",
                name=name,
                state=state,
                summary=summary,
                since_ts=since_ts,
                last_ok_ts=last_ok_ts,
            )

    def _storage(self) -> Iterator[Check]:
        saved_ts, file = self._seen.saved_ts or None, self._status.gateway
        state: CheckState = "ok"
        summary = "Hermes saves its conversations."
        if file is not None and file.storage_failing:
            state, summary = "unknown", "The gateway says that it cannot save sessions just now."
        elif saved_ts is None:
            return
        yield Check(
            type="storage", name="state.db", state=state, summary=summary, last_ok_ts=saved_ts
        )

    def _providers(self) -> Iterator[Check]:
        """By model: those of the last day, or else the one that was used last."""
        models = self._seen.models
        latest_ts = max((seen.last_ts for seen in models.values()), default=0.0)
        for model, seen in models.items():
            if seen.last_ts >= min(latest_ts, self._now - _DAY_S):
                yield Check(
                    type="provider",
                    name=model,
                    state="ok" if seen.works else "unknown",
                    summary=f"Its last call {'was answered' if seen.works else 'failed'}.",
                    since_ts=seen.since_ts,
                    last_ok_ts=seen.last_ok_ts,
                )

    def _servers(self, gateway: Check | None) -> Iterator[Check]:
        for server, seen in self._seen.servers.items():
            if seen.last_ts < self._started_ts - self._limits.mcp_grace:
                continue  # the gateway has started without it since
            state: CheckState = "ok" if seen.works else "unknown"
            summary = "It answered when last used." if seen.works else "Hermes has lost it."
            since_ts: float | None = seen.since_ts
            if gateway and gateway.state != "ok" and seen.last_ts <= (gateway.since_ts or 0):
                state = "stopped" if gateway.state == "stopped" else "unknown"
                summary, since_ts = "Its gateway is not seen to be running.", gateway.since_ts
            yield Check(
                type="mcp",
                name=server,
                state=state,
                summary=summary,
                since_ts=since_ts,
                last_ok_ts=seen.last_ok_ts,
            )

    def _job(self, job: Job) -> Check | None:
        history = self._seen.jobs.get(job.id) or JobHistory()
        runs, total = tuple(run.public() for run in history.runs), history.summary
        last = runs[-1] if runs else None
        finished = last is not None and not (job.active or job.paused or job.next_run_ts)
        if last is not None and finished and self._now - last.end_ts > _DAY_S:
            return None
        state, summary = _job_state(job, history)
        if not (job.active or finished):
            state, summary = "paused", "It is paused."
        return Check(
            type="job",
            name=job.name,
            state=state,
            summary=summary,
            since_ts=None if state == "paused" else total.since_ts,
            last_ok_ts=total.last_ok_ts,
            job_id=job.id,
            last_run_ts=last.end_ts if last else None,
            next_run_ts=job.next_run_ts if job.active else None,
            duration_ms=last.duration_ms if last else None,
            runs=runs,
        )


def _platform_state(
    entry: PlatformStatus | None, seen: LastSeen | None
) -> tuple[CheckState, str, float | None]:
    """By the later of the status file and the log."""
    if entry is not None and entry.state == "paused":
        return "paused", "Hermes has paused it.", entry.updated_ts
    works, since_ts = (seen.works, seen.since_ts) if seen else (False, None)
    if entry is not None and (seen is None or (entry.updated_ts or 0) > seen.last_ts):
        if seen is None or works != (entry.state == "connected"):
            since_ts = entry.retrying_since_ts or entry.updated_ts
        works = entry.state == "connected"
    if works:
        return "ok", "It is connected.", since_ts
    return "unknown", "It is not connected just now.", since_ts


def _job_state(job: Job, history: JobHistory) -> tuple[CheckState, str]:
    if not history.runs:
        return "unknown", "It has not run yet."
    last = history.runs[-1]
    if last.outcome == "ok":
        return "ok", "The last run succeeded."
    if last.outcome == "undelivered":
        return "failing", "It ran, but its output was not delivered."
    if last.outcome == "unknown":
        return "failing", "The last run never finished."
    if job.blocked:
        return "failing", "Hermes refuses to run it, for a fault in its settings."
    count = max(history.summary.streak, job.failure_streak or 0)
    runs = f"The last {count} runs" if count > 1 else "The last run"
    return "failing", f"{runs} failed" + (
        f": exit code {last.exit_code}." if last.exit_code else "."
    )


def _tasks(queue: TaskQueue | None) -> Iterator[Check]:
    if queue is None or not (queue.tasks or queue.last_start_ts):
        return
    states = [task.state for task in queue.tasks]
    counts = ", ".join(f"{states.count(state)} {state}" for state in sorted(set(states)))
    # A card that waits for its first start has yet to show that the dispatcher works.
    untried = queue.last_start_ts is None and any(task.has_worker for task in queue.tasks)
    yield Check(
        type="tasks",
        name="kanban",
        state="unknown" if untried else "ok",
        summary=f"Cards: {counts}." if counts else "No card is waiting.",
        last_run_ts=queue.last_end_ts,
    )
