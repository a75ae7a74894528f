"""What a person has said of an incident, and for how long that holds."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from hermes_otel.incidents.incident import Incident
from hermes_otel.model.finding import rank

VerdictState: TypeAlias = Literal["acknowledged", "resolved", "false_alarm"]
VerdictChoice: TypeAlias = Literal[VerdictState, "open"]  # "open" takes a verdict back
CHOICES: tuple[VerdictChoice, ...] = ("acknowledged", "resolved", "false_alarm", "open")

_RESOLUTIONS = {
    "resolved": "Someone resolved it.",
    "false_alarm": "Someone called it a false alarm.",
}


class Verdict(Struct, kw_only=True):
    state: VerdictState
    ts: float
    incident: Incident  # as it was then; this is what is shown once its findings have expired

    def applied_to(self, incident: Incident) -> Incident:
        """The incident with this verdict, or as it is if the verdict no longer holds."""
        then = self.incident
        # A rebuilt store may date the same findings a little later, which is no recurrence.
        has_news = incident.last_ts > then.last_ts and (
            incident.last_ts > self.ts or incident.count > then.count
        )
        is_graver = rank(incident.severity) > rank(then.severity)
        if self.state == "acknowledged":  # someone is on it, so repeats are expected
            recurred = has_news and incident.opened_ts > then.last_ts
            if is_graver or recurred or incident.state == "resolved":
                return incident
            return replace(incident, state=self.state, verdict_ts=self.ts)
        incident = replace(incident, was_false_alarm=self.state == "false_alarm")
        if is_graver or has_news:
            return replace(incident, reopened_after_ts=self.ts)
        return replace(
            incident,
            state=self.state,
            verdict_ts=self.ts,
            resolved_ts=incident.resolved_ts or self.ts,
            resolution=_RESOLUTIONS[self.state],
        )
