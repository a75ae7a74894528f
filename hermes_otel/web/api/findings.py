"""Findings, filtered and counted."""

from collections import Counter

from hermes_otel.detect.kind import kind_names
from hermes_otel.model.finding import LAYERS, SEVERITIES
from hermes_otel.store.queries import findings
from hermes_otel.store.queries.findings import FindingFilter
from hermes_otel.web.api.request import PAGING, SCOPE, ApiRequest, ApiRoute, JsonObject


def search(request: ApiRequest) -> JsonObject:
    page, state = request.page(), request.choice("state", ("open", "resolved"))
    only = FindingFilter(
        kind=request.choice("kind", kind_names()),
        severity=request.choice("severity", SEVERITIES),
        layer=request.choice("layer", LAYERS),
        model=request.text("model"),
        session=request.text("session"),
        resolved=None if state is None else state == "resolved",
    )
    db, scope, capture = request.db, request.scope, request.context.capture
    kinds: Counter[str] = Counter()
    for kind, _, count in findings.count_by_kind(db, scope, only):
        kinds[kind] += count
    listed = findings.search(db, scope, only, capture, page.limit, page.offset)
    return {
        **page.envelope(kinds.total()),
        "kinds": dict(kinds.most_common()),
        "findings": [finding.public() for finding in listed],
    }


ROUTES = (
    ApiRoute(
        "/api/v1/findings",
        search,
        (*SCOPE, *PAGING, "kind", "severity", "layer", "model", "session", "state"),
    ),
)
