"""Turns what rules report into findings: once each, with an id, a severity and a cause."""

import hashlib
import math
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hermes_otel.detect.causes import Causes, RecentFinding
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, text_of
from hermes_otel.detect.memory import remember
from hermes_otel.detect.saving import SavedState
from hermes_otel.model.attributes import CHAT
from hermes_otel.model.finding import LAYERS, SEVERITIES, Finding, Severity, rank
from hermes_otel.model.span import Span

_MOST_RECENT = 64
_MOST_OPEN = 512
_SETTLING_S = 120  # after sleep, for the network to come back and timers to fire


class OpenFinding(Struct):
    """One that is waiting out its grace period, or that has been raised and is not yet resolved."""

    finding: Finding  # without its quotes, since this is saved
    platform: str | None = None
    due_ts: float | None = None  # when it is raised; None once it has been
    expires_ts: float | None = None  # when it counts as over, unless it is seen again
    retrying: bool = False  # Hermes logs each retry, so a silent log means a sleeping machine
    rule: str = ""  # the one whose silence drops it


class TrackerState(SavedState):
    open: dict[str, OpenFinding] = {}  # by "kind name"
    recent: dict[str, RecentFinding] = {}  # by id, oldest first
    chats: dict[str, str] = {}  # by session, for findings from lines, which name no chat


def _rename_fields(state: dict[str, Any]) -> dict[str, Any]:
    state["recent"] = state.pop("precedents", {})
    for one in state.get("open", {}).values():
        one["expires_ts"] = one.pop("lapse_ts", None)
    return state


MIGRATIONS = (_rename_fields,)


class FindingTracker:
    """A rule `report`s an event, or `begin`s and `end`s a condition under a name that it picks."""

    def __init__(
        self,
        state: TrackerState,
        kinds: Mapping[str, Kind],
        severities: Mapping[str, str],
        is_silenced: Callable[[str], bool],
        *,
        instance: str,
        profile: str,
        id_scope: str,
        outside_cause: Callable[[Finding, str | None], Finding | None],
    ) -> None:
        self._id_scope, self._outside_cause = id_scope, outside_cause
        self._open, self._recent, self._causes = state.open, state.recent, Causes(kinds)
        self._chats = state.chats
        self._instance, self._profile, self._is_silenced = instance, profile, is_silenced
        self._enabled = {kind for kind in kinds if severities.get(kind) != "off"}
        self._severities: dict[str, Severity] = {
            kind: one for kind, chosen in severities.items() for one in SEVERITIES if one == chosen
        }
        self._quotes: dict[str, list[str]] = {}
        self._news: dict[str, Finding] = {}
        self._held: list[tuple[Draft, Location]] | None = None
        self._settings_applied = False
        self.rule = ""  # the one that is running
        self.now = 0.0  # the input's time
        self.next_ts = 0.0  # nothing falls due or expires before this

    @property
    def is_silenced(self) -> bool:
        """Whether something that the running rule depends on has changed."""
        return self._is_silenced(self.rule)

    def take(self) -> list[Finding]:
        news, self._news = self._news, {}
        return list(news.values())

    def note_chat(self, span: Span) -> None:
        chat = text_of(span, CHAT)
        if chat and span.session_id and self._chats.get(span.session_id) != chat:
            remember(self._chats, span.session_id, chat)

    def report(self, draft: Draft, where: Location) -> None:
        """An event. Reported again under the same key, it can only rise in severity."""
        if self.is_silenced and not draft.stated:
            return
        if self._held is not None:
            self._held.append((draft, where))
        elif not self._in_trace(draft.unless, where.trace_id):
            self._publish(self._finding(draft, where), where.platform)

    def hold_events(self) -> None:
        """So that the order of the rules does not decide what explains what."""
        self._held = []

    def release_events(self) -> None:
        """Causes go first."""
        held, self._held = self._held, None
        if not held:
            return
        kinds = {draft.kind.name for draft, _ in held} & self._enabled
        for draft, where in sorted(held, key=lambda one: self._causes.depth(one[0].kind.name)):
            if kinds.isdisjoint(draft.unless) and not self._in_trace(draft.unless, where.trace_id):
                self._publish(self._finding(draft, where), where.platform)

    def begin(
        self,
        name: str,
        draft: Draft,
        where: Location,
        *,
        due_ts: float = 0.0,
        expires_ts: float | None = None,
        retrying: bool = False,
        condition: bool = True,
    ) -> None:
        """A fault that is raised at `due_ts`, unless it has ended by then.

        Begun again, it keeps its id and its start. It falls due at the earlier of the two times,
        and takes the newer wording if that is more severe. At `expires_ts` it counts as over.

        Without `condition` it is an event, which `end` can still resolve until it expires.
        """
        slot = f"{draft.kind} {name}"
        finding = replace(self._finding(draft, where), condition=condition)
        entry = self._open.get(slot)
        if entry is None:
            if self._is_resolved(finding.id):  # it has come back
                finding.id = self._id(finding.kind, f"{where.key} {where.ts:.0f}")
            full = len(self._open) >= _MOST_OPEN
            rule = "" if draft.stated else self.rule
            if full or self._is_resolved(finding.id) or self._is_silenced(rule):
                return
            entry = OpenFinding(finding, where.platform, due_ts, None, retrying, rule)
            self._open[slot] = entry
        elif _worse(finding.severity, entry.finding.severity) or due_ts < (entry.due_ts or 0):
            first = entry.finding
            entry.finding = replace(finding, id=first.id, ts=first.ts)
            entry.due_ts, entry.retrying = due_ts, retrying
        # Events must not use up the room for conditions.
        entry.expires_ts = expires_ts if condition or len(self._open) < _MOST_OPEN / 2 else None
        self._quotes[slot] = self._quotes.get(slot) or finding.quotes
        entry.finding = replace(entry.finding, quotes=[])
        self.next_ts = 0.0
        if entry.due_ts is not None and entry.due_ts <= where.ts:
            self._raise(slot)

    def end(self, kind: Kind | str, name: str, ts: float) -> None:
        """The fault is over. It is given as resolved if it lasted long enough to be raised."""
        if not self._open or (entry := self._open.get(slot := _slot(kind, name))) is None:
            return
        if entry.due_ts is not None and entry.due_ts <= ts:
            self._raise(slot)
        if entry.due_ts is None and slot in self._open:
            resolved = replace(entry.finding, resolved_ts=max(ts, entry.finding.ts))
            self._publish(replace(resolved, quotes=self._quotes.get(slot, [])), entry.platform)
        self.cancel(kind, name)

    def expire(self, kind: Kind | str, name: str, ts: float) -> None:
        """End the fault at `ts` unless it is begun again first: for recoveries with no line."""
        if entry := self._open.get(_slot(kind, name)):
            entry.expires_ts, self.next_ts = ts, min(ts, self.next_ts)

    def cancel(self, kind: Kind | str, name: str) -> None:
        """Drop a fault that has not been raised."""
        if self._open and (slot := _slot(kind, name)) in self._open:
            del self._open[slot]
            self._quotes.pop(slot, None)

    def has(self, kind: Kind | str, name: str) -> bool:
        return bool(self._open) and _slot(kind, name) in self._open

    def is_raised(self, kind: Kind | str, name: str) -> bool:
        return self.has(kind, name) and self._open[_slot(kind, name)].due_ts is None

    def severity_of(self, kind: Kind | str, name: str) -> Severity | None:
        entry = self._open.get(_slot(kind, name))
        return entry.finding.severity if entry else None

    def names(self, kind: Kind | str) -> list[str]:
        prefix = _slot(kind, "")
        return [slot.removeprefix(prefix) for slot in self._open if slot.startswith(prefix)]

    def name_in_trace(self, kind: Kind | str, trace_id: str | None) -> str | None:
        names = self.names(kind) if trace_id else []
        return next(
            (n for n in names if self._open[_slot(kind, n)].finding.trace_id == trace_id), None
        )

    def wake(self, ts: float, *, surely: bool) -> None:
        """The machine slept until `ts`, or may have: that time counts against nothing."""
        for entry in self._open.values():
            if entry.due_ts is not None and entry.finding.ts < ts and (surely or entry.retrying):
                entry.due_ts = max(entry.due_ts, ts + _SETTLING_S)

    def pass_time(self, ts: float) -> None:
        if not self._settings_applied:
            self._apply_settings(ts)
        for slot, entry in list(self._open.items()):
            kind, _, name = slot.partition(" ")
            over_ts = math.inf if entry.expires_ts is None else entry.expires_ts
            if entry.due_ts is not None and entry.due_ts <= min(ts, over_ts):
                self._raise(slot)
            if over_ts <= ts and entry.finding.condition:
                self.end(kind, name, over_ts)
            elif over_ts <= ts:
                self.cancel(kind, name)
        times = (ts for entry in self._open.values() for ts in (entry.due_ts, entry.expires_ts))
        self.next_ts = min((one for one in times if one is not None), default=math.inf)

    def _apply_settings(self, ts: float) -> None:
        """Close the conditions of a kind that was turned off, and raise those of one turned on."""
        self._settings_applied = True
        for entry in (one for one in self._open.values() if one.finding.condition):
            finding, known = entry.finding, self._recent.get(entry.finding.id)
            shown = known is not None and known.resolved_ts is None
            if known is not None and shown and finding.kind not in self._enabled:
                known.resolved_ts = max(ts, finding.ts)
                evidence = [*finding.evidence, "closed because this kind was turned off"]
                closed = replace(finding, evidence=evidence, resolved_ts=known.resolved_ts)
                self._news[finding.id] = closed
            elif not shown and entry.due_ts is None and finding.kind in self._enabled:
                finding.id = self._id(finding.kind, f"{finding.id} {ts:.0f}")
                entry.due_ts = ts

    def _raise(self, slot: str) -> None:
        entry = self._open[slot]
        if self._is_silenced(entry.rule) and entry.finding.id not in self._recent:
            self.cancel(*slot.split(" ", 1))  # what would have ended it may have been missed
            return
        entry.due_ts = None
        finding = replace(entry.finding, quotes=self._quotes.get(slot, []))
        self._publish(finding, entry.platform)
        entry.finding = replace(finding, quotes=[])
        if not finding.condition and entry.expires_ts is None:
            self.cancel(*slot.split(" ", 1))

    def _publish(self, finding: Finding, platform: str | None) -> None:
        if finding.kind not in self._enabled:
            return
        known = self._recent.get(finding.id)
        if known is not None:
            changed = finding.resolved_ts is not None or finding.condition != known.condition
            if not (changed or _worse(finding.severity, known.severity)):
                return
            if known.root_id != finding.id:
                finding.cause_id = known.root_id
                finding.layer = min(known.layer, finding.layer, key=LAYERS.index)
        elif finding.resolved_ts is None:
            self._causes.assign(finding, platform, self._recent.values(), self.now)
            if finding.cause_id is None and (cause := self._outside_cause(finding, platform)):
                finding.cause_id = cause.cause_id or cause.id
                finding.layer = min(cause.layer, finding.layer, key=LAYERS.index)
        self._news[finding.id] = finding
        self._recent[finding.id] = RecentFinding(
            finding.kind,
            finding.severity,
            finding.layer,
            finding.cause_id or finding.id,
            finding.trace_id,
            finding.subject,
            finding.condition,
            finding.resolved_ts,
        )
        if len(self._recent) > _MOST_RECENT:
            lasting = {entry.finding.id for entry in self._open.values()}
            self._recent.pop(next((i for i in self._recent if i not in lasting), ""), None)

    def _finding(self, draft: Draft, where: Location) -> Finding:
        kind = draft.kind
        # An empty quote stands for text that is there, but was not kept at this capture level.
        hint = details_hint(where.session_id) if draft.quotes else ""
        return Finding(
            id=self._id(kind.name, where.key),
            kind=kind.name,
            severity=self._severities.get(kind.name) or draft.severity or kind.severity,
            layer=draft.layer or kind.layer,
            ts=where.ts,
            instance=self._instance,
            profile=self._profile,
            session_id=where.session_id,
            trace_id=where.trace_id,
            span_id=draft.span_id or where.span_id,
            summary=draft.summary,
            evidence=draft.evidence,
            next_step=(draft.next_step or kind.next_step) + hint,
            quotes=[quote for quote in draft.quotes if quote],
            subject=draft.subject,
            chat=where.chat or self._chats.get(where.session_id or ""),
            model=where.model,
            job_id=where.job_id,
            job_name=where.job_name,
        )

    def _id(self, kind: str, key: str) -> str:
        text = f"{self._id_scope}\0{kind}\0{key}".encode(errors="replace")
        return hashlib.blake2b(text, digest_size=12).hexdigest()

    def _in_trace(self, kinds: tuple[str, ...], trace_id: str | None) -> bool:
        recent = self._recent.values() if kinds and trace_id else ()
        return any(one.kind in kinds and one.trace_id == trace_id for one in recent)

    def _is_resolved(self, finding_id: str) -> bool:
        known = self._recent.get(finding_id)
        return known is not None and known.resolved_ts is not None


def details_hint(session_id: str | None) -> str:
    """The end of a next step, for a reader who is not shown the finding's quotes."""
    which = f" --session {shlex.quote(session_id)}" if session_id else ""
    return f" Details: `hermes-otel findings{which}`."


def _worse(severity: Severity, than: Severity) -> bool:
    return rank(severity) > rank(than)


def _slot(kind: Kind | str, name: str) -> str:
    """What an open condition is kept under."""
    return f"{kind if isinstance(kind, str) else kind.name} {name}"
