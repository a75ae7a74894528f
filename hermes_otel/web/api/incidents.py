"""Incidents, and people's verdicts on them."""

from collections import Counter

from starlette.exceptions import HTTPException

from hermes_otel.incidents.incident import STATES, Incident
from hermes_otel.incidents.verdict import CHOICES
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import SEVERITIES
from hermes_otel.model.span import SCHEMA
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.web.api.request import PAGING, SCOPE, ApiRequest, ApiRoute, JsonObject

_BOOLEANS = ("true", "false")


def search(request: ApiRequest) -> JsonObject:
    page, now = request.page(), request.now
    state, kind = request.choice("state", STATES), request.text("kind")
    severity, current = request.choice("severity", SEVERITIES), request.choice("current", _BOOLEANS)
    everything = _incidents(request).in_scope(request.scope, now)
    listed = [
        one
        for one in everything
        if state in (None, one.state)
        and kind in (None, one.lead.kind)
        and severity in (None, one.severity)
        and (current is None or one.is_current(now) == (current == "true"))
    ]
    false_alarms = Counter(one.lead.kind for one in everything if one.was_false_alarm)
    return {
        **page.envelope(len(listed)),
        "states": Counter(one.state for one in everything),
        "kinds": {
            name: {"incidents": count, "false_alarms": false_alarms[name]}
            for name, count in Counter(one.lead.kind for one in everything).most_common()
        },
        "incidents": [one.public(now) for one in listed[page.slice]],
    }


def detail(request: ApiRequest) -> JsonObject:
    incidents, incident_id, page = _incidents(request), request.text("id") or "", request.page()
    incident = _found(incidents.by_id([incident_id]).get(incident_id))
    findings = incidents.findings(incident_id, request.context.capture, page.limit, page.offset)
    return {
        **page.envelope(incident.count if findings or page.offset else 0),
        "incident": incident.public(request.now),
        "findings": [finding.public() for finding in findings],
    }


def judge(request: ApiRequest) -> JsonObject:
    state = request.choice("state", CHOICES)
    if state is None:
        raise InputError('the body needs a "state", such as {"state": "acknowledged"}.')
    judged = _incidents(request).judge(request.text("id") or "", state, request.now)
    incident = _found(judged).public(request.now)
    return {"schema": SCHEMA, "incident": incident}


def _incidents(request: ApiRequest) -> Incidents:
    return Incidents(request.db, request.context.state_dir)


def _found(incident: Incident | None) -> Incident:
    if incident is None:
        raise HTTPException(404, "there is no such incident. Its findings may have expired.")
    return incident


ROUTES = (
    ApiRoute(
        "/api/v1/incidents", search, (*SCOPE, *PAGING, "state", "kind", "severity", "current")
    ),
    ApiRoute("/api/v1/incidents/{id}", detail, PAGING),
    ApiRoute("/api/v1/incidents/{id}", judge, ("state",), method="POST"),
)
