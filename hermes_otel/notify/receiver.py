"""A webhook's, Alertmanager's or heartbeat's URL with its credentials. No error repeats either."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from hermes_otel.net import urls
from hermes_otel.net.retry import retry_after
from hermes_otel.notify.channel import SendError

if TYPE_CHECKING:
    from hermes_otel.net.http import HttpClient

TIMEOUT_S = 10
_LONGEST_ANSWER = 1 << 20


class HttpReceiver:
    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        """Raises ValueError, whose text may hold the URL, for one that cannot be used."""
        parts = urls.parse(url)
        self._url = urls.without_credentials(parts)
        self._headers = urls.auth_header(parts) | dict(headers or {})
        self.host = self._url.netloc.encode("idna").decode()

    def post(self, json: bytes, subpath: str = "") -> None:
        # The status is the whole answer: a broken body must not cause a second alert.
        self._request("POST", subpath, {"content-type": "application/json"}, json, 0)

    def get(self, subpath: str = "") -> bytes:
        return self._request("GET", subpath, {}, None, _LONGEST_ANSWER)

    def connect(self) -> None:
        """Sends no request, since any request at all might trigger a webhook."""
        with _client() as client:
            client.connect(self._url.geturl())

    def _request(
        self, method: str, subpath: str, headers: dict[str, str], body: bytes | None, limit: int
    ) -> bytes:
        path = self._url.path.rstrip("/") + subpath if subpath else self._url.path
        url = self._url._replace(path=path).geturl()
        with _client() as client:
            response = client.request(method, url, headers | self._headers, body, read_limit=limit)
        if not 200 <= response.status < 300:
            raise _refusal(response.status, retry_after(response.headers))
        return response.body


@contextmanager
def _client() -> Iterator["HttpClient"]:
    from hermes_otel.net.http import HttpClient, NetworkError  # an idle sidecar does without it

    try:
        with closing(HttpClient(TIMEOUT_S)) as client:
            yield client
    except NetworkError as error:
        if error.failure == "certificate":
            problem = f"{error} ({error.detail}). For a private CA, set SSL_CERT_FILE."
        else:
            problem = f"it cannot be reached ({error}). Check the URL, and that it is running."
        raise SendError(problem) from None


def _refusal(status: int, retry_after_s: float | None) -> SendError:
    if status < 400:
        remedy = "Redirects are not followed: give the final URL."
    elif status in (401, 403, 407):
        remedy = "Check the credentials."
    elif status in (404, 405, 410):
        remedy = "Check the URL's path."
    elif status < 500 and status not in (408, 429):
        return SendError(f"it answered HTTP {status}. Check what it expects.", refused=True)
    else:
        remedy = "Check the receiver if this goes on."
    return SendError(f"it answered HTTP {status}. {remedy}", retry_after_s=retry_after_s or 0)
