"""How things stand by Hermes' status files and tables. Text in here is raw."""

from typing import Literal

from msgspec import Struct


class PlatformStatus(Struct, frozen=True, kw_only=True):
    name: str
    state: str  # connecting, connected, disconnected, retrying, fatal or paused
    error: str = ""
    updated_ts: float | None = None
    retrying_since_ts: float | None = None


class GatewayStatus(Struct, frozen=True, kw_only=True):
    """Written when something changes, so `running` outlives a crash."""

    state: str  # starting, running, degraded, draining, stopped or startup_failed
    exit_reason: str = ""
    restart_requested: bool = False
    updated_ts: float | None = None
    platforms: tuple[PlatformStatus, ...] = ()  # this profile's own
    version: str = ""  # of Hermes
    served_profiles: tuple[str, ...] = ()
    shared: bool = False  # it is the default profile's gateway, and logs its start and stop there
    storage_failing: bool = False  # it says that it cannot save sessions


class GatewayLifecycle(Struct, frozen=True, kw_only=True):
    """Written at start and at exit, so `running` without a heartbeat is a crash."""

    running: bool
    started_ts: float | None = None
    exited_ts: float | None = None
    exit_code: int | None = None
    exit_reason: str = ""


class Memory(Struct, frozen=True, kw_only=True):
    """In bytes, at the gateway's last heartbeat."""

    gateway: int | None = None
    host_total: int | None = None
    host_available: int | None = None


class Job(Struct, frozen=True, kw_only=True):
    id: str
    name: str  # its id, if Hermes named it after its prompt
    logged_name: str = ""  # as in the log, so it may be conversation
    active: bool = True  # neither paused, disabled nor completed
    paused: bool = False
    unschedulable: bool = False  # Hermes could not work out when it is next due
    delivers: bool = False  # its output should go to a chat
    period_s: float | None = None  # between runs, where that is always the same
    next_run_ts: float | None = None
    last_run_ts: float | None = None  # the end of that run
    failed: bool = False
    error: str = ""
    delivery_error: str = ""
    script_only: bool = False  # no model takes part
    blocked: bool = False  # Hermes refused to run it, for a fault in its settings
    failure_streak: int | None = None  # from Hermes 0.20


class TurnLease(Struct, frozen=True, kw_only=True):
    """Held while a turn runs, and renewed within 300 s. One that has expired is a dead turn."""

    session_id: str  # the first of the conversation, where compression has begun others
    expires_ts: float


class Task(Struct, frozen=True, kw_only=True):
    """A kanban card that is due to be worked on, or is held up."""

    board: str
    id: str
    title: str = ""
    assignee: str = ""
    has_worker: bool = True  # the assignee is a profile, so Hermes itself should start it
    state: Literal["ready", "review", "running", "blocked", "other"]  # other: a column not known
    since_ts: float  # when it last moved
    held_back: str = ""  # why the dispatcher has declined to start it since, in Hermes' word
    runs: int = 0
    failures: int = 0  # in a row
    error: str = ""  # the last, which Hermes may keep after a success
    heartbeat_ts: float | None = None  # of its worker
    claim_expires_ts: float | None = None


class TaskQueue(Struct, frozen=True, kw_only=True):
    """All boards as one, since they share one limit on workers."""

    tasks: tuple[Task, ...] = ()
    last_start_ts: float | None = None  # of any run
    last_end_ts: float | None = None


class HomeStatus(Struct, frozen=True, kw_only=True):
    gateway: GatewayStatus | None = None
    jobs: tuple[Job, ...] | None = None  # None where there is no readable list
    # Heartbeats, from Hermes 0.19: the gateway's loop, each cron tick, and each tick that worked.
    heartbeat_ts: float | None = None
    tick_ts: float | None = None
    good_tick_ts: float | None = None
    memory: Memory | None = None
    lifecycle: GatewayLifecycle | None = None
    # Each is None where Hermes does not record it, or it cannot be read just now.
    leases: tuple[TurnLease, ...] | None = None
    queue: TaskQueue | None = None  # for the default profile only
    records_deliveries: bool = False  # so that `Delivery` events come
    records_job_runs: bool = False  # so that `JobRun` events come
    unreadable: tuple[str, ...] = ()  # files that are there but cannot be read, by name
    moved: tuple[str, ...] = ()  # sources that seem to have a new name, by their usual one
