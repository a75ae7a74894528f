"""Grafana's dashboards: each query runs in a real Prometheus that scrapes two sidecars."""

import json
import math
import re
import time
from contextlib import ExitStack

import pytest

from tests.dashboards.prometheus import TOKEN, scraping
from tests.dashboards.signoz_rules import FILES
from tests.support.command import eventually, running
from tests.support.homes import LOOP, Home
from tests.support.receiver import Receiver
from tests.web.served import fetch

BOARDS = [json.loads(file.read_text()) for file in sorted((FILES / "grafana").iterdir())]
PANELS = {
    panel["title"]: panel for board in BOARDS for panel in board["panels"] if "targets" in panel
}
# The first sidecar follows two named homes. The job of "shop" fails.
SIDECARS = {"north": ("shop", "lab"), "south": ("south",)}
ABOUT_EVERY_SIDECAR = {"Sidecars gone quiet", "Each sidecar", "Destinations"}


def work(home, number):
    """A chat with a retry, a tool that fails once; then a run of the job."""
    home.receive()
    with home.in_turn("telegram", session=f"s{number}"):
        home.failed_call()
        home.warn("Retrying API call in 2.0s (attempt 1/3)", LOOP, tagged=True)
        home.call_line(home.wait(3), home.current, 4, 1000, cached=800)  # of both attempts
        home.tool(error="no such file")
        home.call(seconds=1)
        home.tool()
    home.ready()
    home.delivery(id_=f"d{number}")
    home.wait(3)
    home.execution(error="Script exited with code 3" if home.path.name == "shop" else None)


def home_that_has_worked(path):
    home = Home(path.parent / "unseen" / path.name, start=time.time() - 55, release="0.22")
    home.start_gateway()
    home.gateway_state()
    home.jobs({})
    work(home, 0)
    home.path = home.path.rename(path)
    return home


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    env = {
        "HERMES_SIDECAR_PRICES": '{"*" = {input = 3, output = 15}}',
        "HERMES_SIDECAR_WEB_TOKEN": TOKEN,
    }
    with ExitStack() as stack:
        backend, sidecars = stack.enter_context(Receiver()), {}
        for name, own in SIDECARS.items():
            flags = [f"--home={one}={folder / one}" for one in own]
            flags += ["--instance", name, "--state-dir", folder / f"{name}-state", "--tz", "UTC"]
            flags += ["--listen", "127.0.0.1:0", "--otlp-endpoint", backend.url]
            sidecars[name] = stack.enter_context(running("run", *flags, env=env))
        urls = [sidecar.url for sidecar in sidecars.values()]
        # Only now: metrics leave out what ended over a minute before the sidecar started.
        homes = [home_that_has_worked(folder / one) for own in SIDECARS.values() for one in own]

        def runs_counted():
            bearer = {"Authorization": f"Bearer {TOKEN}"}
            metrics = "".join(fetch(url, "/metrics", bearer).text for url in urls)
            return len(re.findall(r'^hermes_spans_total.*"cron".* 1\.0$', metrics, re.M))

        def await_runs(count):
            runs = 'sum by (hermes_instance) (hermes_spans_total{hermes_span_kind="cron"})'
            eventually(lambda: len(ask("query", query=f"{runs} == {count}")) == len(homes))

        # increase() sees what comes after a series' first sample: here, just the second round.
        eventually(lambda: runs_counted() == len(homes))
        ask = stack.enter_context(scraping(sidecars.values(), folder))
        await_runs(1)
        for home in homes:
            work(home, 1)
        await_runs(2)
        yield ask


def run(ask, title, letter="A", *, instance=".*", profile=".*", later_s=0):
    """The labels and last value of each series, asked for as Grafana would."""
    (target,) = (one for one in PANELS[title]["targets"] if one["refId"] == letter)
    variables = {"instance": instance, "profile": profile, "__range": "1h", "__interval": "5m"}
    query = re.sub(r"\$([a-z_]+)", lambda name: variables[name[1]], target["expr"])
    now = time.time() + later_s
    if target["instant"]:
        found = [(one["metric"], one["value"]) for one in ask("query", query=query, time=now)]
    else:
        series = ask("query_range", query=query, start=now - 600, end=now, step=300)
        found = [(one["metric"], one["values"][-1]) for one in series]
    return [(labels, float(value)) for labels, (_, value) in found]


def by_instance(found):
    return {labels["hermes_instance"]: value for labels, value in found}


@pytest.mark.parametrize("title", PANELS)
def test_each_query_returns_numbers_with_the_labels_that_its_panel_shows(fleet, title):
    ask, panel = fleet, PANELS[title]
    steps = {step["id"]: step["options"] for step in panel.get("transformations", ())}
    headings = steps.get("organize", {}).get("renameByName", {})
    for target in panel["targets"]:
        shown = {*re.findall(r"\w+", target.get("legendFormat", "")), *headings}
        found = eventually(lambda: run(ask, title, target["refId"]))  # noqa: B023
        for labels, value in found:
            assert math.isfinite(value)
            assert set(labels) == {label for label in shown if not label.startswith("Value")}
        for nobody in ({"instance": "nobody"}, {"profile": "nobody"}):
            assert bool(run(ask, title, target["refId"], **nobody)) == (
                title in ABOUT_EVERY_SIDECAR
            )


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board["uid"])
def test_the_variables_offer_every_instance_and_profile(fleet, board):
    offered = {}
    for variable in board["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        matching = {"match[]": series.replace("$instance", variable["allValue"])}
        offered[variable["name"]] = fleet(f"label/{label}/values", **matching)
    assert offered == {"instance": ["lab", "shop", "south"], "profile": ["default"]}


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board["uid"])
def test_a_dashboard_needs_nothing_but_a_prometheus(board):
    chooser = board["templating"]["list"][0]
    assert (chooser["type"], chooser["query"]) == ("datasource", "prometheus")
    assert set(re.findall(r'"uid": "(.*?)"', json.dumps(board))) == {board["uid"], "${datasource}"}
    ids = [panel["id"] for panel in board["panels"]]
    assert len(ids) == len(set(ids))
    assert {panel["type"] for panel in board["panels"]} <= {"row", "stat", "table", "timeseries"}


def test_the_fleet_shows_what_fails_and_never_shows_a_lost_sidecar_as_well(fleet):
    ask = fleet
    eventually(lambda: by_instance(run(ask, "Each instance")) == {"shop": 4, "lab": 0, "south": 0})
    assert by_instance(run(ask, "Each instance", "C")) == {"shop": 1, "lab": 0, "south": 0}
    assert by_instance(run(ask, "Each job")) == {"shop": 4, "lab": 0, "south": 0}
    assert run(ask, "Profiles well") == [({}, 2)]
    assert run(ask, "Sidecars gone quiet") == [({}, 0)]
    assert run(ask, "Input from cache", instance="lab") == [({}, pytest.approx(0.2, abs=0.02))]

    # Ten minutes on, with no scrape since.
    assert run(ask, "Sidecars gone quiet", later_s=600) == [({}, 2)]
    assert by_instance(run(ask, "Each instance", later_s=600)) == {"shop": 3, "lab": 3, "south": 3}
    assert run(ask, "Checks failing", later_s=600) == []
