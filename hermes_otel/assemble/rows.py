"""The database's side of a turn: each row is added to the turn that it belongs to."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.ids import work_key
from hermes_otel.assemble.join.outcome import GIVEN_UP
from hermes_otel.assemble.times import LOOSELY_S, QUEUE_S
from hermes_otel.assemble.work import Attempt, Conversation, TurnWork
from hermes_otel.hermes.outcomes import http_status, provider_reason
from hermes_otel.hermes.wording import is_delivery, is_nudge, origin_of
from hermes_otel.model.events import Row

REMEMBERED_PROMPTS = 32


class TurnRows:
    def __init__(self, conversations: Conversations, context: JoinContext) -> None:
        self._conversations, self._context = conversations, context

    def add(self, row: Row) -> TurnWork | None:
        conversation = self._conversations.of(row.session_id)
        if row.role == "user" and not is_nudge(row):
            if is_delivery(row):
                return None
            turn = self._turn_for_prompt(conversation, row)
            conversation.skipping = turn is None
        else:
            turn = self._current_turn(conversation, row)
        if turn is not None:
            turn.raw.rows.append(row)
            if row.ts > turn.last:
                turn.last = row.ts
        return turn

    def _turn_for_prompt(self, conversation: Conversation, row: Row) -> TurnWork | None:
        """None for a prompt whose turn has left already."""
        fingerprint = self._context.fingerprint(row.text)
        turn = _awaiting_rows(conversation, row, fingerprint)
        # An old prompt that a rewrite put back can arrive in the middle of a later turn.
        doubtful = turn is None or (not row.reinserted and row.ts <= conversation.finished_until)
        if doubtful and _already_finished(conversation, row, fingerprint):
            return None
        for other in conversation.turns:
            if other is not turn and other.raw.rows and not other.logged:
                other.close(row.ts, "next_turn")
        turn = turn or self._begin(conversation, row)
        turn.fingerprint = fingerprint
        if not turn.logged or turn.headless:
            turn.origin = origin_of(row.text, turn.platform)
        return turn

    def _current_turn(self, conversation: Conversation, row: Row) -> TurnWork | None:
        # What a rewrite put back is followed by new rows, of the turn that is under way.
        if conversation.skipping and (row.reinserted or not conversation.turns):
            return None
        for turn in reversed(conversation.turns):
            if turn.raw.rows:
                if conversation.skipping and turn.closed_at is not None:
                    return None
                if turn.raw.rows[-1].calls and _is_mirrored(row):
                    return None
                conversation.skipping = False
                return turn
        if row.role != "assistant" or conversation.skipping or _is_mirrored(row):
            return None
        return _awaiting_rows(conversation, row, "") or self._begin(conversation, row)

    def _begin(self, conversation: Conversation, row: Row) -> TurnWork:
        context = self._context
        stamp = repr(row.ts) if row.timed else ""
        key = work_key(context.profile, "saved turn", row.session_id, str(row.id), stamp)
        turn = TurnWork(key=key, session_id=row.session_id, start=row.ts, last=row.ts)
        if info := context.lookup.session(row.session_id):
            turn.platform, turn.model, turn.provider = info.platform, info.model, info.provider
        turn.origin = origin_of("", turn.platform)
        self._conversations.begin(conversation, turn)
        return turn


def add_saved_failure(turn: TurnWork, error: str) -> None:
    """A request dump ends with the model call that failed for good."""
    turn.failure = provider_reason(error)
    turn.raw.errors["turn"] = turn.raw.errors[f"llm/{len(turn.attempts)}"] = error
    failed = Attempt(turn.last, turn.last, turn.model, turn.provider, measured=False)
    failed.failure, failed.http_status = turn.failure, http_status(error)
    turn.attempts.append(failed)


def remember(conversation: Conversation, turn: TurnWork) -> None:
    """Note a finished turn, so that its rows are known if they are saved again, or late."""
    if turn.origin == "background_review":
        return
    if turn.raw.rows:
        stamps = (turn.raw.rows[0].ts, turn.raw.rows[0].ts)
    else:
        stamps = (turn.start - QUEUE_S, turn.last + LOOSELY_S)
    conversation.prompts = [
        *conversation.prompts[1 - REMEMBERED_PROMPTS :],
        (turn.fingerprint, *stamps),
    ]
    conversation.finished_from = conversation.finished_from or stamps[0]
    conversation.finished_until = max(conversation.finished_until, turn.last)


def _is_mirrored(row: Row) -> bool:
    """A message sent to this chat from elsewhere, provided that no turn is waiting for a reply."""
    return row.role == "assistant" and row.timed and not row.calls and not row.finish_reason


def _awaiting_rows(conversation: Conversation, row: Row, fingerprint: str) -> TurnWork | None:
    """The logged turn whose first row this is."""
    waiting = [
        turn
        for turn in conversation.turns
        if turn.logged and not turn.raw.rows and turn.origin != "background_review"
    ]
    if not waiting:
        return None
    if row.reinserted:
        return next((turn for turn in waiting if turn.fingerprint == fingerprint), None)
    fitting = [turn for turn in waiting if _could_have_saved(turn, row.ts)]
    # A preview can be masked, and a gateway adds to a prompt, so a mismatch rules nothing out.
    alike = [turn for turn in fitting if turn.fingerprint == fingerprint]
    fitting = alike or [t for t in fitting if t.headless or row.ts >= t.start - QUEUE_S]
    begun = [turn for turn in fitting if turn.start <= row.ts + LOOSELY_S]
    return begun[-1] if begun else next(iter(fitting), None)


def _could_have_saved(turn: TurnWork, ts: float) -> bool:
    if turn.closed_at is None:
        return True
    return ts <= turn.closed_at + (0 if turn.closed_by in GIVEN_UP else grace.OTHER_SOURCE_S)


def _already_finished(conversation: Conversation, row: Row, fingerprint: str) -> bool:
    # With a full memory, a prompt that is not in it may be from further back.
    full = len(conversation.prompts) == REMEMBERED_PROMPTS
    if not row.timed:  # the snapshots of sessions that carry on one another repeat their turns
        compressed = len(conversation.sessions) > 1
        return compressed and any(fingerprint == prompt[0] for prompt in conversation.prompts)
    if row.reinserted:
        recent = [turn.fingerprint for turn in conversation.turns]
        recent += [prompt[0] for prompt in conversation.prompts]
        return fingerprint in recent or full
    if full and conversation.finished_from <= row.ts < conversation.prompts[0][1]:
        return True
    return any(
        fingerprint == known and earliest <= row.ts <= latest
        for known, earliest, latest in conversation.prompts
    )
