"""One gateway can serve several profiles, whose rules run apart. Its faults link their findings."""

from collections.abc import Callable, Iterable

from hermes_otel.detect.memory import remember
from hermes_otel.detect.rules import KINDS
from hermes_otel.detect.rules.gateway import gateway_down, platform_down
from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.hermes.platforms import LOCAL_PLATFORMS
from hermes_otel.model.finding import Finding

_GATEWAY, _PLATFORM = gateway_down.KIND.name, platform_down.KIND.name
_BEFORE_S = 600  # work that an outage cuts off shows its last progress before the outage begins


def note_outages(outages: dict[str, Finding], findings: Iterable[Finding]) -> None:
    for one in findings:
        if one.kind == _PLATFORM or (one.kind, one.profile) == (_GATEWAY, DEFAULT_PROFILE):
            known = outages.get(one.id)
            if known is None or known.resolved_ts is None:  # old history is read last
                remember(outages, one.id, one)


class SharedGateway:
    """One profile's view of `outages`: those of its home's gateway and bots, by finding id."""

    def __init__(self, outages: dict[str, Finding], is_served: Callable[[], bool]) -> None:
        """`is_served`: whether this is a named profile that the default one's gateway serves."""
        self._outages, self._is_served = outages, is_served

    def note(self, findings: Iterable[Finding]) -> None:
        note_outages(self._outages, findings)

    def cause_of(self, finding: Finding, platform: str | None) -> Finding | None:
        for outage in reversed(self._outages.values()):
            if outage.profile == finding.profile or not _overlap(outage, finding):
                continue
            if finding.kind == _PLATFORM:  # both profiles can see the same bot fail
                if outage.kind == _PLATFORM and _bot(outage) == _bot(finding):
                    return outage
            elif _explains(outage, finding, platform) and self._is_served():
                return outage
        return None


def _overlap(outage: Finding, finding: Finding) -> bool:
    return outage.ts - _BEFORE_S <= finding.ts <= (outage.resolved_ts or finding.ts)


def _explains(outage: Finding, finding: Finding, platform: str | None) -> bool:
    if outage.kind not in KINDS[finding.kind].caused_during:
        return False
    if outage.kind == _PLATFORM:
        return _bot(outage) == f"{finding.profile}:{platform}" and outage.ts <= finding.ts
    return platform not in LOCAL_PLATFORMS


def _bot(outage: Finding) -> str:
    subject = outage.subject or ""
    return subject if ":" in subject else f"{outage.profile}:{subject}"
