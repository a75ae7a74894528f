"""An alert rule, written once in PromQL and rendered for Prometheus and for SigNoz."""

import re
from dataclasses import dataclass
from typing import Any

from hermes_otel.export.metrics.catalogue import ALL
from hermes_otel.export.signoz_provision import RULE_LABEL
from hermes_otel.model.attributes import INSTANCE
from hermes_otel.model.durations import parse_duration

# SigNoz keeps OpenTelemetry's dotted names.
_LABELS = {key.replace(".", "_"): key for metric in ALL for key in (INSTANCE, *metric.labels)}
_METRICS = {metric.prometheus_name: metric.name for metric in ALL} | {
    f"{metric.prometheus_name}_{part}": f"{metric.name}.{part}"
    for metric in ALL
    if metric.kind == "histogram"
    for part in ("bucket", "count", "sum")
}


@dataclass(frozen=True, kw_only=True)
class Rule:
    title: str
    severity: str
    value: str  # PromQL
    above: float
    lasting: str = ""  # how long it must stay above
    or_absent: bool = False  # it also fires if there is no value at all
    summary: str  # `{label}` stands for a label's value
    advice: str

    @property
    def key(self) -> str:
        return self.title.replace(" ", "-")

    def for_prometheus(self) -> dict[str, Any]:
        expression = f"({self.value}) > {self.above}"
        if self.or_absent:
            expression += f" or absent({self.value})"
        summary = re.sub(r"\{(\w+)\}", r"{{ $labels.\1 }}", self.summary)
        return {
            "alert": "Hermes" + self.title.title().replace(" ", ""),
            "expr": expression,
            **({"for": self.lasting} if self.lasting else {}),
            "labels": {"severity": self.severity},
            "annotations": {"summary": summary, "description": self.advice},
        }

    def for_signoz(self) -> dict[str, Any]:
        query = {"name": "A", "query": re.sub(r"(\w+)(\{?)", _dotted, self.value)}
        threshold = {
            "name": self.severity,
            "op": "above",
            "target": self.above,
            "matchType": "all_the_times" if self.lasting else "last",
            "channels": [],
        }
        summary = re.sub(r"\{(\w+)\}", lambda label: f"{{{{${_LABELS[label[1]]}}}}}", self.summary)
        return {
            "schemaVersion": "v2alpha1",
            "version": "v5",
            "alert": f"Hermes: {self.title}",
            "alertType": "METRIC_BASED_ALERT",
            "ruleType": "promql_rule",
            "condition": {
                "compositeQuery": {
                    "queryType": "promql",
                    "panelType": "graph",
                    "queries": [{"type": "promql", "spec": query}],
                },
                "selectedQueryName": "A",
                "thresholds": {"kind": "basic", "spec": [threshold]},
                **self._least_points(),
                **({"alertOnAbsent": True, "absentFor": 10} if self.or_absent else {}),
            },
            "evaluation": {
                "kind": "rolling",
                "spec": {"evalWindow": self.lasting or "5m", "frequency": "1m"},
            },
            "notificationSettings": {
                "groupBy": [_LABELS[label] for label in re.findall(r"\{(\w+)\}", self.summary)],
                "usePolicy": True,
            },
            "labels": {"severity": self.severity, RULE_LABEL: self.key},
            "annotations": {"summary": summary, "description": self.advice},
        }

    def _least_points(self) -> dict[str, Any]:
        """Or "all the times" would hold of a new series' first point. SigNoz takes one a minute."""
        if not self.lasting:
            return {}
        minutes = round(parse_duration(self.lasting) / 60)
        return {"requireMinPoints": True, "requiredNumPoints": minutes}


def _dotted(word: re.Match[str]) -> str:
    name, brace = word.groups()
    if name in _METRICS:
        return f'{{"{_METRICS[name]}"' + (", " if brace else "}")
    return f'"{_LABELS[name]}"' if name in _LABELS else word[0]
