"""What a model can ask. A tool's fields are its arguments, and its docstring tells the model when
to use it. Each call reads the homes afresh."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hermes_otel.cli.reading import read, with_pseudonym_key
from hermes_otel.cli.survey import survey
from hermes_otel.cli.viewing import choose
from hermes_otel.feed.periods import Focus
from hermes_otel.incidents.incident import Incident
from hermes_otel.model.durations import parse_moment
from hermes_otel.model.errors import InputError
from hermes_otel.redact.labels import folders_pattern
from hermes_otel.settings.schema import Settings
from hermes_otel.store.damage import READ_FAILURES
from hermes_otel.store.queries import incidents
from hermes_otel.store.queries.scope import Scope, owners
from hermes_otel.store.scratch import scratch_store
from hermes_otel.store.store import DATABASE, open_for_incidents
from hermes_otel.views import numbers, turns
from hermes_otel.views.incidents import describe
from hermes_otel.views.stats import figures
from hermes_otel.views.stats.output import table
from hermes_otel.views.tree.choice import AmbiguousError, NoSuchSessionError
from hermes_otel.views.tree.drawing import draw
from hermes_otel.views.tree.pruning import most_telling, of_turn

_WHEN = "A time ago, such as 30m, 6h or 2d; 'today'; or local time, such as 2026-07-21T09:00."
_MOST_SPANS, _MOST_CHECKS = 40, 25
_RECENT_S = 3600  # of a long history. What lasts from before is known all the same.
_WIDTH = 400  # so wide that nothing is wrapped

_Limit = Annotated[int, Meta(ge=1, le=25, description="How many to list.")]


class Tool(Struct, kw_only=True, forbid_unknown_fields=True):
    def answer(self, settings: Settings) -> Iterator[str]:
        raise NotImplementedError


class _AboutPeriod(Tool, kw_only=True):
    since: Annotated[str, Meta(description=f"The period's start. {_WHEN}")] = "24h"
    until: Annotated[str, Meta(description="Its end, written likewise.")] = "now"

    def scope(self) -> Scope:
        now = time.time()
        since = parse_moment(self.since, now)
        until = math.inf if self.until.lower() == "now" else parse_moment(self.until, now)
        if min(until, now) <= since:
            raise InputError(f"'since' must be before 'until', and before now, {_moment(now)}.")
        return Scope(since or -math.inf, until)


class Status(Tool):
    """Whether everything is healthy now: the gateway, chat platforms, cron jobs, tasks, MCP
    servers, model providers and storage. What is not well comes first, with the reason."""

    def answer(self, settings: Settings) -> Iterator[str]:
        with survey(None, settings, now=None, since_ts=time.time() - _RECENT_S) as found:
            status = found.status
        yield f"{status.state}, at {_moment(status.ts)}. {status.summary}"
        yield _counted(len(status.checks), _MOST_CHECKS, "check")
        for check in status.checks[:_MOST_CHECKS]:
            times = {
                "since": check.since_ts if check.state != "ok" else None,
                "last success": check.last_ok_ts if check.type != "source" else None,
                "next run": check.next_run_ts,
            }
            facts = [f"{check.instance}/{check.profile}"]
            facts += [f"{name} {_moment(ts)}" for name, ts in times.items() if ts]
            if check.incident_id:
                facts.append(f"incident {check.incident_id}, {check.incident_state}")
            yield f"{check.state} {check.type} {check.name}: {check.summary} ({'; '.join(facts)})"


class Incidents(_AboutPeriod, kw_only=True):
    """What went wrong in a period, with its cause and the next step: failed jobs, outages, lost
    replies, false claims of success. Those that need attention come first."""

    state: Annotated[
        Literal["any", "open", "acknowledged", "resolved", "false_alarm", "ignored"],
        Meta(description="'any' leaves out what people have ignored or called a false alarm."),
    ] = "any"
    limit: _Limit = 8

    def answer(self, settings: Settings) -> Iterator[str]:
        scope, now = self.scope(), time.time()
        yield _period(scope)
        instances = {home.name or settings.instance for home in settings.named_homes}
        with scratch_store(read(None, settings, focus=_focus(scope))) as db:
            in_files = incidents.Incidents(db, settings.state_path).in_scope(scope, now)
        try:
            stored = _stored_incidents(settings, instances, scope, now)
        except (InputError, *READ_FAILURES) as error:
            stored = []
            yield f"The sidecar's own record is left out: {without_folders(error, settings)}"
        # A running sidecar sees what the files do not keep, such as an outage that has ended.
        newest_last = sorted((*stored, *in_files), key=lambda one: one.last_ts)
        found = {one.id: one for one in newest_last if one.lead.instance in instances}
        dismissed = ("false_alarm", "ignored")
        wanted = [
            one
            for one in sorted(found.values(), key=lambda one: one.urgency(now), reverse=True)
            if one.state == self.state or (self.state == "any" and one.state not in dismissed)
        ]
        yield _counted(len(wanted), self.limit, "incident")
        if len(found) > len(wanted):
            yield f"{len(found) - len(wanted)} more in other states."
        for incident in wanted[: self.limit]:
            heading, *details = describe(incident, now)
            if incident.lead.session_id:
                details.append(f"Session: {incident.lead.session_id}")
            if incident.ongoing and incident not in in_files:
                details.append("This is as the sidecar last saw it. 'status' tells if it lasts.")
            if incident.state == "open":
                details.append(f"Next step: {incident.lead.next_step}")
            yield from ("", _unpadded(heading), *(f"  {line}" for line in details))


class Stats(_AboutPeriod, kw_only=True):
    """Counts, errors, latency percentiles, tokens and cost in a period. By day or platform, it
    also tells how the turns' time was split between model, tools and waits."""

    by: Annotated[figures.By, Meta(description="What each row is about.")] = "tool"
    limit: _Limit = 12

    def answer(self, settings: Settings) -> Iterator[str]:
        scope = self.scope()
        yield _period(scope)
        if self.by == "chat":
            settings = with_pseudonym_key(settings)
        with scratch_store(read(None, settings, detect=False, focus=_focus(scope))) as db:
            rows = figures.rows(db, scope, self.by)
        if self.by in ("day", "session"):
            rows.reverse()  # the newest first
        yield _counted(len(rows), self.limit, "row")
        if rows:
            yield from (line.plain for line in table(rows, self.by, _WIDTH, self.limit))


class Turns(_AboutPeriod, kw_only=True):
    """The slowest, latest or failed turns of a period: where the time of each went, its longest
    step, and the ids that 'session' takes. Start here to learn why the agent was slow."""

    sort: turns.TurnOrder = "slowest"
    session: Annotated[str, Meta(description="Only this session: its id, or a part of it.")] = ""
    limit: _Limit = 5

    def answer(self, settings: Settings) -> Iterator[str]:
        scope, session = self.scope(), self.session or None
        yield _period(scope)
        focus = _focus(scope)._replace(session=session)
        batches = read(None, settings, detect=False, session=session, focus=focus)
        ranked, total = turns.ranked(batches, scope, self.sort, self.limit)
        yield _counted(total, self.limit, "failed turn" if self.sort == "failed" else "turn")
        for turn in ranked:
            yield from ("", *turns.describe(turn))


class Session(Tool, kw_only=True):
    """One session as a tree of its turns, model calls, tool calls and waits, with durations, errors
    and findings. A long one is cut down to its failed and its longest steps."""

    id: Annotated[str, Meta(description="The session's id, or a part of it, from 'turns'.")]
    turn: Annotated[str, Meta(description="Only this turn: its id from 'turns'.")] = ""

    def answer(self, settings: Settings) -> Iterator[str]:
        try:
            story = choose(None, settings, self.id, None, None, None).named()
        except AmbiguousError as error:
            latest = ", ".join(family.head.id for family in error.matches[:5])
            raise InputError(f"{error} The latest: {latest}") from None
        except NoSuchSessionError:
            raise InputError("No session has this id. 'turns' lists sessions.") from None
        part = of_turn(story, self.turn) if self.turn else story.spans
        shown = most_telling(part, story.findings, _MOST_SPANS)
        if len(part) > len(shown):
            narrower = "" if self.turn else " Give 'turn' for more of one turn."
            yield f"Of {len(part):,} steps, these are the failed and the longest.{narrower}"
        for line in draw(story, _WIDTH, only=shown):
            yield _unpadded(line.plain)


TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool for tool in (Status, Incidents, Stats, Turns, Session)
}


def without_folders(error: Exception, settings: Settings) -> str:
    """An error's text for the model. At `metadata` it names no home, nor the state folder."""
    if settings.capture == "content":
        return str(error)
    folders = dict.fromkeys(settings.home_paths, "<home>") | {settings.state_path: "<state folder>"}
    labels = {
        form: label
        for folder, label in folders.items()
        for form in (str(folder), str(folder.absolute()), os.path.realpath(folder))
    }
    return folders_pattern(labels).sub(lambda found: labels[found[0]], str(error))


def _stored_incidents(
    settings: Settings, instances: set[str], scope: Scope, now: float
) -> list[Incident]:
    if not os.path.exists(settings.state_path / DATABASE):  # noqa: PTH110 (Path.exists can raise)
        return []
    with closing(open_for_incidents(settings.state_path)) as db:
        names = {instance for instance, _ in owners(db)}
        if names and not names & instances:
            raise InputError(
                f"it is about {', '.join(sorted(names))}, and so are its verdicts. "
                "Start this server with the sidecar's --instance and --home."
            )
        return incidents.Incidents(db, settings.state_path).in_scope(scope, now)


def _focus(scope: Scope) -> Focus:
    return Focus(since_ts=scope.since if scope.since > 0 else None)


def _moment(ts: float) -> str:
    return numbers.local_time(ts, "%F %R %Z")


def _period(scope: Scope) -> str:
    start = _moment(scope.since) if scope.since > 0 else "the beginning"
    return f"From {start} to {_moment(min(scope.until, time.time()))}."


def _counted(total: int, limit: int, noun: str) -> str:
    return numbers.plural(total, noun) + (
        f"; these are the first {limit}." if total > limit else "."
    )


def _unpadded(line: str) -> str:
    """Columns cost a model tokens, and tell it nothing."""
    return re.sub(r"(?<=[^\s│]) {3,}", "  ", line)
