"""Whether a call failed for what it was asked, or because the tool itself does not work.

Each function takes a whole result, or the preview of one that a log line quotes.
"""

import re
from typing import Literal, TypeAlias

from hermes_otel.hermes import tools
from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.hermes.results import unwrapped
from hermes_otel.model.turn import ToolUse

Refusal: TypeAlias = Literal["full", "unwritable", "unavailable", "other"]

VISION_TOOLS = ("vision_analyze", "video_analyze", "browser_vision")
# These take as long as the script, the subagent or the person does.
TIMED_BY_INPUT = (tools.EXECUTE_CODE, tools.PROCESS, tools.DELEGATE, tools.CLARIFY, tools.CRONJOB)
_FETCH = "web_extract"
_READ_CHARS = 400
_STRING_VALUE = r': ?"((?>[^"\\]+|\\.)++)'
_ERROR_FIELD = re.compile(f'"error"{_STRING_VALUE}')
_MESSAGE_FIELD = re.compile(f'"message"{_STRING_VALUE}')
_PLAIN_ERROR = ("Error", "[TOOL_ERROR]")
_CRASHED = re.compile(r"Error executing|Tool execution failed|\[TOOL_ERROR\]")
_BAD_INPUT = re.compile(
    r"(?:file|path|skill|job|process|session)\b[^\n]{0,200}?(?:not found|not exist)"
    r"|no such file|no (?:process|job|match)|could not find|found \d+ matches|identical|binary file"
    r"|is a directory|permission denied|access denied|refus(?:ing|ed) to|already (?:exists|read)"
    r"|regex|exceeds|not been read|read (?:it|the file) (?:first|again)|(?:modified|changed) since",
    re.IGNORECASE,
)
_SITE_REFUSED = re.compile(r"\b40[34]\b|blocked", re.IGNORECASE)
_CANNOT_RUN = re.compile(r'"exit_code": (?:126|-1)\b')
_WORKS_ON_INPUT = (
    *(tools.READ_FILE, tools.SEARCH_FILES, tools.WRITE_FILE, tools.PATCH),
    *(tools.PROCESS, tools.CRONJOB, "skill_view"),
)
_VARYING = re.compile(r"\S*[/\\\d]\S*")
_SIGNATURE_CHARS = 60
_BAD_IMAGE = re.compile(
    r"invalid (?:image|video) source|not found: |no such file|download|too large|only real image"
    r"|blocked|interrupted|(?:Client|Server) error '\d+ [^']*' for url",
    re.IGNORECASE,
)
_REFUSALS: tuple[tuple[Refusal, re.Pattern[str]], ...] = (
    ("full", re.compile(r"the limit|would put memory at|consolidation failed|\(limit: ")),
    ("unwritable", re.compile(r"Refusing to write|\[Errno|Failed to write|execution failed")),
    ("unavailable", re.compile(r"is not available|writes are disabled")),
)


def error_text(result: str) -> str:
    """The error that a result states, or "". Hermes also logs `"error": null` as a failure."""
    result = unwrapped(result)
    if result.startswith(_PLAIN_ERROR):
        return result[:_READ_CHARS]
    found = _ERROR_FIELD.search(result, 0, _READ_CHARS)
    if found is None and '"success": false' in result[:_READ_CHARS]:
        found = _MESSAGE_FIELD.search(result, 0, _READ_CHARS)
    return found[1] if found else ""


def own_fault(use: ToolUse) -> str | None:
    """The error of a failed call, unless it shows that the tool did its job."""
    name, result = tools.current_name(use.name), use.result or ""
    error = error_text(result)
    if _CRASHED.match(error):
        return error
    if name == tools.TERMINAL:
        if _CANNOT_RUN.search(result) and not error:
            return result
        return error if error and use.reason != "timeout" else None
    if name == tools.EXECUTE_CODE and ("Traceback" in result or "Script " in error):
        return None
    if name in _WORKS_ON_INPUT and _BAD_INPUT.search(error):
        return None
    if name in (_FETCH, "browser_navigate") and _SITE_REFUSED.search(error):
        return None
    return error or None


def fetched_nothing(use: ToolUse) -> bool:
    """Hermes gives each page an error of its own, so the call as a whole looks like a success."""
    if use.name != _FETCH or not error_text(use.result or ""):
        return False
    pages = (leading_object(use.result or "") or {}).get("results")
    return isinstance(pages, list) and all(isinstance(p, dict) and p.get("error") for p in pages)


def signature(error: str) -> str:
    """What stays the same when an error comes again: no numbers, paths or addresses."""
    return " ".join(_VARYING.sub("", error[:_READ_CHARS]).split())[:_SIGNATURE_CHARS]


def vision_error(result: str) -> str:
    """The error of a vision tool that got as far as analysing the image, or ""."""
    error = error_text(result)
    return error if "analy" in error else ""


def is_bad_image(error: str) -> bool:
    """The image never reached the model."""
    return _BAD_IMAGE.search(error, 0, _READ_CHARS) is not None


def refusal(result: str) -> Refusal:
    """Why a write to memory or to a skill was refused."""
    error = error_text(result)
    return next((why for why, pattern in _REFUSALS if pattern.search(error)), "other")


def memory_target(use: ToolUse) -> str:
    """Which of the two memory files a call is for, or "" if that is not known."""
    target = (leading_object(use.arguments or "") or {}).get("target")
    return target if target in ("memory", "user") else ""


def is_staged(use: ToolUse) -> bool:
    """The write waits for a person's approval, so nothing has been saved."""
    return (leading_object(use.result or "") or {}).get("staged") is True


def only_removes(use: ToolUse) -> bool:
    arguments = leading_object(use.arguments or "") or {}
    listed = arguments.get("operations")
    operations = listed if isinstance(listed, list) and listed else [arguments]
    return all(
        isinstance(one, dict) and one.get("action") in ("remove", "delete", "remove_file")
        for one in operations
    )
