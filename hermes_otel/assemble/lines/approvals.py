"""The line that says a person has answered a request for approval. It names no session."""

from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.lines.messages import Messages
from hermes_otel.assemble.lines.turns import TurnHandlers
from hermes_otel.assemble.work import Approval, TurnWork
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines.tools import ApprovalAnswered
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.hermes.tools import MAY_ASK_APPROVAL


class ApprovalLines:
    def __init__(self, conversations: Conversations, messages: Messages) -> None:
        self._conversations, self._messages = conversations, messages
        self.handlers: TurnHandlers = on(self._answered, ApprovalAnswered)

    def _answered(self, event: ApprovalAnswered) -> TurnWork | None:
        """Each turn that could have asked gets a copy. A tool's result may say whose it was."""
        traces = {message.key for message in self._messages.by_session_key(event.key)}
        candidates = [
            (conversation, turn)
            for conversation, turn in self._conversations.open_turns()
            if _may_be_asking(turn) and (not traces or turn.trace_id in traces)
        ]
        for conversation, turn in candidates:
            turn.approvals.append(Approval(event.ts, certain=len(candidates) == 1))
            self._conversations.touch(conversation)
        return candidates[0][1] if len(candidates) == 1 else None


def _may_be_asking(turn: TurnWork) -> bool:
    through_gateway = turn.platform not in LOCAL_PLATFORMS or turn.origin == "subagent"
    if not (turn.running and through_gateway and turn.attempts) or turn.failures:
        return False
    request = next((row for row in reversed(turn.raw.rows) if row.role == "assistant"), None)
    return request is None or any(call.name in MAY_ASK_APPROVAL for call in request.calls)
