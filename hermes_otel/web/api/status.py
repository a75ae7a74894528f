"""How things stand now."""

from hermes_otel.model.span import SCHEMA
from hermes_otel.status.report import Status, current_status, public_checks
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.web.api.request import ApiRequest, ApiRoute, JsonObject

_OWNER = ("instance", "profile")


def in_scope(request: ApiRequest, incidents: Incidents | None = None) -> Status:
    context, scope = request.context, request.scope
    incidents = incidents or Incidents(request.db, context.state_dir)
    status = current_status(context.health, incidents, context.instance, request.now)
    return status.of(scope.instance, scope.profile)


def jobs(request: ApiRequest) -> JsonObject:
    found = (check for check in in_scope(request).checks if check.type == "job")
    return {"schema": SCHEMA, "ts": request.now, "jobs": public_checks(found)}


ROUTES = (
    ApiRoute("/api/v1/status", lambda request: in_scope(request).public(), _OWNER),
    ApiRoute("/api/v1/jobs", jobs, _OWNER),
)
