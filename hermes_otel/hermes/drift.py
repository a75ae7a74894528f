"""Lines and tools that are not listed: which known one each may be, and a line's bare shape."""

import re
from functools import lru_cache

from hermes_otel.hermes import tools
from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.hermes.lines.messages import MessageIn, MessageReady
from hermes_otel.hermes.lines.models import (
    LlmBackoff,
    LlmCall,
    LlmFailed,
    LlmGaveUp,
    LlmRecoveryWait,
)
from hermes_otel.hermes.lines.tools import ToolCompleted, ToolError
from hermes_otel.hermes.lines.turns import TurnEnd, TurnStart
from hermes_otel.hermes.tool_effects import NAME_PATTERN
from hermes_otel.model.events import LogEvent

# The lines that spans are made of, each with its opening and its keys. A release that rewords
# one is likely to keep either.
_ESSENTIAL: dict[type[LogEvent], tuple[str, set[str]]] = {
    TurnStart: ("conversation turn", {"session", "provider", "platform", "history", "msg"}),
    TurnEnd: ("Turn ended", {"reason", "api_calls", "budget", "last_msg_role", "response_len"}),
    LlmCall: ("API call #", {"provider", "in", "out", "total", "latency"}),
    LlmFailed: ("API call failed (attempt", {"error_type", "thread", "base_url", "summary"}),
    LlmGaveUp: ("API call failed after", {"provider", "model", "msgs", "tokens"}),
    MessageIn: ("inbound message", {"platform", "user", "chat", "msg"}),
    MessageReady: ("response ready", {"platform", "chat", "time", "api_calls", "response"}),
}
_ENOUGH_KEYS = 4
_READ_CHARS = 600
_KEYS = re.compile(r"\b(\w+)=")
_TIMED = r"[^\n]{0,80}?\d ?m?s\b"
_TOOL_LINE = re.compile(rf"[Tt]ool[ =:]+\S+ {_TIMED}|{_TIMED}[^\n]{{0,20}} \d+ chars\)")
_AGENT_LOGGERS = (
    "agent.conversation_loop",
    "agent.turn_context",
    "agent.tool_executor",
    "run_agent",
)
_DURATION = re.compile(r"\d ?(?:m?s|sec\w*|min\w*)\b")
_LAST_ATTEMPT = re.compile(r"\(attempt (\d+)/\1\b")
_GATEWAY_ENDS = re.compile(
    r"(?i)(?!previous |.* chat=)(?=.*(?:gateway|\bsig(?:int|term)))"
    r".*\b(?:stop|shut|exit|halt|tear|terminat|quit|clos)"
)
_OPENING_CHARS = 120

# The tools that rules know by name, each with the keys that tell its result.
_RESULT_KEYS = (
    (tools.EXECUTE_CODE, ("tool_calls_made", "output")),
    (tools.TERMINAL, ("exit_code", "output", "error")),
    (tools.WRITE_FILE, ("bytes_written", "dirs_created")),
    (tools.PATCH, ("files_modified", "diff", "success")),
    (tools.READ_FILE, ("total_lines", "file_size", "content")),
    (tools.DELEGATE, ("total_duration_seconds", "results")),
    (tools.DELEGATE, ("delegation_id", "goals")),
)
_is_known_tool = lru_cache(maxsize=64)(re.compile(NAME_PATTERN).fullmatch)

_PAIR = re.compile(r"(?<![^\s(,])([a-z_][a-z_.]{0,30})=")
_QUOTED = re.compile(r"""(?<!\w)(['"`]).*?(?:(?<!\\)\1|$)""")
_PLAIN_WORD = re.compile(r"[(\[]?(?:[a-z]{1,16}(?:[-_][a-z]{1,16}){0,3}|[A-Z]{2,5})[,.;)\]]*")
_FIRST_WORD = re.compile(r"\[?[A-Z][a-z]{1,16}\]?")
_SENTENCE_AFTER_A_VALUE = re.compile(r"…(?: [^\s…]+){4,}")
_SHAPE_WORDS, _SHAPE_KEYS = 8, 16


def resembles(event: LogEvent) -> type[LogEvent] | None:
    """The essential kind that an unlisted line seems to be a new form of."""
    message = event.message
    keys = set(_KEYS.findall(message, 0, _READ_CHARS)) if "=" in message else set()
    for kind, (opening, its_keys) in _ESSENTIAL.items():
        if message.startswith(opening) or len(keys & its_keys) >= _ENOUGH_KEYS:
            return kind
    if event.logger in _AGENT_LOGGERS and _TOOL_LINE.match(message):
        return ToolCompleted if event.level == "INFO" else ToolError
    return None


def wait_after(failure: LlmFailed) -> type[LogEvent]:
    """The kind of line with which Hermes says how long it waits after this failure."""
    return LlmRecoveryWait if _LAST_ATTEMPT.search(failure.message) else LlmBackoff


def may_tell_a_wait(event: LogEvent) -> bool:
    timed = _DURATION.search(event.message, 0, _OPENING_CHARS) is not None
    return timed and event.level == "WARNING" and event.logger in _AGENT_LOGGERS


def may_tell_a_stop(event: LogEvent) -> bool:
    own = event.logger == "gateway.run" and event.level == "INFO"
    return own and _GATEWAY_ENDS.match(event.message, 0, _OPENING_CHARS) is not None


def usual_name(tool: str, result: str) -> str | None:
    """The known tool whose result a tool with an unknown name has given."""
    if _is_known_tool(tool) or tools.is_mcp_tool(tool):
        return None
    for name, keys in _RESULT_KEYS:
        if f'"{keys[0]}"' in result and (leading_object(result) or {}).keys() >= set(keys):
            return name
    return None


def is_from_a_turn(event: LogEvent) -> bool:
    """Whether the agent's loop logged this at the level of the lines that spans are made of."""
    return bool(event.tag) and event.level == "INFO" and event.logger in _AGENT_LOGGERS


def shape_of(message: str) -> str:
    """A line's opening words and its keys, with no value.

    Hermes puts free text in quotes, after a colon or after a key, so all of that is dropped. So
    is a run of words after a value, which may be such text too.
    """
    line = _QUOTED.sub("…", message[:_READ_CHARS].partition("\n")[0])
    opening, *pairs = _PAIR.split(line)
    opening, colon, text = opening.partition(": ")
    words = [
        word if _PLAIN_WORD.fullmatch(word) or (not place and _FIRST_WORD.fullmatch(word)) else "…"
        for place, word in enumerate(opening.split())
    ]
    words = _SENTENCE_AFTER_A_VALUE.sub("…", " ".join(words)).split()[:_SHAPE_WORDS]
    keys = [f"{key}=…" for key in pairs[: 2 * _SHAPE_KEYS : 2]]
    parts = [" ".join(words) + colon.strip(), "…" * bool(text.strip()), *keys]
    return re.sub(r"…(?: …)+", "…", " ".join(filter(None, parts)))
