"""The sidecar itself cannot see. While its view of the log is in doubt, silence proves nothing."""

from collections.abc import Mapping

from hermes_otel.detect.scene import Scene
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Watcher
from hermes_otel.hermes.catalogue import resembles
from hermes_otel.hermes.wording import LOCAL_PLATFORMS
from hermes_otel.model.attributes import PLATFORM
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = "source_blind"
_BEHIND_S, _JUST_WRITTEN_S = 120, 3
_UNSEEN_TURNS = 2
_STRANGE_LINES = 12
_TURN_S = 3600  # a warning from a turn comes sooner than this after one of the turn's INFO lines
_AGENT_LOGGERS = (
    "agent.conversation_loop",
    "agent.turn_context",
    "agent.tool_executor",
    "run_agent",
)
_REMEDIES = {
    "gone": (
        "Hermes' home is not there.",
        "Check the mount, and the folder given with --home or HERMES_HOME.",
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
        "Upgrade hermes-otel-sidecar. If this stays, report it with the version of Hermes.",
    ),
}


class SourceBlind(Watcher):
    seen_stamp: str = ""  # of the last line of a turn that was understood
    seen_ts: float = 0.0
    unended: str = ""  # that line's session, unless it ended the turn
    # Each of these is counted since that line.
    unseen_replies: int = 0
    unseen_turns: int = 0
    lone_warnings: int = 0
    strange_lines: int = 0
    changed: list[str] = []  # the kinds of line that have a new form
    behind: bool = False  # agent.log ends before another log does
    shut_out: bool = False  # the home or its log cannot be read

    def lines(self) -> Mapping[str, LineHandler]:
        warnings = ("tool_error", "llm_failed", "llm_gave_up", "empty_retry")
        return {
            **dict.fromkeys(warnings, self._warned),
            **dict.fromkeys(("turn_start", "llm_call", "turn_end"), self._understood),
            "message_in": self._check_form,
            "message_ready": self._replied,
            "": self._unlisted,
        }

    def on_turn(self, turn: Turn, context: Context) -> None:
        # `hermes -z` and editors log nothing by design, and older logs are rotated away.
        if turn.logged or not 0 < context.timeline.first_ts < turn.span.start_ts:
            return
        local = turn.span.attributes.get(PLATFORM) in LOCAL_PLATFORMS
        if not local and turn.origin in ("user", "cron") and turn.span.start_ts > self.seen_ts:
            self.unseen_turns += 1

    def on_clock(self, moment: Moment, status: HomeStatus, context: Context) -> None:
        self._check_files(moment, status, context)
        ends = moment.log_ends
        ahead = max(ends, key=ends.__getitem__, default="")
        # Every record goes to agent.log, so it is never the shorter. A lone log has no such twin.
        expected = "agent.log" in ends or status.gateway is not None
        was_behind, ahead_ts = self.behind, ends.get(ahead, 0.0)
        self.behind = expected and ahead_ts - ends.get("agent.log", 0.0) > _BEHIND_S
        # A record that has only just been written may have been read in one file and not the other.
        if self.behind and (was_behind or moment.now - ahead_ts > _JUST_WRITTEN_S):
            self._begin("frozen", f"{ahead} has later lines", context, ends.get("agent.log"))
        elif self.unseen_turns >= _UNSEEN_TURNS:
            self._begin("unlogged", "saved turns have no lines in the log", context)
        elif self.lone_warnings >= _UNSEEN_TURNS and "agent.log" in ends:
            self._begin("level", "turns leave warnings, and nothing else", context)
        elif not self._still_blind():
            context.book.end(KIND, "logs", moment.now)

    def _check_files(self, moment: Moment, status: HomeStatus, context: Context) -> None:
        troubled = [source for source in moment.sources if source.problem]
        names = [*(source.source for source in troubled), *status.unreadable]
        self.shut_out = any(source.source in ("home", "logs") for source in troubled)
        slot = "logs" if self.shut_out else "files"
        if slot == "logs" or not names:
            context.book.end(KIND, "files", moment.now)
        if not names or context.book.has(KIND, slot):
            return
        summary, next_step = _REMEDIES["gone" if "home" in names else "unreadable"]
        symptom = Symptom(
            kind=KIND,
            severity="alert" if troubled else "suspect",
            layer="environment",
            summary=summary,
            evidence=[f"unreadable: {', '.join(names)}"],
            next_step=next_step,
            quotes=[source.problem or "" for source in troubled],
        )
        context.book.begin(slot, symptom, Scene(f"{names} {self.seen_stamp}", moment.now))

    def _understood(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self.seen_stamp, self.seen_ts = event.stamp, event.ts
        self.unended = "" if event.kind == "turn_end" else event.tag
        self.unseen_replies = self.unseen_turns = self.lone_warnings = self.strange_lines = 0
        if context.blind:
            self._mend(event, context)

    def _still_blind(self) -> bool:
        return bool(self.changed) or self.behind or self.shut_out or self._in_doubt()

    def _mend(self, event: LogEvent, context: Context) -> None:
        if event.kind in self.changed:
            self.changed.remove(event.kind)
        if not self._still_blind():
            context.book.end(KIND, "logs", event.ts)

    def _in_doubt(self) -> bool:
        return self.unseen_replies >= _UNSEEN_TURNS or self.strange_lines >= _STRANGE_LINES

    def _check_form(self, event: LogEvent, place: Place | None, context: Context) -> None:
        if event.kind in self.changed:
            self._mend(event, context)

    def _replied(self, event: LogEvent, place: Place | None, context: Context) -> None:
        self._check_form(event, place, context)
        # gateway.log reaches further back than agent.log, so count only once a turn was seen.
        began_ts = event.ts - float(event.fields["seconds"]) - 1
        if event.fields["calls"] != "0" and 0 < self.seen_ts < began_ts:
            self.unseen_replies += 1
            if self._in_doubt():
                self._begin("frozen", "the gateway answers messages that have no turn", context)

    def _warned(self, event: LogEvent, place: Place | None, context: Context) -> None:
        # A turn whose calls all time out can leave nothing but warnings for hours.
        retrying = event.kind.startswith("llm_") and self.unended and event.tag == self.unended
        if event.ts - self.seen_ts > _TURN_S and not retrying:
            self.lone_warnings += 1

    def _unlisted(self, event: LogEvent, place: Place | None, context: Context) -> None:
        if kind := resembles(event.message):
            self.changed = sorted({*self.changed, kind})
            self._begin("drift", f"a line has a new form: {kind}", context, event.ts)
        elif event.tag and event.level == "INFO" and event.logger in _AGENT_LOGGERS:
            self.strange_lines += 1
            if self._in_doubt():
                self._begin("drift", "the lines of turns are all unknown", context, event.ts)

    def _begin(self, why: str, evidence: str, context: Context, ts: float | None = None) -> None:
        summary, next_step = _REMEDIES[why]
        symptom = Symptom(
            kind=KIND,
            severity="suspect" if why == "unlogged" else "alert",
            layer="harness",
            summary=summary,
            evidence=[evidence],
            next_step=next_step,
        )
        since = ts or self.seen_ts or context.timeline.first_ts
        context.book.begin("logs", symptom, Scene(self.seen_stamp, since))
