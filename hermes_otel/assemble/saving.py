"""Open work as it is saved: facts and row ids, without any text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from hermes_otel.assemble.assembler import Assembler
from hermes_otel.assemble.context import JoinContext
from hermes_otel.assemble.ids import span_id
from hermes_otel.assemble.work import Container, Conversation, RawText
from hermes_otel.model.events import Row

_CONVERSATION, _CONTAINER = "conversation:", "container:"


def take_changes(assembler: Assembler) -> dict[str, object | None]:
    """What has changed since the last call, by key. None for what is gone."""
    changes: dict[str, object | None] = {}
    for prefix, changed in (
        (_CONVERSATION, assembler.conversations.changed),
        (_CONTAINER, assembler.containers.changed),
    ):
        for key, work in changed.items():
            # A caller chooses its own session ids, so one could hold anything.
            changes[prefix + span_id(key, "")] = work and msgspec.to_builtins(
                work, enc_hook=_row_ids
            )
    drop_changes(assembler)
    return changes


def drop_changes(assembler: Assembler) -> None:
    assembler.conversations.changed.clear()
    assembler.containers.changed.clear()


def restore(
    context: JoinContext,
    saved: Mapping[str, bytes],
    rows_by_id: Callable[[Sequence[int]], list[Row]],
) -> Assembler:
    def read_again(_: type, ids: list[int]) -> RawText:
        raw = RawText()
        raw.rows = rows_by_id(ids)
        return raw

    def decoded(prefix: str, kind: type[Any]) -> list[Any]:
        decode = msgspec.json.Decoder(kind, dec_hook=read_again).decode
        return [decode(state) for key, state in saved.items() if key.startswith(prefix)]

    containers = sorted(decoded(_CONTAINER, Container), key=lambda container: container.start)
    return Assembler(context, decoded(_CONVERSATION, Conversation), containers)


def _row_ids(raw: RawText) -> list[int]:
    return [row.id for row in raw.rows if row.timed]
