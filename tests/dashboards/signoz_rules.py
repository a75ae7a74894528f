"""What a SigNoz server checks: its published schemas, and the rules that they leave out."""

import json
import re
from functools import cache

from jsonschema import Draft202012Validator

from tests.support import outside

FILES = outside.ROOT / "dashboards"


def documents(kind):
    return [json.loads(file.read_text()) for file in sorted((FILES / "signoz" / kind).iterdir())]


@cache
def schema(name):
    path = outside.shared(f"backend-schemas/signoz/{name}.schema.json")
    return Draft202012Validator(json.loads(path.read_text()))


def panel_queries(panel):
    """The builder queries of a panel, without its formulas."""
    (query,) = panel["spec"]["queries"]
    plugin = query["spec"]["plugin"]
    if plugin["kind"] == "signoz/BuilderQuery":
        return [plugin["spec"]]
    assert plugin["kind"] == "signoz/CompositeQuery"
    assert panel["spec"]["plugin"]["kind"] != "signoz/ListPanel"
    assert {part["type"] for part in plugin["spec"]["queries"]} <= {
        "builder_query",
        "builder_formula",
    }
    return [part["spec"] for part in plugin["spec"]["queries"] if part["type"] == "builder_query"]


def conditions(query):
    """Key, operator and operand of each condition. Only a safe part of the grammar is allowed."""
    shape = r"([a-z_.]+) (?:(EXISTS)|(!?=) '(\w+)'|(IN) (\$\w+|\('\w+'(?:, '\w+')*\)))"
    for condition in query["filter"]["expression"].split(" AND "):
        match = re.fullmatch(shape, condition)
        assert match, condition
        key, operator, *operand = filter(None, match.groups())
        yield key, operator, "".join(operand)


def check_dashboard(dashboard):
    spec = dashboard["spec"]
    assert dashboard["schemaVersion"] == "v6"
    assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", dashboard["name"])
    assert not dashboard.get("generateName")
    assert len(dashboard["tags"]) <= 10
    assert len(spec["display"]["name"]) <= 128
    variables = [f"${variable['spec']['name']}" for variable in spec["variables"]]
    assert len(variables) == len(set(variables))
    for key, panel in spec["panels"].items():
        assert re.fullmatch(r"[\w.-]{1,75}", key)
        assert len(panel["spec"]["display"]["name"]) <= 128
        queries = panel_queries(panel)
        assert len({query["name"] for query in queries}) == len(queries)
        for query in queries:
            _check_query(query, panel["spec"]["queries"][0]["kind"], variables)
    placed = [ref for grid in spec["layouts"] for ref in _check_grid(grid["spec"]["items"])]
    assert sorted(placed) == sorted(f"#/spec/panels/{key}" for key in spec["panels"])


def _check_query(query, request, variables):
    assert {operand for *_, operand in conditions(query) if "$" in operand} <= set(variables)
    if request == "raw":
        return
    (aggregation,) = query["aggregations"]
    value = "__result" if query["signal"] == "metrics" else aggregation["expression"]
    assert re.fullmatch(r"__result|count\(\)|(sum|max|p50|p95|p99)\([a-z_.]+\)", value)
    sortable = {value, *(key["name"] for key in query.get("groupBy", ()))}
    assert {order["key"]["name"] for order in query.get("order", ())} <= sortable


def _check_grid(items):
    cells = [
        (item["x"] + x, item["y"] + y)
        for item in items
        for x in range(item["width"])
        for y in range(item["height"])
    ]
    assert len(items) <= 100
    assert len(cells) == len(set(cells)), "panels overlap"
    assert all(0 <= x < 12 for x, _ in cells)
    return [item["content"]["$ref"] for item in items]


def check_rule(rule, channels=()):
    condition = rule["condition"]
    assert (rule["schemaVersion"], rule["version"]) == ("v2alpha1", "v5")
    assert rule["evaluation"]
    assert not {"target", "op", "matchType"} & condition.keys()
    assert "preferredChannels" not in rule
    names = [query["spec"]["name"] for query in condition["compositeQuery"]["queries"]]
    assert condition["selectedQueryName"] in names
    assert all(re.fullmatch(r"[a-zA-Z_.][\w.]*", key) for key in rule["labels"])
    assert condition["thresholds"]["spec"]
    for threshold in condition["thresholds"]["spec"]:
        if threshold["matchType"] == "all_the_times":  # which a first point would satisfy
            minutes = int(rule["evaluation"]["spec"]["evalWindow"].removesuffix("m"))
            assert (condition["requireMinPoints"], condition["requiredNumPoints"]) == (
                True,
                minutes,
            )
        assert threshold["channels"] or rule["notificationSettings"]["usePolicy"]
        assert set(threshold["channels"]) <= set(channels)
