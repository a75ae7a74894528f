"""Where one signal goes, and with which credentials. Checked when it is made."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from hermes_otel.export.settings import (
    Compression,
    DestinationSettings,
    Protocol,
    Signal,
    Temporality,
)
from hermes_otel.model.errors import InputError
from hermes_otel.net import urls

_HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]*")
_CREDENTIAL_NAME = re.compile(r"auth|key|token|secret|pass|cookie|cred|team|sig", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    signal: Signal
    url: str = field(repr=False)  # without user and password, which become a header
    protocol: Protocol
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    compression: Compression
    temporality: Temporality
    timeout_s: float
    certificate: Path | None
    client_certificate: Path | None
    client_key: Path | None
    key_setting: str  # what to name when the credentials are refused

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    @property
    def shown(self) -> str:
        """The address without its query, which may hold a key."""
        return self.url.partition("?")[0]

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.certificate)
        if self.client_certificate:
            # A password, so that an encrypted key fails instead of prompting.
            context.load_cert_chain(self.client_certificate, self.client_key, password="")
        return context


def endpoint_for(
    signal: Signal, table: DestinationSettings, key_setting: str, *, exact: bool = False
) -> Endpoint:
    """Over HTTP, `/v1/<signal>` is added to the table's endpoint, unless that is `exact`."""
    url = _parse(table.endpoint or "")
    path = url.path
    if table.protocol == "grpc":
        path = ""
    elif not exact:
        # People often give the traces URL where the base is wanted.
        path = f"{path.rstrip('/').removesuffix('/v1/traces')}/v1/{signal}"
    headers = {name.lower(): value.strip() for name, value in table.headers.items()}
    headers = urls.auth_header(url) | headers
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
            raise InputError(f"a header has a character that HTTP forbids: check {key_setting}.")
    if not 0 < table.timeout_s < 1e6:
        raise InputError("the timeout must be a number of seconds above zero.")
    endpoint = Endpoint(
        signal=signal,
        url=urls.without_credentials(url)._replace(path=path).geturl(),
        protocol=table.protocol,
        headers=headers,
        secrets=_secrets(url, headers),
        compression=table.compression,
        temporality=table.temporality,
        timeout_s=table.timeout_s,
        certificate=_readable(table.certificate),
        client_certificate=_readable(table.client_certificate),
        client_key=_readable(table.client_key),
        key_setting=key_setting,
    )
    _check_certificates(endpoint)
    return endpoint


def _parse(text: str) -> SplitResult:
    try:
        return urls.parse(text.strip())
    except ValueError:
        raise InputError(
            "the endpoint is not a URL: write it like http://localhost:4318."
        ) from None


def _secrets(url: SplitResult, headers: dict[str, str]) -> tuple[str, ...]:
    found = [unquote(url.password or "")]
    for name, value in (*headers.items(), *parse_qsl(url.query)):
        if _CREDENTIAL_NAME.search(name):
            found.append(value.rpartition(" ")[2])  # without "Bearer" or "Basic"
    return tuple(filter(None, found))


def _readable(name: str | None) -> Path | None:
    if name is None:
        return None
    path = Path(name).expanduser()
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check that path.") from None
    return path


def _check_certificates(endpoint: Endpoint) -> None:
    if endpoint.client_key and not endpoint.client_certificate:
        raise InputError("a client key is set without its client certificate: set both.")
    if files := [str(f) for f in (endpoint.certificate, endpoint.client_certificate) if f]:
        try:
            endpoint.tls_context()
        except ssl.SSLError:
            raise InputError(
                f"cannot use {' and '.join(files)}: certificates must be PEM, and a client "
                "certificate needs its own unencrypted key."
            ) from None
