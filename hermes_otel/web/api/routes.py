"""Runs the API's handlers: off the event loop, each on a snapshot of the store."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hermes_otel.model.errors import InputError
from hermes_otel.store.queries.scope import begin_snapshot
from hermes_otel.store.store import READ_ERRORS, READ_FAILURES, connect
from hermes_otel.web.api.request import ApiRequest, ApiRoute
from hermes_otel.web.context import WebContext
from hermes_otel.web.responses import json, problem


def routes(context: WebContext, declared: Iterable[ApiRoute]) -> list[Route]:
    # However many ask, one is answered at a time: that bounds memory, and spares the pipeline.
    worker = CapacityLimiter(1)

    def route(api: ApiRoute) -> Route:
        async def endpoint(request: Request) -> Response:
            if not set(request.query_params) <= set(api.parameters):
                raise InputError(
                    f"unknown parameter. This route takes: {', '.join(api.parameters)}."
                )
            given = {**request.query_params, **request.path_params}
            return await to_thread.run_sync(_answer, api, context, given, limiter=worker)

        return Route(api.path, endpoint)

    return [route(api) for api in declared]


def _answer(api: ApiRoute, context: WebContext, given: dict[str, str]) -> Response:
    # A connection of its own: no cache outlives the request, and a rebuilt store is found.
    try:
        with _short_gil_switches(), closing(connect(context.state_dir)) as db:
            begin_snapshot(db)
            return json(api.handler(ApiRequest(db, context, given, time.time())))
    except READ_FAILURES as error:
        context.health.counts[READ_ERRORS] += 1  # so that the writer checks the store
        return problem(503, f"the store cannot be read just now: {error}. See /healthz.")


@contextmanager
def _short_gil_switches() -> Iterator[None]:
    """SQLite gives up the GIL for each row. A busy pipeline would keep it for 5 ms each time."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0001)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
