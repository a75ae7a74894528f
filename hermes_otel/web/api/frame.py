"""What surrounds every view: the sidecar's condition, and what there is to filter by."""

import shlex

from hermes_otel import __version__
from hermes_otel.model import attributes as a
from hermes_otel.model.finding import SEVERITIES
from hermes_otel.status.sentence import is_dealt_with
from hermes_otel.store.queries import scope, spans
from hermes_otel.store.queries.incidents import Incidents
from hermes_otel.web import healthz
from hermes_otel.web.api import status
from hermes_otel.web.api.request import SCOPE, ApiRequest, ApiRoute, JsonObject


def describe(request: ApiRequest) -> JsonObject:
    context, db = request.context, request.db
    in_flight = spans.still_open(db, scope.Scope(), "metadata")
    owners = {
        *scope.owners(db),
        *((str(span.attributes.get(a.INSTANCE, "")), span.profile) for span in in_flight),
    }
    # A home that shows nothing so far must be there to choose, too.
    sources = list(context.health.sources.values())
    owners |= {(source.instance, source.profile) for source in sources if source.instance}
    extent = scope.extent(db, request.scope)
    incidents = Incidents(db, context.state_dir)
    current = incidents.current(request.now, request.scope)
    failing = status.in_scope(request, incidents).failing
    return {
        "version": __version__,
        "now": request.now,
        "instance": context.instance,
        "capture": context.capture,
        "capture_set_for_web": context.capture_set_for_web,
        "needs_token": context.access.token is not None,
        "home_arguments": {name: shlex.join(one) for name, one in context.home_arguments.items()},
        "health": healthz.details(context.health, request.now),
        "incidents": {name: sum(one.severity == name for one in current) for name in SEVERITIES},
        "failing_checks": sum(not is_dealt_with(check) for check in failing),
        "instances": sorted({instance for instance, _ in owners if instance}),
        "profiles": sorted({profile for _, profile in owners if profile}),
        "last_ts": extent[1] if extent else None,
        "running": any(span.status == "unfinished" for span in in_flight),
    }


ROUTES = (ApiRoute("/api/page/frame", describe, SCOPE),)
