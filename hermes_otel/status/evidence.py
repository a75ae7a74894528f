"""What has been seen to work or to fail in one profile.

It is a rule that raises nothing, so that it is shown the same input as the others, and its state is
saved with theirs.
"""

import zlib
from collections.abc import Mapping

from msgspec import Struct

from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.rules import RULES
from hermes_otel.detect.rules.cron.cron_failed import NO_RESULT
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import cron, mcp, messages, models, platforms, resources, tools
from hermes_otel.hermes.outcomes import script_exit_code
from hermes_otel.hermes.tools import is_mcp_tool, is_served_by
from hermes_otel.model import attributes
from hermes_otel.model.facts import Fact, JobRun
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn
from hermes_otel.status.job_history import JobHistory

_MOST_JOBS = 1000


class LastSeen(Struct, array_like=True, gc=False):
    """The latest word on a platform, an MCP server or a model."""

    works: bool
    since_ts: float
    last_ts: float
    last_ok_ts: float | None


class State(SavedState):
    platforms: dict[str, LastSeen] = {}
    servers: dict[str, LastSeen] = {}
    models: dict[str, LastSeen] = {}
    jobs: dict[str, JobHistory] = {}  # by id
    gateway_ts: float = 0.0  # its last routine line, which is all that an idle one leaves
    saved_ts: float = 0.0  # the last message in state.db


class Evidence(Rule):
    name = "evidence"
    kinds = ()
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._connected, platforms.PlatformConnected, platforms.LinkRestored),
            **on(self._cut_off, platforms.PlatformFailed, platforms.PlatformRetrying),
            **on(self._cut_off, platforms.PlatformGaveUp, platforms.LinkAbandoned),
            **on(self._heard, messages.MessageIn),
            **on(self._measured, resources.MemoryMeasured),
            **on(self._server_up, mcp.McpRegistered),
            **on(self._server_unparked, mcp.McpUnparked),
            **on(self._server_lost, mcp.McpRetrying, mcp.McpGaveUp, mcp.McpConnectFailed),
            **on(self._tool_worked, tools.ToolCompleted),
            **on(self._answered, models.LlmCall),
            **on(self._job_started, cron.CronStart),
            **on(self._job_ended, cron.CronDone, cron.CronFailed),
        }

    def on_turn(self, turn: Turn) -> None:
        for call in turn.model_calls:
            model = call.attributes.get(attributes.MODEL)
            if isinstance(model, str) and call.status in ("ok", "error"):
                _note(self.state.models, model, call.end_ts, works=call.status == "ok")
        values = turn.span.attributes
        job_id = values.get(attributes.JOB_ID)
        if job_id and turn.origin == "cron" and values.get(attributes.ERROR_TYPE) in NO_RESULT:
            self._job(str(job_id)).note_spoiled(turn.span.end_ts)

    def on_fact(self, fact: Fact) -> None:
        if isinstance(fact, JobRun):
            self._job(fact.job_id).note_record(fact)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        state = self.state
        for source in moment.sources:
            if source.source == "database":
                state.saved_ts = max(state.saved_ts, source.last_event_ts or 0.0)
        if status.jobs is not None:
            state.jobs = {job.id: self._job(job.id) for job in status.jobs}
        for job in status.jobs or ():
            state.jobs[job.id].note_listing(job, script_exit_code(job.error))

    def _connected(self, event: platforms.PlatformEvent, place: Place | None) -> None:
        _note(self.state.platforms, event.bot, event.ts, works=True)

    def _cut_off(self, event: platforms.PlatformEvent, place: Place | None) -> None:
        _note(self.state.platforms, event.bot, event.ts, works=False)

    def _heard(self, event: messages.MessageIn, place: Place | None) -> None:
        _note(self.state.platforms, event.platform, event.ts, works=True)

    def _measured(self, event: resources.MemoryMeasured, place: Place | None) -> None:
        if event.gateway_bytes is not None:
            self.state.gateway_ts = event.ts

    def _server_up(self, event: mcp.McpEvent, place: Place | None) -> None:
        _note(self.state.servers, event.server, event.ts, works=True)

    def _server_unparked(self, event: mcp.McpUnparked, place: Place | None) -> None:
        if event.removed:
            self.state.servers.pop(event.server, None)
        else:
            self._server_up(event, place)

    def _server_lost(self, event: mcp.McpEvent, place: Place | None) -> None:
        _note(self.state.servers, event.server, event.ts, works=False)

    def _tool_worked(self, event: tools.ToolCompleted, place: Place | None) -> None:
        for server in list(self.state.servers) if is_mcp_tool(event.tool) else ():
            if is_served_by(event.tool, server):
                _note(self.state.servers, server, event.ts, works=True)

    def _answered(self, event: models.LlmCall, place: Place | None) -> None:
        _note(self.state.models, event.model, event.ts, works=True)

    def _job_started(self, event: cron.CronStart, place: Place | None) -> None:
        job = self._job(event.id)
        job.started_ts, job.started_as = event.ts, _hashed(event.name)

    def _job_ended(self, event: cron.JobEvent, place: Place | None) -> None:
        """The line has only a name, which two jobs may share."""
        name = _hashed(event.job)
        for job_id, job in self.state.jobs.items():
            if job.started_ts is not None and (event.job == job_id or name == job.started_as):
                job.note_logged_end(event.ts, failed=isinstance(event, cron.CronFailed))
                return

    def _job(self, job_id: str) -> JobHistory:
        jobs = self.state.jobs
        jobs[job_id] = jobs.pop(job_id, JobHistory())
        if len(jobs) > _MOST_JOBS:  # one-off jobs come and go, and the list prunes them only later
            del jobs[next(iter(jobs))]
        return jobs[job_id]


_EVIDENCE: tuple[type[Rule], ...] = (Evidence,)
RULES_WITH_EVIDENCE = RULES + _EVIDENCE


def _hashed(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def _note(known: dict[str, LastSeen], name: str, ts: float, *, works: bool) -> None:
    seen = known.get(name)
    if not name or (seen is not None and ts < seen.last_ts):
        return
    if seen is None or seen.works != works:
        seen = LastSeen(works, ts, ts, seen.last_ok_ts if seen else None)
    seen.last_ts, seen.last_ok_ts = ts, ts if works else seen.last_ok_ts
    remember(known, name, seen)
