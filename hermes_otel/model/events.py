"""What the parsers make of Hermes' files. Text in here is raw: it has not passed the gate."""

from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

Level: TypeAlias = Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
LEVELS: tuple[Level, ...] = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")


class LogEvent(Struct, gc=False):
    """One log record. Each kind of line in `hermes/lines/` is a subclass with its own fields."""

    kind: ClassVar[str] = ""  # the subclass's name in output; "" for a line that is not listed

    ts: float
    stamp: str  # as written; ids derive from this, never from `ts`
    level: str
    tag: str  # the session in the header, or ""; it can be stale
    logger: str
    message: str
    position: int  # where it starts in its file


class Call(Struct, gc=False):
    """A tool call as the model asked for it."""

    id: str
    name: str
    arguments: str  # JSON text, as far as the model wrote valid JSON


RowKind: TypeAlias = Literal[
    "ordinary",  # a person's message, a model's reply or a tool's result
    "steer",  # a person's message that joined a running turn
    # Hermes wrote the rest itself.
    "notification",  # opens a turn: a background process has ended, say
    "review",  # opens a background review
    "nudge",  # urges the model on in mid-turn
    "note",  # bookkeeping that needs no answer: a model switch, a sent attachment
    "summary",  # stands in for history that was compressed
    "stub",  # stands in for a tool's result that was compressed
    "filler",  # keeps the roles alternating
    "interruption",  # closes a turn that was stopped
    "failure",  # closes a turn that failed
]


class Row(Struct, gc=False):
    """One saved message, from the database or a transcript."""

    id: int  # orders the rows of one source
    session_id: str
    role: str
    ts: float  # when it was saved, which can be long after it happened
    text: str = ""
    calls: tuple[Call, ...] = ()
    call_id: str = ""
    tool_name: str = ""
    finish_reason: str = ""
    reasoning: str = ""
    timed: bool = True  # False where the source gives only the order, and `ts` is the file's
    reinserted: bool = False  # written again by a rewrite of the session's history
    kind: RowKind = "ordinary"
    uid: str = ""  # the same on every copy of a row; from Hermes 0.22
    error: str = ""  # of a failure: the provider's error, where Hermes kept it
    unread_chars: int = 0  # the middle of a huge text, which was never loaded
    whole_chars: int | None = None  # set once the row has been shortened to save memory

    @property
    def chars(self) -> int:
        """The length of the text that Hermes saved."""
        return len(self.text) + self.unread_chars if self.whole_chars is None else self.whole_chars

    @property
    def by_hermes(self) -> bool:
        return self.kind not in ("ordinary", "steer")

    @property
    def opens_turn(self) -> bool:
        return self.role == "user" and self.kind in ("ordinary", "notification", "review")


Relation: TypeAlias = Literal["subagent", "continuation", "branch"]


class SessionInfo(Struct, gc=False):
    """What Hermes records of a session as a whole."""

    id: str
    platform: str = ""
    model: str = ""
    provider: str = ""
    parent_id: str | None = None
    relation: Relation | None = None
    started_ts: float = 0.0
    ended_ts: float | None = None
    end_reason: str = ""
    chat_id: str = ""
    user_id: str = ""
    input_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # None where Hermes does not know it
