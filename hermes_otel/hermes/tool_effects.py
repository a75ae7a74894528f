"""What each of Hermes' own tools can do, in the actions of `detect/claims/effects.toml`."""

from typing import Any

from hermes_otel.hermes import tools

FILE_TOOLS = (tools.WRITE_FILE, tools.PATCH)
SHELL_TOOLS = (tools.TERMINAL, tools.EXECUTE_CODE)
READING_TOOLS = (tools.READ_FILE, "web_extract")
WEB_TOOLS = ("web_search", "web_extract", "browser_navigate")
PROBING_TOOLS = (*SHELL_TOOLS, "web_extract", "browser_navigate")  # can tell that a host is down
# After these the same call may fare differently: the page is another, or the user has answered.
RESETTING_TOOLS = ("browser_navigate", "browser_back", tools.CLARIFY)
# Their successes change nothing outside the agent, and their failures are not the task's.
BOOKKEEPING_TOOLS = (tools.TODO, tools.MEMORY, tools.SKILLS)
# For calls that a model prints instead of making: the usual tools, and their parameters.
NAME_PATTERN = (
    r"(?:terminal|execute_code|(?:read|write)_file|patch|search_files|web_(?:search|extract)|memory"
    r"|send_message|(?:cronjob|process)(?:_manage)?|delegate_task|todo(?:_list)?|clarify"
    r"|session_search|skills?_\w{4,6}|browser_\w{3,12}|vision_analyze|image_generate"
    r"|text_to_speech|tool_(?:call|search|describe)|(?:mcp|ha|kanban)_\w{3,60})"
)
PARAMETER_PATTERN = (
    "(?:command|code|path|file_path|content|pattern|query|urls?|action|target|message|schedule|goal"
    "|tasks|todos|mode|old_string|session_id|name|prompt|question|text|ref|image_url|entity_id|domain)"
)

_LOOKING = (
    *(*READING_TOOLS, tools.SEARCH_FILES, tools.CLARIFY, "skills_list"),
    *("vision_analyze", "video_analyze", "browser_navigate", "browser_snapshot", "browser_scroll"),
    *("browser_back", "react_to_message"),
)
_MAKING_MEDIA = ("image_generate", "video_generate", "text_to_speech")
_ACTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_LOOKING, ("look",)),
    **dict.fromkeys(_MAKING_MEDIA, ("write", "send")),
    **dict.fromkeys(FILE_TOOLS, ("write",)),
    "browser_vision": ("look", "write"),  # it saves a screenshot
    tools.SESSION_SEARCH: ("recall",),
    tools.TODO: ("note",),
    tools.MEMORY: ("remember",),
    tools.SKILLS: ("remember", "write"),
    tools.CRONJOB: ("schedule",),
    tools.SEND_MESSAGE: ("send",),
    tools.PROCESS: ("probe", "wait"),
    tools.DELEGATE: ("script",),
}
# The commonest tools, whose arguments need not be parsed to know what they do.
ACTIONS_BY_NAME_ALONE = {
    name: frozenset(_ACTIONS[name]) for name in (*FILE_TOOLS, tools.READ_FILE, tools.SEARCH_FILES)
}
# For a tool that does several things, by its `action` argument.
_BY_ARGUMENT: dict[object, tuple[str, ...]] = {
    **dict.fromkeys(("list", "view", "read", "get", "search"), ("look",)),
    **dict.fromkeys(("run", "write", "submit"), ("script",)),
    "kill": ("restart",),
}
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ")


def actions_of(name: str, arguments: dict[str, Any]) -> tuple[str, ...] | None:
    """None for a tool that is not known here, or whose effect depends on what it is told to run."""
    if name in SHELL_TOOLS:
        return None
    return _BY_ARGUMENT.get(str(arguments.get("action"))) or _ACTIONS.get(name)


def edited_paths(arguments: dict[str, Any], result: dict[str, Any]) -> tuple[str, ...]:
    """The files that a call of one of `FILE_TOOLS` set out to write."""
    path = result.get("resolved_path") or arguments.get("path")
    if path and isinstance(path, str):
        return (path,)
    lines = str(arguments.get("patch")).splitlines()
    return tuple(line.partition(": ")[2] for line in lines if line.startswith(_PATCH_HEADERS))


def runs_on(arguments: dict[str, Any], result: dict[str, Any]) -> bool:
    """Whether the call left work running, of which Hermes will tell the agent later."""
    started = result.get("status") in ("dispatched", "yielded_to_background")
    return started or arguments.get("background") is True


def every_part_failed(result: dict[str, Any]) -> bool:
    """For a tool that gives a result for each page or subagent, and succeeds whatever they are."""
    parts = result.get("results")
    if not parts or not isinstance(parts, list):
        return False
    return all(isinstance(p, dict) and p.get("error") and not p.get("summary") for p in parts)
