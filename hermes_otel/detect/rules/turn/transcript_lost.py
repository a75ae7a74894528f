"""Hermes could not save its conversation."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.endings import NOT_SAVED
from hermes_otel.hermes.lines import compression, storage, tools, turns
from hermes_otel.hermes.platforms import STATELESS_PLATFORMS
from hermes_otel.hermes.tools import SESSION_SEARCH
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="transcript_lost",
    severity="alert",
    layer="environment",
    next_step="Check free space and the owner of state.db, then run `hermes doctor`.",
)
_LOCKED_TRIES, _LOCKED_S = 3, 30
_REPAIR_S = 120
_DAY_S = 86_400
_BLANK_STARTS = 3
_LONG_HISTORY = 10  # messages: more than /undo or /retry usually takes back


class State(SavedState):
    failures: dict[str, Streak] = {}
    blank_starts: dict[str, int] = {}  # by session: turns in a row that began with no history
    long_chats: dict[str, int] = {}  # by session: the history that its last turn began with


class TranscriptLost(Rule):
    name = "transcript_lost"
    kinds = (KIND,)
    depends_on = ("messages",)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._save_failed, storage.SaveFailed),
            **on(self._lost, compression.CompressionUnsaved),
            **on(self._lost, storage.SaveLagged),
            "": self._unlisted,
            **on(self._searched, tools.ToolEnded),
            **on(self._read_failed, storage.ReadFailed),
            **on(self._turn_ended, turns.TurnEnd),
            **on(self._damaged, storage.DatabaseDamaged),
            **on(self._repaired, storage.DatabaseRepaired),
            **on(self._started, turns.TurnStart),
        }

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        gateway = status.gateway
        if gateway is None or not gateway.storage_failing or gateway.state == "stopped":
            self.findings.end(KIND, "status", moment.now)
        elif not gateway.shared and not self.findings.has(KIND, "save"):
            draft = _unsaved("the gateway's status says so", "")
            ts = gateway.updated_ts or moment.now
            self.findings.begin("status", draft, Location(f"{ts:.0f}", ts), due_ts=ts + _REPAIR_S)

    def on_turn(self, turn: Turn) -> None:
        for tool in () if turn.logged else turn.tools:
            if tool.name == SESSION_SEARCH:
                error = (tool.result or "") if tool.status == "error" else None
                self._note_search(error, at_span(turn.span))
        if turn.span.status != "ok":  # a turn that failed may be left out on purpose
            self.state.blank_starts.pop(turn.span.session_id or "", None)
        streak = self.state.failures.get("save")
        if streak and turn.replies and turn.span.start_ts > streak.last_ts:
            del self.state.failures["save"]
            self.findings.end(KIND, "save", turn.span.end_ts)
        elif streak and _last_save_failed(turn, streak) and not self.findings.has(KIND, "save"):
            summary = "A turn's last save failed: it is lost unless its session goes on."
            draft = _draft(summary, "reason: database locked", "")
            draft.severity = "suspect"
            self.findings.report(draft, at_span(turn.span))

    def _save_failed(self, event: storage.SaveFailed, place: Place | None) -> None:
        streak = extend(self.state.failures, "save", event, within_s=3600)
        error = event.message.partition("\n")[0]
        reason = storage.fault_in(error)
        # Hermes writes what is missing at its next save, so one busy moment loses nothing.
        persistent = streak.count >= _LOCKED_TRIES or streak.seconds >= _LOCKED_S
        if reason == "database locked" and not persistent and not event.for_good:
            return
        draft = _unsaved(f"reason: {reason}", error)
        self.findings.begin("save", draft, _locate(event, place))

    def _damaged(self, event: LogEvent, place: Place | None) -> None:
        extend(self.state.failures, "save", event, within_s=3600)
        summary = "Hermes' database is damaged, and it could not repair it."
        draft = _draft(summary, "reason: database damaged", event.message)
        self.findings.begin("save", draft, _locate(event, place), due_ts=event.ts + _REPAIR_S)

    def _repaired(self, event: LogEvent, place: Place | None) -> None:
        self.findings.end(KIND, "save", event.ts)
        self.findings.end(KIND, "read", event.ts)

    def _turn_ended(self, event: turns.TurnEnd, place: Place | None) -> None:
        if event.reason == NOT_SAVED:
            extend(self.state.failures, "save", event, within_s=3600)
            draft = _unsaved("a turn ended because it could not be saved", "")
            self.findings.begin("save", draft, _locate(event, place))

    def _searched(self, event: tools.ToolEnded, place: Place | None) -> None:
        """Of the tools, only this one reads Hermes' database. The others read the user's."""
        if event.tool == SESSION_SEARCH and not isinstance(event, tools.ToolCancelled):
            error = event.preview if isinstance(event, tools.ToolFailure) else None
            self._note_search(error, _locate(event, place))

    def _note_search(self, error: str | None, where: Location) -> None:
        if error is None:
            self.findings.end(KIND, "read", where.ts)
        elif storage.shows_damage(error):
            self._unreadable(error, where)

    def _unlisted(self, event: LogEvent, place: Place | None) -> None:
        if storage.is_about_state_db(event) and storage.shows_damage(event.message):
            where = _locate(event, place)
            self._unreadable(event.message, where, expires_ts=event.ts + _DAY_S)

    def _read_failed(self, event: storage.ReadFailed, place: Place | None) -> None:
        draft = _draft(
            "Hermes could not read a conversation, and refused its next message.",
            f"reason: {storage.fault_in(event.message)}",
            event.message,
        )
        self.findings.report(draft, Location(event.session, event.ts, event.session))

    def _unreadable(self, error: str, where: Location, expires_ts: float | None = None) -> None:
        if not self.findings.has(KIND, "save"):
            summary = "Hermes' database is damaged, so past conversations cannot be read."
            draft, due_ts = _draft(summary, "reason: database damaged", error), where.ts + _REPAIR_S
            draft.next_step = "Stop Hermes, copy state.db, then run `hermes doctor --fix`."
            self.findings.begin("read", draft, where, due_ts=due_ts, expires_ts=expires_ts)

    def _lost(
        self, event: compression.CompressionUnsaved | storage.SaveLagged, place: Place | None
    ) -> None:
        if self.findings.has(KIND, "save"):
            return
        lagged = isinstance(event, storage.SaveLagged)
        evidence = "fewer messages on disk than in memory" if lagged else "lost in compression"
        draft = _draft("Part of a conversation was not saved.", evidence, event.message)
        draft.severity = "suspect" if lagged else "alert"
        where = at_line(event, place)
        if isinstance(event, storage.SaveLagged):
            where.session_id = event.session
        where.key = where.session_id or where.key
        self.findings.report(draft, where)

    def _started(self, event: turns.TurnStart, place: Place | None) -> None:
        """Before 0.19 the gateway's failed saves are not logged, but the chat has no memory."""
        if event.platform in STATELESS_PLATFORMS:
            return
        session, history = event.session, event.history
        before = self.state.long_chats.pop(session, 0)
        if history >= _LONG_HISTORY:
            remember(self.state.long_chats, session, history)
        if history:
            self.state.blank_starts.pop(session, None)
            return
        count = self.state.blank_starts.get(session, 0) + 1
        remember(self.state.blank_starts, session, count)
        if (before or count == _BLANK_STARTS) and not self.findings.has(KIND, "save"):
            summary = "A turn of a chat began with no memory of the last."
            evidence = f"turns in a row with an empty history: {count}"
            draft = _draft(summary, f"history: {before}, then 0" if before else evidence, "")
            draft.severity = "suspect"
            self.findings.report(draft, at_line(event, place))


def _last_save_failed(turn: Turn, failures: Streak) -> bool:
    if storage.SaveFailed.kind not in turn.marks or turn.replies or not turn.model_calls:
        return False
    return failures.last_ts >= turn.model_calls[-1].end_ts


def _locate(event: LogEvent, place: Place | None) -> Location:
    where = at_line(event, place)
    where.key = event.stamp
    return where


def _unsaved(evidence: str, error: str) -> Draft:
    return _draft("Hermes cannot save its conversations.", evidence, error)


def _draft(summary: str, evidence: str, error: str) -> Draft:
    return Draft(KIND, summary, [evidence], quotes=[error and f"log: {error}"], subject="state.db")
