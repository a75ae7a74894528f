"""Which resource has run out, from an error of the system's that Hermes passes on.

Such an error can end any warning, so the text is searched instead of the line being catalogued.
"""

import re
from functools import lru_cache
from typing import Literal, TypeAlias

from hermes_otel.hermes.catalogue import LINE_KINDS
from hermes_otel.hermes.lines import auxiliary, mcp, messages, models, storage, tools, turns
from hermes_otel.hermes.outcomes import http_status
from hermes_otel.hermes.tool_faults import error_text
from hermes_otel.hermes.tools import EXECUTE_CODE, is_mcp_tool
from hermes_otel.model.events import LogEvent

Resource: TypeAlias = Literal["space", "quota", "read_only", "descriptors", "memory", "threads"]

_WORDS: dict[Resource, tuple[str, ...]] = {
    "space": (
        "No space left on device",
        "database or disk is full",
        "not enough space on the disk",
        "No usable temporary directory",
        "ENOSPC: no space",
    ),
    "quota": ("Disk quota exceeded", "Disc quota exceeded", "[Errno 122]"),
    "read_only": ("Read-only file system",),
    "descriptors": ("Too many open files", "filedescriptor out of range in select"),
    "memory": ("Cannot allocate memory", "\nMemoryError", ": MemoryError"),
    "threads": ("can't start new thread",),
}
# Images often mount Hermes' code read-only, so that counts only where it keeps its state.
_OWN_STATE = re.compile(
    r"state\.db|kanban\.db|auth\.json|gateway[_.](?:state|pid|lock)|channel_directory"
    r"|/(?:sessions|cron|memories|logs)\b|Cron (?:store|tick)|runtime status"
)
_SOMEONE_ELSE_S = ("Script exited with code", "stderr:")
_END_CHARS = 600
# These hold no error, or quote a person, a command or a server.
_UNRELATED = (
    *(models.LlmCall, tools.ToolCompleted, turns.TurnStart, messages.MessageIn),
    *(tools.CommandBlocked, tools.CommandAutoApproved, mcp.McpEvent, auxiliary.SpeechFailed),
)
LINES_WITH_ERRORS = ("", *(kind.kind for kind in LINE_KINDS if not issubclass(kind, _UNRELATED)))


def exhausted_in_line(event: LogEvent) -> Resource | None:
    if event.level in ("INFO", "DEBUG"):
        return None
    if isinstance(event, tools.ToolFailure):  # a command's own output may be of another machine
        foreign = event.tool == EXECUTE_CODE or is_mcp_tool(event.tool)
        return None if foreign else exhausted(error_text(event.preview))
    own_state = isinstance(event, storage.SaveFailed | messages.MessageError)
    return exhausted(event.message, own_state=own_state)


def exhausted(error: str, *, own_state: bool = False) -> Resource | None:
    # A traceback's middle is source code.
    text = error if len(error) <= 2 * _END_CHARS else error[:_END_CHARS] + error[-_END_CHARS:]
    resource = _named_in(text)
    if resource is None or http_status(text) or any(one in text for one in _SOMEONE_ELSE_S):
        return None
    if resource == "read_only" and not (own_state or _OWN_STATE.search(text)):
        return None
    return resource


@lru_cache(maxsize=1)  # two rules ask about each line
def _named_in(text: str) -> Resource | None:
    return next((name for name, words in _WORDS.items() for one in words if one in text), None)
