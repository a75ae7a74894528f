"""The kanban board's dispatcher and workers. A card that is given up leaves no line."""

from hermes_otel.hermes.lines.forms import Keyed, line
from hermes_otel.model.events import LogEvent


@line(Keyed(r"kanban stop-loop nudge issued \(attempt (?P<attempt>\d+)\)", "task"))
class TaskNudged(LogEvent):
    """A worker was about to end without reporting on its card."""

    attempt: int
    task: str


@line(
    Keyed(
        r"kanban dispatcher \[(?P<board>[^\]]*)\]:",
        r"spawned=(?P<spawned>\d+)",
        optional=(
            r"crashed=(?P<crashed>\d+)",
            r"timed_out=(?P<timed_out>\d+)",
            r"auto_blocked=(?P<blocked>\d+)",
        ),
    )
)
class TasksDispatched(LogEvent):
    """The dispatcher's summary, written only when it starts a worker."""

    board: str
    spawned: int
    crashed: int | None
    timed_out: int | None
    blocked: int | None


@line(r"kanban dispatcher stuck: ready queue non-empty for (?P<ticks>\d+)")
class DispatcherStuck(LogEvent):
    """Cards are ready and none starts. Hermes also says so when every slot is busy."""

    ticks: int


@line(
    r"kanban dispatcher: (?P<error>(?:tick failed|unexpected watcher error|board \S+ database .*? is not a valid|spawn of \S+ deferred).*)"
)
class DispatcherFailed(LogEvent):
    error: str
