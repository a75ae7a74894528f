"""Which finding explains which. Blame goes to the environment, the harness, then the model."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from hermes_otel.detect.kind import Kind
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.model.finding import LAYERS, Finding, Layer, Severity

# Groups of causes that several kinds have.
CUT_SHORT = ("provider_failure", "truncated_response", "iteration_limit", "context_lost")
NO_ANSWER = (*CUT_SHORT, "turn_stalled", "turn_abandoned", "empty_response")
NOT_DONE = ("write_denied", "approval_timeout", "subagent_failed", "tool_call_as_text")

_AFTERMATH_S = 60


class RecentFinding(Struct, array_like=True):
    """What is remembered of a finding, so that it is given once and can explain later ones."""

    kind: str
    severity: Severity
    layer: Layer
    root_id: str  # the first cause of its incident: itself, if it has none
    trace_id: str | None = None
    subject: str | None = None
    condition: bool = False
    resolved_ts: float | None = None


class Causes:
    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        self._kinds = kinds

    def assign(
        self, finding: Finding, platform: str | None, recent: Iterable[RecentFinding], now: float
    ) -> None:
        """Put a finding beneath its cause, and give it that cause's layer if that comes first."""
        causes = [one for one in recent if self._explains(one, finding, platform, now)]
        if causes:
            cause = min(causes, key=lambda one: (one.trace_id is None, LAYERS.index(one.layer)))
            finding.cause_id = cause.root_id
            finding.layer = min(cause.layer, finding.layer, key=LAYERS.index)

    def depth(self, name: str, below: tuple[str, ...] = ()) -> int:
        """Sorts the findings of one turn so that a cause comes before its consequences."""
        causes = self._kinds[name].caused_by if name in self._kinds and name not in below else ()
        return max((self.depth(cause, (*below, name)) + 1 for cause in causes), default=0)

    def _explains(
        self, cause: RecentFinding, finding: Finding, platform: str | None, now: float
    ) -> bool:
        kind, cause_kind = self._kinds[finding.kind], self._kinds.get(cause.kind)
        if cause.kind in kind.caused_by and cause.trace_id and cause.trace_id == finding.trace_id:
            return True
        if cause_kind is None or not cause.condition:
            return False
        if cause.kind not in kind.caused_during and kind.name not in cause_kind.explains:
            return False
        # A turn that a crash cut off is given up just after the next start has resolved that crash.
        over_ts = cause.resolved_ts
        if over_ts is not None and (finding.ts > over_ts or now - over_ts > _AFTERMATH_S):
            return False
        if cause_kind.affects == "platform":
            return cause.subject == platform
        return cause_kind.affects == "home" or platform not in LOCAL_PLATFORMS
