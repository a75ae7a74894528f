"""Hermes' log lines and the sidecar's findings as OTLP's `LogRecord` message."""

import time
from collections.abc import Iterable, Mapping

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, SeverityNumber
from opentelemetry.sdk.resources import Resource

from hermes_otel.export.otlp.resource import as_instance, describe_sender
from hermes_otel.export.otlp.values import SerializedAttributes, nanoseconds, set_value
from hermes_otel.model import attributes as names
from hermes_otel.redact.safe import SafeFinding, SafeLogRecord

FINDING_EVENT = "hermes.finding"
SEVERITY_NUMBERS = {"DEBUG": 5, "INFO": 9, "WARNING": 13, "ERROR": 17, "CRITICAL": 21}
_FINDING_LEVELS = {"notice": "INFO", "suspect": "WARNING", "alert": "ERROR"}
_attributes = SerializedAttributes(LogRecord)


def encode(resource: Resource, records: Iterable[LogRecord]) -> bytes:
    request = ExportLogsServiceRequest()
    by_instance: dict[str, list[LogRecord]] = {}
    for record in records:
        named = (one.value.string_value for one in record.attributes if one.key == names.INSTANCE)
        by_instance.setdefault(next(named, ""), []).append(record)
    for instance, own in by_instance.items():
        group = request.resource_logs.add()
        describe_sender(
            group, group.scope_logs.add(log_records=own), as_instance(resource, instance)
        )
    return request.SerializeToString()


def of_line(record: SafeLogRecord, *, with_text: bool) -> LogRecord:
    text = record.text if with_text else None
    body = text or record.event or f"{record.level} from {record.logger}"
    attributes = {"hermes.log.logger": record.logger, "hermes.log.event": record.event}
    return _record(record, record.ts, record.level, body, attributes)


def of_finding(finding: SafeFinding, change: str, ts: float) -> LogRecord:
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
    record = _record(finding, ts, level, finding.summary, attributes)
    record.event_name = FINDING_EVENT
    return record


def _record(
    about: SafeLogRecord | SafeFinding,
    ts: float,
    level: str,
    body: str,
    attributes: Mapping[str, object],
) -> LogRecord:
    everything = {
        **attributes,
        names.INSTANCE: about.instance,
        names.PROFILE: about.profile,
        names.CONVERSATION: about.session_id,
    }
    record = LogRecord(
        time_unix_nano=nanoseconds(ts),
        observed_time_unix_nano=time.time_ns(),
        severity_number=SeverityNumber.ValueType(SEVERITY_NUMBERS.get(level, 0)),
        severity_text=level,
        trace_id=bytes.fromhex(about.trace_id or ""),
        span_id=bytes.fromhex(about.span_id or ""),
    )
    set_value(record.body, body)
    record.MergeFromString(_attributes.of([one for one in everything.items() if one[1]]))
    return record
