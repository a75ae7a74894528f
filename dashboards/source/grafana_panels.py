"""The parts of Grafana's dashboard format that the boards use, built with its own SDK."""

import json
from itertools import count
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import common, prometheus, stat, timeseries
from grafana_foundation_sdk.builders import dashboard as board
from grafana_foundation_sdk.builders import table as tabular
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from hermes_otel.export.metrics import catalogue
from hermes_otel.model.check import CHECK_STATES

Panel = stat.Panel | tabular.Panel | timeseries.Panel

COLUMNS = 24
CHOSEN = ('hermes_instance=~"$instance"', 'hermes_profile=~"$profile"')

_SOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")
_SHORTEST_STEP = "5m"  # several scrapes, which increase() needs
_STATE_COLOURS = {"ok": "green", "failing": "red", "unknown": "orange"}


class Column(NamedTuple):
    title: str
    query: str
    unit: str = "short"  # or "state", for a check's
    red_from: float | None = None


def number(
    title: str, query: str, unit: str = "short", about: str = "", red_from: float | None = None
) -> stat.Panel:
    return (
        _panel(stat.Panel(), title, about, height=4)
        .with_target(_target("A", query).instant())
        .unit(unit)
        .no_value("unknown")
        .thresholds(_thresholds(red_from))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def lines(
    title: str, query: str, *by: str, unit: str = "short", about: str = ""
) -> timeseries.Panel:
    legend = " ".join(f"{{{{{label}}}}}" for label in by)
    return (
        _panel(timeseries.Panel(), title, about, height=8)
        .with_target(_target("A", query).range().legend_format(legend))
        .interval(_SHORTEST_STEP)
        .unit(unit)
        .min(0)
        .color_scheme(board.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(common.VizLegendOptions().show_legend(True))
        # An agent is idle for long stretches, and a lone value makes no line.
        .show_points(kinds.VisibilityMode.ALWAYS)
    )


def bars(title: str, query: str, *by: str, unit: str = "short", about: str = "") -> Panel:
    return (
        lines(title, query, *by, unit=unit, about=about)
        .draw_style(kinds.GraphDrawStyle.BARS)
        .show_points(kinds.VisibilityMode.NEVER)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(kinds.StackingMode.NORMAL))
    )


def table(title: str, labels: dict[str, str], *columns: Column, about: str = "") -> Panel:
    """`labels` gives each label's heading. The first of the `columns` orders the rows."""
    panel = _panel(tabular.Panel(), title, about, height=9)
    # Grafana leaves the letter out if only one query has data.
    headings = {**labels, "Value": columns[0].title}
    for letter, column in zip(ascii_uppercase, columns, strict=False):
        panel.with_target(_target(letter, column.query).instant().format(PromQueryFormat.TABLE))
        style = [model.DynamicConfigValue(*pair) for pair in _style(column).items()]
        panel.override_by_name(column.title, style)
        headings[f"Value #{letter}"] = column.title
    steps = {
        "merge": {},
        "organize": {
            "excludeByName": {"Time": True},
            "indexByName": dict(zip(headings, count())),
            "renameByName": headings,
        },
        "sortBy": {"sort": [{"field": columns[0].title, "desc": True}]},
    }
    return panel.transformations(
        [model.DataTransformerConfig(name, options=options) for name, options in steps.items()]
    )


def dashboard(
    uid: str, title: str, about: str, sections: dict[str, list[list[Panel]]]
) -> dict[str, Any]:
    """Each section is rows of panels. The panels of a row share its width equally."""
    present = catalogue.SOURCE_PRESENT.prometheus_name
    others = board.DashboardLink("Hermes").type(model.DashboardLinkType.DASHBOARDS).tags(["hermes"])
    built = (
        board.Dashboard(title)
        .uid(uid)
        .description(about)
        .tags(["hermes"])
        .time("now-24h", "now")
        .refresh("1m")
        .link(others.include_vars(True).keep_time(True))
        .with_variable(board.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(_variable("instance", present))
        .with_variable(_variable("profile", f"{present}{{{CHOSEN[0]}}}"))
    )
    ids = count(1)
    for heading, rows in sections.items():
        built.with_row(board.Row(heading).id(next(ids)))
        for row in rows:
            for panel in row:
                built.with_panel(panel.id(next(ids)).span(COLUMNS // len(row)))
    return json.loads(JSONEncoder().encode(built.build()))


def _panel(panel: Any, title: str, about: str, height: int) -> Any:
    return panel.title(title).description(about).datasource(_SOURCE).height(height)


def _target(letter: str, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(letter).datasource(_SOURCE).expr(query)


def _thresholds(red_from: float | None) -> board.ThresholdsConfig:
    """The base is not green, since Grafana gives that colour to a missing value too."""
    steps = [model.Threshold(None, "text")]
    if red_from is not None:
        steps.append(model.Threshold(red_from, "red"))
    return board.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def _style(column: Column) -> dict[str, object]:
    coloured = {"custom.cellOptions": {"type": "color-text"}}
    if column.unit == "state":
        states = {
            str(value): model.ValueMappingResult(state, _STATE_COLOURS.get(state, "blue"))
            for value, state in enumerate(CHECK_STATES)
        }
        return {"mappings": [model.ValueMap(states)], **coloured}
    style: dict[str, object] = {"unit": column.unit}
    if column.red_from is not None:
        style |= {"thresholds": _thresholds(column.red_from).build(), **coloured}
    return style


def _variable(name: str, series: str) -> board.QueryVariable:
    return (
        board.QueryVariable(name)
        .datasource(_SOURCE)
        .query(f"label_values({series}, hermes_{name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(True, ["All"], ["$__all"]))
    )
