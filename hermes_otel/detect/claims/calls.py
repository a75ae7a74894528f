"""A tool call as evidence: what it set out to do, and whether it did."""

import re
from functools import lru_cache
from posixpath import basename
from typing import Any

from hermes_otel.detect.claims import shell
from hermes_otel.detect.claims.shell import Effects
from hermes_otel.detect.text import prose
from hermes_otel.detect.text.lazy import lazy
from hermes_otel.hermes import tool_effects, tools
from hermes_otel.hermes.jsontext import leading_object
from hermes_otel.hermes.results import unwrapped
from hermes_otel.hermes.tool_effects import BOOKKEEPING_TOOLS, FILE_TOOLS, SHELL_TOOLS
from hermes_otel.model.finding import Layer
from hermes_otel.model.turn import ToolUse

PASSIVE = frozenset({"look", "probe", "wait", "compute", "recall"})

_REFUSAL_CHARS, _KEPT_CHARS = 400, 500
_READS_A_LOG = re.compile(r"journalctl|\blogs\b|(?:^|[;&] )(?:grep|rg|cat|tail|head) (?![<>])")
_RUNS_FOR_EVER = re.compile(r"timeout .*(?: -f|\b(?:start|serve|server|runserver|dev|watch))\b")
_MASKING = re.compile("[|;\n]")
_NAMED = re.compile(r"(?:^|:)([^:\d]+)$")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-.]")
_LAYERS: dict[str | None, Layer] = {
    "write_denied": "environment",
    "permission_denied": "environment",
    "connection": "environment",
    "timeout": "environment",
    "blocked": "harness",
    "approval_timeout": "harness",
}


class _Fields:
    """As `lazy`, for a JSON text. Parsed, a long one takes many times its size, so is not kept."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, call: "CallEvidence", owner: type | None = None) -> dict[str, Any]:
        text = getattr(call.tool, self._name) or ""
        if len(text) > _KEPT_CHARS:
            return _latest_fields(text)
        fields = call.__dict__[self._name] = _fields(text)
        return fields


def _fields(text: str) -> dict[str, Any]:
    return leading_object(unwrapped(text)) or {}


_latest_fields = lru_cache(maxsize=2)(_fields)


class CallEvidence:
    arguments, result = _Fields(), _Fields()

    def __init__(self, tool: ToolUse) -> None:
        self.tool = tool
        self.name = tools.current_name(tool.name)
        self.is_bookkeeping = self.name in BOOKKEEPING_TOOLS

    def argument(self, key: str) -> str:
        value = self.arguments.get(key)
        return value if isinstance(value, str) else ""

    @lazy
    def output(self) -> str:
        for text in map(self.result.get, ("output", "content", "result")):
            if isinstance(text, str):
                return prose.edges(text)
        return prose.edges(unwrapped(self.tool.result or ""))

    @lazy
    def effects(self) -> Effects:
        if self.name in FILE_TOOLS:
            paths = tool_effects.edited_paths(self.arguments, self.result)
            return Effects(frozenset({"write"}), paths)
        if command := self.name == tools.TERMINAL and self.argument("command"):
            return shell.command_effects(command, self.argument("workdir"))
        if code := self.name == tools.EXECUTE_CODE and self.argument("code"):
            return shell.script_effects(code)
        known = tool_effects.actions_of(self.name, self.arguments)
        return Effects(frozenset(known or [_action_by_name(self.name[:200])]))

    @lazy
    def actions(self) -> frozenset[str]:
        return tool_effects.ACTIONS_BY_NAME_ALONE.get(self.name) or self.effects.actions

    @lazy
    def acts(self) -> bool:
        """Whether it does more than look."""
        return not self.actions <= PASSIVE

    @property
    def subjects(self) -> list[str]:
        """The files that it writes, or whom it writes to, as a reply would name them."""
        recipient = self.argument("target") if self.name == tools.SEND_MESSAGE else ""
        # A chat's id, which no reply gives, may be the very recipient whose name was refused.
        return [*filter(None, map(basename, self.effects.written)), *_NAMED.findall(recipient)]

    def mentions(self, path: str) -> bool:
        name = path.rstrip("/").rpartition("/")[2]
        if name in (self.tool.arguments or "") or name in (self.tool.result or ""):
            return True
        # JSON may hold a name's accents as escapes.
        return not name.isascii() and name in f"{self.arguments} {self.result}"

    @lazy
    def failed(self) -> bool:
        if self.tool.stubbed:
            return False
        if self.tool.status in ("error", "cancelled"):
            # Under `timeout`, a server or a `tail -f` is meant to be cut off.
            timed_out = self.tool.reason == "timeout"
            cut_off = timed_out and _RUNS_FOR_EVER.match(self.argument("command"))
            return not (cut_off or "nothing to commit" in self.output)
        if self.name in tool_effects.ACTIONS_BY_NAME_ALONE:
            return False
        if self.name in SHELL_TOOLS or self.name == tools.PROCESS:
            return self._output_shows_failure()
        said_no = self.result.get("isError") is True or self.result.get("ok") is False
        return said_no or tool_effects.every_part_failed(self.result) or self._refuses_in_words()

    def layer(self) -> Layer:
        """Where to look first if it failed: a refusal or an outage is not the model's doing."""
        return _LAYERS.get(self.tool.reason, "model")

    def failure(self) -> str:
        """As a finding describes it, without quoting the call."""
        if self.tool.status == "ok":
            return "tool result: its text shows a failure, though the call itself succeeded"
        code = f", exit code {self.tool.exit_code}" if self.tool.exit_code else ""
        return f"tool result: {self.tool.reason or self.tool.status}{code}"

    def _refuses_in_words(self) -> bool:
        """Only a tool that acts can refuse. From a search, "not found" is an answer."""
        plain = len(self.output) < _REFUSAL_CHARS and not self.output.startswith(("{", "["))
        refusal = shell.patterns("failures")["refusal"]
        return plain and self.acts and refusal.search(self.output) is not None

    def _output_shows_failure(self) -> bool:
        """A pipe, `|| true` or a caught exception hides a failure behind exit code 0."""
        actions, signs = self.actions, shell.patterns("failures")
        command = self.argument("command")
        if ("test" in actions or self.name == tools.PROCESS) and signs["test"].search(self.output):
            return True
        if actions & {"probe", "send", "publish"} and signs["service"].search(self.output):
            return True
        masked = not command or "script" in actions or _MASKING.search(command)
        if not masked or not self.acts or ("test" in actions and "passed" in self.output):
            return False
        if _READS_A_LOG.search(command):
            return False  # the errors in its output are the log's
        # What matters is how it ended: an early error may have been overcome by `||` or a retry.
        ending = "\n".join(self.output.splitlines()[-1 if "||" in command else -8 :])
        return signs["command"].search(self.output if "|| true" in command else ending) is not None


@lru_cache(maxsize=256)
def _action_by_name(tool: str) -> str:
    words = _WORD_BREAK.sub("_", tool.rpartition("__")[2]).lower()
    by_action = shell.patterns("tools").items()
    return next((action for action, names in by_action if names.search(words)), "script")
