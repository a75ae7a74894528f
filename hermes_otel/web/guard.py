"""Every request passes here first, and every answer gets its security headers here."""

from importlib import resources
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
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
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
_COOKIE_LIFE_S = 90 * 86_400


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

        request = Request(scope)
        # The sign-in form needs the assets, which hold no data.
        answer = self._refuse_foreign(request) or (None if is_asset else self._ask_token(request))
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

    def _ask_token(self, request: Request) -> Response | None:
        access = self._access
        for_program = request.scope["path"].startswith(("/api/", "/metrics", "/healthz"))
        if not for_program and access.accepts_token(request.query_params.get("token", "")):
            return self._sign_in(request)
        cookie = request.cookies.get(access.cookie_name, "")
        if access.admits(request.headers.get("authorization", ""), cookie):
            return None
        refusal = (
            problem(401, "a token is needed: send it as 'Authorization: Bearer TOKEN'.")
            if for_program
            else HTMLResponse(_sign_in_form(wrong_token="token" in request.query_params), 401)
        )
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal

    def _sign_in(self, request: Request) -> Response:
        """Swap the token for a cookie, and take it out of the address bar."""
        path = "/" + quote(request.scope["path"].lstrip("/"))  # "//x" would lead to another site
        query = urlencode([pair for pair in request.query_params.items() if pair[0] != "token"])
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(
            self._access.cookie_name,
            self._access.cookie_value,
            max_age=_COOKIE_LIFE_S,
            httponly=True,
            samesite="lax",  # so that a link in an alert opens signed in
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        return response


def _sign_in_form(*, wrong_token: bool) -> str:
    form = (resources.files("hermes_otel.web") / "static" / "sign-in.html").read_text("utf-8")
    return form.replace('role="alert" hidden', 'role="alert"') if wrong_token else form
