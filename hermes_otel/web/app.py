"""The routes."""

import time
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hermes_otel.model.errors import InputError
from hermes_otel.web import healthz, views
from hermes_otel.web.api import routes as api
from hermes_otel.web.changes import ChangeSignal
from hermes_otel.web.context import WebContext
from hermes_otel.web.guard import Guard
from hermes_otel.web.responses import json, problem

_STATIC = Path(__file__).parent / "static"
_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"
_LONGEST_WAIT_S = 10  # well within the time limit in static/js/api.js
_ROUTER_ERRORS = {  # what the router says by itself
    "Not Found": "no such route. The API is under /api/v1: see docs/api.md.",
    "Method Not Allowed": "this route does not take that method. See docs/api.md.",
}


def build(context: WebContext, changes: ChangeSignal) -> ASGIApp:
    async def page(request: Request) -> Response:
        return FileResponse(_STATIC / "index.html")

    async def view_list(request: Request) -> Response:
        return Response(views.as_script(), media_type="text/javascript")

    async def health(request: Request) -> Response:
        report = healthz.details(context.health, time.time())
        status = 503 if report["status"] == "failing" else 200
        return json({"status": report["status"]} if request.state.anonymous else report, status)

    def metrics(request: Request) -> Response:
        return Response(context.metrics_text(), media_type=_PROMETHEUS_TEXT)

    async def next_change(request: Request) -> Response:
        await changes.wait(request.query_params.get("after"), _LONGEST_WAIT_S)
        return json({"version": str(changes.version)})

    routes = [
        *(Route(view.path.replace("{id}", "{id:path}"), page) for view in views.VIEWS),
        Route("/healthz", health),
        Route("/metrics", metrics),
        Route("/api/page/changes", next_change),
        *api.routes(context, views.API_ROUTES, changes.announce),
        Route("/static/js/views.js", view_list),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    app = Starlette(
        routes=routes,
        exception_handlers={HTTPException: _error_response, InputError: _error_response},
    )
    return Guard(app, context.access)


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if error.status_code == 404 and not request.url.path.startswith(("/api/", "/static/")):
            return FileResponse(_STATIC / "index.html", 404)  # which says so, beside the sidebar
        return problem(error.status_code, _ROUTER_ERRORS.get(error.detail, error.detail))
    return problem(400, str(error))
