"""The page's views. To add one, write its script and its API module, and list it here."""

from typing import NamedTuple

from hermes_otel.web.api import (
    findings,
    frame,
    incidents,
    models,
    openapi,
    overview,
    session,
    sessions,
    status,
    tools,
    traces,
)
from hermes_otel.web.api.request import ApiRoute


class View(NamedTuple):
    path: str  # a detail view's ends in "/{id}"
    script: str  # in static/js/views/. If it exports an `icon`, the sidebar links to it.
    api: tuple[ApiRoute, ...] = ()


# In the sidebar's order.
VIEWS = (
    View("/", "overview", overview.ROUTES),
    View("/health", "health", status.ROUTES),
    View("/tools", "tools", tools.ROUTES),
    View("/sessions", "sessions", sessions.ROUTES),
    View("/sessions/{id}", "session", session.ROUTES),
    View("/traces/{id}", "trace", traces.ROUTES),
    View("/findings", "findings", findings.ROUTES),
    View("/incidents/{id}", "incident", incidents.ROUTES),
    View("/models", "models", models.ROUTES),
)
API_ROUTES = (*frame.ROUTES, *openapi.ROUTES, *(route for view in VIEWS for route in view.api))


def as_script() -> str:
    """The list as a JavaScript module, from which the browser builds its router and sidebar."""
    imports = [f'import * as {view.script} from "./views/{view.script}.js";' for view in VIEWS]
    entries = [f'{{ path: "{view.path}", ...{view.script} }}' for view in VIEWS]
    return "\n".join([*imports, f"export const VIEWS = [{', '.join(entries)}];", ""])
