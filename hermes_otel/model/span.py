"""A span: one piece of Hermes' work, with a place in a trace."""

from typing import Literal, TypeAlias

from msgspec import Struct

SCHEMA = 1

SpanKind: TypeAlias = Literal[
    "turn", "llm", "tool", "wait", "compression", "message", "cron", "task", "connection"
]
WaitReason: TypeAlias = Literal["approval", "queue", "backoff"]
Timing: TypeAlias = Literal["measured", "inferred", "unknown"]
Status: TypeAlias = Literal["ok", "error", "cancelled", "unfinished"]
Capture: TypeAlias = Literal["metadata", "content"]
Attributes: TypeAlias = dict[str, str | int | float | bool | list[str]]


class Span(Struct, gc=False):
    trace_id: str
    span_id: str
    parent_id: str | None
    kind: SpanKind
    name: str
    session_id: str | None
    profile: str
    start_ts: float
    end_ts: float
    timing: Timing
    status: Status
    attributes: Attributes
    # Conversation text, apart from the attributes so that `metadata` can leave it behind whole.
    # Keys are the content names in `model.attributes`; structured values are JSON text.
    content: dict[str, str] | None = None

    @property
    def duration_ms(self) -> float | None:
        """Times are whole milliseconds."""
        if self.timing == "unknown":
            return None
        return float(round((self.end_ts - self.start_ts) * 1000))

    def count(self, attribute: str) -> int:
        """The value of an attribute that counts something, such as tokens; 0 if it is absent."""
        value = self.attributes.get(attribute)
        return value if isinstance(value, int) else 0

    def public(self) -> dict[str, object]:
        """The documented JSON form."""
        return {
            "schema": SCHEMA,
            "trace_id": self.trace_id,
            "span_id": self.span_id,
            "parent_id": self.parent_id,
            "kind": self.kind,
            "name": self.name,
            "session_id": self.session_id,
            "profile": self.profile,
            "start_ts": self.start_ts,
            "end_ts": self.end_ts,
            "duration_ms": self.duration_ms,
            "timing": self.timing,
            "status": self.status,
            "attributes": {**self.attributes, **self.content} if self.content else self.attributes,
        }
