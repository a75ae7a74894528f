"""Emit the spans of finished work, each once."""

from msgspec import Struct

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import Containers, container_span, due_time, queue_span
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.delegation import Delegations
from hermes_otel.assemble.ids import own_span_id
from hermes_otel.assemble.join.calls import DraftSpan
from hermes_otel.assemble.join.joined import JoinedTurn
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.rows import remember_finished
from hermes_otel.assemble.times import NEVER
from hermes_otel.assemble.work import Container, Conversation, TurnWork
from hermes_otel.model import attributes as names
from hermes_otel.model.anomalies import ErrorBoundary, warn_and_count
from hermes_otel.model.span import Span
from hermes_otel.model.turn import Turn


class Output(Struct):
    """Whoever reads these empties them."""

    spans: list[Span] = []
    finished: list[Turn | Span] = []  # turns, and the spans that are neither turns nor calls
    with_turns: bool = True  # False if nothing is going to judge them


class Finisher:
    def __init__(
        self,
        conversations: Conversations,
        containers: Containers,
        delegations: Delegations,
        context: JoinContext,
        output: Output,
    ) -> None:
        self._conversations, self._containers = conversations, containers
        self._delegations, self._context, self._output = delegations, context, output
        self._drained: dict[str, int] = {}  # turns with nothing more to give, at this size

    def may_have_ready(self, turn: TurnWork) -> bool:
        return self._drained.get(turn.key) != _size(turn)

    def release_ready(self, conversation: Conversation, turn: TurnWork, now: float) -> None:
        drafts = JoinedTurn(turn, self._context).drafts
        settled = [draft for draft in drafts if draft.settles_after <= now - grace.OTHER_SOURCE_S]
        for draft in list(_unsent(settled, turn)):
            turn.emitted.update(draft.positions)
            self._output.spans.append(draft.span)
            self._conversations.touch(conversation)
        if all(draft.settles_after == NEVER for draft in _unsent(drafts, turn)):
            self._drained[turn.key] = _size(turn)

    def finish_turn(self, conversation: Conversation, turn: TurnWork) -> None:
        with ErrorBoundary(self._context.counts, "joining a turn"):
            self._emit_turn(conversation, turn)
        self._drained.pop(turn.key, None)
        remember_finished(conversation, turn)
        self._conversations.remove(conversation, turn)
        if container := self._containers.open.get(turn.container):
            self._containers.touch(container).open_turns -= 1

    def finish_containers(self, now: float) -> list[float]:
        """Returns when each of the others is due."""
        waits = []
        excess = len(self._containers.open) - grace.MAX_OPEN_CONTAINERS
        for index, container in enumerate(list(self._containers.open.values())):
            due = due_time(container)
            if index < excess:
                problem = f"closed a {container.kind} span early: there is too much open work"
                warn_and_count(self._context.counts, "open_work_dropped", problem)
                due = -NEVER
            if due > now:
                waits.append(due)
            elif container.kind == "wait":  # a queued message that got no turn of its own
                self._containers.remove(container)
            elif not container.open_turns and (not container.turn or self.trace_of(container)):
                self._finish_container(container)
        return waits

    def trace_of(self, compression: Container) -> str | None:
        turn = self._turn_of(compression)
        return (turn.trace_id or None) if turn else compression.key

    def container_span(self, container: Container) -> Span:
        span = container_span(container, self._context)
        if turn := self._turn_of(container):
            span.trace_id, span.parent_id = turn.trace_id or turn.key, own_span_id(turn.key)
            span.session_id = span.attributes[names.CONVERSATION] = turn.session_id
            span.attributes |= turn.inherited
            if turn.platform:
                span.attributes[names.PLATFORM] = turn.platform
        return span

    def _emit_turn(self, conversation: Conversation, turn: TurnWork) -> None:
        if turn.logged and not turn.raw.rows:
            self._find_rows(conversation, turn)
        compressions = [one for one in self._containers.open.values() if one.turn == turn.key]
        joined = JoinedTurn(turn, self._context)
        span = joined.span()
        self._output.spans += [draft.span for draft in _unsent(joined.drafts, turn)]
        for compression in compressions:
            span.end_ts = max(span.end_ts, self._finish_container(compression).end_ts)
        self._output.spans.append(span)
        if self._output.with_turns:
            self._output.finished.append(joined.finished(span))
        self._delegations.remember(conversation, turn, joined)
        if container := self._containers.open.get(turn.container):
            self._report_to(container, turn, span)

    def _finish_container(self, container: Container) -> Span:
        span = self.container_span(container)
        self._containers.remove(container)
        if container.queued_until is not None:
            self._output.spans.append(queue_span(span, container.queued_until))
        self._output.spans.append(span)
        self._output.finished.append(span)
        return span

    def _turn_of(self, container: Container) -> TurnWork | None:
        conversation = self._conversations.find(container.match) if container.turn else None
        turns = conversation.turns if conversation else []
        return next((turn for turn in turns if turn.key == container.turn), None)

    def _find_rows(self, conversation: Conversation, turn: TurnWork) -> None:
        """A rewrite may have moved them further on in the database, or a transcript has them."""
        lookup = self._context.lookup
        if turn.attempts and lookup.saves_promptly and turn.origin != "background_review":
            rows = lookup.turn_saved_between(turn.session_id, turn.start, turn.last)
            if rows:
                turn.raw.rows, turn.fingerprint = rows, self._context.fingerprint(rows[0].text)
                return
        # A turn that was compressed halfway has a part in each session's transcript.
        sessions, rows = conversation.sessions, turn.raw.rows
        failed = turn.failure is not None
        for session_id in sessions[sessions.index(turn.session_id) :]:
            part = lookup.claim_transcript(
                session_id, turn.fingerprint, turn.history, failed=failed
            )
            known = {row.call_id for row in rows} - {""}
            for row in part[1:] if rows else part:
                if known.isdisjoint((row.call_id, *(call.id for call in row.calls))):
                    # The file was written after the turn, or says nothing of when.
                    row.ts, row.timed = turn.last, False
                    rows.append(row)
            if final_reply(rows):
                return

    def _report_to(self, container: Container, turn: TurnWork, span: Span) -> None:
        container.last = max(container.last, span.end_ts)
        if names.USER in turn.inherited:
            container.attributes[names.USER] = turn.inherited[names.USER]
        # Hermes reports a message as answered, and a job as completed, after a failed turn too.
        if span.status == "error":
            container.status = "error"
            container.attributes.setdefault(names.ERROR_TYPE, span.attributes[names.ERROR_TYPE])
        if self._context.with_content and turn.raw.rows:
            reply = final_reply(turn.raw.rows)
            prompts = [row for row in (*container.raw.rows, turn.raw.rows[0]) if row.role == "user"]
            container.raw.rows = [*prompts, reply] if reply else prompts


def _size(turn: TurnWork) -> int:
    return len(turn.raw.rows) + len(turn.lines) + len(turn.attempts) + len(turn.marks)


def _unsent(drafts: list[DraftSpan], turn: TurnWork) -> list[DraftSpan]:
    emitted = turn.emitted
    return [draft for draft in drafts if emitted.isdisjoint(draft.positions)] if emitted else drafts
