"""The Langfuse destination, and its settings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from hermes_otel.export import variables
from hermes_otel.export.destination import Destination
from hermes_otel.export.kinds import CommonSettings
from hermes_otel.export.kinds.langfuse.observations import as_observation, trace_attributes
from hermes_otel.export.kinds.langfuse.scores import BATCH_LIMIT, TRACES_PATH, ScoreSender
from hermes_otel.export.senders import ExportContext, Route
from hermes_otel.export.settings import DestinationSettings, ExportSettings
from hermes_otel.export.transport.endpoint import endpoint_for
from hermes_otel.model.attributes import PLATFORM
from hermes_otel.model.errors import InputError
from hermes_otel.model.span import Attributes
from hermes_otel.net.urls import basic_auth
from hermes_otel.redact.safe import SafeSpan
from hermes_otel.store.outbox_rows import FINDING_CHANGES

_VARIABLES = {
    "public_key": "LANGFUSE_PUBLIC_KEY",
    "secret_key": "LANGFUSE_SECRET_KEY",
    "environment": "LANGFUSE_TRACING_ENVIRONMENT",
    "release": "LANGFUSE_RELEASE",
}
OPTIONS = tuple(_VARIABLES)


@dataclass(frozen=True, kw_only=True)
class Langfuse(Destination):
    environment: str
    release: str | None
    secret_key: str = field(repr=False)

    @property
    def secrets(self) -> tuple[str, ...]:
        return (*super().secrets, self.secret_key)

    def routes(self, context: ExportContext) -> Iterator[Route]:
        (traces,) = super().routes(context)
        yield traces._replace(wants_more=partial(_lacks_a_parent, context))
        endpoint = traces.endpoint
        sender = ScoreSender(endpoint, self.environment, self.captured_finding)
        yield Route(FINDING_CHANGES, sender, endpoint, BATCH_LIMIT)

    def prepare_spans(
        self, context: ExportContext, batch: Sequence[SafeSpan]
    ) -> Iterator[SafeSpan]:
        everywhere: Attributes = {"langfuse.environment": self.environment}
        if self.release:
            everywhere["langfuse.release"] = self.release
        traces = context.traces
        shared: dict[str, Attributes] = {}
        for span in map(self.captured_span, batch):
            if span.trace_id not in shared:
                opening = traces.opening_span(span.trace_id) or span
                shared[span.trace_id] = everywhere | trace_attributes(opening)
            wraps_turns = span.kind in ("message", "cron", "task") and self.capture == "content"
            turns = traces.turns_under(span) if wraps_turns else []
            yield as_observation(span, turns, shared[span.trace_id])


def _lacks_a_parent(context: ExportContext, batch: Sequence[SafeSpan]) -> bool:
    """A subagent can be stored just before the session whose facts its spans are to carry."""
    trace_ids = {span.trace_id for span in batch if _is_subagents(span)}
    return any(map(_is_subagents, map(context.traces.opening_span, trace_ids)))


def _is_subagents(span: SafeSpan | None) -> bool:
    return span is not None and span.attributes.get(PLATFORM) == "subagent"


def from_environment(settings: ExportSettings, common: CommonSettings) -> Destination | None:
    endpoint = variables.text("LANGFUSE_BASE_URL") or variables.text("LANGFUSE_HOST")
    options = {key: value for key, name in _VARIABLES.items() if (value := variables.text(name))}
    configured = endpoint or "public_key" in options or "secret_key" in options
    if not configured or variables.flag("LANGFUSE_TRACING_ENABLED") is False:
        return None
    timeout_s = variables.positive("LANGFUSE_TIMEOUT", "seconds") or 10
    table = DestinationSettings(
        endpoint=endpoint, options=options, timeout_s=timeout_s, compression="gzip"
    )
    return _build(table, common, "LANGFUSE_BASE_URL", "LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY")


def from_table(table: DestinationSettings, common: CommonSettings) -> Destination:
    if table.protocol == "grpc":
        raise InputError("Langfuse takes no gRPC: remove `protocol`.")
    if set(table.signals or ()) - {"traces"}:
        raise InputError("Langfuse takes only traces: remove `signals`.")
    return _build(table, common, "`endpoint`", "`options.public_key` and `options.secret_key`")


def _build(
    table: DestinationSettings, common: CommonSettings, address_setting: str, key_settings: str
) -> Destination:
    public, secret = table.options.get("public_key"), table.options.get("secret_key")
    if not public or not secret:
        raise InputError(f"it needs both keys of a project: set {key_settings}.")
    if public.startswith("sk-") and secret.startswith("pk-"):
        raise InputError(f"the two keys have changed places: swap {key_settings}.")
    if not table.endpoint:
        raise InputError(
            f"it has no address: set {address_setting}, such as https://cloud.langfuse.com (EU) "
            "or https://us.cloud.langfuse.com."
        )
    base = re.sub(r"(/api/public(/.*)?|/+)$", "", table.endpoint)
    headers = {
        **table.headers,
        "authorization": basic_auth(public, secret),
        "x-langfuse-ingestion-version": "4",  # without it, spans show up to ten minutes late
    }
    endpoint = endpoint_for(
        "traces",
        replace(table, endpoint=base + TRACES_PATH, headers=headers),
        f"{key_settings}, and that they are from this host",
        exact=True,
    )
    return Langfuse(
        name=common.name,
        capture=common.capture,
        endpoints={"traces": endpoint} if "traces" in common.signals else {},
        environment=_environment(table.options.get("environment")),
        release=table.options.get("release"),
        secret_key=secret,
    )


def _environment(given: str | None) -> str:
    """In the form that Langfuse takes: it files any other under "default", and refuses scores."""
    resource = variables.pairs("OTEL_RESOURCE_ATTRIBUTES")
    name = given or resource.get("deployment.environment.name")
    name = name or resource.get("deployment.environment", "")
    return (
        re.sub(r"^(langfuse[-_]*)+", "", re.sub(r"[^a-z0-9_-]", "-", name.lower()))[:40]
        or "default"
    )
