"""The sidecar itself cannot see. While its view of the log is in doubt, silence proves nothing."""

from collections.abc import Mapping
from typing import Any

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.drift import is_from_a_turn
from hermes_otel.hermes.layout import MAIN_LOG
from hermes_otel.hermes.lines.messages import MessageReady
from hermes_otel.hermes.lines.models import EmptyRetry, LlmCall, LlmFailed, LlmGaveUp
from hermes_otel.hermes.lines.tools import ToolError
from hermes_otel.hermes.lines.turns import TurnEnd, TurnStart
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.model.attributes import PLATFORM
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="source_blind",
    severity="alert",
    layer="harness",
    next_step="Run `hermes-otel doctor`.",
)
_BEHIND_S, _JUST_WRITTEN_S = 120, 3
_UNSEEN_TURNS = 2
_STRANGE_LINES = 12
_TURN_S = 3600  # a warning from a turn comes sooner than this after one of the turn's INFO lines
_STARTING_S = 120  # for a Hermes that is started with the sidecar to write its first file
UPGRADE = (
    "Upgrade hermes-otel-sidecar. If this stays, report it with the output of"
    " `hermes-otel doctor --json`."
)
_REMEDIES = {
    "gone": (
        "Hermes' home is not there.",
        "Check the mount, and the folder given with --home or HERMES_HOME.",
    ),
    "empty": (
        "Hermes has written nothing in this home.",
        "Check that Hermes runs, the mount, and the folder given with --home or HERMES_HOME.",
    ),
    "unreadable": (
        "The sidecar cannot read some of Hermes' files.",
        "Run `hermes-otel doctor`. Most often, the sidecar must run as Hermes' own user.",
    ),
    "frozen": (
        "agent.log has stopped while Hermes goes on working, so turns cannot be seen.",
        "Restart Hermes. Check logging.level, the owner of logs/ and the free space.",
    ),
    "level": (
        "Hermes is working, but its log has none of the lines that turns are read from.",
        "Set logging.level to INFO in Hermes' config.yaml and restart it. If you gave errors.log"
        " alone, give the whole home.",
    ),
    "unlogged": (
        "Hermes saves turns that its log does not show.",
        "Check that logging.level is INFO, and that this profile's gateway logs to this home.",
    ),
    "drift": (
        "Hermes writes its log in a form that this sidecar does not know.",
        UPGRADE,
    ),
}


class State(SavedState):
    seen_stamp: str = ""  # of the last line of a turn that was understood
    seen_ts: float = 0.0
    unended: str = ""  # that line's session, unless it ended the turn
    # Each of these is counted since that line.
    unseen_replies: int = 0
    unseen_turns: int = 0
    lone_warnings: int = 0
    strange_lines: int = 0
    behind: bool = False  # agent.log ends before another log does
    shut_out: bool = False  # the home or its log cannot be read


def _drop_changed(state: dict[str, Any]) -> dict[str, Any]:
    state.pop("changed", None)
    return state


class SourceBlind(Rule):
    name = "source_blind"
    kinds = (KIND,)
    state: State
    migrations = (_drop_changed,)

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._warned, ToolError, LlmFailed, LlmGaveUp, EmptyRetry),
            **on(self._understood, TurnStart, LlmCall, TurnEnd),
            **on(self._replied, MessageReady),
            "": self._unlisted,
        }

    def on_turn(self, turn: Turn) -> None:
        # `hermes -z` and editors log nothing by design, and older logs are rotated away.
        if turn.logged or not 0 < self.history.first_ts < turn.span.start_ts:
            return
        local = turn.span.attributes.get(PLATFORM) in LOCAL_PLATFORMS
        if (
            not local
            and turn.origin in ("user", "cron")
            and turn.span.start_ts > self.state.seen_ts
        ):
            self.state.unseen_turns += 1

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        self._check_files(moment, status)
        ends = moment.log_ends
        ahead = max(ends, key=ends.__getitem__, default="")
        # Every record goes to agent.log, so it is never the shorter. A lone log has no such twin.
        expected = MAIN_LOG in ends or any(source.source == "home" for source in moment.sources)
        was_behind, ahead_ts = self.state.behind, ends.get(ahead, 0.0)
        self.state.behind = expected and ahead_ts - ends.get(MAIN_LOG, 0.0) > _BEHIND_S
        # A record that has only just been written may have been read in one file and not the other.
        if self.state.behind and (was_behind or moment.now - ahead_ts > _JUST_WRITTEN_S):
            self._begin("frozen", f"{ahead} has later lines", ends.get(MAIN_LOG))
        elif self.state.unseen_turns >= _UNSEEN_TURNS:
            self._begin("unlogged", "saved turns have no lines in the log")
        elif self.state.lone_warnings >= _UNSEEN_TURNS and MAIN_LOG in ends:
            self._begin("level", "turns leave warnings, and nothing else")
        elif not self._still_blind():
            self.findings.end(KIND, "logs", moment.now)

    def _check_files(self, moment: Moment, status: HomeStatus) -> None:
        troubled = [
            source for source in moment.sources if source.problem and not source.missing_columns
        ]
        names = [*(source.source for source in troubled), *status.unreadable]
        self.state.shut_out = any(source.source in ("home", "logs") for source in troubled)
        slot = "logs" if self.state.shut_out else "files"
        if slot == "logs" or not names:
            self.findings.end(KIND, "files", moment.now)
        if not names or self.findings.has(KIND, slot):
            return
        if troubled and all(source.may_pass for source in troubled):
            return
        home = next((source for source in troubled if source.source == "home"), None)
        why = "unreadable" if home is None else "empty" if home.present else "gone"
        summary, next_step = _REMEDIES[why]
        draft = Draft(
            KIND,
            summary,
            [f"unreadable: {', '.join(names)}"],
            severity="alert" if troubled else "suspect",
            layer="environment",
            next_step=next_step,
            quotes=[source.problem or "" for source in troubled],
        )
        starting = home is not None and not self.history.first_ts
        where = Location(f"{names} {self.state.seen_stamp}", moment.now)
        self.findings.begin(slot, draft, where, due_ts=moment.now + _STARTING_S * starting)

    def _understood(self, event: LogEvent, place: Place | None) -> None:
        state = self.state
        state.seen_stamp, state.seen_ts = event.stamp, event.ts
        state.unended = "" if type(event) is TurnEnd else event.tag
        state.unseen_replies = state.unseen_turns = state.lone_warnings = state.strange_lines = 0
        if self.blind and not self._still_blind():
            self.findings.end(KIND, "logs", event.ts)

    def _still_blind(self) -> bool:
        return self.state.behind or self.state.shut_out or self._in_doubt()

    def _in_doubt(self) -> bool:
        state = self.state
        return state.unseen_replies >= _UNSEEN_TURNS or state.strange_lines >= _STRANGE_LINES

    def _replied(self, event: MessageReady, place: Place | None) -> None:
        # gateway.log reaches further back than agent.log, so count only once a turn was seen.
        if event.calls and 0 < self.state.seen_ts < event.ts - event.seconds - 1:
            self.state.unseen_replies += 1
            if self._in_doubt():
                self._begin("frozen", "the gateway answers messages that have no turn")

    def _warned(self, event: LogEvent, place: Place | None) -> None:
        # A turn whose calls all time out can leave nothing but warnings for hours.
        in_turn = bool(event.tag) and event.tag == self.state.unended
        retrying = in_turn and isinstance(event, LlmFailed | LlmGaveUp)
        if event.ts - self.state.seen_ts > _TURN_S and not retrying:
            self.state.lone_warnings += 1

    def _unlisted(self, event: LogEvent, place: Place | None) -> None:
        if is_from_a_turn(event) and not self.history.changed:
            self.state.strange_lines += 1
            if self._in_doubt():
                self._begin("drift", "the lines of turns are all unknown", event.ts)

    def _begin(self, why: str, evidence: str, ts: float | None = None) -> None:
        if TurnStart.kind in self.history.changed and not self.state.behind:
            return  # turns go unseen because their lines have changed, which has been raised
        summary, next_step = _REMEDIES[why]
        draft = Draft(
            KIND,
            summary,
            [evidence],
            severity="suspect" if why == "unlogged" else "alert",
            next_step=next_step,
        )
        since = ts or self.state.seen_ts or self.history.first_ts
        self.findings.begin("logs", draft, Location(self.state.seen_stamp, since))
