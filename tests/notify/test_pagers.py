"""On a service that keeps incidents open, "resolved" closes the one that was opened."""

import pytest

# Apprise knows these services' hosts by heart, so its process is given a loopback one instead.
REDIRECT = """
from apprise.plugins import jira, opsgenie, pagerduty
for table in (jira.JIRA_API_LOOKUP, opsgenie.OPSGENIE_API_LOOKUP, pagerduty.PAGERDUTY_API_LOOKUP):
    table.update(dict.fromkeys(table, {url!r}))
"""


@pytest.fixture
def outage(rig, hook, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(REDIRECT.format(url=hook.url))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    hook.answer = b'{"requestId": "r1"}'

    def tell(url):
        rig.restart(urls=(url,))
        rig.condition("down")
        rig.wait()
        rig.resolve("down")
        rig.restart(urls=(url,))
        rig.wait()
        return hook.requests

    return tell


def test_pagerduty_resolves_by_the_key_that_triggered(outage):
    opened, closed = (request.body for request in outage("pagerduty://routing@apikey"))
    assert (opened["event_action"], closed["event_action"]) == ("trigger", "resolve")
    assert opened["dedup_key"] == closed["dedup_key"]


@pytest.mark.parametrize("scheme", ["opsgenie", "jira"])
def test_opsgenie_and_jira_close_by_the_alias_that_opened(outage, scheme):
    opened, closed = outage(f"{scheme}://apikey")
    assert closed.path == f"/hook/{opened.body['alias']}/close?identifierType=alias"
    assert closed.headers["authorization"] == "GenieKey apikey"
