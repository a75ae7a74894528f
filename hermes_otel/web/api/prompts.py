"""A turn's first words, to tell it from its neighbours."""

from hermes_otel.model.span import Span
from hermes_otel.views.content import prompt

_LENGTH = 140


def prompt_preview(turn: Span) -> str | None:
    words = " ".join(prompt(turn).split())
    return (f"{words[:_LENGTH]}…" if len(words) > _LENGTH else words) or None
