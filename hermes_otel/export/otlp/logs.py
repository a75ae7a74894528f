"""Hermes' log lines and the sidecar's findings as OTLP's `LogRecord` message."""

import time
from collections.abc import Iterable, Mapping
from operator import itemgetter

from msgspec import Struct
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, ScopeLogs, SeverityNumber
from opentelemetry.sdk.resources import Resource

from hermes_otel.export.otlp.resource import as_instance, describe_sender
from hermes_otel.export.otlp.values import SerializedAttributes, encodable, nanoseconds
from hermes_otel.model import attributes as names
from hermes_otel.redact.safe import SafeFinding, SafeLogRecord

FINDING_EVENT = "hermes.finding"
SEVERITY_NUMBERS = {"DEBUG": 5, "INFO": 9, "WARNING": 13, "ERROR": 17, "CRITICAL": 21}
_FINDING_LEVELS = {"notice": "INFO", "suspect": "WARNING", "alert": "ERROR"}
_attributes = SerializedAttributes(LogRecord)


class Entry(Struct, gc=False):
    """What one `LogRecord` is to say."""

    about: SafeLogRecord | SafeFinding
    ts: float
    level: str
    body: str
    attributes: Mapping[str, object]
    event_name: str = ""


def encode(resource: Resource, entries: Iterable[Entry]) -> bytes:
    request, now = ExportLogsServiceRequest(), time.time_ns()
    by_instance: dict[str, ScopeLogs] = {}
    for entry in entries:
        instance = entry.about.instance
        if (scoped := by_instance.get(instance)) is None:
            group = request.resource_logs.add()
            scoped = by_instance[instance] = group.scope_logs.add()
            describe_sender(group, scoped, as_instance(resource, instance))
        _fill(scoped.log_records.add(observed_time_unix_nano=now), entry)
    return request.SerializeToString()


def of_line(record: SafeLogRecord, *, with_text: bool) -> Entry:
    text = record.text if with_text else None
    body = text or record.event or f"{record.level} from {record.logger}"
    attributes = {"hermes.log.logger": record.logger, "hermes.log.event": record.event}
    return Entry(record, record.ts, record.level, body, attributes)


def of_finding(finding: SafeFinding, change: str, ts: float) -> Entry:
    level = "INFO" if change == "resolved" else _FINDING_LEVELS[finding.severity]
    attributes = {
        "event.name": FINDING_EVENT,  # for receivers that predate the field of that name
        "hermes.finding.id": finding.id,
        "hermes.finding.kind": finding.kind,
        "hermes.finding.severity": finding.severity,
        "hermes.finding.layer": finding.layer,
        "hermes.finding.change": change,
        "hermes.finding.evidence": finding.evidence,
        "hermes.finding.quotes": finding.quotes,
        "hermes.finding.next_step": finding.next_step,
        "hermes.finding.subject": finding.subject,
        "hermes.finding.cause_id": finding.cause_id,
        "hermes.finding.incident_id": finding.incident_id,
        names.MODEL: finding.model,
        names.JOB_ID: finding.job_id,
        names.JOB_NAME: finding.job_name,
    }
    return Entry(finding, ts, level, finding.summary, attributes, FINDING_EVENT)


def _fill(record: LogRecord, entry: Entry) -> None:
    about = entry.about
    attributes = {
        **entry.attributes,
        names.INSTANCE: about.instance,
        names.PROFILE: about.profile,
        names.CONVERSATION: about.session_id,
    }
    record.MergeFromString(_attributes.of(dict(filter(itemgetter(1), attributes.items()))))
    record.time_unix_nano = nanoseconds(entry.ts)
    record.severity_number = SeverityNumber.ValueType(SEVERITY_NUMBERS.get(entry.level, 0))
    record.severity_text, record.body.string_value = entry.level, encodable(entry.body)
    if about.trace_id:
        record.trace_id = bytes.fromhex(about.trace_id)
    if about.span_id:
        record.span_id = bytes.fromhex(about.span_id)
    if entry.event_name:
        record.event_name = entry.event_name
