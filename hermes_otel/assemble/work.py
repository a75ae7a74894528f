"""Open work. Only `RawText` holds text. `saved_format` says what is kept across a restart."""

from typing import Literal

from msgspec import Struct, field

from hermes_otel.model.events import Row
from hermes_otel.model.reasons import Reason
from hermes_otel.model.span import Attributes, Kind, Status
from hermes_otel.model.turn import Origin


class RawText:
    """Unredacted text. Only the ids of its rows are saved, and they are read again on a restart."""

    __slots__ = ("errors", "rows")

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.errors: dict[str, str] = {}  # by position; from the log, so a restart loses them


class Attempt(Struct, omit_defaults=True, gc=False):
    """A model call, as logged."""

    start: float
    end: float
    model: str
    provider: str
    number: int = 1
    measured: bool = True
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int | None = None
    failure: Reason | None = None
    http_status: int | None = None
    discarded: bool = False  # the answer was empty, and Hermes threw it away
    fallback_from: str = ""


class ToolLine(Struct, omit_defaults=True, gc=False):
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


class TurnWork(Struct, omit_defaults=True, kw_only=True):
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

    # Its place in a trace. Nothing of it leaves before `trace_id` is known.
    trace_id: str = ""
    parent_id: str | None = None
    container: str = ""  # the key of the message or cron run that it serves
    floor: float = 0.0  # when its parent began
    inherited: Attributes = {}

    # What the log said.
    logged: bool = False
    headless: bool = False  # the log begins after its start
    attempts: list[Attempt] = []
    lines: list[ToolLine] = []
    marks: list[str] = []
    call_number: int = 0  # of its latest answer
    resume: float = 0.0  # when the next attempt can have begun, after a failed one
    failures: int = 0  # attempts that failed since the last answer
    fallback_from: str = ""

    # How it closed.
    closed_at: float | None = None
    closed_by: str = ""  # the kind of the line, or why it was given up
    end_reason: str = ""
    reply_chars: int | None = None
    failure: Reason | None = None

    emitted: set[str] = set()  # positions of the spans that have left
    raw: RawText = field(default_factory=RawText)

    @property
    def running(self) -> bool:
        """Whether more of its lines can come."""
        return self.logged and self.closed_at is None

    def close(self, ts: float, why: str) -> None:
        if self.closed_at is None:
            self.closed_at, self.closed_by = ts, why

    def last_call_end(self) -> float:
        """The time of its last call. Unlike `last`, it does not depend on when rows were read."""
        spoke = self.attempts[-1].end if self.attempts else self.start
        own = next((line.end for line in reversed(self.lines) if line.ours != "unlikely"), spoke)
        return max(spoke, own)


class Container(Struct, omit_defaults=True, kw_only=True):
    """A gateway message, a cron run, a GUI connection or a compression."""

    key: str
    kind: Kind
    name: str
    start: float
    last: float
    match: str = ""  # what its later lines are known by; hashed where that is private
    fingerprint: str = ""
    session_id: str | None = None
    attributes: Attributes = {}
    status: Status = "unfinished"
    measured: bool = False
    injected: bool = False  # a message from Hermes itself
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


class Conversation(Struct, omit_defaults=True, kw_only=True):
    """The sessions that compression has chained together."""

    sessions: list[str]
    last: float = 0.0
    turns: list[TurnWork] = []  # open ones, oldest first
    delegations: list[Delegation] = []
    # Recent finished turns: the prompt's fingerprint, and the stamps that its row may bear.
    prompts: list[tuple[str, float, float]] = []
    finished_from: float = 0.0
    finished_until: float = 0.0
    began_in: list[str] = []  # the last two sessions in which a turn began
    skipping: bool = False  # the rows now arriving belong to a turn that has left
    message: str = ""  # the key of the message that its latest turn served
