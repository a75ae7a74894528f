"""What a tool's result says besides success or failure, which `outcomes.py` judges.

Each function also takes the preview of a result that a log line quotes.
"""

import re
from typing import Literal, TypeAlias

from hermes_otel.hermes.jsontext import leading_object

Unanswered: TypeAlias = Literal["timed_out", "unsent", "left_pending", "denied_at_timeout"]

LOOP_WARNING = "\n\n[Tool loop"  # Hermes' note after a result that keeps coming
SAME_ARGUMENTS = "repeated_exact_failure"  # in that note
_IDENTICAL_FAILURES = re.compile(r"repeated_exact_failure\w{0,20}; count=(\d{1,6})")
SILENT_EXIT = '{"output": "", "exit_code"'  # how the result of a command with no output opens
CLEAN_EXIT = '"exit_code": 0, "error": null}'  # how that of a command which worked ends
_UNTRUSTED = re.compile(r"\s*<untrusted_tool_result[^>]*>\s*(?:The following content.*?\n\n)?")
_UNTRUSTED_END = "</untrusted_tool_result>"
APPROVAL_TIMED_OUT = r"blocked.{0,80}timed out|approval.{0,40}timed out"
_LEFT_PENDING = ('"status": "pending_approval"', '"status": "approval_required"')
_APPROVAL_REFUSED = re.compile(
    r'"error": "BLOCKED: (?:User denied|[\w ]{1,30}(?:denied by user|timed out))'
)
_APPROVAL_GRANTED = ') and was approved by the user."'
_PROMPT_TIMEOUTS_S = (60, 300)  # Hermes' defaults
_MCP_UNREACHABLE = re.compile(
    r"MCP server '([^'\n]{1,64})' (?:is not connected|is unreachable|transport is down"
    r"|requires re-auth|stdio subprocess had exited|(?:respawned|lost) its stdio subprocess)"
)
_DENIED_PATH = re.compile(r"Write denied: '([^'\n]{1,4096})")
# Hermes refuses these wherever the safe root is. Before 0.19 both refusals read the same.
_ALWAYS_PROTECTED = re.compile(
    r"/\.(?:ssh|aws|gnupg|kube|docker|azure|config/(?:gh|gcloud))/"
    r"|^/etc/(?:sudoers|passwd|shadow|systemd)"
    r"|/(?:\.(?:env|netrc|pgpass|npmrc|pypirc|git-credentials|bashrc|zshrc|z?profile|bash_profile)"
    r"|auth\.json)$"
)
_SUBAGENT_FAILURES = ("failed", "timeout", "error")
BACKGROUND_REPORT = "[ASYNC DELEGATION"  # how the prompt that brings a subagent's result opens
_FAILED_IN_BACKGROUND = re.compile(r"(?:^Status: |\(status=)(failed|timeout|error)\b", re.MULTILINE)


def unwrapped(result: str) -> str:
    """A result without the warning in which Hermes wraps what came from outside."""
    wrapper = None if result[:1] == "{" else _UNTRUSTED.match(result)
    if wrapper is None:
        return result
    return result[wrapper.end() :].partition(_UNTRUSTED_END)[0].rstrip("\n")


def error_line(result: str) -> str:
    """What went wrong, for a person to read. A command says it last."""
    fields = leading_object(result)
    if fields is None:
        return result
    return str(fields.get("error") or str(fields.get("output") or "").rstrip().rpartition("\n")[2])


def identical_failures(result: str) -> int:
    """How often this very call has failed, where Hermes' warning says so; else 0."""
    found = _IDENTICAL_FAILURES.search(result)
    return int(found[1]) if found else 0


def has_known_shape(terminal_result: str) -> bool:
    """Whether a command's result says how it went in the way that `outcomes.py` reads."""
    if terminal_result.endswith(CLEAN_EXIT):
        return True
    fields = leading_object(terminal_result)
    if fields is None:  # a long one is cut short, or moved to a file
        return not terminal_result.startswith("{") or '"output"' in terminal_result
    return "exit_code" in fields or bool(fields.get("error") or fields.get("status"))


def unanswered_approval(result: str, waited_s: float) -> Unanswered | None:
    """How a request for approval went without an answer, if it did."""
    if "BLOCKED" not in result and "approval" not in result:
        return None
    if re.search(APPROVAL_TIMED_OUT, result.lower()):
        return "timed_out"
    if "Failed to send" in result:
        return "unsent"
    if any(state in result for state in _LEFT_PENDING):
        return "left_pending"
    # Before 0.20, a prompt at a terminal that times out is recorded as a refusal.
    ran_out = any(0 <= waited_s - timeout_s < 1.5 for timeout_s in _PROMPT_TIMEOUTS_S)
    return "denied_at_timeout" if ran_out and "User denied" in result else None


def approval_shown(result: str) -> Literal["granted", "refused"] | None:
    """Whether a result shows that a person was asked. No answer in time counts as a refusal."""
    if _APPROVAL_REFUSED.search(result, 0, 300):
        return "refused"
    return "granted" if _APPROVAL_GRANTED in result[-400:] else None


def runs_in_background(result: str) -> bool:
    """Whether a call to `delegate_task` returned before its subagents did."""
    return (leading_object(result) or {}).get("status") == "dispatched"


def unreachable_mcp_server(result: str) -> str | None:
    found = _MCP_UNREACHABLE.search(result)
    return found[1] if found else None


def denied_path(result: str) -> str:
    """The path that a refused write names, or ""."""
    found = _DENIED_PATH.search(result)
    return found[1] if found else ""


def denied_by_safe_root(result: str, path: str) -> bool:
    """As against a file that Hermes protects whatever its settings are."""
    return "SAFE_ROOT" in result or not _ALWAYS_PROTECTED.search(path)


def subagent_failures(result: str) -> list[str | None]:
    """For each subagent of a `delegate_task` call, how it failed; None if it did not."""
    results = (leading_object(result) or {}).get("results")
    listed = results if isinstance(results, list) else []
    states = [one.get("status") if isinstance(one, dict) else None for one in listed]
    return [state if state in _SUBAGENT_FAILURES else None for state in states]


def background_failure(prompt: str) -> str | None:
    """How a subagent failed, if this prompt is Hermes' report of that."""
    found = prompt.startswith(BACKGROUND_REPORT) and _FAILED_IN_BACKGROUND.search(prompt)
    return found[1] if found else None
