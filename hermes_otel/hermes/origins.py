"""What Hermes' prompts, session ids and keys say about a turn."""

import re
from typing import Final

from hermes_otel.model.events import RowKind
from hermes_otel.model.turn import Origin

_CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_TASK_PROMPT = re.compile(r"work kanban task ([\w-]{1,64})\s*\Z")
_TASK_PLATFORM = "kanban"
_REVIEW_ORIGIN: Final = "background_review"
_REVIEW_ITERATIONS = 16


def origin_of(kind: RowKind, prompt: str, platform: str) -> Origin:
    """Whose turn a prompt of this kind opens."""
    if kind == "review":
        return _REVIEW_ORIGIN
    if platform == "subagent":
        return "subagent"
    if platform == "cron":
        return "cron"
    if platform == _TASK_PLATFORM or task_of(prompt):
        return "task"
    return "notification" if kind == "notification" else "user"


def is_review(origin_field: str, iteration_limit: int | None = None) -> bool:
    """From 0.22 a turn's lines say so. Before that, a review has a small budget of its own."""
    return origin_field == _REVIEW_ORIGIN or iteration_limit == _REVIEW_ITERATIONS


def task_of(prompt: str) -> str | None:
    """The kanban card that a worker's prompt names."""
    found = _TASK_PROMPT.match(prompt)
    return found[1] if found else None


def chats_in_key(key: str) -> list[tuple[str, str]]:
    """The platform and each chat id that a session key may mean, since an id can hold colons.

    A key reads `agent:<profile>:<platform>:<chat type>:<chat id>`, perhaps with more after it.
    """
    parts = key.split(":")
    return [(parts[2], ":".join(parts[4:end])) for end in range(5, len(parts) + 1)]


def job_of(session_id: str) -> str | None:
    found = _CRON_SESSION.fullmatch(session_id)
    return found[1] if found else None
