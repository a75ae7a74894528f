"""Hermes could not save its conversation."""

from collections.abc import Mapping

from hermes_otel.detect.scene import Scene, at_line, at_span
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Streak, Watcher, extend, remember
from hermes_otel.hermes.wording import LOCAL_PLATFORMS
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = "transcript_lost"
_REASONS = {
    "locked": "database locked",
    "full": "disk full",
    "no space": "disk full",
    "malformed": "database damaged",
    "readonly": "not writable",
    "permission": "not writable",
    "unable to open": "not writable",
    "disk i/o": "disk error",
}
_LOCKED_TRIES, _LOCKED_S = 3, 30
_REPAIR_S = 120
_BLANK_STARTS = 3
_LONG_HISTORY = 10  # messages: more than /undo or /retry usually takes back
# These bring their own history, or have none by design.
_STATELESS = (*LOCAL_PLATFORMS, "api_server", "cron", "webhook")


class TranscriptLost(Watcher):
    failures: dict[str, Streak] = {}
    blank_starts: dict[str, int] = {}  # by session: turns in a row that began with no history
    long_chats: dict[str, int] = {}  # by session: the history that its last turn began with

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            "save_failed": self._save_failed,
            "compression_unsaved": self._lost,
            "save_lagged": self._lost,
            "database_damaged": self._damaged,
            "database_repaired": self._repaired,
            "turn_start": self._started,
        }

    def on_turn(self, turn: Turn, context: Context) -> None:
        if turn.span.status != "ok":  # a turn that failed may be left out on purpose
            self.blank_starts.pop(turn.span.session_id or "", None)
        streak = self.failures.get("save")
        if streak and turn.replies and turn.span.start_ts > streak.last_ts:
            del self.failures["save"]
            context.book.end(KIND, "save", turn.span.end_ts)
        elif streak and _last_save_failed(turn, streak) and not context.book.has(KIND, "save"):
            summary = "A turn's last save failed: it is lost unless its session goes on."
            symptom = _symptom(summary, "reason: database locked", "")
            symptom.severity = "suspect"
            context.book.report(symptom, at_span(turn.span))

    def _save_failed(self, event: LogEvent, place: Place | None, context: Context) -> None:
        streak = extend(self.failures, "save", event, within_s=3600)
        error = event.message.partition("\n")[0]
        reason = next((why for word, why in _REASONS.items() if word in error.lower()), "other")
        # Hermes writes what is missing at its next save, so one busy moment loses nothing.
        persistent = streak.count >= _LOCKED_TRIES or streak.seconds >= _LOCKED_S
        if reason == "database locked" and not persistent and "store not available" not in error:
            return
        symptom = _symptom("Hermes cannot save its conversations.", f"reason: {reason}", error)
        context.book.begin("save", symptom, _scene(event, place))

    def _damaged(self, event: LogEvent, place: Place | None, context: Context) -> None:
        extend(self.failures, "save", event, within_s=3600)
        summary = "Hermes' database is damaged, and it could not repair it."
        symptom = _symptom(summary, "reason: database damaged", event.message)
        context.book.begin("save", symptom, _scene(event, place), due_ts=event.ts + _REPAIR_S)

    def _repaired(self, event: LogEvent, place: Place | None, context: Context) -> None:
        context.book.end(KIND, "save", event.ts)

    def _lost(self, event: LogEvent, place: Place | None, context: Context) -> None:
        if context.book.has(KIND, "save"):
            return
        lagged = event.kind == "save_lagged"
        evidence = "fewer messages on disk than in memory" if lagged else "lost in compression"
        symptom = _symptom("Part of a conversation was not saved.", evidence, event.message)
        symptom.severity = "suspect" if lagged else "alert"
        scene = at_line(event, place)
        scene.session_id = event.fields.get("session") or scene.session_id
        scene.key = scene.session_id or scene.key
        context.book.report(symptom, scene)

    def _started(self, event: LogEvent, place: Place | None, context: Context) -> None:
        """Before 0.19 the gateway's failed saves are not logged, but the chat has no memory."""
        fields = event.fields
        if fields["platform"] in _STATELESS:
            return
        session, history = fields["session"], int(fields["history"][:9])
        before = self.long_chats.pop(session, 0)
        if history >= _LONG_HISTORY:
            remember(self.long_chats, session, history)
        if history:
            self.blank_starts.pop(session, None)
            return
        count = self.blank_starts.get(session, 0) + 1
        remember(self.blank_starts, session, count)
        if (before or count == _BLANK_STARTS) and not context.book.has(KIND, "save"):
            summary = "A turn of a chat began with no memory of the last."
            evidence = f"turns in a row with an empty history: {count}"
            symptom = _symptom(summary, f"history: {before}, then 0" if before else evidence, "")
            symptom.severity = "suspect"
            context.book.report(symptom, at_line(event, place))


def _last_save_failed(turn: Turn, failures: Streak) -> bool:
    if "save_failed" not in turn.marks or turn.replies or not turn.model_calls:
        return False
    return failures.last_ts >= turn.model_calls[-1].end_ts


def _scene(event: LogEvent, place: Place | None) -> Scene:
    scene = at_line(event, place)
    scene.key = event.stamp
    return scene


def _symptom(summary: str, evidence: str, error: str) -> Symptom:
    return Symptom(
        kind=KIND,
        severity="alert",
        layer="environment",
        summary=summary,
        evidence=[evidence],
        next_step="Check free space and the owner of state.db, then run `hermes doctor`.",
        quotes=[error and f"log: {error}"],
    )
