"""What spans and findings add to the metrics."""

from collections.abc import Iterable

from hermes_otel.detect.kind import kind_names
from hermes_otel.export.metrics import catalogue
from hermes_otel.export.metrics.series import UNKNOWN, Labels, LabelValues, MetricPoints
from hermes_otel.model import attributes
from hermes_otel.model.timesplit import TimeSplit, wait_ms
from hermes_otel.model.usage import Charge
from hermes_otel.redact.safe import SafeFinding, SafeSpan

RECENT_S = 900
MOST_RECENT_FINDINGS = 10_000
_USAGE = (
    attributes.INPUT_TOKENS,
    attributes.OUTPUT_TOKENS,
    attributes.CACHED_TOKENS,
    attributes.COST,
)


class ActivityMetrics:
    def __init__(self, own_instance: str) -> None:
        self._own_instance = own_instance
        self._instances = LabelValues(200)
        self.totals = MetricPoints()
        self._profiles = LabelValues(200)
        self._tools = LabelValues(300)
        self._models = LabelValues(100)
        self._platforms = LabelValues(100)
        self._reasons = LabelValues(500)
        # By id and severity, oldest first: when it came, and its labels unless it is a condition.
        self._recent: dict[tuple[str, str], tuple[float, Labels | None]] = {}

    def add_span(self, span: SafeSpan, split: TimeSplit | None = None) -> None:
        owner = self._owner(span.attributes.get(attributes.INSTANCE), span.profile)
        self._count_outcome(catalogue.SPANS, (*owner, span.kind), span)
        if span.status == "error":
            reason = self._reasons.label(span.attributes.get(attributes.ERROR_TYPE), owner)
            self.totals.add(catalogue.ERRORS, (*owner, span.kind, reason), 1)
        if span.kind == "tool":
            self._add_tool_call(span, owner)
        elif span.kind == "llm":
            self._add_model_call(span, owner)
        elif span.kind == "turn" and span.timing != "unknown" and span.status != "unfinished":
            platform = self._platforms.label(span.attributes.get(attributes.PLATFORM), owner)
            self.totals.record(catalogue.TURN_DURATION, (*owner, platform), _seconds(span))
        elif span.kind == "message" and span.timing == "measured" and span.status != "cancelled":
            platform = self._platforms.label(span.attributes.get(attributes.PLATFORM), owner)
            self.totals.record(catalogue.REPLY_DURATION, (*owner, platform), _seconds(span))
        elif span.kind == "wait":
            reason = self._reasons.label(span.attributes.get(attributes.WAIT_REASON), owner)
            self.totals.record(catalogue.WAIT_DURATION, (*owner, reason), _seconds(span))
        for part, ms in split._asdict().items() if split else ():
            self.totals.add(catalogue.TURN_TIME, (*owner, part.removesuffix("_ms")), ms / 1000)

    def add_charge(self, charge: Charge) -> None:
        owner = self._owner(charge.instance, charge.profile)
        model = (*owner, self._models.label(charge.model, owner))
        used = charge.input_tokens, charge.output_tokens, charge.cached_tokens, charge.cost_usd
        self._add_usage(model, used)

    def add_finding(self, finding: SafeFinding, now: float) -> None:
        key = (finding.id, finding.severity)
        if key in self._recent:
            return  # a condition comes again when it clears
        labels = self._labels_of(finding)
        self.totals.add(catalogue.FINDINGS, labels, 1)
        self._recent[key] = (now, None if finding.condition else labels)
        if len(self._recent) > MOST_RECENT_FINDINGS:
            del self._recent[next(iter(self._recent))]

    def snapshot(
        self,
        now: float,
        owners: Iterable[tuple[str, str]],
        conditions: Iterable[SafeFinding] | None,
    ) -> MetricPoints:
        """`conditions` is None while it is not known which are open."""
        series = self.totals.copy()
        # increase() cannot see a counter that is born at 1, so those that page start at 0.
        for owner in {self._owner(*owner) for owner in owners}:
            for kind in kind_names():
                series.add(catalogue.FINDINGS, (*owner, kind, "alert"), 0)
            # A backend warns of a metric that it has never seen, so a healthy sidecar sends 0.
            series.add(catalogue.RECENT_FINDINGS, (*owner, "unverified_claim", "alert"), 0)
            if conditions is not None:
                series.add(catalogue.OPEN_FINDINGS, (*owner, "gateway_down", "alert"), 0)
        for came, labels in self._recent.values():
            if labels is not None:
                series.add(catalogue.RECENT_FINDINGS, labels, now - came < RECENT_S)
        for condition in conditions or ():
            labels = self._labels_of(condition)
            series.add(catalogue.OPEN_FINDINGS, labels, 1)
            # It must fall to 0 when it clears: over OTLP, a series that stops keeps its last value.
            self.totals.add(catalogue.OPEN_FINDINGS, labels, 0)
        return series

    def _labels_of(self, finding: SafeFinding) -> Labels:
        return *self._owner(finding.instance, finding.profile), finding.kind, finding.severity

    def _owner(self, instance: object, profile: str) -> Labels:
        """The first two labels of a series about Hermes' work."""
        name = self._instances.label(instance or self._own_instance)
        return name, self._profiles.label(profile, (name,))

    def _add_tool_call(self, span: SafeSpan, owner: Labels) -> None:
        if span.attributes.get(attributes.ERROR_TYPE) == "unknown_tool":
            tool = UNKNOWN  # names that a model made up must not crowd out the real ones
        else:
            tool = self._tools.label(span.attributes.get(attributes.TOOL_NAME), owner)
        self._count_outcome(catalogue.TOOL_CALLS, (*owner, tool), span)
        if span.timing == "measured":
            self.totals.record(catalogue.TOOL_DURATION, (*owner, tool), _seconds(span))

    def _add_model_call(self, span: SafeSpan, owner: Labels) -> None:
        model = (*owner, self._models.label(span.attributes.get(attributes.MODEL), owner))
        self._count_outcome(catalogue.MODEL_CALLS, model, span)
        if span.timing == "measured":
            self.totals.record(catalogue.MODEL_DURATION, model, _seconds(span))
        self._add_usage(model, map(span.attributes.get, _USAGE))

    def _add_usage(self, model: Labels, amounts: Iterable[object]) -> None:
        """The amounts follow `_USAGE`."""
        counters = (
            (catalogue.TOKENS, (*model, "input")),
            (catalogue.TOKENS, (*model, "output")),
            (catalogue.CACHED_TOKENS, model),
            (catalogue.COST, model),
        )
        for (metric, labels), amount in zip(counters, amounts, strict=True):
            if isinstance(amount, int | float) and 0 <= amount < 2**63:
                self.totals.add(metric, labels, amount)

    def _count_outcome(self, metric: catalogue.Metric, labels: Labels, span: SafeSpan) -> None:
        self.totals.add(metric, (*labels, span.status), 1)
        self.totals.add(metric, (*labels, "error"), 0)  # so that the first error is an increase


def _seconds(span: SafeSpan) -> float:
    """The time that the work took, without a wait for approval."""
    # Subtracting epoch times leaves noise that would tip 0.05 s into the next bucket.
    return max(round(span.end_ts - span.start_ts - wait_ms(span) / 1000, 4), 0.0)
