"""The HTTP client. It never retries, and follows no redirect.

A redirect would turn a POST into a GET that succeeds, and pass the credentials on.
"""

import http.client
import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar
from urllib.parse import urlsplit

import urllib3
from urllib3.exceptions import HTTPError, ProxyError, ProxySchemeUnknown

from hermes_otel import __version__
from hermes_otel.net import urls

T = TypeVar("T")
Failure: TypeAlias = Literal[
    "proxy", "certificate", "tls", "dns", "refused", "timeout", "disconnected", "other"
]

USER_AGENT = f"hermes-otel-sidecar/{__version__}"

# The first that matches is the one reported.
_FAILURES: tuple[tuple[Failure, tuple[type[Exception], ...], str], ...] = (
    ("proxy", (ProxyError, ProxySchemeUnknown), "the proxy failed; see HTTP(S)_PROXY and NO_PROXY"),
    ("certificate", (ssl.SSLCertVerificationError,), "its certificate is not trusted"),
    ("tls", (ssl.SSLError,), "the TLS handshake failed"),
    ("dns", (socket.gaierror,), "unknown host"),
    ("refused", (ConnectionRefusedError,), "connection refused"),
    ("timeout", (TimeoutError,), "no answer in time"),
    ("disconnected", (ConnectionError, http.client.HTTPException), "no valid answer"),
)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # looked up in any case
    body: bytes


class NetworkError(Exception):
    """No answer came. Neither the text nor `detail` holds the URL or a credential."""

    def __init__(self, error: BaseException) -> None:
        causes = list(_causes(error))
        self.detail = next(
            (cause.strerror for cause in causes if isinstance(cause, OSError) and cause.strerror),
            "",
        )
        self.failure: Failure = "other"
        text = self.detail or "no connection"
        for failure, kinds, description in _FAILURES:
            if any(isinstance(cause, kinds) for cause in causes):
                self.failure, text = failure, description
                break
        super().__init__(text)


class HttpClient:
    """Talks to one origin, one request at a time, and keeps the connection open.

    `timeout_s` bounds a whole request, from the name lookup to the last byte of the answer.
    """

    def __init__(
        self, timeout_s: float, tls: Callable[[], ssl.SSLContext] = ssl.create_default_context
    ) -> None:
        self._timeout_s = timeout_s
        self._tls = tls
        self._session: _Session | None = None

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        *,
        read_limit: int = 1 << 20,
    ) -> Response:
        """Returns any status, with at most `read_limit` bytes. Raises `NetworkError`."""
        merged = {"user-agent": USER_AGENT} | {key.lower(): value for key, value in headers.items()}
        return self._call(
            url, lambda session: session.request(method, url, merged, body, read_limit)
        )

    def connect(self, url: str) -> None:
        """Go as far as the TLS handshake, or the proxy, and send no request."""
        self._call(url, lambda _: self._handshake(urls.proxy_for(url) or url))

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _handshake(self, url: str) -> None:
        parts = urlsplit(url)
        secure = parts.scheme == "https"
        address = (parts.hostname, parts.port or (443 if secure else 80))
        with socket.create_connection(address, self._timeout_s) as plain:
            if secure:
                self._tls().wrap_socket(plain, server_hostname=parts.hostname).close()

    def _call(self, url: str, action: Callable[["_Session"], T]) -> T:
        # A socket's timeout starts again with each byte, and a name lookup has none. So the
        # request runs in a thread of its own, which the caller can stop waiting for.
        outcome: Future[T] = Future()

        def run(session: _Session) -> None:
            try:
                outcome.set_result(action(session))
            except Exception as error:
                outcome.set_exception(error)

        try:
            self._session = self._session or _Session(url, self._tls, self._timeout_s)
            threading.Thread(target=run, args=(self._session,), name="http", daemon=True).start()
            return outcome.result(self._timeout_s)
        except (HTTPError, http.client.HTTPException, OSError, ValueError) as error:
            self.close()  # the next attempt also reads the certificates afresh
            raise NetworkError(error) from None


class _Session:
    """A urllib3 pool that another thread can cut off in the middle of a request."""

    def __init__(self, url: str, tls: Callable[[], ssl.SSLContext], timeout_s: float) -> None:
        options: dict[str, Any] = {"timeout": timeout_s}
        if urlsplit(url).scheme == "https":
            options["ssl_context"] = tls()
        if proxy := urls.proxy_for(url):
            login = urls.auth_header(urlsplit(proxy), "proxy-authorization")
            self._pools: urllib3.PoolManager = urllib3.ProxyManager(
                proxy, proxy_headers=login, **options
            )
        else:
            self._pools = urllib3.PoolManager(**options)
        self._socket: socket.socket | None = None
        self._closed = False
        pool = self._pools.connection_from_url(url)
        session = self

        class Connection(pool.ConnectionCls):  # type: ignore[name-defined,misc]
            def connect(self) -> None:
                super().connect()
                session._socket = self.sock
                if session._closed:  # the caller gave up, and will send the data again
                    raise TimeoutError

        pool.ConnectionCls = Connection

    def request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, limit: int
    ) -> Response:
        response = self._pools.request(
            method,
            url,
            body=body,
            headers=headers,
            retries=False,
            redirect=False,
            preload_content=False,
        )
        content = response.read(limit) if limit else b""
        if len(content) >= limit:
            response.close()
        response.release_conn()
        return Response(response.status, response.headers, content)

    def close(self) -> None:
        self._closed = True
        if self._socket:
            # Through a copy of the descriptor, since a TLS socket belongs to the other thread.
            with suppress(OSError), socket.socket(fileno=os.dup(self._socket.fileno())) as copy:
                copy.shutdown(socket.SHUT_RDWR)
        self._pools.clear()


def _causes(error: BaseException, depth: int = 0) -> Iterator[BaseException]:
    yield error
    for cause in (error.__cause__ or error.__context__, *error.args):
        if isinstance(cause, BaseException) and depth < 6:
            yield from _causes(cause, depth + 1)
