"""What Hermes' prompts, session ids and keys say about a turn, and how its logs quote a prompt."""

import ast
import re
from typing import Final

from hermes_otel.model.events import RowKind
from hermes_otel.model.turn import Origin

_EMPTY_PLACEHOLDER = "(empty)"
_THINKING = re.compile(
    r"<(think|thinking|reasoning|thought|REASONING_SCRATCHPAD)>.*?(?:</\1>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_QUOTED = re.compile(r"""'(?>[^'\\]+|\\.)*+'|"(?>[^"\\]+|\\.)*+\"""")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_PREVIEW_CHARS = 80
_CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_TASK_PROMPT = re.compile(r"work kanban task ([\w-]{1,64})\s*\Z")
_TASK_PLATFORM = "kanban"
_REVIEW_ORIGIN: Final = "background_review"
_REVIEW_ITERATIONS = 16

# Turns on these platforms run in a process of their own, and survive a gateway's restart.
LOCAL_PLATFORMS = frozenset(
    ("cli", "tui", "desktop", "acp", "oneshot", "kanban", "subagent", "tool", "unknown", "")
)


def is_blank_reply(text: str) -> bool:
    visible = (_THINKING.sub("", text) if "<" in text else text).strip()
    return not visible or visible == _EMPTY_PLACEHOLDER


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


def known(value: str) -> str:
    """A field of a log line, or "" where Hermes printed that it has none."""
    return "" if value in ("unknown", "none", "None") else value


def job_of(session_id: str) -> str | None:
    found = _CRON_SESSION.fullmatch(session_id)
    return found[1] if found else None


def unquote(preview: str) -> str:
    """The text of the Python string literal that a log line's `msg=` begins with."""
    found = _QUOTED.match(preview)
    if found is None:
        return preview[1:]
    if "\\" not in found[0]:
        return found[0][1:-1]
    try:
        return str(ast.literal_eval(found[0].replace("\\ ", " ")))
    except (ValueError, SyntaxError):
        return found[0][1:-1]


def gist(prompt: str) -> str:
    """What a prompt and its preview in the log have in common."""
    return _NOT_A_LETTER.sub("", prompt[:_PREVIEW_CHARS])
