"""Assembled work with its raw text, as detectors see it. It lives in memory only."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from hermes_otel.model.reasons import Reason
from hermes_otel.model.span import Span, Status

# Whose turn it is. "notification": Hermes wrote the prompt, as when a background process ends.
Origin: TypeAlias = Literal["user", "cron", "task", "subagent", "background_review", "notification"]
WaitingFor: TypeAlias = Literal["model", "tool", "subagent", "backoff", "compression", "user"]


class ToolUse(Struct, gc=False):
    """A tool call and how it went."""

    name: str
    arguments: str | None  # JSON text; None where only a log line is known
    result: str | None  # whole, or the log's 200-character preview of a failure, or None
    status: Status
    reason: Reason | None = None
    exit_code: int | None = None
    span_id: str | None = None  # None for a call from outside the turn at hand
    ts: float = 0.0
    stubbed: bool = False  # compression replaced the result with a stub, which proves nothing


class Reply(Struct, gc=False):
    """One saved message of the model. Rows that Hermes wrote in its name are left out."""

    text: str
    reasoning: str
    finish_reason: str
    made_calls: bool


class Turn(Struct, gc=False):
    """A turn that has ended, or that never will."""

    span: Span
    origin: Origin
    prompt: str | None  # None where no transcript survives; `replies` is then empty too
    replies: list[Reply]  # in order; the last is what the user saw, unless it made calls
    tools: list[ToolUse]  # in the order asked for
    model_calls: list[Span]  # every attempt, failed ones too
    logged: bool  # whether the log saw the turn
    marks: list[str]  # catalogue kinds of the other log lines that fell in this turn, in order
    # Why an unfinished turn was given up: "next_turn", "silence", or "restart": its process went.
    abandoned_by: str | None
    # Tool calls of this conversation's earlier turns and of its subagents, oldest first.
    # They are read from the home on demand, so ask only when this turn's own do not settle it.
    other_tools: Callable[[], Sequence[ToolUse]]
    # What the user said earlier in this session, oldest first. Also read on demand.
    earlier_prompts: Callable[[], Sequence[str]] = tuple
    # Someone stopped it, or the user's next message cut it short: no reply is owed.
    interrupted: bool = False
    steers: Sequence[str] = ()  # what the user added while it ran

    @property
    def requested(self) -> bool:
        """Whether a person, a job, a task or a parent agent asked for it, rather than Hermes."""
        return self.origin not in ("background_review", "notification")


class OpenTurn(Struct, gc=False):
    """A turn that is under way."""

    span: Span  # status "unfinished"; `end_ts` is its last sign of life, a subagent's included
    origin: Origin
    logged: bool
    # The tools it waits for; empty if it waits for the model; None where the sources cannot tell.
    running_tools: list[str] | None
    waiting_for: WaitingFor | None = None  # None where the sources cannot tell
