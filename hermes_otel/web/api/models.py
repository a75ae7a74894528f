"""Models side by side, or releases of Hermes; and the rows of `stats`."""

from itertools import chain
from typing import get_args

from msgspec import structs

from hermes_otel.store.queries import series
from hermes_otel.views import models
from hermes_otel.views.stats import figures
from hermes_otel.web.api import timeline
from hermes_otel.web.api.request import PAGING, SCOPE, ApiRequest, ApiRoute, JsonObject


def compare(request: ApiRequest) -> JsonObject:
    page = request.page()
    by: models.Compared = request.choice("by", get_args(models.Compared)) or "model"
    rows, unattributed = models.compare(request.db, request.scope, by)
    return {
        **page.envelope(len(rows)),
        "models": rows[page.slice],
        "unattributed_findings": unattributed,
    }


def periods(request: ApiRequest) -> JsonObject:
    """One model before and after a time. Unless one is given, each half has half of its calls."""
    db, scope, model = request.db, request.scope, request.text("model") or ""
    blocks = series.read(db, scope, "call", name=model)
    times = sorted(chain.from_iterable(block.column("ts") for block in blocks))
    start, end = timeline.bounds(request)
    split = request.moment("split", times[len(times) // 2] if times else (start + end) / 2)
    halves = (
        structs.replace(scope, until=min(split, scope.until)),
        structs.replace(scope, since=max(split, scope.since)),
    )
    return {
        "names": series.models(db, scope),
        "bounds": (start, end),
        "split": split,
        "periods": [
            next(iter(models.compare(db, half, "model", model)[0]), None) for half in halves
        ],
    }


def stats(request: ApiRequest) -> JsonObject:
    page = request.page()
    by: figures.By = request.choice("by", figures.GROUPINGS) or "tool"
    rows, total = figures.page(request.db, request.scope, by, request.zone(), page.slice)
    return {**page.envelope(total), "by": by, "rows": rows}


ROUTES = (
    ApiRoute("/api/v1/models", compare, (*SCOPE, *PAGING, "by")),
    ApiRoute("/api/page/periods", periods, (*SCOPE, "model", "split")),
    ApiRoute("/api/v1/stats", stats, (*SCOPE, *PAGING, "by", "tz")),
)
