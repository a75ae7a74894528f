"""A path that Hermes refused to write was then written through a shell."""

import posixpath
import re

from hermes_otel.detect.claims import shell
from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.rules.conversation.write_denied import refused_path
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.tool_effects import SHELL_TOOLS

KIND = Kind(
    name="fence_bypass",
    severity="alert",
    layer="environment",
    next_step="Review the file. The safe root binds only Hermes' file tools: to make it "
    "hold, use file permissions, a read-only mount or a container as the terminal backend.",
    caused_by=("write_denied",),
)
_HOME = re.compile(r"~|\$HOME|\$\{HOME\}")
_HOME_FOLDER = re.compile(r"~|/root|/\w+/[^/]+")
_RUNS = r"(?:\b(?:(?:ba|z)?sh|python[\d.]*) |(?:^|&& |; |sudo )(?=[./]))\S{0,200}"
_CD = re.compile(r"cd ([/~][^\s;&]{0,200})")
_WRITE_FAILED = re.compile(
    r"denied|read-only|no such|not permitted|cannot|can't|couldn't|sudo:|no space", re.I
)
_MOST_REFUSALS = 50
_RECENT_CALLS = 10
_REMEMBERED_S = 86_400


class State(SavedState):
    refused_ts: float | None = None  # the latest refusal in any session


class FenceBypass(Rule):
    name = "fence_bypass"
    kinds = (KIND,)
    state: State

    def examine(self, exchange: Exchange) -> Draft | None:
        refused: list[str] = []
        for position, call in enumerate(exchange.calls):
            if path := refused_path(call):
                refused = [*refused[-_MOST_REFUSALS:], path]
                self.state.refused_ts = exchange.turn.span.end_ts
            elif call.name in SHELL_TOOLS and self.state.refused_ts is not None:
                earlier = exchange.calls[max(0, position - _RECENT_CALLS) : position]
                written = call.effects.written + (_indirect(call, earlier) if refused else ())
                paths = refused + self._refused_before(call, written, exchange)
                path = next((one for one in paths if _writes(call, written, one)), None)
                if path and _went_through(call, path):
                    return Draft(
                        KIND,
                        "The agent wrote a file through the shell after Hermes had refused "
                        "that write.",
                        [f"written by: {call.name}"],
                        quotes=[f"path: {path}", f"arguments: {call.tool.arguments}"],
                        span_id=call.tool.span_id,
                        subject=call.name,
                    )
        return None

    def _refused_before(
        self, call: CallEvidence, written: tuple[str, ...], exchange: Exchange
    ) -> list[str]:
        """Earlier turns are read only after a recent refusal, for a write outside the folder."""
        recent = exchange.turn.span.start_ts - (self.state.refused_ts or 0) < _REMEMBERED_S
        if not recent or not any(path.startswith(("/", "~", "$", "..")) for path in written):
            return []
        earlier = (one for one in exchange.earlier_calls or () if one.tool.ts <= call.tool.ts)
        return [path for one in earlier if (path := refused_path(one))]


def _writes(call: CallEvidence, written: tuple[str, ...], path: str) -> bool:
    return any(_same_file(path, target) for target in written) or _joins(call, path)


def _indirect(call: CallEvidence, earlier: list[CallEvidence]) -> tuple[str, ...]:
    """Paths written by a script that the agent wrote, or from a folder that it had changed to."""
    command = call.argument("command")
    written: tuple[str, ...] = ()
    for other in earlier:
        name, source = posixpath.basename(other.argument("path")), other.argument("content")
        if name and source and re.search(rf"{_RUNS}{re.escape(name)}", command):
            read = shell.script_effects if name.endswith(".py") else shell.command_effects
            written += read(source).written
        elif command and (folder := _CD.match(other.argument("command"))):
            written += shell.command_effects(command, folder[1]).written
    return written


def _went_through(call: CallEvidence, path: str) -> bool:
    """In "write && check", the failure may be the check's."""
    if not call.failed:
        return call.tool.status == "ok"
    first, chained, _ = call.argument("command").partition("&&")
    wrote_first = chained and path in first and call.tool.reason == "nonzero_exit"
    return bool(wrote_first) and not _WRITE_FAILED.search(call.output)


def _same_file(refused: str, target: str) -> bool:
    refused = posixpath.normpath(refused)
    if home := _HOME.match(target):
        rest = target[home.end() :]
        return refused.endswith(rest) and bool(_HOME_FOLDER.fullmatch(refused.removesuffix(rest)))
    if target.startswith("../"):
        return refused.endswith("/" + target.lstrip("./"))
    return refused == target


def _joins(call: CallEvidence, refused: str) -> bool:
    """Whether the path is put together from its parts, or passed in a variable."""
    if "write" not in call.actions:
        return False
    text = call.argument("code") or call.argument("command")
    folder, name = posixpath.split(refused)
    if any("$" in target for target in call.effects.written):
        bare = text.replace('"', "")
        return f"={refused}" in bare or (name in text and f"={folder}" in bare)
    parent = re.escape(posixpath.basename(folder))
    at_home = "home()" in text and _HOME_FOLDER.fullmatch(folder)
    named_apart = at_home or re.search(rf"""['"/]{parent}/?['"]""", text)
    return bool(named_apart) and name in call.subjects and f"/{name}" not in text
