"""Hermes cannot write, for lack of space or because its volume is read-only."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.exhaustion import LINES_WITH_ERRORS, Resource, exhausted, exhausted_in_line
from hermes_otel.hermes.lines.storage import StoreWritable
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Delivery, Fact, JobRun
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="disk_full",
    severity="alert",
    layer="environment",
    next_step="Run `df -h` and `df -i` on Hermes' home and on /tmp, and free some space.",
    explains=(
        *("transcript_lost", "context_lost", "memory_write_failed", "tool_broken"),
        *("reply_undelivered", "turn_abandoned", "turn_stalled", "gateway_down", "source_blind"),
        *("cron_failed", "cron_missed", "cron_undelivered", "task_failed", "task_stuck"),
    ),
)
_NAME = "disk"
_SUMMARIES: dict[Resource | None, str] = {
    "space": "Hermes cannot write: the disk is full.",
    "quota": "Hermes cannot write: its disk quota is used up.",
    "read_only": "Hermes cannot write: the file system is read-only.",
}
_REMOUNT = "Check how Hermes' home is mounted, and the system's log for disk errors."
_CLEAR_S = 600  # on a disk that is nearly full, some writes work and some fail


class State(SavedState):
    failed_ts: float = 0.0


class DiskFull(Rule):
    """A full disk silences the log too, so only a later write shows that it is over."""

    name = "disk_full"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {**dict.fromkeys(LINES_WITH_ERRORS, self._logged), **on(self._clear, StoreWritable)}

    def on_fact(self, fact: Fact) -> None:
        if isinstance(fact, JobRun | Delivery) and fact.error:
            self._failed(exhausted(fact.error), Location(fact.id, fact.ts), f"error: {fact.error}")

    def on_turn(self, turn: Turn) -> None:
        if turn.span.status == "ok":
            self._wrote(turn.span.end_ts)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        self._wrote(max(status.heartbeat_ts or 0.0, status.good_tick_ts or 0.0))

    def _logged(self, event: LogEvent, place: Place | None) -> None:
        if resource := exhausted_in_line(event):
            self._failed(resource, Location(event.stamp, event.ts), f"log: {event.message}")

    def _failed(self, resource: Resource | None, where: Location, quote: str) -> None:
        if resource in _SUMMARIES:
            self.state.failed_ts = max(self.state.failed_ts, where.ts)
            draft = Draft(
                KIND, _SUMMARIES[resource], ["the system refused a write"], quotes=[quote]
            )
            draft.next_step = _REMOUNT if resource == "read_only" else None
            self.findings.begin(_NAME, draft, where)

    def _wrote(self, ts: float) -> None:
        if self.state.failed_ts and ts >= self.state.failed_ts + _CLEAR_S:
            self.state.failed_ts = 0.0
            self.findings.end(KIND, _NAME, ts)

    def _clear(self, event: LogEvent, place: Place | None) -> None:
        self.findings.end(KIND, _NAME, event.ts)
