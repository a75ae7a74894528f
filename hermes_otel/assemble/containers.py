"""Work around and beside turns: messages, cron runs, tasks, GUI connections, compressions."""

from collections.abc import Callable, Iterator

from msgspec import structs

from hermes_otel.assemble import grace
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.ids import own_span_id, span_id, work_key
from hermes_otel.assemble.join import content
from hermes_otel.assemble.times import to_millisecond
from hermes_otel.assemble.work import Container
from hermes_otel.model import attributes as names
from hermes_otel.model.events import LogEvent
from hermes_otel.model.reasons import Reason
from hermes_otel.model.span import Attributes, Span, SpanKind, Status

ContainerHandlers = dict[str, Callable[[LogEvent], Container | None]]

_OF_THE_REPLY = (names.DELIVERY, names.RESPONSE_CHARS, names.ERROR_TYPE)


class Containers:
    def __init__(self, context: JoinContext, saved: list[Container]) -> None:
        self._context = context
        self.open = {container.key: container for container in saved}  # oldest first
        self.changed: dict[str, Container | None] = {}  # since last saved; None if finished

    def begin(
        self,
        event: LogEvent,
        kind: SpanKind,
        name: str,
        match: str,
        own: Attributes,
        *,
        job_id: str = "",
        peer: str = "",
        chat_id: str = "",
        session_id: str = "",
    ) -> Container:
        """The span's id derives from the line's stamp and the last four, as Hermes wrote them."""
        key = work_key(self._context.id_scope, kind, event.stamp, job_id, peer, chat_id, session_id)
        return self._add(key, kind, name, event.ts, match, own)

    def begin_recorded(
        self, kind: SpanKind, name: str, record: str, ts: float, match: str, own: Attributes
    ) -> Container:
        """For a run that has a row of its own in one of Hermes' tables."""
        key = work_key(self._context.id_scope, f"recorded {kind}", record, repr(ts))
        container = self._add(key, kind, name, ts, match, own)
        container.record, container.logged = record, False
        return container

    def by_record(self, kind: SpanKind, record: str) -> Container | None:
        return next((one for one in self.of_kind(kind) if one.record == record), None)

    def _add(
        self, key: str, kind: SpanKind, name: str, ts: float, match: str, own: Attributes
    ) -> Container:
        while key in self.open:
            key = work_key(self._context.id_scope, kind, key)
        container = Container(
            key=key,
            kind=kind,
            name=name,
            start=ts,
            last=ts,
            match=match,
            attributes=own,
        )
        self.open[key] = self.touch(container)
        return container

    def of_kind(self, kind: SpanKind) -> Iterator[Container]:
        return (container for container in self.open.values() if container.kind == kind)

    def touch(self, container: Container) -> Container:
        self.changed[container.key] = container
        return container

    def end(self, container: Container, ts: float, wait: float, status: Status = "ok") -> Container:
        container.last, container.due, container.measured = max(container.last, ts), ts + wait, True
        if container.status != "error":
            container.status = status
        return self.touch(container)

    def fail(
        self, container: Container, ts: float, wait: float, reason: Reason, error: str
    ) -> Container:
        container.attributes.setdefault(names.ERROR_TYPE, reason)
        container.raw.errors.setdefault("own", error)
        return self.end(container, ts, wait, "error")

    def give_up(self, container: Container, ts: float) -> None:
        if container.due is None:
            self.touch(container).due = ts

    def remove(self, container: Container) -> None:
        del self.open[container.key]
        self.changed[container.key] = None


def due_time(container: Container) -> float:
    if container.due is not None:
        return container.due
    return container.last + (
        grace.CONNECTION_S if container.kind == "connection" else grace.SILENCE_S
    )


def container_span(container: Container, context: JoinContext) -> Span:
    own = {**context.attributes_at(container.start), **container.attributes}
    if container.session_id:
        own[names.CONVERSATION] = container.session_id
    span = Span(
        container.key,
        own_span_id(container.key),
        None,
        container.kind,
        container.name,
        container.session_id,
        context.profile,
        to_millisecond(container.start),
        to_millisecond(max(container.start, container.last)),
        "measured"
        if container.measured and container.start_known
        else "inferred"
        if container.last > container.start
        else "unknown",
        container.status,
        own,
    )
    if context.with_content:
        rows = container.raw.rows
        reply = rows[-1] if rows and rows[-1].role == "assistant" else None
        asked = [row for row in rows if row.role == "user"]
        span.content = content.exchange(asked, reply, container.raw.errors.get("own"))
    return span


def queue_span(message: Span, until: float) -> Span:
    """The time that a message waited for its turn."""
    own = {name: value for name, value in message.attributes.items() if name not in _OF_THE_REPLY}
    return structs.replace(
        message,
        span_id=span_id(message.trace_id, "queue"),
        parent_id=message.span_id,
        kind="wait",
        name="wait queue",
        end_ts=to_millisecond(until),
        timing="measured",
        status="ok",
        attributes=own | {names.WAIT_REASON: "queue"},
        content=None,
    )
