"""Who is sending: the resource and scope of every request."""

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import ResourceLogs, ScopeLogs
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans
from opentelemetry.sdk.resources import OTELResourceDetector, Resource

from hermes_otel import __version__
from hermes_otel.export import variables
from hermes_otel.export.otlp.values import add_attributes
from hermes_otel.model.attributes import INSTANCE


def resource_for(instance: str) -> Resource:
    variables.pairs("OTEL_RESOURCE_ATTRIBUTES")  # refuses a bad item, which the SDK would skip
    defaults = Resource({"service.name": "hermes-agent", "service.instance.id": instance})
    return defaults.merge(OTELResourceDetector().detect()).merge(Resource({INSTANCE: instance}))


def as_instance(resource: Resource, instance: object) -> Resource:
    """The sidecar's resource, for the records of a home that may have a name of its own."""
    own = resource.attributes.get(INSTANCE)
    if not instance or instance == own:
        return resource
    renamed = [
        key for key in (INSTANCE, "service.instance.id") if resource.attributes.get(key) == own
    ]
    return resource.merge(Resource(dict.fromkeys(renamed, str(instance))))


def request_without_records() -> bytes:
    """Valid for each signal: their requests are laid out alike."""
    request = ExportTraceServiceRequest()
    group = request.resource_spans.add()
    describe_sender(group, group.scope_spans.add(), Resource({"service.name": "hermes-agent"}))
    return request.SerializeToString()


def describe_sender(
    group: ResourceSpans | ResourceLogs, scoped: ScopeSpans | ScopeLogs, resource: Resource
) -> None:
    add_attributes(group.resource.attributes, resource.attributes)
    scoped.scope.name, scoped.scope.version = "hermes-otel-sidecar", __version__
