"""Every request passes here first, and every answer gets its security headers here."""

from contextlib import suppress
from importlib import resources
from urllib.parse import parse_qs, quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hermes_otel.web.access import Access
from hermes_otel.web.responses import problem

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # under "no-referrer", our own forms would send no Origin
    "x-content-type-options": "nosniff",
}
_COOKIE_LIFE_S = 90 * 86_400
_LARGEST_FORM = 8192


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_asset = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["cache-control"] = "no-cache" if is_asset else "no-store"
            await send(message)

        request = Request(scope, receive)
        # The sign-in form needs the assets, which hold no data.
        answer = self._refuse_foreign(request)
        if answer is None and not is_asset:
            answer = await self._authenticate(request)
        if scope["path"] == "/healthz":
            request.state.anonymous, answer = answer is not None, None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _refuse_foreign(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._access.knows_host(host):
            return problem(403, "unknown Host. If the name is yours, add it to web.allowed_hosts.")
        if origin is not None and not self._access.knows_origin(origin, host):
            return problem(403, "requests from other sites are refused.")
        return None

    async def _authenticate(self, request: Request) -> Response | None:
        access = self._access
        cookie = request.cookies.get(access.cookie_name, "")
        admitted = access.admits(request.headers.get("authorization", ""), cookie)
        if request.scope["path"].startswith(("/api/", "/metrics", "/healthz")):
            message = "a token is needed: send it as 'Authorization: Bearer TOKEN'."
            return None if admitted else _challenge(problem(401, message))
        if request.scope["path"] == "/sign-out" and request.method == "POST":
            return self._sign_out()
        offered = await _offered_token(request)
        if offered is not None and access.accepts_token(offered):
            return self._sign_in(request)
        if not admitted:
            return _challenge(HTMLResponse(_sign_in_form(wrong_token=offered is not None), 401))
        return None if offered is None else _redirect_without_token(request)

    def _sign_out(self) -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._access.cookie_name)
        return response

    def _sign_in(self, request: Request) -> Response:
        """Swap the token for a cookie."""
        response = _redirect_without_token(request)
        response.set_cookie(
            self._access.cookie_name,
            self._access.cookie_value,
            max_age=_COOKIE_LIFE_S,
            httponly=True,
            samesite="lax",  # so that a link in an alert opens signed in
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        return response


async def _offered_token(request: Request) -> str | None:
    """From the sign-in form, or from a link."""
    if request.method != "POST":
        return request.query_params.get("token")
    form = b""
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            form += chunk
            if len(form) > _LARGEST_FORM:
                break
    return parse_qs(form.decode(errors="replace")).get("token", [""])[0]


def _redirect_without_token(request: Request) -> Response:
    path = "/" + quote(request.scope["path"].lstrip("/"))  # "//x" would lead to another site
    query = urlencode([pair for pair in request.query_params.items() if pair[0] != "token"])
    return RedirectResponse(f"{path}?{query}" if query else path, 303)


def _challenge(response: Response) -> Response:
    response.headers["www-authenticate"] = "Bearer"
    return response


def _sign_in_form(*, wrong_token: bool) -> str:
    form = (resources.files("hermes_otel.web") / "static" / "sign-in.html").read_text("utf-8")
    return form.replace('role="alert" hidden', 'role="alert"') if wrong_token else form
