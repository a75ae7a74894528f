"""PromQL that the alert rules and Grafana's dashboards share."""

from dataclasses import dataclass

from hermes_otel.export.metrics import catalogue
from hermes_otel.export.metrics.catalogue import Metric

INSTANCE = "hermes_instance"
PROFILE = f"{INSTANCE}, hermes_profile"
TOOL, MODEL, REASON = "gen_ai_tool_name", "gen_ai_request_model", "hermes_wait_reason"
CHECK = "hermes_check_type, hermes_check_name"

FAILED = 'hermes_status="error"'
ALERT = 'hermes_finding_severity="alert"'
INPUT, OUTPUT = (f'gen_ai_token_type="{way}"' for way in ("input", "output"))
SOURCE = 'hermes_check_type="source"'

QUIET_S = 300
# A sidecar that has gone has no series, so it is remembered for a day.
SILENCE = f"time() - max by ({INSTANCE}) (max_over_time({catalogue.HEARTBEAT.prometheus_name}[1d]))"


@dataclass(frozen=True)
class Window:
    """Makes expressions about one stretch of time, grouped by the labels in `by`."""

    range: str  # such as "[15m]"
    by: str = ""
    matchers: tuple[str, ...] = ()  # for every series

    def series(self, metric: Metric, *matchers: str, part: str = "") -> str:
        chosen = ", ".join((*matchers, *self.matchers))
        return metric.prometheus_name + part + (f"{{{chosen}}}" if chosen else "")

    def across(self, function: str, expression: str) -> str:
        return f"{function}{f' by ({self.by}) ' if self.by else ''}({expression})"

    def now(self, function: str, gauge: Metric, *matchers: str) -> str:
        return self.across(function, self.series(gauge, *matchers))

    def total(self, counter: Metric, *matchers: str, part: str = "") -> str:
        series = self.series(counter, *matchers, part=part)
        return self.across("sum", f"increase({series}{self.range})")

    def quantile(self, share: float, histogram: Metric) -> str:
        by = ", ".join(filter(None, ("le", self.by)))
        buckets = f"rate({self.series(histogram, part='_bucket')}{self.range})"
        return f"histogram_quantile({share}, sum by ({by}) ({buckets}))"

    def error_share(self, calls: Metric, least: int = 1) -> str:
        return f"{self.total(calls, FAILED)} / ({self.total(calls)} >= {least})"

    def cached_share(self, least: int = 1) -> str:
        """Hermes logs no cached tokens where there were none, so that series may be absent."""
        used = self.total(catalogue.TOKENS, INPUT)
        return f"({self.total(catalogue.CACHED_TOKENS)} or {used} * 0) / ({used} >= {least})"
