"""The `[export]` settings."""

from typing import Literal, TypeAlias

from msgspec import Struct

from hermes_otel.model.events import Level
from hermes_otel.model.span import Capture

Signal: TypeAlias = Literal["traces", "metrics", "logs"]
Protocol: TypeAlias = Literal["http/protobuf", "grpc"]
Compression: TypeAlias = Literal["none", "gzip"]
Temporality: TypeAlias = Literal["cumulative", "delta"]

SIGNALS: tuple[Signal, ...] = ("traces", "metrics", "logs")


class DestinationSettings(Struct, kw_only=True, frozen=True):
    """One `[[export.destinations]]` table. `${NAME}` in an address or a credential is expanded."""

    kind: str = "otlp"
    name: str | None = None  # its position is kept under this; default: the kind
    endpoint: str | None = None
    capture: Capture | None = None
    signals: tuple[Signal, ...] | None = None
    log_level: Level | None = None
    protocol: Protocol = "http/protobuf"
    headers: dict[str, str] = {}
    compression: Compression = "none"
    temporality: Temporality = "cumulative"
    timeout_s: float = 10
    certificate: str | None = None  # the authorities to trust, in place of the system's
    client_certificate: str | None = None
    client_key: str | None = None
    options: dict[str, str] = {}  # what only this kind has, such as its keys


class ExportSettings(Struct, kw_only=True, frozen=True):
    otlp_endpoint: str | None = None
    log_level: Level = "WARNING"
    destinations: tuple[DestinationSettings, ...] = ()
