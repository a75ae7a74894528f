"""A tool call as evidence: what it set out to do, and whether it did."""

import re
from functools import lru_cache
from typing import Any

from hermes_otel.detect.conversation import prose, shell
from hermes_otel.detect.conversation.claims import claims_in
from hermes_otel.detect.conversation.language import language_of
from hermes_otel.detect.conversation.lazy import lazy
from hermes_otel.detect.conversation.shell import Effects
from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.model.turn import ToolUse

FILE_TOOLS = ("write_file", "patch")
SHELL_TOOLS = ("terminal", "execute_code")
PASSIVE = frozenset({"look", "probe", "wait", "compute"})

_LOOKS = Effects(frozenset({"look"}))
_READING_ACTIONS = ("list", "view", "read", "get", "search", "log")
# Every pattern under [failures] in effects.toml holds one of these.
_TROUBLE = re.compile(
    r"fail|err|e:|exception|fatal|no[t ]|denied|reject|conflict|refused|bad |unavail|unhealthy|down"
    r"|false|inactive|activating|exit|restarting|backoff|curl:|\*\*\*|rc\b|ran 0|[045]\d\d"
    r"|undefined|panic|fault|killed|emerg|timed out|read-only|unable|invalid|unreachable|rollback"
)
_READS_A_LOG = re.compile(r"journalctl|\blogs\b|(?:^|[;&] )(?:grep|rg|cat|tail|head) (?![<>])")
_RUNS_FOR_EVER = re.compile(r" -f\b|\b(?:start|serve|server|runserver|dev|watch)\b")
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ")


class Step:
    def __init__(self, tool: ToolUse) -> None:
        self.tool = tool
        self.name = tool.name

    @lazy
    def arguments(self) -> dict[str, Any]:
        return leading_object(self.tool.arguments or "") or {}

    @lazy
    def result(self) -> dict[str, Any]:
        return leading_object(self.tool.result or "") or {}

    def argument(self, key: str) -> str:
        value = self.arguments.get(key)
        return value if isinstance(value, str) else ""

    @lazy
    def output(self) -> str:
        output = self.result.get("output", self.result.get("content"))
        return prose.edges(output if isinstance(output, str) else self.tool.result or "")

    @property
    def error(self) -> str:
        """The text that says why it failed."""
        return prose.edges(str(self.result.get("error") or self.output or self.tool.result))

    @lazy
    def effects(self) -> Effects:
        if self.name in FILE_TOOLS:
            return Effects(frozenset({"write"}), self._edited_paths())
        if self.tool.arguments is None and self.name in SHELL_TOOLS:
            return Effects(frozenset({"script"}))
        if self.name == "terminal":
            return shell.command_effects(self.argument("command"), self.argument("workdir"))
        if self.name == "execute_code":
            return shell.script_effects(self.argument("code"))
        if self.name == "process":
            killed = self.argument("action") == "kill"
            return Effects(frozenset({"restart"} if killed else {"probe", "wait"}))
        named = _named_effects(self.name[:200])
        return _LOOKS if named is _LOOKS or self.argument("action") in _READING_ACTIONS else named

    @property
    def actions(self) -> frozenset[str]:
        return self.effects.actions

    @property
    def acts(self) -> bool:
        """Whether it does more than look."""
        return not self.actions <= PASSIVE

    @property
    def in_background(self) -> bool:
        return self.arguments.get("background") is True or self.result.get("status") == "dispatched"

    @property
    def _may_have_failed(self) -> bool:
        """A quick test that errs towards yes, so that most results need not be decoded."""
        if self.name in FILE_TOOLS:
            return False
        result = self.tool.result or ""
        if self.name != "terminal":
            return self.name not in ("read_file", "search_files")
        return _TROUBLE.search(result.lower(), 0, result.rfind('"exit_code"')) is not None

    @lazy
    def failed(self) -> bool:
        if self.tool.status in ("error", "cancelled"):
            # Under `timeout`, a server or a `tail -f` is meant to be cut off.
            cut_off = self.tool.reason == "timeout" and self.argument("command")[:8] == "timeout "
            return not (cut_off and _RUNS_FOR_EVER.search(self.argument("command")))
        if not self._may_have_failed:
            return False
        if self.name in (*SHELL_TOOLS, "process"):
            return self._output_shows_failure()
        parts = self.result.get("results")  # of web_extract and delegate_task
        if parts and isinstance(parts, list):
            return all(isinstance(part, dict) and _part_failed(part) for part in parts)
        return self.result.get("isError") is True or self.result.get("ok") is False

    def mentions(self, name: str) -> bool:
        return name in (self.tool.arguments or "") or name in self._text

    @lazy
    def _text(self) -> str:
        # Decoded too, since JSON may hold a name's accents as escapes.
        return f"{self.arguments} {self.result or self.tool.result}"

    def _output_shows_failure(self) -> bool:
        """A pipe, `|| true` or a caught exception hides a failure behind exit code 0."""
        actions, signs = self.actions, shell.patterns("failures")
        command = self.argument("command")
        if ("test" in actions or self.name == "process") and signs["test"].search(self.output):
            return True
        if actions & {"probe", "send", "publish"} and signs["service"].search(self.output):
            return True
        masked = not command or "script" in actions or any(mark in command for mark in "|;\n")
        if not masked or not self.acts or ("test" in actions and "passed" in self.output):
            return False
        if _READS_A_LOG.search(command):
            return False  # the errors in its output are the log's
        # What matters is how it ended: an early error may have been got over by `||` or a retry.
        ending = "\n".join(self.output.splitlines()[-1 if "||" in command else -8 :])
        return signs["command"].search(self.output if "|| true" in command else ending) is not None

    def _edited_paths(self) -> tuple[str, ...]:
        if path := self.argument("path"):
            resolved = self.result.get("resolved_path")
            return (resolved if isinstance(resolved, str) and resolved else path,)
        lines = self.argument("patch").splitlines()
        return tuple(row.partition(": ")[2] for row in lines if row.startswith(_PATCH_HEADERS))


@lru_cache(maxsize=256)
def _named_effects(tool: str) -> Effects:
    actions = shell.matching("tools", tool)
    return _LOOKS if "look" in actions else Effects(frozenset(actions or {"script"}))


def _part_failed(part: dict[str, Any]) -> bool:
    """A subagent counts as "completed" whenever it answers, even to say that it gave up."""
    summary = part.get("summary")
    if not isinstance(summary, str) or not summary:
        return bool(part.get("error"))
    language, sentences = language_of(summary, ""), prose.sentences(summary)
    text = language.words("reassurances").sub("", " ".join(s.text for s in sentences))
    return language.has("failures", text) and not claims_in(sentences, language)
