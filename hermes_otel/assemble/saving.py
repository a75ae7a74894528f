"""Save what has changed of the open work, and resume from it after a restart."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from hermes_otel.assemble.assembler import Assembler
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.ids import span_id
from hermes_otel.assemble.saved_format import (
    CONTAINER,
    CONTAINER_FORMAT,
    CONVERSATION,
    CONVERSATION_FORMAT,
)
from hermes_otel.assemble.trimming import trim
from hermes_otel.assemble.work import RawText
from hermes_otel.model.events import Row
from hermes_otel.model.saved import SavedFormat

T = TypeVar("T")
RowsById = Callable[[Sequence[int]], list[Row]]

_CONVERSATION, _CONTAINER = "conversation:", "container:"
_ROWS_PER_READ = 32


def take_changes(assembler: Assembler) -> dict[str, object | None]:
    """What has changed since the last call, by key. None for what is gone."""
    changes: dict[str, object | None] = dict.fromkeys(assembler.unreadable_keys)
    for key, conversation in assembler.conversations.changed.items():
        stored = conversation and CONVERSATION_FORMAT.dump(CONVERSATION.write(conversation))
        changes[_stored_key(_CONVERSATION, key)] = stored
    for key, container in assembler.containers.changed.items():
        stored = container and CONTAINER_FORMAT.dump(CONTAINER.write(container))
        changes[_stored_key(_CONTAINER, key)] = stored
    drop_changes(assembler)
    return changes


def drop_changes(assembler: Assembler) -> None:
    assembler.conversations.changed.clear()
    assembler.containers.changed.clear()
    assembler.unreadable_keys.clear()


def restore(context: JoinContext, saved: Mapping[str, bytes], rows_by_id: RowsById) -> Assembler:
    """Work that cannot be read is counted and left out. The rest goes on."""
    unreadable: list[str] = []

    def load(prefix: str, saved_format: SavedFormat[T]) -> list[T]:
        keys = [key for key in saved if key.startswith(prefix)]
        loaded = {key: saved_format.load(saved[key], context.counts) for key in keys}
        unreadable.extend(key for key, work in loaded.items() if work is None)
        return [work for work in loaded.values() if work is not None]

    conversations = load(_CONVERSATION, CONVERSATION_FORMAT)
    containers = sorted(load(_CONTAINER, CONTAINER_FORMAT), key=lambda container: container.start)
    turns = [turn for conversation in conversations for turn in conversation.turns]
    for container in containers:
        _read_rows(container.raw, rows_by_id)
    for turn in turns:
        _read_rows(turn.raw, rows_by_id)
    assembler = Assembler(context, conversations, containers)
    assembler.unreadable_keys = unreadable
    for container in containers if unreadable else ():  # it must not wait for a turn that was lost
        container.open_turns = sum(turn.container == container.key for turn in turns)
        assembler.containers.touch(container)
    return assembler


def _stored_key(prefix: str, key: str) -> str:
    # A caller chooses its own session ids, so one could hold anything.
    return prefix + span_id(key, "")


def _read_rows(raw: RawText, rows_by_id: RowsById) -> None:
    ids, raw.saved_ids = raw.saved_ids, []
    for first in range(0, len(ids), _ROWS_PER_READ):
        for row in rows_by_id(ids[first : first + _ROWS_PER_READ]):
            if len(raw.rows) < raw.trimmed:
                trim(row)
            raw.rows.append(row)
    raw.trimmed = min(raw.trimmed, len(raw.rows))
