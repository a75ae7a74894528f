"""The few shapes of SigNoz's v6 dashboard format that the boards use."""

import re
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any

from hermes_otel.export.metrics.catalogue import Metric
from hermes_otel.model.attributes import INSTANCE, PROFILE

Json = dict[str, Any]

COLUMNS = 12
VARIABLES = {"instance": INSTANCE, "profile": PROFILE}


@dataclass(frozen=True)
class Query:
    signal: str
    aggregation: Json
    conditions: tuple[str, ...]
    legend: str = ""
    unit: str = "short"

    def titled(self, legend: str, unit: str = "short") -> "Query":
        return replace(self, legend=legend, unit=unit)

    def spec(self, name: str, by: tuple[str, ...] = ()) -> Json:
        spec: Json = {
            "name": name,
            "signal": self.signal,
            "aggregations": [self.aggregation],
            "filter": {"expression": " AND ".join(self.conditions)},
            "legend": self.legend or " ".join(f"{{{{{key}}}}}" for key in by),
        }
        if by:
            spec["groupBy"] = [_field(key) for key in by]
            spec["order"] = [_descending(self.aggregation.get("expression", "__result"))]
            spec["limit"] = 100
        return spec


@dataclass(frozen=True)
class Panel:
    title: str
    description: str
    kind: str
    options: Json
    request: str
    query: Json
    height: int = 6

    @property
    def key(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.title.lower()).strip("-")

    def json(self) -> Json:
        spec = {
            "display": {"name": self.title, "description": self.description},
            "plugin": {"kind": f"signoz/{self.kind}Panel", "spec": self.options},
            "queries": [{"kind": self.request, "spec": {"plugin": self.query}}],
        }
        return {"kind": "Panel", "spec": spec}


def spans(expression: str, *conditions: str) -> Query:
    return Query("traces", {"expression": expression}, (*conditions, *_chosen(INSTANCE, PROFILE)))


def records(expression: str, *conditions: str) -> Query:
    return replace(spans(expression, *conditions), signal="logs")


def metric(measure: Metric, across: str = "sum") -> Query:
    aggregation = {
        "metricName": measure.name,
        "timeAggregation": "latest",
        "spaceAggregation": across,
        "reduceTo": "last",
    }
    return Query("metrics", aggregation, _chosen(INSTANCE, *measure.labels))


def growth(counter: Metric) -> Query:
    query = metric(counter)
    increase = {"timeAggregation": "increase", "reduceTo": "sum"}
    return replace(query, aggregation=query.aggregation | increase)


def number(title: str, query: Query, unit: str = "short", about: str = "") -> Panel:
    options = {"formatting": {"unit": unit}, **_period(query)}
    return Panel(title, about, "Number", options, "scalar", _single(query.spec("A")), height=3)


def share(title: str, part: Query, whole: Query, about: str = "") -> Panel:
    options = {"formatting": {"unit": "percent"}}
    return Panel(title, about, "Number", options, "scalar", _percent(part, whole), height=3)


def share_lines(title: str, part: Query, whole: Query, *by: str) -> Panel:
    return replace(lines(title, part, *by, unit="percent"), query=_percent(part, whole, by))


def lines(title: str, query: Query, *by: str, unit: str = "short", about: str = "") -> Panel:
    # An agent is idle for long stretches, and a lone value makes no line.
    appearance = {"lineInterpolation": "linear", "showPoints": True}
    options = {"formatting": {"unit": unit}, "chartAppearance": appearance}
    return Panel(title, about, "TimeSeries", options, "time_series", _single(query.spec("A", by)))


def bars(title: str, query: Query, *by: str, unit: str = "short", about: str = "") -> Panel:
    options = {"formatting": {"unit": unit}, "visualization": {"stackedBarChart": True}}
    return Panel(title, about, "BarChart", options, "time_series", _single(query.spec("A", by)))


def table(title: str, by: tuple[str, ...], *columns: Query, about: str = "") -> Panel:
    named = dict(zip(ascii_uppercase, columns, strict=False))
    units = {name: column.unit for name, column in named.items()}
    options = {"formatting": {"columnUnits": units}, **_period(columns[0])}
    query = _composite([column.spec(name, by) for name, column in named.items()])
    return Panel(title, about, "Table", options, "scalar", query)


def listing(title: str, query: Query, order: str, *fields: str, about: str = "") -> Panel:
    selected = [_field(field) for field in fields]
    spec = {key: query.spec("A")[key] for key in ("name", "signal", "filter")}
    spec |= {"selectFields": selected, "order": [_descending(order)], "limit": 50}
    return Panel(title, about, "List", {"selectFields": selected}, "raw", _single(spec))


def dashboard(name: str, title: str, about: str, sections: dict[str, list[list[Panel]]]) -> Json:
    """Each section is rows of panels. The panels of a row share its width equally."""
    panels = [panel for rows in sections.values() for row in rows for panel in row]
    spec = {
        "display": {"name": title, "description": about},
        "duration": "1d",
        "variables": [_variable(variable, key) for variable, key in VARIABLES.items()],
        "panels": {panel.key: panel.json() for panel in panels},
        "layouts": [_grid(heading, rows) for heading, rows in sections.items()],
    }
    tags = [{"key": "tag", "value": "hermes"}]
    return {"schemaVersion": "v6", "name": name, "tags": tags, "spec": spec}


def _chosen(*keys: str) -> tuple[str, ...]:
    return tuple(
        f"{'resource.' * (key == INSTANCE)}{key} IN ${variable}"
        for variable, key in VARIABLES.items()
        if key in keys
    )


def _field(key: str) -> Json:
    """The instance is on both the resource and the record, so SigNoz must be told which."""
    return {"name": key, **({"fieldContext": "resource"} if key == INSTANCE else {})}


def _period(query: Query) -> Json:
    """A gauge tells the state now, whatever range the rest of the board shows."""
    return {"visualization": {"timePreference": "last_5_min"}} if query.signal == "metrics" else {}


def _descending(key: str) -> Json:
    return {"key": {"name": key}, "direction": "desc"}


def _single(spec: Json) -> Json:
    return {"kind": "signoz/BuilderQuery", "spec": spec}


def _composite(specs: list[Json]) -> Json:
    queries = [{"type": "builder_query", "spec": spec} for spec in specs]
    return {"kind": "signoz/CompositeQuery", "spec": {"queries": queries}}


def _percent(part: Query, whole: Query, by: tuple[str, ...] = ()) -> Json:
    operands = [part.spec("A", by), whole.spec("B", by)]
    query = _composite([{**operand, "disabled": True} for operand in operands])
    formula = {"name": "F1", "expression": "A / B * 100", "legend": operands[0]["legend"]}
    query["spec"]["queries"].append({"type": "builder_formula", "spec": formula})
    return query


def _variable(name: str, key: str) -> Json:
    spec = {
        "name": name,
        "display": {"name": name},
        "allowMultiple": True,
        "allowAllValue": True,
        "sort": "alphabetical-asc",
        "plugin": {"kind": "signoz/DynamicVariable", "spec": {"name": key, "signal": "all"}},
    }
    return {"kind": "ListVariable", "spec": spec}


def _grid(heading: str, rows: list[list[Panel]]) -> Json:
    items, top = [], 0
    for row in rows:
        width, height = COLUMNS // len(row), max(panel.height for panel in row)
        for place, panel in enumerate(row):
            box = {"x": place * width, "y": top, "width": width, "height": height}
            items.append({**box, "content": {"$ref": f"#/spec/panels/{panel.key}"}})
        top += height
    display = {"title": heading, "collapse": {"open": True}}
    return {"kind": "Grid", "spec": {"display": display, "items": items}}
