"""An incident in a few lines of plain text."""

from datetime import datetime

from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.incidents.incident import Incident
from hermes_otel.model.durations import format_duration
from hermes_otel.views.terminal import printable


def describe(incident: Incident, now: float) -> list[str]:
    """A heading, and the lines that belong under it."""
    lead = incident.lead
    end_ts = incident.resolved_ts or (now if incident.ongoing else incident.last_ts)
    facts = [f"{datetime.fromtimestamp(incident.opened_ts):%Y-%m-%d %H:%M}"]
    if end_ts - incident.opened_ts >= 1:
        facts[0] += f" for {format_duration(end_ts - incident.opened_ts)}"
    facts += [f"{incident.count} finding{'s' * (incident.count > 1)}", lead.instance]
    if lead.profile != DEFAULT_PROFILE:
        facts.append(f"profile {lead.profile}")
    lines = [lead.summary, " · ".join(facts)]
    if incident.consequences:
        counted = (f"{kind} ×{count}" for kind, count in incident.consequences.items())
        lines.append(f"Led to: {', '.join(counted)}")
    lines += filter(None, [incident.resolution])
    state = incident.state.replace("_", " ")
    return [f"{incident.id}  {state:<14}{incident.severity:<9}{lead.kind}", *map(printable, lines)]
