"""Runs the API's handlers: off the event loop, each on a snapshot of the store."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

import msgspec
from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hermes_otel.model.errors import InputError
from hermes_otel.store.damage import READ_ERRORS, READ_FAILURES
from hermes_otel.store.queries.scope import begin_snapshot
from hermes_otel.store.store import connect
from hermes_otel.web.api.request import ApiRequest, ApiRoute
from hermes_otel.web.context import WebContext
from hermes_otel.web.responses import json, problem

_JSON = "application/json"
_LONGEST_BODY = 4096


def routes(
    context: WebContext, declared: Iterable[ApiRoute], on_write: Callable[[], None]
) -> list[Route]:
    # However many ask, one is answered at a time: that bounds memory, and spares the pipeline.
    worker = CapacityLimiter(1)

    def route(api: ApiRoute) -> Route:
        async def endpoint(request: Request) -> Response:
            given = await _body(request) if api.method == "POST" else dict(request.query_params)
            if not set(given) <= set(api.parameters):
                raise InputError(
                    f"unknown parameter. This route takes: {', '.join(api.parameters)}."
                )
            given |= request.path_params
            answer = await to_thread.run_sync(_answer, api, context, given, limiter=worker)
            if api.method == "POST":
                on_write()
            return answer

        return Route(api.path, endpoint, methods=[api.method])

    return [route(api) for api in declared]


async def _body(request: Request) -> dict[str, str]:
    # Another site's page cannot send this type without asking first, which is never granted.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
        raise HTTPException(415, f"send the body with 'Content-Type: {_JSON}'.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LONGEST_BODY:
            raise HTTPException(413, f"the body is over {_LONGEST_BODY} bytes.")
    try:
        return msgspec.json.decode(body, type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InputError("the body must be a JSON object whose values are strings.") from None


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
    """SQLite gives up the GIL for each row. A busy pipeline would keep it for 5 ms each time.

    While catching up, the slowest of 97 page loads took 270 ms with this, and 830 ms without.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0001)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
