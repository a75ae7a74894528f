"""The database's side of a turn: each row is added to the turn that it belongs to."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.conversations import Conversations
from hermes_otel.assemble.ids import work_key
from hermes_otel.assemble.join.outcome import final_reply
from hermes_otel.assemble.times import LOOSELY_S, QUEUE_S
from hermes_otel.assemble.work import GIVEN_UP, Conversation, TurnWork
from hermes_otel.hermes.authorship import follows_an_interruption
from hermes_otel.hermes.origins import origin_of
from hermes_otel.model.events import Row

REMEMBERED_PROMPTS = 32
# A prompt this soon after an unanswered turn's last row interrupted that turn. After longer, the
# user had been left waiting.
_INTERRUPTING_S = 60.0
# Hermes stamps a correction together with the reply that it cut off.
_TOGETHER_S = 0.02


class TurnRows:
    def __init__(self, conversations: Conversations, context: JoinContext) -> None:
        self._conversations, self._context = conversations, context

    def add(self, row: Row) -> TurnWork | None:
        if row.kind == "note":
            return None
        conversation = self._conversations.of(row.session_id)
        if self._is_prompt(conversation, row):
            turn = self._turn_for_prompt(conversation, row)
            conversation.skipping = turn is None
        else:
            turn = self._current_turn(conversation, row)
        if turn is not None:
            turn.raw.rows.append(row)
            if row.ts > turn.last:
                turn.last = row.ts
        return turn

    def _is_prompt(self, conversation: Conversation, row: Row) -> bool:
        if row.role != "user":
            return False
        if row.opens_turn:
            return not _is_correction(conversation, row)
        # A steer that came too late, or a nudge after a failure, gets a turn of its own.
        fingerprint = self._context.fingerprint(row.text)
        turn = _awaiting_rows(conversation, row, fingerprint)
        return turn is not None and turn.fingerprint == fingerprint

    def _turn_for_prompt(self, conversation: Conversation, row: Row) -> TurnWork | None:
        """None for a prompt whose turn has been emitted already."""
        fingerprint = self._context.fingerprint(row.text)
        turn = _awaiting_rows(conversation, row, fingerprint)
        # An old prompt that a rewrite put back can arrive in the middle of a later turn.
        doubtful = turn is None or (not row.reinserted and row.ts <= conversation.finished_until)
        if doubtful and _already_finished(conversation, row, fingerprint):
            return None
        for other in conversation.turns:
            if other is not turn and other.raw.rows and not other.logged:
                other.close(row.ts, "interruption" if _interrupts(row, other) else "next_turn")
        turn = turn or self._begin(conversation, row)
        turn.fingerprint = fingerprint
        if not turn.logged or turn.start_unseen or turn.origin == "user":
            turn.origin = origin_of(row.kind, row.text, turn.platform)
        return turn

    def _current_turn(self, conversation: Conversation, row: Row) -> TurnWork | None:
        # What a rewrite put back is followed by new rows, of the turn that is under way.
        if conversation.skipping and (row.reinserted or not conversation.turns):
            return None
        for turn in reversed(conversation.turns):
            if turn.raw.rows:
                if conversation.skipping and turn.closed_at is not None:
                    return None
                last = turn.raw.rows[-1]
                if (last.calls or last.finish_reason == "stop") and _is_mirrored(row):
                    return None
                conversation.skipping = False
                return turn
        if row.role != "assistant" or conversation.skipping or row.by_hermes or _is_mirrored(row):
            return None
        return _awaiting_rows(conversation, row, "") or self._begin(conversation, row)

    def _begin(self, conversation: Conversation, row: Row) -> TurnWork:
        context = self._context
        stamp = repr(row.ts) if row.timed else ""
        key = work_key(context.id_scope, "saved turn", row.session_id, str(row.id), stamp)
        turn = TurnWork(key=key, session_id=row.session_id, start=row.ts, last=row.ts)
        if info := context.lookup.session(row.session_id):
            turn.platform, turn.model, turn.provider = info.platform, info.model, info.provider
        turn.origin = origin_of("ordinary", "", turn.platform)
        self._conversations.begin(conversation, turn)
        return turn


def remember_finished(conversation: Conversation, turn: TurnWork) -> None:
    """Note a finished turn, so that its rows are known if they are saved again, or late."""
    if turn.origin == "background_review" and not turn.raw.rows:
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
    plain = row.role == "assistant" and row.kind == "ordinary" and not row.calls
    return plain and row.timed and not row.finish_reason


def _is_correction(conversation: Conversation, row: Row) -> bool:
    """From 0.20, a message sent while the model writes cuts its reply off, and the turn goes on."""
    turn = next((turn for turn in reversed(conversation.turns) if turn.raw.rows), None)
    cut_off = final_reply(turn.raw.rows) if turn and turn.closed_at is None else None
    if turn is None or cut_off is None or cut_off.finish_reason or not row.timed:
        return False
    partial = turn.running and cut_off.kind == "ordinary"
    return (partial or cut_off.kind == "filler") and 0 <= row.ts - cut_off.ts < _TOGETHER_S


def _interrupts(prompt: Row, turn: TurnWork) -> bool:
    if final_reply(turn.raw.rows):
        return False
    return follows_an_interruption(prompt) or (
        prompt.timed and prompt.ts - turn.last < _INTERRUPTING_S
    )


def _awaiting_rows(conversation: Conversation, row: Row, fingerprint: str) -> TurnWork | None:
    """The logged turn whose first row this is."""
    waiting = [
        turn
        for turn in conversation.turns
        if turn.logged
        and not turn.raw.rows
        and (turn.origin == "background_review") == (row.kind == "review")
    ]
    if not waiting:
        return None
    if row.reinserted:
        return next((turn for turn in waiting if turn.fingerprint == fingerprint), None)
    fitting = [turn for turn in waiting if _could_have_saved(turn, row.ts)]
    # A preview can be masked, and a gateway adds to a prompt, so a mismatch rules nothing out.
    alike = [turn for turn in fitting if turn.fingerprint == fingerprint]
    fitting = alike or [t for t in fitting if t.start_unseen or row.ts >= t.start - QUEUE_S]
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
