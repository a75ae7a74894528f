"""Open work. Only `RawText` holds text. `saved_format` says what is kept across a restart."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hermes_otel.assemble.grace import SILENCE_S
from hermes_otel.model.events import Row
from hermes_otel.model.reasons import Reason
from hermes_otel.model.span import Attributes, SpanKind, Status
from hermes_otel.model.turn import Origin

# Why a turn was closed although its end was never seen.
GIVEN_UP = ("next_turn", "restart", "silence", "process_gone")


class RawText:
    """Unredacted text. Only the ids of its rows are saved, and they are read again on a restart."""

    __slots__ = ("errors", "rows", "saved_ids", "trimmed")

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.errors: dict[str, str] = {}  # by position; from the log, so a restart loses them
        self.trimmed = 0  # so many of the first rows have been through `trimming`
        self.saved_ids: list[int] = []  # after a restart, until the rows have been read again


class Attempt(Struct, gc=False):
    """A model call, as logged."""

    start: float
    end: float
    model: str
    provider: str
    number: int = 1
    measured: bool = True
    input_tokens: int | None = None  # None where the provider reports no usage
    output_tokens: int | None = None
    cached_tokens: int | None = None
    failure: Reason | None = None
    http_status: int | None = None
    discarded: bool = False  # Hermes threw the answer away, as it does an empty one
    fallback_from: str = ""


class ToolLine(Struct, gc=False):
    """A tool call, as logged."""

    name: str
    end: float
    seconds: float
    chars: int | None = None  # of a good result
    digest: str = ""  # of the opening of a bad one
    status: Status = "ok"
    reason: Reason | None = None
    exit_code: int | None = None
    parallel: bool = False
    # A parallel call's line names no session, so each turn that could have made it gets a copy.
    # This is what the log alone says about whether it is this turn's.
    ours: Literal["surely", "likely", "unlikely"] = "surely"
    confirmed: bool = False  # its second line, which has the session, has been seen

    @property
    def start(self) -> float:
        return self.end - self.seconds


class BackoffWait(Struct, gc=False):
    """A wait before the next attempt, as announced. A stop can cut it short."""

    start: float
    end: float


class Approval(Struct, gc=False):
    """A person's answer to a request for approval."""

    ts: float
    certain: bool  # no other turn could have asked


class TurnWork(Struct, kw_only=True, gc=False):
    """All that has been read of a turn whose span is not yet final."""

    key: str
    session_id: str
    start: float
    last: float  # its latest sign of life
    origin: Origin = "user"
    platform: str = ""
    model: str = ""
    provider: str = ""
    fingerprint: str = ""  # of the prompt
    history: int = 0  # messages before it
    parent_session: str = ""  # where the turn that it serves, or carries on from, began

    # Its place in a trace. Nothing of it is emitted before `trace_id` is known.
    trace_id: str = ""
    parent_id: str | None = None
    container: str = ""  # the key of the message, cron run or task that it serves
    parent_start: float = 0.0
    inherited: Attributes = {}

    # What the log said.
    logged: bool = False
    start_unseen: bool = False  # the log begins after its start
    attempts: list[Attempt] = []
    lines: list[ToolLine] = []
    backoffs: list[BackoffWait] = []
    approvals: list[Approval] = []
    marks: list[str] = []  # the kinds of its other lines
    call_number: int = 0  # of its latest answer
    next_attempt_ts: float = 0.0  # the earliest that a retry can have begun
    failures: int = 0  # attempts that failed since the last answer
    fallback_from: str = ""
    fallback_model: str = ""
    fallback_provider: str = ""

    # How it closed.
    alive_until: float = 0.0  # silence does not close it before this time
    closed_at: float | None = None
    closed_by: str = ""  # the kind of the line, or why it was given up
    end_reason: str = ""
    reply_chars: int | None = None
    failure: Reason | None = None

    emitted: set[str] = set()  # positions of the spans that have been emitted
    raw: RawText = field(default_factory=RawText)

    @property
    def running(self) -> bool:
        """Whether more of its lines can come."""
        return self.logged and self.closed_at is None

    @property
    def current_model(self) -> str:
        return self.fallback_model or self.model

    @property
    def current_provider(self) -> str:
        return self.fallback_provider or self.provider

    def close(self, ts: float, why: str) -> None:
        if self.closed_at is None:
            overdue = why in GIVEN_UP and self.alive_until and ts - self.last >= SILENCE_S
            self.closed_at, self.closed_by = ts, "silence" if overdue else why

    def last_call_end(self) -> float:
        """Unlike `last`, this does not depend on when rows were read."""
        model = self.attempts[-1].end if self.attempts else self.start
        own = next((line.end for line in reversed(self.lines) if line.ours != "unlikely"), model)
        return max(model, own)


class Container(Struct, kw_only=True, gc=False):
    """A gateway message, a cron run, a task's run, a GUI connection or a compression."""

    key: str
    kind: SpanKind
    name: str
    start: float
    last: float
    match: str = ""  # what its later lines are known by; hashed where that is private
    record: str = ""  # the id of Hermes' own record of this run, if there is one
    logged: bool = True  # False where only that record tells of it
    fingerprint: str = ""
    session_id: str | None = None
    attributes: Attributes = {}
    status: Status = "unfinished"
    measured: bool = False  # its end was seen
    start_known: bool = True
    queued_until: float | None = None  # of a message that waited, from its start
    injected: bool = False  # a message from Hermes itself
    followed: bool = False  # a queued message took over, so it gets no `response ready`
    due: float | None = None  # set by its closing line
    turn: str = ""  # of a compression: the key of the turn that it is part of
    turns: int = 0  # how many it has had
    open_turns: int = 0
    raw: RawText = field(default_factory=RawText)


class Delegation(Struct, gc=False):
    """A `delegate_task` call: a parent for the subagents that began between two times."""

    trace_id: str
    span_id: str
    start: float
    earliest: float
    latest: float | None
    goals: list[str]  # fingerprints
    inherited: Attributes
    session_id: str = ""


class Conversation(Struct, kw_only=True, gc=False):
    """The sessions that compression has chained together."""

    sessions: Annotated[list[str], Meta(min_length=1)]
    last: float = 0.0
    turns: list[TurnWork] = []  # open ones, oldest first
    delegations: list[Delegation] = []
    # Recent finished turns: the prompt's fingerprint, and the stamps that its row may bear.
    prompts: list[tuple[str, float, float]] = []
    finished_from: float = 0.0
    finished_until: float = 0.0
    began_in: list[str] = []  # the last two sessions in which a turn began
    skipping: bool = False  # the rows now arriving belong to a turn that was emitted
    message: str = ""  # the key of the container that its latest turn served
