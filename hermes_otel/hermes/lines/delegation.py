"""Subagents, and the delegations that run in the background."""

from hermes_otel.hermes.lines.forms import SECONDS, line
from hermes_otel.model.events import LogEvent


@line(r"Subagent \d+ (?P<how>timed out|raised \S+) after " + SECONDS, r"\[subagent-\d+\] failed")
class SubagentFailed(LogEvent):
    how: str = ""  # "timed out", or "raised" and the exception's class
    seconds: float | None = None

    @property
    def timed_out(self) -> bool:
        return self.how == "timed out"


@line(r"Subagent \d+ appears stale")
class SubagentStale(LogEvent):
    pass


@line(r"Dispatched async delegation (?:batch )?(?P<delegation>\S+)")
class DelegationDispatched(LogEvent):
    delegation: str


@line(
    r"Async delegation (?:batch )?(?P<delegation>[^\s:]+)(?: crashed|: failed to enqueue| finished but| force-finalized as stalled| exhausted its \d+ delivery|: pending completion is)",
    r"Async delegation injection error",
    r"Async-delegation completion .*? dropping injection",
)
class DelegationLost(LogEvent):
    delegation: str = ""


@line(r"Interrupted \d+ async delegation")
class DelegationCancelled(LogEvent):
    pass
