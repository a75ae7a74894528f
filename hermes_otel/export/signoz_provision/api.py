"""SigNoz's HTTP API, with each way that it can fail put into words."""

import json
from contextlib import closing
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from hermes_otel.model.errors import InputError, SidecarError
from hermes_otel.net import urls
from hermes_otel.net.http import HttpClient, NetworkError

T = TypeVar("T")

TIMEOUT_S = 30
LONGEST_REPLY = 64 * 2**20
_WHICH_URL = "Give --url the address of SigNoz's own page, not of its OTLP receiver."


class _Detail(Struct):
    message: str = ""


class _Error(_Detail):
    errors: list[_Detail] | None = None


class _Reply(Struct):
    status: str
    data: Any = None
    error: _Error | str = ""


class Api:
    def __init__(self, url: str, key: str) -> None:
        self.url = _checked(url.strip())
        self._key = key.strip()
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise InputError("that is not an API key: copy it again from SigNoz, on one line.")

    def get(self, path: str, shape: type[T]) -> T | None:
        """None where SigNoz sends no data, as it may for an empty list."""
        data = self.send("GET", path)
        try:
            return None if data is None else msgspec.convert(data, shape)
        except msgspec.ValidationError as error:
            raise SidecarError(
                f"SigNoz's answer to GET {path} has an unknown form ({error}). "
                "Import the files in dashboards/signoz by hand."
            ) from None

    def send(self, method: str, path: str, document: object = None) -> object:
        headers = {"SigNoz-Api-Key": self._key, "Content-Type": "application/json"}
        body = None if document is None else json.dumps(document).encode()
        try:
            with closing(HttpClient(TIMEOUT_S)) as client:
                status, _, content = client.request(
                    method, self.url + path, headers, body, read_limit=LONGEST_REPLY
                )
        except NetworkError as error:
            raise SidecarError(f"cannot reach {self.url}: {error}. {_WHICH_URL}") from None
        if status == 204:
            return None
        try:
            reply = msgspec.json.decode(content, type=_Reply)
        except (msgspec.DecodeError, UnicodeError):
            reply = None
        if reply is None or status >= 300:
            raise SidecarError(self._explain(f"{method} {path.partition('?')[0]}", status, reply))
        return reply.data

    def _explain(self, call: str, status: int, reply: _Reply | None) -> str:
        if status == 401:
            return (
                "SigNoz does not accept the API key. Set SIGNOZ_API_KEY to a service account's "
                "key; the ingestion key is another one."
            )
        if status == 403:
            return f"the API key may not {call}. Give its service account the Editor role."
        if 300 <= status < 400:
            return f"{self.url} redirects elsewhere. Give --url the address that it leads to."
        if status >= 500 and reply is None:
            return f"{self.url} answered {call} with {status}. Run this again once SigNoz is up."
        if reply is None:
            # SigNoz serves its page for any path that it does not know.
            return (
                f"{self.url} did not answer {call} as SigNoz does (status {status}). {_WHICH_URL} "
                "If it is that already, upgrade SigNoz: this needs its v2 API."
            )
        said = reply.error
        if isinstance(said, _Error):
            said = "; ".join(detail.message for detail in (said, *(said.errors or ())))
        said = "".join(filter(str.isprintable, said.replace(self._key, "...")))[:500]
        return f"SigNoz refused {call} with {status}: {said}. It is safe to run this again."


def _checked(url: str) -> str:
    try:
        parts = urls.parse(url)
    except ValueError:
        parts = None
    if not parts or "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("--url is not a plain address: write it like http://localhost:8080.")
    return url.rstrip("/")
