"""Any OTLP receiver, set up by a table or by the standard OTEL_EXPORTER_OTLP_* variables."""

from typing import cast

from hermes_otel.export import variables
from hermes_otel.export.destination import Destination
from hermes_otel.export.kinds import CommonSettings
from hermes_otel.export.settings import (
    Compression,
    DestinationSettings,
    ExportSettings,
    Protocol,
    Signal,
)
from hermes_otel.export.transport.endpoint import Endpoint, endpoint_for

OPTIONS = ()
_PREFIX = "OTEL_EXPORTER_OTLP_"
_TEMPORALITY = f"{_PREFIX}METRICS_TEMPORALITY_PREFERENCE"


def from_environment(settings: ExportSettings, common: CommonSettings) -> Destination | None:
    found = {signal: _endpoint(signal, settings.otlp_endpoint) for signal in common.signals}
    endpoints = {signal: endpoint for signal, endpoint in found.items() if endpoint}
    return _destination(endpoints, common) if endpoints else None


def from_table(table: DestinationSettings, common: CommonSettings) -> Destination:
    endpoints = {signal: endpoint_for(signal, table, "its `headers`") for signal in common.signals}
    return _destination(endpoints, common)


def _destination(endpoints: dict[Signal, Endpoint], common: CommonSettings) -> Destination:
    return Destination(
        name=common.name,
        capture=common.capture,
        endpoints=endpoints,
        lowest_level=common.log_level,
    )


def _endpoint(signal: Signal, flag: str | None) -> Endpoint | None:
    def variable(option: str) -> str:
        own = f"{_PREFIX}{signal.upper()}_{option}"
        return own if variables.text(own) else _PREFIX + option

    url = flag or variables.text(variable("ENDPOINT"))
    if not url:
        return None
    protocol = variables.choice(variable("PROTOCOL"), ("http/protobuf", "grpc")) or "http/protobuf"
    if protocol == "grpc" and "://" not in url:
        url = ("http://" if variables.flag(variable("INSECURE")) else "https://") + url
    compression = variables.choice(variable("COMPRESSION"), ("gzip", "none")) or "none"
    preference = variables.choice(_TEMPORALITY, ("cumulative", "delta", "lowmemory"))
    table = DestinationSettings(
        endpoint=url,
        protocol=cast(Protocol, protocol),
        headers=variables.pairs(variable("HEADERS")),
        compression=cast(Compression, compression),
        temporality="delta" if preference in ("delta", "lowmemory") else "cumulative",
        timeout_s=(variables.positive(variable("TIMEOUT"), "milliseconds") or 10_000) / 1000,
        certificate=variables.text(variable("CERTIFICATE")),
        client_certificate=variables.text(variable("CLIENT_CERTIFICATE")),
        client_key=variables.text(variable("CLIENT_KEY")),
    )
    exact = not flag and variable("ENDPOINT") != f"{_PREFIX}ENDPOINT"
    return endpoint_for(signal, table, variable("HEADERS"), exact=exact)
