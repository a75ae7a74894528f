"""Give a turn its trace and its parent: a message, a run, a `delegate_task` call, or none."""

from hermes_otel.assemble.containers import Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.delegation import Delegations
from hermes_otel.assemble.ids import own_span_id
from hermes_otel.assemble.lines.jobs import Jobs
from hermes_otel.assemble.lines.messages import Messages
from hermes_otel.assemble.tasks import Tasks
from hermes_otel.assemble.work import Container, Conversation, TurnWork
from hermes_otel.hermes.lines.turns import TurnStart
from hermes_otel.hermes.origins import job_of, task_of
from hermes_otel.hermes.previews import unquote
from hermes_otel.model import attributes as names
from hermes_otel.model.events import Row

_INHERITED = (names.JOB_ID, names.JOB_NAME, names.TASK_ID, names.CHAT)


class Placer:
    """Finds each turn's trace and parent."""

    def __init__(
        self,
        containers: Containers,
        messages: Messages,
        jobs: Jobs,
        tasks: Tasks,
        delegations: Delegations,
        context: JoinContext,
    ) -> None:
        self._containers, self._messages, self._jobs = containers, messages, jobs
        self._tasks, self._delegations, self._context = tasks, delegations, context

    def at_start(self, turn: TurnWork, conversation: Conversation, start: TurnStart) -> None:
        """Its message, cron run or task began before it, so is known at once."""
        if turn.origin in ("background_review", "subagent"):
            return
        container = self._run_of(turn, conversation, unquote(start.preview))
        if container is None and turn.origin not in ("cron", "task"):
            container = self._messages.served_by(turn, conversation, start)
        if container is not None:
            self._attach(turn, conversation, container)

    def at_prompt(self, turn: TurnWork, conversation: Conversation, prompt: Row) -> None:
        """For a turn that the log has not shown, but whose run Hermes may have recorded."""
        run = self._run_of(turn, conversation, prompt.text)
        if run is None or turn.origin == "background_review":
            return
        # A logged run has no turn yet if the line that starts one has changed its form.
        if not run.logged or (not run.turns and run.start <= prompt.ts):
            self._attach(turn, conversation, run)

    def _run_of(self, turn: TurnWork, conversation: Conversation, prompt: str) -> Container | None:
        if job_id := job_of(turn.session_id):
            return self._jobs.run_of(job_id, ended=False)
        if task_id := task_of(prompt):
            return self._tasks.run_of(task_id)
        earlier = self._containers.open.get(conversation.message)
        if earlier is None or earlier.kind != "task":
            return None
        turn.origin = "task"  # a worker that is told to go on
        return earlier

    def _attach(self, turn: TurnWork, conversation: Conversation, container: Container) -> None:
        if turn.container != container.key:  # its prompt may have come before its line
            container.turns += 1
            container.open_turns += 1
        turn.container = turn.trace_id = conversation.message = container.key
        turn.parent_id, turn.parent_start = own_span_id(container.key), container.start
        turn.inherited = {
            n: container.attributes[n] for n in _INHERITED if n in container.attributes
        }
        if container.injected and container.turns == 1:
            turn.origin = "notification"
        container.session_id = container.session_id or turn.session_id
        self._containers.touch(container)
        self.add_identities(turn)

    def place(self, turn: TurnWork, *, now: bool = False) -> bool:
        """Whether the turn has its place. `now`: it cannot wait, and is a root if need be."""
        if turn.trace_id:
            return True
        lookup = self._context.lookup
        info = lookup.session(turn.session_id)
        if info is None and lookup.rows_expected and not (now or turn.closed_at or turn.raw.rows):
            return False  # a session's row is saved a moment after its first line is logged
        parent_id = info.parent_id if info and info.relation == "subagent" else None
        if turn.history:  # a subagent starts with none; this is a branch that Hermes did not mark
            parent_id = None
        if turn.origin != "background_review" and (parent_id or turn.origin == "subagent"):
            turn.origin = "subagent"
            # Where the parent is not known, a second candidate may still turn up.
            wait = not now and self._delegations.may_yet_appear(turn, parent_id)
            parent = self._delegations.parent_of(turn, parent_id) if parent_id or not wait else None
            if parent is not None:
                turn.trace_id, turn.parent_id = parent.trace_id, parent.span_id
                turn.parent_start, turn.inherited = parent.start, parent.inherited
                turn.parent_session = parent.session_id
                return True
            if wait:
                return False
        turn.trace_id = turn.key
        if job_id := job_of(turn.session_id):
            turn.inherited = {names.JOB_ID: job_id}
        self.add_identities(turn)
        return True

    def add_identities(self, turn: TurnWork) -> None:
        if info := self._context.lookup.session(turn.session_id):
            turn.platform = turn.platform or info.platform
            turn.inherited = turn.inherited | self._context.identities(info.chat_id, info.user_id)
