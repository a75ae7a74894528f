"""Telegram, Slack, ntfy, mail and the other services that Apprise knows.

Apprise runs in a short-lived process. Its plugins would hold some 30 MiB for as long as the
sidecar runs, and it logs URLs, payloads and answers, none of which may reach our log.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from hermes_otel.net.urls import LOOPBACK_NO_PROXY
from hermes_otel.notify.alert import Alert
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.formatter import LONGEST_BODY, Formatter
from hermes_otel.status.digest import Digest

_PROGRAM = Path(__file__).with_name("apprise_call.py")
_TIMEOUT_S = 90
_TYPES = {"alert": "failure", "suspect": "warning", "notice": "info"}
_ADVICE = "For the details, run: apprise -vv -b test URL"


class Answer(Struct):
    ok: bool
    room: int = 0  # characters in a body
    has_title: bool = True
    is_pager: bool = False
    status: int | None = None  # the HTTP status of a failure, where Apprise logged one


class AppriseService:
    tracks_alerts = False

    def __init__(self, url: str) -> None:
        """Raises ValueError for a URL that Apprise cannot use."""
        self._url = url
        self._service = self._call(None)
        if not self._service.ok:
            raise ValueError("not an Apprise URL")

    @property
    def is_pager(self) -> bool:
        return self._service.is_pager

    def send(self, message: list[Alert], formatter: Formatter) -> None:
        if not self._service.is_pager:
            first = message[0]
            self._send(message, formatter, "success" if first.resolved else _TYPES[first.severity])
            return
        # Each is an incident there. They merge a repeat by its key, so a retry does no harm.
        for alert in message:
            if not alert.resolved or alert.told_as is None:
                self._send(
                    [alert], formatter, "failure" if alert.severity == "alert" else "warning"
                )
            if alert.resolved:
                self._send([alert], formatter, "success")

    def send_digest(self, digest: Digest, formatter: Formatter) -> None:
        title = formatter.digest_title(digest)
        self._notify(title, lambda room: formatter.digest_body(digest, room), "info", key="")

    def _send(self, message: list[Alert], formatter: Formatter, kind: str) -> None:
        head = message[0].head
        self._notify(
            formatter.title(message),
            lambda room: formatter.body(message, limit=room),
            kind,
            key=f"hermes-otel-{head.incident_id}-{head.id}",
        )

    def _notify(self, title: str, body: Callable[[int], str], kind: str, key: str) -> None:
        # Where a service has no titles, Apprise puts it on top of the body.
        room = self._service.room - (0 if self._service.has_title else len(title) + 2)
        text = body(max(40, min(room, LONGEST_BODY)))
        answer = self._call({"title": title, "body": text, "type": kind, "key": key})
        if answer.ok:
            return
        cause = f"it answered HTTP {answer.status}" if answer.status else "Apprise failed"
        raise SendError(f"{cause}. {_ADVICE}", refused=answer.status in (400, 413, 422))

    def probe(self) -> None:
        """Apprise can reach a service only by sending. The URL was checked on the way in."""

    def _call(self, notice: dict[str, str] | None) -> Answer:
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        no_proxy = direct if direct == "*" else f"{direct},{LOOPBACK_NO_PROXY}"
        try:
            done = subprocess.run(
                [sys.executable, "-P", _PROGRAM],  # -P: its neighbours must not shadow imports
                input=msgspec.json.encode({"url": self._url, "notice": notice}),
                env={**os.environ, "no_proxy": no_proxy},
                capture_output=True,
                timeout=_TIMEOUT_S,
                check=False,
            )
            return msgspec.json.decode(done.stdout, type=Answer)
        except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError):
            raise SendError(f"Apprise did not run to its end. {_ADVICE}") from None
