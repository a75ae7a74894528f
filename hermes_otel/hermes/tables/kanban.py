"""The kanban boards, which all profiles share: their runs, their events and their open cards."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.hermes.layout import DEFAULT_PROFILE, owner_of, root_of
from hermes_otel.hermes.tables.table import (
    Fields,
    MissingColumnsError,
    Table,
    changed_values,
    columns_of,
    select,
)
from hermes_otel.hermes.values import integer, moment, text
from hermes_otel.model.facts import Fact, TaskEvent, TaskEventKind, TaskRun
from hermes_otel.model.status import Task, TaskQueue
from hermes_otel.sources.database import Query

# Outcomes of a run after which the card is meant to rest, and those after which it runs again.
SETTLING_OUTCOMES = ("completed", "scheduled")
REPEATING_OUTCOMES = ("rate_limited", "review_requested", "changes_requested")
# The dispatcher's reasons to hold a card back: one that never lifts, and those that last for hours.
HELD_BY_OLD_ERROR = "blocker_auth"
HELD_AS_DONE = ("recent_success", "active_pr")
_FAILED_OUTCOMES = ("crashed", "timed_out", "spawn_failed", "gave_up", "stale")
_OUTCOMES = (*SETTLING_OUTCOMES, *REPEATING_OUTCOMES, *_FAILED_OUTCOMES, "blocked", "reclaimed")
_OPEN_STATUSES = ("ready", "review", "running", "blocked")
_EVENTS: dict[str, TaskEventKind] = {
    "gave_up": "gave_up",
    "blocked": "blocked",
    "unblocked": "unblocked",
    "completed": "completed",
    "archived": "archived",
}
_OF_GIVING_UP = {"failures", "effective_limit"}  # keys that only that event has
_HELD_BACK = "kind = 'respawn_guarded'"
_MOVED = """kind NOT IN (
    'respawn_guarded', 'skipped_nonspawnable', 'claim_rejected', 'reclaim_deferred', 'heartbeat',
    'claim_extended', 'commented', 'edited', 'reprioritized', 'attached', 'attachment_removed'
)"""
_LAST_EVENT = """(
    SELECT {} FROM task_events WHERE task_id = tasks.id AND {} ORDER BY created_at DESC LIMIT 1
)"""
_OF_CARD = "(SELECT substr({}, 1, 500) FROM tasks WHERE tasks.id = task_id)"
_OPEN_CARDS = """
    status NOT IN ('triage', 'todo', 'scheduled', 'done', 'archived')
    ORDER BY status = 'running' DESC, status NOT IN ('ready', 'review'), created_at LIMIT 500
"""
_LAST_RUNS = """
    SELECT max(started_at), max(ended_at)
    FROM (SELECT started_at, ended_at FROM task_runs ORDER BY id DESC LIMIT 200)
"""


def boards(root: Path) -> dict[str, Path]:
    found = {"default": root / "kanban.db"}
    with suppress(OSError):
        for path in sorted(root.glob("kanban/boards/*/kanban.db")):
            found.setdefault(path.parent.name, path)
    return found


def tables(home: Path) -> Iterator[Table]:
    root = root_of(home)
    for board, path in boards(root).items():
        yield Table(
            key=f"task_runs:{board}",
            source="kanban",
            path=path,
            name="task_runs",
            essential=("task_id", "started_at", "ended_at", "outcome"),
            optional=("profile", "error", "metadata"),
            related=(("title", _OF_CARD.format("title")),),
            words={"outcome": _OUTCOMES},
            times=("started_at", "ended_at"),
            events=partial(_run_events, home, board),
        )
        if home == root:
            yield Table(
                key=f"task_events:{board}",
                source="kanban",
                path=path,
                name="task_events",
                essential=("task_id", "kind", "created_at"),
                optional=("payload",),
                related=tuple((name, _OF_CARD.format(name)) for name in ("title", "assignee")),
                times=("created_at",),
                events=partial(_card_events, board),
            )


def queue(root: Path, board: str, path: Path, query: Query) -> TaskQueue:
    """May raise DatabaseError."""
    cards = Table(
        key="tasks",
        source="kanban",
        path=path,
        name="tasks",
        essential=("id", "status", "assignee", "created_at"),
        optional=(
            *("title", "consecutive_failures", "last_failure_error"),
            *("last_heartbeat_at", "claim_expires"),
        ),
        related=(
            ("moved_at", _LAST_EVENT.format("created_at", _MOVED)),
            ("held_at", _LAST_EVENT.format("created_at", _HELD_BACK)),
            ("held_for", _LAST_EVENT.format("substr(payload, 1, 500)", _HELD_BACK)),
            ("runs", "(SELECT count(*) FROM task_runs WHERE task_id = tasks.id)"),
        ),
        times=("created_at",),
        events=lambda row: ([], False),
    )
    if not (present := columns_of(query, cards.name)):
        return TaskQueue()
    if changed := changed_values(query, cards, present):
        raise MissingColumnsError(path, changed)
    rows = select(query, cards, present, _OPEN_CARDS, ())
    started, ended = query(_LAST_RUNS, ())[0]
    return TaskQueue(
        tasks=tuple(_task(root, board, row) for row in rows),
        last_start_ts=moment(started),
        last_end_ts=moment(ended),
    )


def _task(root: Path, board: str, row: Fields) -> Task:
    since = moment(row["moved_at"]) or moment(row["created_at"]) or 0.0
    held = (moment(row["held_at"]) or -1.0) >= since
    assignee = text(row["assignee"])
    return Task(
        board=board,
        id=text(row["id"]),
        title=text(row["title"]),
        assignee=assignee,
        has_worker=held or assignee == DEFAULT_PROFILE or owner_of(root, assignee) != root,
        state=row["status"] if row["status"] in _OPEN_STATUSES else "other",
        since_ts=since,
        held_back=text(_details(row["held_for"]).get("reason")) if held else "",
        runs=row["runs"],
        failures=integer(row["consecutive_failures"]) or 0,
        error=text(row["last_failure_error"]),
        heartbeat_ts=moment(row["last_heartbeat_at"]),
        claim_expires_ts=moment(row["claim_expires"]),
    )


def _run_events(home: Path, board: str, row: Fields) -> tuple[list[Fact], bool]:
    started, ended = moment(row["started_at"]), moment(row["ended_at"])
    if started is None or owner_of(root_of(home), text(row["profile"])) != home:
        return [], False
    begun = TaskRun(
        ts=started,
        board=board,
        id=row["rowid"],
        task_id=text(row["task_id"]),
        title=text(row["title"]),
        started_ts=started,
    )
    if ended is None:
        return [begun], True
    details = _details(row["metadata"])
    lost = row["outcome"] == "reclaimed" and text(row["error"]).startswith("stale_lock")
    finished = structs.replace(
        begun,
        ts=max(started, ended),
        ended_ts=max(started, ended),
        outcome=text(row["outcome"]),
        failed=lost or row["outcome"] in _FAILED_OUTCOMES,
        error=text(row["error"]),
        exit_code=integer(details.get("exit_code")),
        session_id=text(details.get("worker_session_id")),
    )
    return [begun, finished], False


def _card_events(board: str, row: Fields) -> tuple[list[Fact], bool]:
    kind, ts = _EVENTS.get(row["kind"]), moment(row["created_at"])
    details = _details(row["payload"])
    if kind is None and details.keys() >= _OF_GIVING_UP:  # under a later release's name
        kind = "gave_up"
    if kind is None or ts is None:
        return [], False
    event = TaskEvent(
        ts=ts,
        board=board,
        id=row["rowid"],
        task_id=text(row["task_id"]),
        title=text(row["title"]),
        assignee=text(row["assignee"]),
        kind=kind,
        reason=text(details.get("error")) or text(details.get("reason")),
    )
    return [event], False


def _details(value: object) -> Fields:
    return leading_object(text(value)) or {}
