"""What Hermes records in tables beside its messages. Text in here is raw.

Most of these rows change in place. Such a row gives one event when it begins and one for each later
state that is seen, so a reading after the fact sees only the first state and the last.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

DeliveryState: TypeAlias = Literal["sending", "delivered", "failed", "abandoned", "unknown"]
JobRunState: TypeAlias = Literal["running", "ok", "failed", "unknown"]
JobDelivery: TypeAlias = Literal["delivered", "failed", "queued", "not_sent", "no_target"]
TaskEventKind: TypeAlias = Literal["gave_up", "blocked", "unblocked", "completed", "archived"]


class Delivery(Struct, frozen=True, kw_only=True):
    """The sending of a final chat reply. Hermes may retry one that `failed`, for hours."""

    ts: float
    id: str
    session_key: str = ""
    platform: str
    chat_id: str
    state: DeliveryState
    created_ts: float
    retries: int = 0
    error: str = ""
    session_id: str = ""  # looked up only for one that failed


class JobRun(Struct, frozen=True, kw_only=True):
    """One run of a cron job. It ends as `unknown` if its process died."""

    ts: float
    id: str
    job_id: str
    job_name: str = ""  # "" for a job that has been deleted
    script_only: bool | None = None  # no model takes part; None where that cannot be told
    state: JobRunState
    started_ts: float
    ended_ts: float | None = None
    error: str = ""
    exit_code: int | None = None  # of a script that failed
    delivery: JobDelivery | None = None  # of its output or its failure notice; from Hermes 0.21


class TaskRun(Struct, frozen=True, kw_only=True):
    """One run of a kanban card, in whole seconds. The profile that ran it gets the event."""

    ts: float
    board: str
    id: int
    task_id: str
    title: str = ""
    started_ts: float
    ended_ts: float | None = None
    outcome: str = ""  # Hermes' word, once it has ended
    failed: bool = False  # its worker crashed, timed out, went missing or could not be started
    error: str = ""
    exit_code: int | None = None
    session_id: str = ""  # the worker's, if it reported


class TaskEvent(Struct, frozen=True, kw_only=True):
    """What became of a card. Boards belong to the default profile, which gets the event."""

    ts: float
    board: str
    id: int
    task_id: str
    title: str = ""
    assignee: str = ""
    kind: TaskEventKind
    reason: str = ""


class ModelUsage(Struct, frozen=True, kw_only=True):
    """A session's running totals. Each replaces the last one with the same `key`."""

    ts: float  # of the last call
    session_id: str
    key: str  # tells a session's rows apart
    model: str
    provider: str = ""
    task: str = ""  # "" for the conversation itself, else the kind of side call
    first_ts: float
    calls: int = 0
    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None where Hermes does not know it


Fact: TypeAlias = Delivery | JobRun | TaskRun | TaskEvent | ModelUsage
