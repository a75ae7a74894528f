"""A kanban card was given up, or its workers keep failing."""

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_span, text_of
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.model.attributes import TASK_ID
from hermes_otel.model.facts import Fact, TaskEvent
from hermes_otel.model.moment import Moment
from hermes_otel.model.status import HomeStatus, Task
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="task_failed",
    severity="alert",
    layer="harness",
    next_step="Read `hermes kanban log ID`, fix the cause, then run `hermes kanban unblock ID`.",
    caused_by=("provider_failure", "iteration_limit", "context_lost"),
)
_FAILED_RUNS = 3  # Hermes gives up sooner, unless its limit was raised
_RETRY_S = 600


class State(SavedState):
    last_turns: dict[str, Location] = {}  # by card


class TaskFailed(Rule):
    """It lasts until the card is done or taken off the board. A retry that works is no failure."""

    name = "task_failed"
    kinds = (KIND,)
    depends_on = ("tasks", "task_events")
    state: State

    def on_turn(self, turn: Turn) -> None:
        if turn.origin == "task" and (card := text_of(turn.span, TASK_ID)):
            remember(self.state.last_turns, card, at_span(turn.span))

    def on_fact(self, fact: Fact) -> None:
        if not isinstance(fact, TaskEvent):
            return
        if fact.kind == "gave_up":
            where = self.state.last_turns.pop(fact.task_id, None) or Location("", 0.0)
            where.key, where.ts = f"{fact.board} {fact.id}", fact.ts
            evidence = "its workers failed, and it stays blocked until someone unblocks it"
            draft = _draft(fact.task_id, "was given up", evidence, fact.title, fact.reason)
            self.findings.begin(fact.task_id, draft, where)
        elif fact.kind in ("completed", "archived"):
            self.state.last_turns.pop(fact.task_id, None)
            self.findings.end(KIND, fact.task_id, fact.ts)

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        if status.queue is None:
            return
        cards = {card.id: card for card in status.queue.tasks}
        for name in self.findings.names(KIND):
            if name not in cards:
                self.findings.end(KIND, name, moment.now)
        for card in cards.values():
            if _is_failing(card, moment.now) and not self.findings.has(KIND, card.id):
                evidence = f"runs that failed in a row: {card.failures}"
                draft = _draft(card.id, "has lost its worker", evidence, card.title, card.error)
                draft.severity = "suspect"
                where = Location(f"{card.board} {card.id} {card.runs}", card.since_ts)
                self.findings.begin(card.id, draft, where)


def _is_failing(card: Task, now: float) -> bool:
    if card.state not in ("ready", "running"):  # a worker got far enough to ask or to hand over
        return False
    not_retried = card.state == "ready" and now - card.since_ts > _RETRY_S
    return card.failures >= (1 if not_retried else _FAILED_RUNS)


def _draft(card: str, what: str, evidence: str, title: str, error: str) -> Draft:
    return Draft(
        KIND,
        f"The kanban card {card} {what}.",
        [evidence],
        next_step=KIND.next_step.replace("ID", card),
        quotes=[title and f"title: {title}", error and f"error: {error}"],
        subject=card,
    )
