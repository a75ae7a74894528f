"""Which finding explains which. Blame goes to the environment, the harness, then the model."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from hermes_otel.detect.symptom import Symptom
from hermes_otel.hermes.wording import LOCAL_PLATFORMS
from hermes_otel.model.finding import LAYERS, Finding, Layer, Severity

_CUT_SHORT = ("provider_failure", "truncated_response", "iteration_limit", "context_lost")
_NOT_DONE = ("write_denied", "approval_timeout", "subagent_failed", "tool_call_as_text")
_NEVER_ENDED = ("turn_stalled", "turn_abandoned")

# What can cause a kind from within the same trace.
_IN_TRACE = {
    "unverified_claim": (*_NOT_DONE, "argument_markup"),
    "contradicted_claim": (*_NOT_DONE, "argument_markup", "repeated_failure"),
    "missing_file": (*_NOT_DONE, "fence_bypass"),
    "fence_bypass": ("write_denied",),
    "narration_only": (*_CUT_SHORT, "tool_call_as_text"),
    "tool_call_as_text": ("truncated_response",),
    "empty_response": (*_CUT_SHORT, "tool_call_as_text"),
    "repeated_failure": ("write_denied", "approval_timeout", "argument_markup", "mcp_down"),
    "iteration_limit": ("repeated_failure",),
    "provider_failure": ("turn_stalled",),
    "turn_abandoned": ("turn_stalled",),
    "subagent_failed": (*_CUT_SHORT, *_NEVER_ENDED, "empty_response"),
    "reply_undelivered": (*_CUT_SHORT, *_NEVER_ENDED, "empty_response"),
    "cron_failed": (*_CUT_SHORT, *_NEVER_ENDED, "empty_response"),
    "cron_undelivered": ("cron_failed",),
}
# What can cause a kind from outside, by lasting at the time.
_AT_THE_TIME = {
    "turn_stalled": ("gateway_down",),
    "turn_abandoned": ("gateway_down",),
    "reply_undelivered": ("gateway_down", "platform_down"),
    "approval_timeout": ("platform_down",),
    "cron_missed": ("gateway_down", "cron_missed"),
    "cron_failed": ("gateway_down",),
    "cron_undelivered": ("platform_down",),
    "gateway_down": ("platform_down",),
}
_AFTERMATH_S = 60


class Precedent(Struct, array_like=True):
    """What is remembered of a finding, so that it is given once and can explain later ones."""

    kind: str
    severity: Severity
    layer: Layer
    root_id: str  # the first cause of its incident: itself, if it has none
    trace_id: str | None = None
    subject: str | None = None
    lasting: bool = False
    resolved_ts: float | None = None


def assign_cause(
    finding: Finding, platform: str | None, precedents: Iterable[Precedent], now: float
) -> None:
    """Put a finding beneath its cause, and point it at that cause's layer if that comes first."""
    causes = [one for one in precedents if _explains(one, finding, platform, now)]
    if causes:
        cause = min(causes, key=lambda one: (one.trace_id is None, LAYERS.index(one.layer)))
        finding.cause_id = cause.root_id
        finding.layer = min(cause.layer, finding.layer, key=LAYERS.index)


def is_only_an_echo(symptom: Symptom, kinds_in_trace: Collection[str]) -> bool:
    """A reply that is missing for no known reason, where another finding gives the reason."""
    unexplained = symptom.kind == "empty_response" and symptom.severity == "suspect"
    return unexplained and any(kind in kinds_in_trace for kind in (*_CUT_SHORT, "cron_failed"))


def rank(kind: str) -> int:
    """Sorts the findings of one turn so that a cause comes before its consequences."""
    return max((rank(cause) + 1 for cause in _IN_TRACE.get(kind, ())), default=0)


def _explains(cause: Precedent, finding: Finding, platform: str | None, now: float) -> bool:
    if cause.kind in _IN_TRACE.get(finding.kind, ()):
        return cause.trace_id is not None and cause.trace_id == finding.trace_id
    if cause.kind not in _AT_THE_TIME.get(finding.kind, ()) or not cause.lasting:
        return False
    # A turn that a crash cut off is given up just after the next start has resolved that crash.
    over_ts = cause.resolved_ts
    if over_ts is not None and (finding.ts > over_ts or now - over_ts > _AFTERMATH_S):
        return False
    if cause.kind == "platform_down":
        return cause.subject == platform
    return platform not in LOCAL_PLATFORMS
