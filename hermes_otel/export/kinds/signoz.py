"""SigNoz, self-hosted or Cloud."""

import re

from msgspec.structs import replace

from hermes_otel.export import variables
from hermes_otel.export.destination import Destination
from hermes_otel.export.kinds import CommonSettings
from hermes_otel.export.settings import DestinationSettings, ExportSettings
from hermes_otel.export.transport.endpoint import endpoint_for
from hermes_otel.model.errors import InputError

OPTIONS = ("region", "ingestion_key")
MAX_AGE_DAYS = 15  # a constant in its collector, whatever the retention


def from_environment(settings: ExportSettings, common: CommonSettings) -> Destination | None:
    endpoint = variables.text("SIGNOZ_ENDPOINT")
    options = {key: value for key in OPTIONS if (value := variables.text(f"SIGNOZ_{key.upper()}"))}
    if not endpoint and not options:
        return None
    if endpoint and "://" not in endpoint and endpoint.endswith(":443"):
        endpoint = f"https://{endpoint}"  # as Cloud's settings page shows it
    table = DestinationSettings(endpoint=endpoint, options=options, compression="gzip")
    return _build(table, common, "SIGNOZ_ENDPOINT or SIGNOZ_REGION", "SIGNOZ_INGESTION_KEY")


def from_table(table: DestinationSettings, common: CommonSettings) -> Destination:
    return _build(table, common, "`endpoint` or `options.region`", "`options.ingestion_key`")


def _build(
    table: DestinationSettings, common: CommonSettings, address_setting: str, key_setting: str
) -> Destination:
    key = table.options.get("ingestion_key")
    if not table.endpoint:
        region = table.options.get("region", "").lower()
        if not re.fullmatch(r"[a-z][a-z0-9-]*", region):
            raise InputError(f"it has no usable address: set {address_setting} (such as eu).")
        if not key:
            raise InputError(f"SigNoz Cloud needs an ingestion key: set {key_setting}.")
        table = replace(table, endpoint=f"https://ingest.{region}.signoz.cloud:443")
    if key:
        table = replace(table, headers={**table.headers, "signoz-ingestion-key": key})
    remedy = f"{key_setting} (an ingestion key, not an API key) and its region"
    return Destination(
        name=common.name,
        capture=common.capture,
        endpoints={signal: endpoint_for(signal, table, remedy) for signal in common.signals},
        lowest_level=common.log_level,
        max_age_days=MAX_AGE_DAYS,
    )
