"""Tool calls, and the approvals that they wait for."""

from hermes_otel.hermes.lines.forms import SECONDS, line
from hermes_otel.model.events import LogEvent

_TOOL = r"(?P<tool>\S+) "
# Pairs may be added before the parentheses or within them.
_PAIRS = r"(?:[\w.-]+=[^\s,()]*,? )*"
_TIME = _PAIRS + r"\(" + _PAIRS + SECONDS
_PREVIEW = r"[^)]*\)(?: [\w.-]+=\S*?)*:(?: |$)(?P<preview>.*)"


class ToolEnded(LogEvent):
    tool: str
    seconds: float  # includes any wait for an approval


class ToolFailure(ToolEnded):
    preview: str  # the first 200 characters of the result


@line("tool " + _TOOL + "completed " + _TIME + r"[^)]*? (?P<chars>\d+) chars")
class ToolCompleted(ToolEnded):
    chars: int


@line("tool " + _TOOL + "failed " + _TIME + _PREVIEW)
class ToolFailed(ToolFailure):
    """Logged by a worker of a parallel batch."""


@line("tool " + _TOOL + "cancelled " + _TIME)
class ToolCancelled(ToolEnded):
    pass


@line("Tool " + _TOOL + "returned error " + _TIME + _PREVIEW)
class ToolError(ToolFailure):
    pass


@line(
    "sequential tool " + _TOOL + "timed out after " + SECONDS,
    "sequential tool " + _TOOL + r"abandoned due to (?P<why>.*?) \(" + SECONDS,
)
class ToolAbandoned(LogEvent):
    """Hermes stopped waiting for a tool that is still running."""

    tool: str
    seconds: float
    why: str = ""  # empty for a timeout


@line(
    r"Tool (?P<tool>\S+) dispatch error",
    r"handle_function_call raised for (?P<tool>[^\s:]+)",
    r"_invoke_tool raised for (?P<tool>[^\s:]+)",
)
class ToolRaised(LogEvent):
    tool: str


@line(r"concurrent tool batch timed out after " + SECONDS)
class ToolBatchTimeout(LogEvent):
    seconds: float


@line(r"foreground command yielded to background")
class CommandYielded(LogEvent):
    """The user wrote in mid-command, and the command went on in the background."""


@line(
    r"Hardline block: ",
    r"Sudo stdin guard block: ",
    r"User deny rule ",
    r"Subagent auto-denied dangerous command",
)
class CommandBlocked(LogEvent):
    pass


@line(r"AUTO-APPROVED dangerous command")
class CommandAutoApproved(LogEvent):
    pass


@line(
    r"User (?:approved|(?P<denied>denied)) (?P<count>\d+) dangerous command",
    r"\w+ button resolved (?P<count>\d+) approval\(s\) for session (?P<key>\S+) \((?:.*?choice=(?P<denied>deny))?",
)
class ApprovalAnswered(LogEvent):
    count: int
    denied: bool = False
    key: str = ""  # the session key, which only a button's line has


@line(r"Gateway approval notify failed", r"Failed to send approval request")
class ApprovalNotifyFailed(LogEvent):
    pass
