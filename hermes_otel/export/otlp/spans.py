"""Spans as an OTLP request."""

from collections.abc import Iterable
from functools import lru_cache

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2 as otlp
from opentelemetry.sdk.resources import Resource

from hermes_otel.export.otlp.resource import as_instance, describe_sender
from hermes_otel.export.otlp.values import (
    SerializedAttributes,
    add_attributes,
    encodable,
    nanoseconds,
)
from hermes_otel.model import attributes as names
from hermes_otel.model.span import SpanKind, Status, Timing
from hermes_otel.redact.safe import SafeSpan

KIND = "hermes.span.kind"
TIMING = "hermes.timing"
STATUS = "hermes.status"

_attributes = SerializedAttributes(otlp.Span)


def encode(resource: Resource, spans: Iterable[SafeSpan]) -> bytes:
    request = ExportTraceServiceRequest()
    by_instance: dict[object, otlp.ScopeSpans] = {}
    for span in spans:
        instance = span.attributes.get(names.INSTANCE)
        if (scoped := by_instance.get(instance)) is None:
            group = request.resource_spans.add()
            scoped = by_instance[instance] = group.scope_spans.add()
            describe_sender(group, scoped, as_instance(resource, instance))
        message = scoped.spans.add()
        reason = span.attributes.get(names.ERROR_TYPE, "error") if span.status == "error" else ""
        message.MergeFromString(
            _attributes.of(span.attributes)
            + _common_fields(span.name, span.kind, span.timing, span.status, str(reason))
        )
        message.trace_id = bytes.fromhex(span.trace_id)
        message.span_id = bytes.fromhex(span.span_id)
        message.parent_span_id = bytes.fromhex(span.parent_id or "")
        message.start_time_unix_nano = nanoseconds(span.start_ts)
        message.end_time_unix_nano = nanoseconds(span.end_ts)
        if span.content:
            add_attributes(message.attributes, span.content)
    return request.SerializeToString()


@lru_cache(maxsize=512)
def _common_fields(name: str, kind: SpanKind, timing: Timing, status: Status, reason: str) -> bytes:
    codes = {"ok": otlp.Status.STATUS_CODE_OK, "error": otlp.Status.STATUS_CODE_ERROR}
    message = otlp.Span(
        name=encodable(name),
        kind=otlp.Span.SPAN_KIND_CLIENT if kind == "llm" else otlp.Span.SPAN_KIND_INTERNAL,
        status=otlp.Status(code=codes.get(status, otlp.Status.STATUS_CODE_UNSET), message=reason),
    )
    add_attributes(message.attributes, {KIND: kind, TIMING: timing, STATUS: status})
    return message.SerializeToString()
