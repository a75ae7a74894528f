"""The messages that Hermes writes into a conversation itself, and how its logs quote a prompt."""

import ast
import re

from hermes_otel.model.events import Row
from hermes_otel.model.turn import Origin

_NUDGES = (
    "[System: ",
    "You've reached the maximum number of tool-calling iterations",
    "You just executed tool calls but returned an empty response",
)
_SUMMARIES = (
    "[CONTEXT COMPACTION",
    "[CONTEXT SUMMARY]",
    "[PRIOR CONTEXT",
    "[Your active task list was preserved",
    "Continue from the compressed conversation context above",
)
_NOTIFICATIONS = ("[ASYNC DELEGATION", "[SYSTEM: Background process", "[IMPORTANT: Background")
_REVIEW = "Review the conversation above"
_EMPTY_PLACEHOLDER = "(empty)"
_INTERRUPTED = ("Operation interrupted.", "Operation interrupted: ", "Operation interrupted during")
_DELIVERY = "[Cron delivery: "
_THINKING = re.compile(
    r"<(think|thinking|reasoning|thought|REASONING_SCRATCHPAD)>.*?(?:</\1>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_PREVIEW_CHARS = 80
_CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")

DELEGATE_TOOL = "delegate_task"
# Turns on these platforms run in a process of their own, and survive a gateway's restart.
LOCAL_PLATFORMS = frozenset(("cli", "tui", "desktop", "acp", "subagent", "tool", "unknown", ""))


def is_nudge(row: Row) -> bool:
    """Hermes urging the model on, in the user's name."""
    return row.text.startswith(_NUDGES)


def is_max_iterations_nudge(row: Row) -> bool:
    return row.role == "user" and row.text.startswith(_NUDGES[1])


def is_summary(row: Row) -> bool:
    return row.role != "tool" and row.text.startswith(_SUMMARIES)


def is_interruption(row: Row) -> bool:
    """Hermes closing a turn that was stopped, in the model's name."""
    return not row.finish_reason and row.text.startswith(_INTERRUPTED)


def is_delivery(row: Row) -> bool:
    """A job's result, copied into the chat that it was sent to. It starts no turn."""
    return row.text.startswith(_DELIVERY)


def is_blank_reply(text: str) -> bool:
    visible = (_THINKING.sub("", text) if "<" in text else text).strip()
    return not visible or visible == _EMPTY_PLACEHOLDER


def origin_of(prompt: str, platform: str) -> Origin:
    if prompt.startswith(_REVIEW):
        return "background_review"
    if prompt.startswith(_NOTIFICATIONS):
        return "notification"
    if platform == "subagent":
        return "subagent"
    return "cron" if platform == "cron" else "user"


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
