"""How things stand now."""

from hermes_otel.model.span import SCHEMA
from hermes_otel.status.report import StatusReport, current_status, public_checks
from hermes_otel.status.sentence import cleared, is_dealt_with, is_in_doubt
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.web.api.request import SCOPE, ApiRequest, ApiRoute, JsonObject

_OWNER = ("instance", "profile")
_MOST_CLEARED = 10


def in_scope(request: ApiRequest, incidents: Incidents | None = None) -> StatusReport:
    context, scope = request.context, request.scope
    incidents = incidents or Incidents(request.db, context.state_dir)
    status = current_status(context.health, incidents, context.instance, request.now)
    return status.of(scope.instance, scope.profile)


def jobs(request: ApiRequest) -> JsonObject:
    found = (check for check in in_scope(request).checks if check.type == "job")
    return {"schema": SCHEMA, "ts": request.now, "jobs": public_checks(found)}


def for_page(request: ApiRequest) -> JsonObject:
    """With the alerts that resolved in the range, the longest first."""
    incidents = Incidents(request.db, request.context.state_dir)
    status = in_scope(request, incidents)
    over = [
        one
        for one in incidents.in_scope(request.scope, request.now)
        if one.state == "resolved" and one.severity == "alert" and one.verdict_ts is None
    ]
    over.sort(key=lambda one: one.opened_ts - (one.resolved_ts or 0))
    return {
        **status.public(),
        "dealt_with": all(map(is_dealt_with, status.failing)),
        "in_doubt": any(map(is_in_doubt, status.checks)),
        "suspects_a_fault": status.suspects_a_fault,
        "cleared_total": len(over),
        "cleared": [
            {**one.public(request.now), "sentence": cleared(one)} for one in over[:_MOST_CLEARED]
        ],
    }


ROUTES = (
    ApiRoute("/api/page/status", for_page, SCOPE),
    ApiRoute("/api/v1/status", lambda request: in_scope(request).public(), _OWNER),
    ApiRoute("/api/v1/jobs", jobs, _OWNER),
)
