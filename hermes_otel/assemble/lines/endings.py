"""Lines that end a turn from outside: its message was answered, or its gateway restarted."""

from hermes_otel.assemble.containers import Containers
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.work import Container
from hermes_otel.hermes.lines.cron import CronCrashed, CronDone, CronFailed
from hermes_otel.hermes.lines.gateway import GatewayStarting
from hermes_otel.hermes.lines.messages import AgentIdle, FollowUpQueued, MessageError, MessageReady
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.model.events import LogEvent
from hermes_otel.model.reasons import Reason

# These lines say that the work around a turn has ended, and so the turn has.
ENDS_ITS_TURNS = frozenset(
    line.kind
    for line in (
        MessageReady,
        FollowUpQueued,
        MessageError,
        AgentIdle,
        CronDone,
        CronFailed,
        CronCrashed,
    )
)
_FAILURES: dict[str, Reason] = {AgentIdle.kind: "timeout", MessageError.kind: "agent_error"}


def close_turns_of(conversations: Conversations, container: Container, ts: float, why: str) -> None:
    for conversation, turn in conversations.open_turns():
        if turn.container == container.key and turn.closed_at is None:
            turn.close(ts, why)
            turn.failure = _FAILURES.get(why, turn.failure)
            conversations.touch(conversation)


def cut_gateway_work(
    conversations: Conversations, containers: Containers, context: JoinContext, event: LogEvent
) -> None:
    restart = isinstance(event, GatewayStarting)
    running = [pair for pair in conversations.open_turns() if pair[1].logged]
    cut = {turn.session_id for _, turn in running if turn.platform not in LOCAL_PLATFORMS}
    for conversation, turn in running:
        info = context.lookup.session(turn.session_id)
        if turn.session_id in cut or (
            info and info.relation == "subagent" and info.parent_id in cut
        ):
            if restart:
                turn.close(event.ts, "restart")
            else:
                turn.marks.append(event.kind)
            conversations.touch(conversation)
    for container in containers.open.values() if restart else ():
        if container.kind in ("message", "cron", "wait"):
            containers.give_up(container, event.ts)
