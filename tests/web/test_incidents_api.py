"""Incidents over HTTP, and who may give a verdict."""

import json
import time

import pytest

from tests.store.records import finding
from tests.web.served import http_client, serving

TOKEN = "a-token-of-the-owner"
OWNER = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("state"), token=TOKEN) as served:
        start = time.time() - 60
        runs = [finding(f"run {n}", kind="cron_failed", job_id="j", ts=start + n) for n in range(3)]
        served.commit(findings=[*runs, finding("old claim", session_id="s")])
        with http_client(f"{served.url}/api/v1", headers=OWNER) as one:
            yield one


def job_incident(client):
    (incident,) = client.get("/incidents?kind=cron_failed").json()["incidents"]
    return incident


def test_the_list_leads_with_what_is_current_and_is_paged(client):
    page = client.get("/incidents?limit=1").json()
    assert (page["total"], page["next_offset"], page["states"]) == (2, 1, {"open": 2})
    assert [(one["kind"], one["count"]) for one in page["incidents"]] == [("cron_failed", 3)]
    assert client.get("/incidents?current=true").json()["total"] == 1


def test_an_incident_lists_its_findings_which_name_it(client):
    incident_id = job_incident(client)["id"]
    findings = client.get(f"/incidents/{incident_id}").json()["findings"]
    assert [one["id"] for one in findings] == ["run 2", "run 1", "run 0"]
    assert {one["incident_id"] for one in findings} == {incident_id}


def test_each_verdict_is_kept_and_can_be_taken_back(client):
    path = f"/incidents/{job_incident(client)['id']}"
    for state in ("acknowledged", "resolved", "false_alarm", "open"):
        assert client.post(path, json={"state": state}).json()["incident"]["state"] == state
        incident = job_incident(client)
        assert (incident["state"], incident["current"]) == (state, state == "open")
        share = client.get("/incidents").json()["kinds"]["cron_failed"]
        assert share == {"incidents": 1, "false_alarms": int(state == "false_alarm")}


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        ({"Authorization": "Bearer wrong"}, {"state": "resolved"}, 401),
        ({"Origin": "https://elsewhere.example"}, {"state": "resolved"}, 403),
        ({"Origin": "null"}, {"state": "resolved"}, 403),
        ({"Content-Type": "text/plain"}, {"state": "resolved"}, 415),
        ({}, {"state": "ignored"}, 400),
        ({}, {}, 400),
        ({}, ["resolved"], 400),
        ({}, {"state": "x" * 5000}, 413),
    ],
)
def test_a_refused_verdict_changes_nothing(client, headers, body, status):
    path = f"/incidents/{job_incident(client)['id']}"
    reply = client.post(path, content=json.dumps(body), headers=headers)
    assert (reply.status_code, "error" in reply.json()) == (status, True)
    assert job_incident(client)["state"] == "open"


def test_an_unknown_incident_is_not_found(client):
    assert client.get("/incidents/nonesuch").status_code == 404
    assert client.post("/incidents/nonesuch", json={"state": "resolved"}).status_code == 404
