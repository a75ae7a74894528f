"""Compressions of a conversation's context: within a turn, or by themselves between turns."""

from hermes_otel.assemble.containers import ContainerHandlers, Containers
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.lines.turns import TurnLines
from hermes_otel.assemble.work import Container
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import compression as logged
from hermes_otel.model import attributes as names
from hermes_otel.model.events import LogEvent
from hermes_otel.model.span import Attributes


class Compressions:
    def __init__(
        self, containers: Containers, conversations: Conversations, lines: TurnLines
    ) -> None:
        self._containers, self._conversations, self._lines = containers, conversations, lines
        self.handlers: ContainerHandlers = {
            **on(self._started, logged.CompressionStart),
            **on(self._done, logged.CompressionDone),
            **on(self._dropped, logged.CompressionDropped),
            **on(self._failed, logged.CompressionUnsaved, logged.SummaryFailed),
        }

    def _started(self, event: logged.CompressionStart) -> Container:
        session_id = event.session
        own: Attributes = {names.MESSAGES_BEFORE: event.messages}
        if event.tokens is not None:
            own[names.TOKENS_BEFORE] = event.tokens
        for earlier in self._under_way(session_id):
            self._containers.give_up(earlier, event.ts)
        compression = self._containers.begin(
            event, "compression", "compress_context", session_id, own, session_id=session_id
        )
        compression.session_id = session_id
        if turn := self._lines.running(session_id):
            compression.turn, turn.last = turn.key, max(turn.last, event.ts)
            turn.marks.append(event.kind)
        return compression

    def _done(self, event: logged.CompressionDone) -> Container | None:
        # The line has the new session's id, if there is one. Its tag is the old id, or the new.
        compression = self._of(event.session, event.tag) or next(
            (
                one
                for one in self._under_way(None)
                if one.attributes[names.MESSAGES_BEFORE] == event.before
            ),
            None,
        )
        if compression is None:
            return None
        self._conversations.add_session(self._conversations.of(compression.match), event.session)
        compression.attributes[names.MESSAGES_AFTER] = event.after
        if event.tokens is not None:
            compression.attributes[names.TOKENS_AFTER] = event.tokens
        if event.session != compression.match:
            compression.attributes[names.NEXT_SESSION] = event.session
        self._note(compression, event)
        return self._containers.end(compression, event.ts, 0)

    def _dropped(self, event: logged.CompressionDropped) -> Container | None:
        compression = self._of(event.session, event.tag)
        if compression is None:
            return None
        self._note(compression, event)
        if isinstance(event, logged.CompressionSkipped):
            return self._containers.end(compression, event.ts, 0, "cancelled")
        return self._containers.fail(compression, event.ts, 0, "compression_failed", event.message)

    def _failed(self, event: LogEvent) -> Container | None:
        """Hermes carries on, and still logs the compression as done."""
        under_way = self._under_way(None)
        compression = self._of(event.tag) or (under_way[0] if len(under_way) == 1 else None)
        if compression is None:
            self._lines.mark(event)
            return None
        self._note(compression, event)
        compression.status, compression.last = "error", event.ts
        compression.attributes[names.ERROR_TYPE] = "compression_failed"
        compression.raw.errors.setdefault("own", event.message)
        return self._containers.touch(compression)

    def _note(self, compression: Container, event: LogEvent) -> None:
        if turn := self._lines.running(compression.match):
            turn.last = max(turn.last, event.ts)
            turn.marks.append(event.kind)

    def _of(self, *session_ids: str) -> Container | None:
        for session_id in session_ids:
            if session_id and (found := self._under_way(session_id)):
                return found[0]
        return None

    def _under_way(self, session_id: str | None) -> list[Container]:
        conversation = self._conversations.find(session_id) if session_id else None
        sessions = conversation.sessions if conversation else [session_id]
        return [
            one
            for one in self._containers.of_kind("compression")
            if one.due is None and (session_id is None or one.match in sessions)
        ]
