"""Hermes could not read its settings, and goes on without them."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.config import ConfigUnreadable, SettingInvalid
from hermes_otel.hermes.lines.gateway import GatewayIdle, GatewayRunning
from hermes_otel.hermes.lines.turns import CliExit, TurnStart
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place

KIND = Kind(
    name="config_ignored",
    severity="alert",
    layer="environment",
    next_step="Fix config.yaml, run `hermes config check`, and restart Hermes.",
)
_FILE = "config.yaml"
_EDITING_S = 120  # for someone who saved half an edit to finish it and restart
_LAUNCH_S = 30  # a gateway reads its settings before it logs its start


class State(SavedState):
    warned_ts: dict[str, float] = {}  # by setting, or for the whole file
    cli_exit_ts: float = 0.0


class ConfigIgnored(Rule):
    """Each process warns once, so it is over when a new one gets to work without a warning."""

    name = "config_ignored"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._unreadable, ConfigUnreadable),
            **on(self._invalid, SettingInvalid),
            **on(self._gateway_up, GatewayRunning, GatewayIdle),
            **on(self._cli_exited, CliExit),
            **on(self._turn_started, TurnStart),
        }

    def _unreadable(self, event: ConfigUnreadable, place: Place | None) -> None:
        settings = "earlier settings, without the latest changes" if event.kept else "its defaults"
        evidence = f"the fault is near line {event.line}" if event.line else "loading it failed"
        draft = Draft(KIND, f"Hermes cannot read config.yaml, and runs on {settings}.", [evidence])
        draft.severity = "suspect" if event.kept else "alert"
        self._begin(_FILE, draft, event, _EDITING_S * event.kept)

    def _invalid(self, event: SettingInvalid, place: Place | None) -> None:
        summary = f"Hermes ignores the setting {event.key}."
        draft = Draft(KIND, summary, ["its value is not valid"], severity="suspect")
        self._begin(event.key, draft, event, 0)

    def _begin(self, name: str, draft: Draft, event: LogEvent, wait_s: float) -> None:
        remember(self.state.warned_ts, name, event.ts)
        draft.subject, draft.quotes = name, [f"log: {event.message}"]
        where = Location(f"{name} {event.stamp}", event.ts)
        self.findings.begin(name, draft, where, due_ts=event.ts + wait_s)

    def _gateway_up(self, event: LogEvent, place: Place | None) -> None:
        self._started_cleanly(self.history.started_ts - _LAUNCH_S, event.ts)

    def _cli_exited(self, event: LogEvent, place: Place | None) -> None:
        if self.state.warned_ts:
            self.state.cli_exit_ts = event.ts

    def _turn_started(self, event: TurnStart, place: Place | None) -> None:
        if event.platform == "cli" and not event.history:
            self._started_cleanly(self.state.cli_exit_ts, event.ts)

    def _started_cleanly(self, launched_ts: float, ts: float) -> None:
        for name, warned_ts in list(self.state.warned_ts.items()):
            if warned_ts < launched_ts:
                del self.state.warned_ts[name]
                self.findings.end(KIND, name, ts)
