"""The names of Hermes' tools, and the bridge through which the model calls the hidden ones."""

import re
from typing import Final

from hermes_otel.hermes.jsontext import leading_object, to_text
from hermes_otel.model.events import Call

TERMINAL: Final = "terminal"
EXECUTE_CODE: Final = "execute_code"
PROCESS: Final = "process_manage"
READ_FILE: Final = "read_file"
SEARCH_FILES: Final = "search_files"
WRITE_FILE: Final = "write_file"
PATCH: Final = "patch"
DELEGATE: Final = "delegate_task"
CLARIFY: Final = "clarify"
TODO: Final = "todo_list"
CRONJOB: Final = "cronjob_manage"
MEMORY: Final = "memory"
SKILLS: Final = "skill_manage"
SEND_MESSAGE: Final = "send_message"
SESSION_SEARCH: Final = "session_search"
MALFORMED: Final = "malformed_name"  # ours, for a name that is not one
UNKNOWN: Final = "unknown_name"  # ours, for a name that Hermes has no tool for
_TOOL_NAME = re.compile(r"[\w.:-]{1,128}", re.ASCII)
BRIDGE: Final = "tool_call"
MAY_ASK_APPROVAL: Final = (TERMINAL, EXECUTE_CODE)

_RENAMED = {  # in 0.21, which still accepts the old names
    "process": PROCESS,
    "todo": TODO,
    "cronjob": CRONJOB,
    "tour": "gui_tour",
    "tip": "show_tip",
}
_NEVER_MADE_UP = frozenset(
    (
        *(TERMINAL, EXECUTE_CODE, READ_FILE, SEARCH_FILES, WRITE_FILE, PATCH, DELEGATE, CLARIFY),
        *(MEMORY, SKILLS, SEND_MESSAGE, SESSION_SEARCH, BRIDGE, MALFORMED),
        *_RENAMED,
        *_RENAMED.values(),
    )
)
_PLAIN_NAME = re.compile(r"[a-z]{1,12}(?:_[a-z]{1,12}){0,2}")  # as `send_email`: a wrong guess
_NO_SUCH_TOOL = re.compile(
    r"""(?:Error: |\{"error": ?")?(?:Unknown tool: '?([\w.:-]*)|(?:Tool )?'([^']*)' """
    r"(?:does not exist|is not (?:a deferrable|a known tool|(?:currently )?available)))"
)
_CONNECTOR_PREFIX, _CONNECTOR_BATCH = "connectors__", "connectors__execute"
_MCP_PREFIX = "mcp_"
_TELLING_ARGUMENTS = ("command", "goal", "pattern", "query", "url", "path", "name", "code")


def current_name(name: str) -> str:
    """A tool's name in the newest release. Compare this with the names above."""
    return _RENAMED.get(name, name)


def unbridged(call: Call) -> Call:
    """The call that Hermes makes for a `tool_call`, and names in the log and in the result's row.

    Any other call comes back as it is, and so does a `tool_call` that Hermes refuses.
    """
    if call.name != BRIDGE:
        return call
    envelope = leading_object(call.arguments, exact=True) or {}
    entries = envelope.get("calls", envelope)
    if isinstance(entries, str):  # some models encode it twice
        entries = (leading_object(f'{{"calls": {entries}}}', exact=True) or {}).get("calls")
    entries = entries if isinstance(entries, list) else [entries]
    names = [str(one.get("name") or "").strip() if isinstance(one, dict) else "" for one in entries]
    if names and all(name.startswith(_CONNECTOR_PREFIX) for name in names):
        return Call(call.id, _CONNECTOR_BATCH, call.arguments)
    if len(names) != 1 or not names[0]:
        return call
    arguments = entries[0].get("arguments") or {}
    return Call(call.id, names[0], arguments if isinstance(arguments, str) else to_text(arguments))


def tool_name(written: str) -> str:
    """A model can garble a call so that its arguments stand in the name, which is metadata."""
    return written if _TOOL_NAME.fullmatch(written) else MALFORMED


def well_named(call: Call) -> Call:
    return call if _TOOL_NAME.fullmatch(call.name) else renamed(call, MALFORMED)


def renamed(call: Call, name: str) -> Call:
    """What was written in place of a name is kept, with the arguments."""
    return Call(call.id, name, to_text({"name": call.name, "arguments": call.arguments}))


def is_made_up(name: str, result: str, answered_as: str = "") -> bool:
    """Whether Hermes refused a name of more than a few plain words: the model's free text.

    `answered_as` is the name in the result's row: the bridge's own, if it passed nothing on.
    """
    if name in _NEVER_MADE_UP or _PLAIN_NAME.fullmatch(name):
        return False
    refusal = _NO_SUCH_TOOL.match(result)
    return answered_as == BRIDGE or (refusal is not None and name in refusal.groups())


def command_of(call: Call) -> str | None:
    """The shell command of a call to `terminal`."""
    command = call.name == TERMINAL and (leading_object(call.arguments) or {}).get("command")
    return command if isinstance(command, str) else None


def main_argument(arguments: str) -> str:
    """The one that says most about a call."""
    fields = leading_object(arguments)
    if fields is None:
        return arguments
    if isinstance(tasks := fields.get("tasks"), list) and len(tasks) > 1:
        return f"{len(tasks)} tasks"
    values = [*map(fields.get, _TELLING_ARGUMENTS), *fields.values()]
    return next((value for value in values if value and isinstance(value, str)), "")


def goals_of(arguments: str) -> list[str]:
    """The prompts of the subagents that a call to `delegate_task` starts."""
    fields = leading_object(arguments) or {}
    tasks = fields.get("tasks")
    return [
        task["goal"]
        for task in (fields, *(tasks if isinstance(tasks, list) else ()))
        if isinstance(task, dict) and isinstance(task.get("goal"), str)
    ]


def is_mcp_tool(name: str) -> bool:
    return name.startswith(_MCP_PREFIX)


def is_served_by(name: str, server: str) -> bool:
    """Whether a tool is of this MCP server: `mcp__server__tool`, or `mcp_server_tool` of old."""
    part = re.sub(r"[^A-Za-z0-9_]", "_", server)
    return name.startswith((f"mcp__{part}__", f"mcp_{part}_"))
