import re
import subprocess

import pytest
import yaml

from dashboards import source
from hermes_otel.export.metrics import catalogue
from tests.dashboards import signoz_rules
from tests.dashboards.signoz_rules import FILES, documents
from tests.support import outside

each_dashboard = pytest.mark.parametrize("board", documents("dashboards"), ids=lambda d: d["name"])
each_rule = pytest.mark.parametrize("rule", documents("alerts"), ids=lambda rule: rule["alert"])
PROMETHEUS_RULES = yaml.safe_load((FILES / "prometheus/rules.yml").read_text())["groups"][0][
    "rules"
]


def test_the_committed_files_are_current():
    committed = [
        *FILES.glob("signoz/*/*"),
        *FILES.glob("grafana/*"),
        FILES / "prometheus/rules.yml",
    ]
    texts = {str(file.relative_to(FILES)): file.read_text() for file in committed}
    assert texts == source.files(), "run: python -m dashboards.source"


@each_dashboard
def test_a_dashboard_fits_the_schema(board):
    signoz_rules.schema("dashboard").validate(board)


@each_dashboard
def test_a_dashboard_keeps_the_servers_rules(board):
    signoz_rules.check_dashboard(board)


@each_dashboard
def test_every_query_filters_by_instance_and_by_profile_where_there_is_one(board):
    whole_sidecar = {m.name for m in catalogue.ALL if "hermes.profile" not in m.labels}
    for panel in board["spec"]["panels"].values():
        for query in signoz_rules.panel_queries(panel):
            conditions = set(signoz_rules.conditions(query))
            metric = query.get("aggregations", [{}])[0].get("metricName")
            assert ("resource.hermes.instance", "IN", "$instance") in conditions
            for field in (*query.get("groupBy", ()), *query.get("selectFields", ())):
                assert field["name"] != "hermes.instance" or field["fieldContext"] == "resource"
            assert (("hermes.profile", "IN", "$profile") in conditions) != (metric in whole_sidecar)


@each_dashboard
def test_no_guess_enters_a_tool_or_model_latency(board):
    for panel in board["spec"]["panels"].values():
        for query in signoz_rules.panel_queries(panel):
            if "duration_nano" in str(query) and re.search("'tool'|'llm'", str(query)):
                assert ("hermes.timing", "=", "measured") in signoz_rules.conditions(query)


@each_rule
def test_a_rule_fits_the_schema(rule):
    signoz_rules.schema("rule").validate(rule)


@each_rule
def test_a_rule_keeps_the_servers_rules(rule):
    signoz_rules.check_rule(rule)


@each_rule
def test_signoz_gets_the_expression_that_promtool_tests(rule):
    """Undoes the quoting of dotted names, by another road than the one that applied it."""
    query = rule["condition"]["compositeQuery"]["queries"][0]["spec"]["query"]
    assert "hermes_" not in query
    for metric in catalogue.ALL:
        for dotted, plain in (("", ""), *((f".{p}", f"_{p}") for p in ("bucket", "count", "sum"))):
            quoted, name = f'{{"{metric.name}{dotted}"', metric.prometheus_name + plain
            query = query.replace(quoted + "}", name).replace(quoted + ", ", name + "{")
    query = re.sub(r'"(\w+(?:\.\w+)+)"', lambda label: label[1].replace(".", "_"), query)
    target = rule["condition"]["thresholds"]["spec"][0]["target"]
    assert any(twin["expr"].startswith(f"({query}) > {target}") for twin in PROMETHEUS_RULES)


def test_each_prometheus_rule_fires_and_stays_quiet():
    cases = FILES / "prometheus/rules.test.yml"
    assert [
        rule["alert"] for rule in PROMETHEUS_RULES if rule["alert"] not in cases.read_text()
    ] == []
    command = [outside.program("promtool"), "test", "rules", cases]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
