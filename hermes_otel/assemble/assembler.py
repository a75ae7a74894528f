"""Takes one profile's events in time order, and gives each span once it is final."""

from collections.abc import Iterable
from operator import itemgetter

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.deadlines import Deadlines, due_time
from hermes_otel.assemble.delegation import Delegations
from hermes_otel.assemble.finishing import Finisher, Output
from hermes_otel.assemble.ids import own_span_id
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.lines.approvals import ApprovalLines
from hermes_otel.assemble.lines.compressions import Compressions
from hermes_otel.assemble.lines.connections import Connections
from hermes_otel.assemble.lines.deliveries import Deliveries
from hermes_otel.assemble.lines.endings import ENDS_ITS_TURNS, close_turns_of, cut_gateway_work
from hermes_otel.assemble.lines.jobs import Jobs
from hermes_otel.assemble.lines.messages import Messages
from hermes_otel.assemble.lines.model_calls import ModelLines
from hermes_otel.assemble.lines.tools import ToolLines
from hermes_otel.assemble.lines.turns import TurnLines
from hermes_otel.assemble.open_work import OpenWork, open_work
from hermes_otel.assemble.placing import Placer
from hermes_otel.assemble.rows import TurnRows
from hermes_otel.assemble.tasks import Tasks
from hermes_otel.assemble.times import NEVER
from hermes_otel.assemble.trimming import bytes_of, trim_oldest
from hermes_otel.assemble.work import Container, Conversation, TurnWork
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.endings import SESSION_COMPRESSED
from hermes_otel.hermes.lines.gateway import GatewayDrainTimeout, GatewayStarting
from hermes_otel.hermes.lines.turns import SteerDelivered, TurnStart
from hermes_otel.model.anomalies import warn_and_count
from hermes_otel.model.events import LogEvent, Row
from hermes_otel.model.facts import Delivery, Fact, JobRun, TaskRun
from hermes_otel.model.moment import Place

_TURNS_COMPARED = 100


class Assembler:
    def __init__(
        self,
        context: JoinContext,
        conversations: Iterable[Conversation] = (),
        containers: Iterable[Container] = (),
    ) -> None:
        self._context = context
        self.conversations = Conversations(context, list(conversations))
        self.containers = Containers(context, list(containers))
        self.output = Output()
        self.due = -NEVER  # `advance` has nothing to do before this time
        self.unreadable_keys: list[str] = []  # of saved work, until they have been deleted
        self._heard = self.conversations.last_seen()  # the time of the latest line or row
        self._unweighed_bytes = grace.MAX_OPEN_BYTES  # so that restored work is weighed at once
        self._lines = TurnLines(self.conversations, context)
        self._rows = TurnRows(self.conversations, context)
        messages, jobs = Messages(self.containers, context), Jobs(self.containers)
        self._messages, self._jobs, self._tasks = messages, jobs, Tasks(self.containers)
        self._deliveries = Deliveries(self.containers, messages, context)
        delegations = Delegations(self.conversations, context)
        self._placer = Placer(self.containers, messages, jobs, self._tasks, delegations, context)
        self._finisher = Finisher(
            self.conversations, self.containers, delegations, context, self.output
        )
        self._deadlines = Deadlines(self.conversations, self._placer, self._finisher, context)
        self._turn_handlers = {
            **self._lines.handlers,
            **ModelLines(self._lines).handlers,
            **ToolLines(self._lines, self.conversations, context).handlers,
            **ApprovalLines(self.conversations, messages).handlers,
            **on(self._steered, SteerDelivered),
        }
        self._container_handlers = {
            **messages.handlers,
            **self._deliveries.handlers,
            **jobs.handlers,
            **Connections(self.containers, context).handlers,
            **Compressions(self.containers, self.conversations, self._lines).handlers,
        }

    def line(self, event: LogEvent) -> TurnWork | Container | None:
        """Returns the work that the line belongs to, if that can be told."""
        kind, self._heard = event.kind, event.ts
        if handle := self._turn_handlers.get(kind):
            turn = handle(event)
            if turn is not None and turn.closed_at is None:
                if len(turn.lines) + len(turn.attempts) < grace.MAX_TURN_EVENTS:
                    if event.ts + grace.SILENCE_S < self.due:
                        self.due = event.ts + grace.SILENCE_S
                    return turn
                self._drop_for_size(turn)
            work: TurnWork | Container | None = turn
        elif isinstance(event, TurnStart):
            work = self._start(event)
        elif handle_container := self._container_handlers.get(kind):
            work = handle_container(event)
            if work is not None and kind in ENDS_ITS_TURNS:
                close_turns_of(self.conversations, work, event.ts, kind)
        elif isinstance(event, (GatewayStarting, GatewayDrainTimeout)):
            work = None
            cut_gateway_work(self.conversations, self.containers, self._context, event)
        else:
            return self._lines.mark(event)
        self.advance(event.ts)
        return work

    def row(self, row: Row) -> None:
        turn, self._heard = self._rows.add(row), row.ts
        self._unweighed_bytes += bytes_of(row)
        if self._unweighed_bytes > grace.MAX_OPEN_BYTES // 16:
            self._keep_within_budget(row.ts)
        if turn is not None and not turn.logged and len(turn.raw.rows) == 1:
            self._placer.at_prompt(turn, self.conversations.of(turn.session_id), row)
        if turn is not None and turn.container and len(turn.raw.rows) <= 2:
            self._placer.add_identities(turn)  # its session may not have been saved at its start
        if turn is None or (turn.running and row.finish_reason != "length" and not row.by_hermes):
            return
        if len(turn.raw.rows) >= grace.MAX_TURN_EVENTS:
            self._drop_for_size(turn)
        self.due = min(self.due, -NEVER if row.role == "user" else due_time(turn))

    def fact(self, fact: Fact) -> None:
        """A row of one of Hermes' other tables."""
        if isinstance(fact, Delivery):
            self._deliveries.recorded(fact)
        elif isinstance(fact, JobRun):
            self._jobs.recorded(fact, late=fact.ts < self._heard - grace.DELIVERY_S)
        elif isinstance(fact, TaskRun):
            if (run := self._tasks.recorded(fact)) and fact.failed:
                close_turns_of(self.conversations, run, fact.ts, "process_gone")
        else:
            return
        self.advance(fact.ts)

    def transcript(self, session_id: str, rows: list[Row]) -> None:
        """Rows from a file. No log line will come for them, and no more rows."""
        conversation = self.conversations.of(session_id)
        turns: list[TurnWork] = []
        for row in rows:
            self._rows.add(row)
            # Each prompt is compared with all open turns, and a file can hold thousands.
            if len(conversation.turns) > _TURNS_COMPARED and not conversation.turns[0].logged:
                turns.append(conversation.turns.pop(0))
        info = self._context.lookup.session(session_id)
        turns += [turn for turn in conversation.turns if not turn.logged]
        if turns and not final_reply(turns[-1].raw.rows):
            if info and info.end_reason == SESSION_COMPRESSED:
                turns.pop()  # it goes on in the next session
            elif not (info and info.ended_ts):
                turns[-1].close(turns[-1].last, "input_end")
        for turn in turns:
            untimed_follow_up = turn.closed_by == "next_turn" and not turn.raw.rows[-1].timed
            if turn.closed_by not in ("input_end", "interruption") and not untimed_follow_up:
                turn.closed_at, turn.closed_by = turn.last, "transcript_end"
            self._placer.place(turn, now=True)
            self._finisher.finish_turn(conversation, turn)

    def has_open_turn(self, session_id: str) -> bool:
        conversation = self.conversations.find(session_id)
        return conversation is not None and any(turn.logged for turn in conversation.turns)

    def reach(self, ts: float) -> None:
        """The next event of the input is at this time, which is past `due`."""
        if ts - self._heard >= grace.SLEEP_S:
            self._deadlines.allow_for_sleep(ts, certain=False)
        self.advance(ts)

    def woke(self, ts: float) -> None:
        """The machine has slept until this time."""
        self._deadlines.allow_for_sleep(ts, certain=True)

    def check_leases(self, now: float) -> None:
        """Only once all has been read: a lease tells of the present."""
        if self._deadlines.close_by_lease(now):
            self.advance(now)

    def advance(self, now: float) -> None:
        """Finish whatever has waited long enough by `now`."""
        if len(self.conversations.active) > grace.MAX_OPEN_CONVERSATIONS:
            turns = (turn for _, turn in self.conversations.open_turns())
            self._drop_for_size(min(turns, key=lambda turn: turn.last))
        waits = self._deadlines.finish_due(now)
        if self.containers.open:
            waits += self._finisher.finish_containers(now)
        # Work that is overdue is waiting for other work, whose end will bring us back here.
        self.due = min([wait for wait in waits if wait > now], default=now + grace.SILENCE_S)

    def release_ready(self, now: float) -> None:
        """Emit the calls of running turns that nothing can change any more."""
        for conversation, turn in self.conversations.open_turns():
            if self._finisher.may_have_ready(turn) and self._placer.place(turn):
                self._finisher.release_ready(conversation, turn, now)

    def finish_all(self) -> None:
        """The input has ended. What is still open is emitted as it stands."""
        for _, turn in self.conversations.open_turns():
            turn.close(turn.last, "input_end")
        for container in self.containers.open.values():
            self.containers.give_up(container, container.last)
        self.advance(NEVER)

    def place_of(self, work: TurnWork | Container) -> Place:
        if isinstance(work, Container):
            trace_id = work.key if not work.turn else self._finisher.trace_of(work)
        elif work.trace_id or work.origin == "background_review" or self._placer.place(work):
            trace_id = work.trace_id or work.key
        else:
            return Place(work.session_id, None, None)
        return Place(work.session_id, trace_id, own_span_id(work.key) if trace_id else None)

    def give_back_budget(self) -> None:
        """Its turns are over, or it is no longer used."""
        self._context.open_bytes.pop(self._context, None)

    def open_work(self) -> OpenWork:
        return open_work(self.conversations, self.containers, self._finisher, self._context)

    def _start(self, event: TurnStart) -> TurnWork:
        turn = self._lines.start(event)
        self._placer.at_start(turn, self.conversations.of(turn.session_id), event)
        return turn

    def _steered(self, event: SteerDelivered) -> TurnWork | None:
        if turn := self._lines.mark(event):
            self._messages.steered(turn)
        return turn

    def _keep_within_budget(self, now: float) -> None:
        """Trims to half of the budget, so that it is seldom needed."""
        sized = [
            (sum(map(bytes_of, turn.raw.rows)), conversation, turn)
            for conversation, turn in self.conversations.open_turns()
        ]
        sized.sort(key=itemgetter(0), reverse=True)
        held, shared = sum(size for size, *_ in sized), self._context.open_bytes
        shared.pop(self._context, None)
        left = max(grace.SHARED_OPEN_BYTES - sum(shared.values()), grace.LEAST_OPEN_BYTES)
        budget = min(left, grace.MAX_OPEN_BYTES)
        if over := held > budget:
            self.release_ready(now)
        for _, conversation, turn in sized if over else ():
            if freed := trim_oldest(turn.raw, held - budget // 2):
                held -= freed
                self.conversations.touch(conversation)
                problem = f"shortened old messages of a very long turn of session {turn.session_id}"
                warn_and_count(self._context.counts, "open_text_trimmed", problem)
        if over and held > grace.MAX_OPEN_BYTES * 0.9:
            self._drop_for_size(sized[0][2])
        shared[self._context], self._unweighed_bytes = held, 0

    def _drop_for_size(self, turn: TurnWork) -> None:
        turn.close(turn.last, "input_end")
        self.due = -NEVER
        problem = f"closed a turn of session {turn.session_id} early: there is too much open work"
        warn_and_count(self._context.counts, "open_work_dropped", problem)
