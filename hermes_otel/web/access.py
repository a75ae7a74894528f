"""Who may see the page: the token, and the names that the page answers to."""

import hashlib
import hmac
import ipaddress
import os
import secrets
import socket
from pathlib import Path
from urllib.parse import urlsplit

from hermes_otel.model.errors import InputError
from hermes_otel.web.settings import WebSettings

TOKEN_FILE = "web-token"


class Access:
    def __init__(self, settings: WebSettings, state_dir: Path, *, loopback: bool) -> None:
        self._loopback = loopback
        self._proxied = {_allowed_name(host) for host in settings.allowed_hosts}
        self._own = {"localhost", _name_in(settings.listen)}
        if not loopback:
            self._own.add(socket.gethostname().lower())
        # A further name means a proxy, which opens even a loopback address to others.
        exposed = not loopback or bool(self._proxied)
        self.token = (settings.token or "").strip() or (
            _stored_token(state_dir) if exposed else None
        )
        proof = hmac.new((self.token or "").encode(), b"cookie", hashlib.sha256).hexdigest()
        # Cookies ignore ports, so sidecars on one host must not share a name.
        self.cookie_name, self.cookie_value = f"hermes_otel_{proof[:8]}", proof[8:]

    def knows_host(self, host: str) -> bool:
        """A foreign name can be pointed at this machine by its owner; an IP address cannot."""
        name = _name_in(host)
        try:
            return (
                name in self._proxied
                or ipaddress.ip_address(name).is_loopback
                or not self._loopback
            )
        except ValueError:
            return bool(name) and (name in self._own or name in self._proxied)

    def knows_origin(self, origin: str, host: str) -> bool:
        place = origin.partition("://")[2]
        return bool(place) and (place.lower() == host.lower() or _name_in(place) in self._proxied)

    def accepts_token(self, offered: str) -> bool:
        return self.token is not None and _same(offered.strip(), self.token)

    def admits(self, authorization: str, cookie: str) -> bool:
        scheme, _, offered = authorization.partition(" ")
        bearer = scheme.lower() == "bearer" and self.accepts_token(offered)
        return self.token is None or bearer or _same(cookie, self.cookie_value)


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode(errors="replace"))


def _name_in(host: str) -> str:
    """The name in `name:port`, or "" if that is not what it is."""
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    plain = parts.netloc == host and "@" not in host
    return (parts.hostname or "").rstrip(".") if plain else ""


def _allowed_name(host: str) -> str:
    name = _name_in(host)
    if not name or "*" in name:
        raise InputError(
            f"bad setting 'web.allowed_hosts': {host!r} is not a host name. "
            "Write each name in full and without a scheme, such as hermes.example.com."
        )
    return name


def _stored_token(state_dir: Path) -> str:
    path = state_dir / TOKEN_FILE
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(
            os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+", errors="replace"
        ) as file:
            token = file.read().strip()
            if not token:
                token = secrets.token_urlsafe(24)
                file.write(f"{token}\n")
    except OSError as error:
        raise InputError(
            f"cannot keep the page's token in {path}: {error.strerror}. "
            "Fix its permissions, or set HERMES_SIDECAR_WEB_TOKEN."
        ) from None
    return token
