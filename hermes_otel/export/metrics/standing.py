"""How things stand, as gauges: the checks, and the incidents that count."""

from collections.abc import Sequence
from typing import NamedTuple

from hermes_otel.export.metrics import catalogue
from hermes_otel.export.metrics.series import LONGEST_NAME, MetricPoints, printable
from hermes_otel.incidents.incident import Incident
from hermes_otel.model.check import CHECK_STATES, Check
from hermes_otel.model.finding import SEVERITIES
from hermes_otel.redact.safe import SafeFinding


class Standing(NamedTuple):
    checks: Sequence[Check] = ()
    # Both are None while they are not known.
    incidents: Sequence[Incident] | None = ()  # the current ones
    conditions: Sequence[SafeFinding] | None = ()  # the open ones


def add_standing(series: MetricPoints, standing: Standing) -> None:
    for check in standing.checks:
        owner = printable(check.instance), printable(check.profile)
        name = printable(check.name[:LONGEST_NAME])
        # Two jobs may share a name. The worse of them speaks for both.
        value = CHECK_STATES.index(check.state)
        series.keep_largest(catalogue.CHECK_STATE, (*owner, check.type, name), value)
        if check.type == "job" and check.last_ok_ts is not None:
            series.keep_largest(catalogue.JOB_SUCCESS, (*owner, name), check.last_ok_ts)
        for severity in SEVERITIES if standing.incidents is not None else ():
            series.add(catalogue.OPEN_INCIDENTS, (*owner, severity), 0)
    for incident in standing.incidents or ():
        owner = printable(incident.lead.instance), printable(incident.lead.profile)
        series.add(catalogue.OPEN_INCIDENTS, (*owner, incident.severity), 1)
