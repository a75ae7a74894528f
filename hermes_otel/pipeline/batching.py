"""Gathers what one profile's pipeline has made, and passes it through the gate as a batch."""

from hermes_otel.assemble import saving
from hermes_otel.assemble.assembler import Assembler
from hermes_otel.feed.buffer import NEVER
from hermes_otel.feed.feed import Feed
from hermes_otel.hermes.layout import Layout
from hermes_otel.model import attributes as names
from hermes_otel.model.anomalies import ErrorBoundary
from hermes_otel.model.check import Check
from hermes_otel.model.events import LEVELS, LogEvent
from hermes_otel.model.facts import ModelUsage
from hermes_otel.model.finding import Finding
from hermes_otel.model.moment import Place
from hermes_otel.model.record import LogRecord
from hermes_otel.model.span import Span
from hermes_otel.model.usage import UsageTotal
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.detection import Detection
from hermes_otel.pipeline.usage import placed
from hermes_otel.redact.aliases import SessionAliases
from hermes_otel.redact.safe import SafeState
from hermes_otel.store.batch import Batch


class Batcher:
    def __init__(
        self,
        layout: Layout,
        config: PipelineConfig,
        feed: Feed,
        assembler: Assembler,
        detection: Detection | None,
        aliases: SessionAliases | None,
    ) -> None:
        """With `aliases`, under which sessions are saved, each batch also says how to resume."""
        self._home, self._config = name_of(layout), config
        self._owner = config.instance_of(layout), layout.profile
        self._feed, self._assembler = feed, assembler
        self._detection, self._aliases = detection, aliases
        level = config.feed.routine_from
        self.shipped_levels = frozenset(LEVELS[LEVELS.index(level) :] if level else ())
        self.open_work_changed = True
        self.said_caught_up = False
        self._records: list[LogRecord] = []
        self._usage: list[UsageTotal] = []
        self._checks: list[Check] = []
        self._checks_changed = False
        self._wanted_from = -NEVER
        self._early: dict[str, Finding] | None = None  # held back until `_wanted_from` is reached

    def want_from(self, ts: float) -> None:
        """What was over before `ts` is only context, and not given."""
        self._wanted_from, self._early = ts, {}

    def add_line(self, event: LogEvent, place: Place | None) -> None:
        if event.ts >= self._wanted_from:
            record = LogRecord(event.ts, event.level, event.logger, event.kind, *self._owner)
            if place is not None:
                record.session_id, record.trace_id = place.session_id, place.trace_id
                record.span_id = place.span_id
            record.text = event.message
            self._records.append(record)

    def add_usage(self, usage: ModelUsage) -> None:
        self._usage.append(placed(usage, *self._owner, self._feed.lookup))

    def set_checks(self, checks: list[Check]) -> None:
        if checks != self._checks:
            self._checks, self._checks_changed = checks, True

    def take(self, read_to: float, *, show_open: bool, caught_up: bool) -> Batch | None:
        """None if nothing has changed. `read_to` is the time that the input has reached."""
        gate, output = self._config.gate, self._assembler.output
        findings = self._wanted_findings(read_to)
        if findings is None:
            return None  # no progress is saved either, so a restart comes to these again
        batch = Batch(
            home=self._home,
            spans=(gate.spans if self._config.with_spans else gate.discard)(output.spans),
            findings=[gate.finding(finding) for finding in findings],
            log_records=[gate.log_record(record) for record in self._records],
            usage=[gate.usage(usage) for usage in self._usage],
            prices=self._config.prices,
            owner=(gate.label(self._owner[0]), gate.label(self._owner[1])),
            caught_up=caught_up,
        )
        output.spans, self._records, self._usage = [], [], []
        just_caught_up, self.said_caught_up = caught_up and not self.said_caught_up, caught_up
        self.open_work_changed |= bool(batch.spans)
        if show_open and self.open_work_changed:
            self.open_work_changed = False
            with ErrorBoundary(self._config.health.counts, "showing Hermes' open work"):
                batch.open_spans = gate.spans(self._assembler.open_work().spans)
        if self._checks_changed:
            self._checks_changed = False
            batch.checks = [gate.check(check, *self._owner) for check in self._checks]
        batch.progress = self._progress()
        filled = batch.spans or findings or batch.log_records or batch.open_spans is not None
        changed = batch.progress or batch.usage or batch.checks or just_caught_up
        return batch if filled or changed else None

    def _wanted_findings(self, read_to: float) -> list[Finding] | None:
        """Also drops the spans that are only context. None while all is."""
        output, wanted_from = self._assembler.output, self._wanted_from
        findings = self._detection.take() if self._detection is not None else []
        _note_findings(output.spans, findings)
        if self._early is None:
            return findings
        self._config.gate.discard([span for span in output.spans if span.end_ts < wanted_from])
        output.spans = [span for span in output.spans if span.end_ts >= wanted_from]
        self._early |= {finding.id: finding for finding in findings}
        self._early = {k: one for k, one in self._early.items() if lasts_to(wanted_from, one)}
        if read_to < wanted_from:
            return None
        findings, self._early = list(self._early.values()), None
        return findings

    def _progress(self) -> dict[str, SafeState | None]:
        gate, aliases = self._config.gate, self._aliases
        if aliases is None:
            saving.drop_changes(self._assembler)
            return {}
        for conversation in filter(None, self._assembler.conversations.changed.values()):
            for session_id in conversation.sessions:
                aliases.note(session_id)
        changes = saving.take_changes(self._assembler)
        if self._detection is not None and (state := self._detection.state()) is not None:
            changes["detectors"] = state
        cursors = self._feed.state() if self._feed.moved else {}
        return {
            key: None if state is None else gate.state(state, aliases)
            for key, state in changes.items()
        } | {key: gate.state(cursor) for key, cursor in cursors.items()}


def name_of(layout: Layout) -> str:
    """What a profile's progress is stored under."""
    return str(layout.home.resolve()) if layout.home else layout.profile


def lasts_to(ts: float, finding: Finding) -> bool:
    still_open = finding.condition and finding.resolved_ts is None
    return still_open or max(finding.ts, finding.resolved_ts or 0) >= ts


def _note_findings(spans: list[Span], findings: list[Finding]) -> None:
    kinds: dict[str | None, list[str]] = {}
    for finding in findings:
        if finding.kind not in kinds.setdefault(finding.span_id, []):
            kinds[finding.span_id].append(finding.kind)
    for span in spans if kinds else ():
        if span.span_id in kinds:
            span.attributes[names.FINDINGS] = kinds[span.span_id]
