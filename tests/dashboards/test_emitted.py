"""What the dashboards and rules ask for, held against what a running sidecar really sends."""

import re
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from hermes_otel.export.metrics import catalogue
from tests.dashboards.prometheus import TOKEN, scraping
from tests.dashboards.signoz_rules import FILES, conditions, documents, panel_queries
from tests.support import command, recordings
from tests.support.homes import HOUR, Home, iso
from tests.support.receiver import Receiver, attributes

HISTOGRAM_PARTS = {".bucket": {"le": ""}, ".count": {}, ".sum": {}}
PANELS = {
    f"{board['name']}/{key}": panel
    for board in documents("dashboards")
    for key, panel in board["spec"]["panels"].items()
}


def move_to_the_present(recording):
    """Metrics leave history out. No recorded model has a price in Hermes, so one is added too."""
    shift = round(time.time() - 15 - min(turn["start"] for turn in recording.turns))

    def later(stamp):
        return str(datetime.fromisoformat(stamp[0]) + timedelta(seconds=shift))

    for log in recording.home.glob("logs/*.log"):
        log.write_text(re.sub(r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", later, log.read_text()))
    with closing(sqlite3.connect(recording.home / "state.db")) as db, db:
        db.execute("UPDATE messages SET timestamp = timestamp + ?", (shift,))
        db.execute(
            "UPDATE sessions SET started_at = started_at + :by, ended_at = ended_at + :by,"
            " estimated_cost_usd = 0.02",
            {"by": shift},
        )
    shutil.rmtree(recording.home / "cron")
    (recording.home / "gateway_state.json").unlink()


def home_with_a_dead_gateway(path):
    home = Home(path, start=time.time() - HOUR, database=False)
    home.write("logs/agent.log", "")
    home.gateway_state("startup_failed")
    home.jobs({"last_run_at": iso(home.now - 60), "last_status": "ok"})
    return path


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A sidecar that has read a recording, and the receiver that it sends to."""
    folder = tmp_path_factory.mktemp("emitted")
    recording = recordings.unpack("0.19.0-gateway", folder)
    span_count = len(command.records("spans", recording.home))
    move_to_the_present(recording)
    env = {
        "HERMES_SIDECAR_PRICES": '{"*" = {input = 3, output = 15}}',
        "HERMES_SIDECAR_WEB_TOKEN": TOKEN,
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
    }
    flags = ["--home", recording.home, "--home", home_with_a_dead_gateway(folder / "other")]
    flags += ["--state-dir", folder / "state", "--listen", "127.0.0.1:0", "--tz", "UTC"]
    with (
        Receiver() as receiver,
        command.running("run", *flags, "--otlp-endpoint", receiver.url, env=env) as sidecar,
    ):
        names = {metric.name for metric in catalogue.ALL}
        command.eventually(lambda: names == {metric.name for metric in receiver.metrics})
        command.eventually(lambda: len(receiver.spans) >= span_count)
        yield sidecar, receiver


@pytest.fixture(scope="module")
def await_row(live):
    """Waits for a row that meets all the conditions. Each signal comes in its own time."""
    rows = rows_in(live[1])

    def has_come(signal, wanted):
        if any(all(matches(row, *one) for one in wanted) for row in rows[signal]):
            return True
        rows.update(rows_in(live[1]))
        return False

    return lambda signal, wanted: command.eventually(lambda: has_come(signal, wanted))


def rows_in(receiver):
    """By signal, each span, record and point as the fields that SigNoz would give it."""
    spans = [
        attributes(span)
        | {"name": span.name, "timestamp": span.start_time_unix_nano}
        | {"duration_nano": span.end_time_unix_nano - span.start_time_unix_nano}
        for span in receiver.spans
    ]
    records = [
        attributes(record) | {"timestamp": record.time_unix_nano, "body": record.body.string_value}
        for record in receiver.logs
    ]
    points = []
    for metric in receiver.metrics:
        for point in getattr(metric, metric.WhichOneof("data")).data_points:
            parts = HISTOGRAM_PARTS if metric.HasField("histogram") else {}
            points += [
                attributes(point) | more | {"metric": metric.name + part}
                for part, more in (parts or {"": {}}).items()
            ]
    return {"traces": spans, "logs": records, "metrics": points}


def matches(row, key, operator, operand):
    key = key.removeprefix("resource.")
    if operator == "IS":
        return row.get(key) == operand
    if key not in row or operator == "EXISTS" or operand.startswith("$"):
        return key in row
    return (row[key] in re.findall(r"\w+", operand)) != (operator == "!=")


@pytest.mark.parametrize("name", PANELS)
def test_each_query_of_a_panel_finds_data_with_every_field_that_it_reads(await_row, name):
    for query in panel_queries(PANELS[name]):
        wanted = list(conditions(query))
        fields = [*query.get("groupBy", ()), *query.get("selectFields", ())]
        wanted += [(field["name"], "EXISTS", "") for field in fields]
        for aggregation in query.get("aggregations", ()):
            summed = re.findall(r"\((.+)\)", aggregation.get("expression", ""))
            wanted += [(key, "EXISTS", "") for key in summed]
            wanted.append(("metric", "IS", aggregation.get("metricName")))
        await_row(query["signal"], wanted)


@pytest.mark.parametrize("rule", documents("alerts"), ids=lambda rule: rule["alert"])
def test_each_metric_of_a_rule_is_sent_with_the_labels_and_values_that_it_names(await_row, rule):
    query = rule["condition"]["compositeQuery"]["queries"][0]["spec"]["query"]
    selections = re.findall(r'by \((.*?)\) \((?:\w+\()?\{"([\w.]+)"(?:, "(.*?)"="(\w+)")?\}', query)
    assert len(selections) == query.count("{") > 0
    for by, metric, key, value in selections:
        labels = set(re.findall(r"[\w.]+", by))
        assert set(rule["notificationSettings"]["groupBy"]) <= labels
        wanted = [("metric", "IS", metric), *((label, "EXISTS", "") for label in labels)]
        await_row("metrics", [*wanted, (key, "IS", value)] if key else wanted)


@pytest.fixture
def prometheus(live, tmp_path):
    with scraping([live[0]], tmp_path) as ask:
        yield lambda query: ask("query", query=query)


def test_prometheus_scrapes_the_sidecar_and_findings_from_before_its_first_scrape_fire(prometheus):
    def firing():
        alerts = [series["metric"] for series in prometheus('ALERTS{alertstate="firing"}')]
        return {(alert["alertname"], alert.get("hermes_finding_kind")) for alert in alerts}

    expected = {
        ("HermesSilentFailure", "provider_failure"),
        ("HermesSilentFailure", "cron_failed"),
        ("HermesOngoingFailure", "gateway_down"),
    }
    command.eventually(lambda: firing() >= expected)
    assert {name for name, _ in firing()} == {"HermesSilentFailure", "HermesOngoingFailure"}

    rules = (FILES / "prometheus/rules.yml").read_text()
    for name in set(re.findall(r"(?<=\()hermes_\w+(?=[\[{])|hermes_sidecar_\w+", rules)):
        assert prometheus(name), name
    p95 = "histogram_quantile(0.95, hermes_tool_duration_seconds_bucket) > 0"
    assert "terminal" in {series["metric"]["gen_ai_tool_name"] for series in prometheus(p95)}
