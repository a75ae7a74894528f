"""How a tool call or a model call went, as a status and a reason from the fixed vocabulary."""

import re
from typing import NamedTuple

from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.hermes.results import APPROVAL_TIMED_OUT, CLEAN_EXIT, subagent_failures, unwrapped
from hermes_otel.hermes.tools import DELEGATE, TERMINAL
from hermes_otel.model.reasons import Reason
from hermes_otel.model.span import Status


class Outcome(NamedTuple):
    status: Status
    reason: Reason | None = None
    exit_code: int | None = None


OK = Outcome("ok")
CANCELLED = Outcome("cancelled")
UNFINISHED = Outcome("unfinished")
_EXITED_CLEANLY = Outcome("ok", None, 0)
_TIMEOUT_EXIT, _INTERRUPT_EXIT = 124, 130
_READ_CHARS = 600

Rules = tuple[tuple[Reason, re.Pattern[str]], ...]


def _rules(*rules: tuple[Reason, str]) -> Rules:
    return tuple((reason, re.compile(pattern)) for reason, pattern in rules)


# The first match wins. Text is put in lower case first.
_TOOL_RULES = _rules(
    ("write_denied", r"write denied"),
    ("approval_timeout", APPROVAL_TIMED_OUT),
    ("blocked", r"^blocked|\"blocked|pending_approval|approval_required|command denied"),
    ("unknown_tool", r"^tool '.*' does not exist|unknown tool"),
    ("invalid_arguments", r"invalid json|missing required|invalid (?:tool )?argument|is required"),
    ("connection", r"stdio subprocess"),  # its text says "this is not a timeout"
    ("timeout", r"timed out|timeout"),
    ("permission_denied", r"permission denied|access denied|not permitted|read-only file"),
    ("not_found", r"not found|no such file|does not exist"),
    ("connection", r"connection (?:refused|reset|error|closed)|not connected|unreachable"),
)
# These say more than the HTTP status, which providers and proxies choose loosely.
_PLAIN_PROVIDER_RULES = _rules(
    (
        "billing",
        r"insufficient.(?:credit|quota|balance|funds)|payment required|credit balance"
        r"|credits? (?:have been |are )?(?:exhausted|depleted)|(?:available|usable|more) credits"
        r"|balance.(?:is too low|depleted)|top up|out of (?:credits?|funds|extra usage)"
        r"|billing.(?:hard.)?limit|exceeded your current quota|(?:budget|spending|key).limit"
        r"|plan does not include|余额不足|欠费",
    ),
    (
        "rate_limit",
        r"rate.?limit|too many requests|flood.control|asked to retry after"
        r"|usage.limit|tokens per (?:min|day)",
    ),
    ("context_overflow", r"context.(?:length|window|size)|prompt is too long|payload too large"),
    ("content_filter", r"content.(?:filter|policy)|flagged (?:for|as|by)"),
    ("not_found", r"not a valid model|model.not.found|(?:no such|unknown|unsupported) model"),
    (
        "auth",
        r"(?:invalid|incorrect).api.?key|api key not valid|refresh.token|token.(?:expired|revoked)",
    ),
)
_PROVIDER_RULES = _rules(
    ("context_overflow", r"too many tokens"),
    (
        "auth",
        r"authenticat|auth failed|unauthori[sz]ed|forbidden|permissiondenied|credentials|oauth"
        r"|invalid.{0,12}(?:key|token)",
    ),
    ("invalid_response", r"invalid api response"),
    ("timeout", r"timed out|timeout"),
    ("connection", r"connect(?:ion)?.?(?:error|refused|reset|closed)|network|name resolution"),
    ("server_error", r"internalserver|overloaded|unavailable|bad gateway"),
)
_BY_HTTP_STATUS: dict[int, Reason] = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "not_found",
    408: "timeout",
    413: "context_overflow",
}
_HTTP_STATUS = re.compile(r"(?:HTTP|Error code:|status[_ ]code[=:]?) ?([45]\d\d)\b")
_CHAT_GONE = re.compile(
    r"forbidden|blocked|kicked|deactivated|not.found|unknown channel", re.IGNORECASE
)
_SCRIPT_EXIT = re.compile(r"Script exited with code (-?\d{1,9})\b")
_NOT_RUN = ("[Tool execution cancelled", "[Tool execution skipped", "Skipped: ")
_REFUSED = re.compile(r"Tool '[^']*' does not exist|Error: Invalid JSON arguments")
_PLAIN_ERROR = re.compile(r"Error\b|BLOCKED|Tool '[^']*' does not exist")
_EXIT_CODE = re.compile(r'"exit_code": (-?\d+)')
_ERROR_TEXT = re.compile(r'"error": "(.+)', re.DOTALL)
_EMPTY_PLACEHOLDER = "(empty)"
_THINKING = re.compile(
    r"<(think|thinking|reasoning|thought|REASONING_SCRATCHPAD)>.*?(?:</\1>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_FAILED_STATES = ("error", "failed", "timeout", "blocked", "pending_approval", "approval_required")


def tool_outcome(name: str, result: str) -> Outcome:
    """Judge a whole result. Hermes' own verdict is a guess from keywords, so it is not used."""
    if result.endswith(CLEAN_EXIT):
        return _EXITED_CLEANLY
    result = unwrapped(result)
    fields = leading_object(result)
    if fields is None:
        if result.startswith(_NOT_RUN):
            return CANCELLED
        return Outcome("error", _tool_reason(result)) if _PLAIN_ERROR.match(result) else OK
    code = fields.get("exit_code")
    code = code if type(code) is int and abs(code) < 2**63 else None
    state = fields.get("status")
    if state in ("cancelled", "interrupted"):
        return Outcome("cancelled", None, code)
    if error := fields.get("error"):
        return Outcome("error", _tool_reason(f"{error} {state or ''}"), code)
    if code and not fields.get("exit_code_meaning"):
        return _exited(code, str(fields.get("output")))
    if state in _FAILED_STATES or fields.get("success") is False:
        return Outcome("error", _tool_reason(f"{fields.get('message', '')} {state}"), code)
    if name == DELEGATE and (failures := subagent_failures(result)) and all(failures):
        return Outcome("error", "subagent_failed")
    return OK if code is None else Outcome("ok", None, code)


def never_ran(result: str) -> bool:
    """Whether Hermes answered the call itself: it was skipped, or could not be made."""
    return result[:1] != "{" and (result.startswith(_NOT_RUN) or bool(_REFUSED.match(result)))


def preview_outcome(name: str, preview: str) -> Outcome:
    """Judge the first 200 characters of a result that Hermes logged as a failure."""
    preview = unwrapped(preview)
    if leading_object(preview) is not None or not preview.startswith("{"):
        outcome = tool_outcome(name, preview)
        whole = preview.startswith("{")
        return outcome if whole or outcome != OK else Outcome("error", _tool_reason(preview))
    found = _EXIT_CODE.search(preview)
    code = int(found[1][:18]) if found else None
    if error := _ERROR_TEXT.search(preview):
        reason = "subagent_failed" if name == DELEGATE else _tool_reason(error[1])
        return Outcome("error", reason, code)
    if '"exit_code_meaning"' in preview:
        return Outcome("ok", None, code)
    if code:
        return _exited(code, preview)
    if name == DELEGATE and '"status": "completed"' in preview:
        return OK  # the keyword that Hermes tripped over is an empty or later field
    return Outcome("error", "nonzero_exit" if name == TERMINAL else "tool_error")


def is_blank_reply(text: str) -> bool:
    visible = (_THINKING.sub("", text) if "<" in text else text).strip()
    return not visible or visible == _EMPTY_PLACEHOLDER


def provider_reason(error: str, otherwise: Reason = "provider_error") -> Reason:
    """Why a model provider or a chat platform refused, from Hermes' text about it."""
    if reason := _first_match(_PLAIN_PROVIDER_RULES, error):
        return reason
    status = http_status(error)
    if status in _BY_HTTP_STATUS:
        return _BY_HTTP_STATUS[status]
    if status is not None and status >= 500:
        return "server_error"
    if reason := _first_match(_PROVIDER_RULES, error):
        return reason
    if status is None:
        return otherwise
    return "rate_limit" if status == 429 else "bad_request"


def is_chat_gone(error: str) -> bool:
    """Whether a platform's refusal is final, so that Hermes will not send the reply again."""
    return _CHAT_GONE.search(error) is not None


def script_exit_code(error: str) -> int | None:
    found = _SCRIPT_EXIT.search(error, 0, _READ_CHARS)
    return int(found[1]) if found else None


def http_status(error: str) -> int | None:
    found = _HTTP_STATUS.search(error, 0, _READ_CHARS)
    return int(found[1]) if found else None


def _exited(code: int, output: str) -> Outcome:
    if code == _INTERRUPT_EXIT and "interrupted" in output[-_READ_CHARS:].lower():
        return Outcome("cancelled", None, code)
    return Outcome("error", "timeout" if code == _TIMEOUT_EXIT else "nonzero_exit", code)


def _tool_reason(error: str) -> Reason:
    return _first_match(_TOOL_RULES, error) or "tool_error"


def _first_match(rules: Rules, text: str) -> Reason | None:
    opening = text[:_READ_CHARS].lower()
    for reason, pattern in rules:
        if pattern.search(opening):
            return reason
    return None
