"""A backend that takes OTLP. A kind that wants more than that subclasses it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hermes_otel.export.senders import ExportContext, OtlpSender, Route
from hermes_otel.export.settings import Signal
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.model.events import Level
from hermes_otel.model.span import Capture
from hermes_otel.redact import safe
from hermes_otel.redact.safe import SafeFinding, SafeLogRecord, SafeSpan
from hermes_otel.store.outbox_rows import FINDING_CHANGES, LOG_RECORDS, SPANS, FindingChange


@dataclass(frozen=True, kw_only=True)
class Destination:
    name: str
    capture: Capture
    endpoints: dict[Signal, Endpoint]
    lowest_level: Level = "WARNING"
    max_age_days: int | None = None  # it drops older data silently

    @property
    def log_level(self) -> Level | None:
        """The lowest level of Hermes' logs that it wants, or None if it takes no logs."""
        return self.lowest_level if "logs" in self.endpoints else None

    @property
    def secrets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(s for e in self.endpoints.values() for s in e.secrets))

    def routes(self, context: ExportContext) -> Iterator[Route]:
        """Most urgent first."""
        from hermes_otel.export.otlp import logs, spans

        def encode_spans(batch: Sequence[SafeSpan]) -> bytes:
            return spans.encode(context.resource, self.prepare_spans(context, batch))

        def encode_findings(batch: Sequence[FindingChange]) -> bytes:
            records = (
                logs.of_finding(self.captured_finding(item.finding), item.change, item.ts)
                for item in batch
            )
            return logs.encode(context.resource, records)

        def encode_lines(batch: Sequence[SafeLogRecord]) -> bytes:
            lowest = logs.SEVERITY_NUMBERS[self.lowest_level]
            records = (
                logs.of_line(line, with_text=self.capture == "content")
                for line in batch
                if logs.SEVERITY_NUMBERS.get(line.level, lowest) >= lowest
            )
            return logs.encode(context.resource, records)

        if endpoint := self.endpoints.get("traces"):
            yield Route(SPANS, OtlpSender(endpoint, encode_spans), endpoint)
        if endpoint := self.endpoints.get("logs"):
            yield Route(FINDING_CHANGES, OtlpSender(endpoint, encode_findings), endpoint)
            yield Route(LOG_RECORDS, OtlpSender(endpoint, encode_lines), endpoint)

    def prepare_spans(
        self, context: ExportContext, batch: Sequence[SafeSpan]
    ) -> Iterator[SafeSpan]:
        return map(self.captured_span, batch)

    def captured_span(self, span: SafeSpan) -> SafeSpan:
        return span if self.capture == "content" else safe.span_metadata(span)

    def captured_finding(self, finding: SafeFinding) -> SafeFinding:
        return finding if self.capture == "content" else safe.finding_metadata(finding)
