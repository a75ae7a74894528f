"""`incidents` and `ignore`, on a state folder with no sidecar running."""

from contextlib import closing

import pytest

from hermes_otel.model.health import Health
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.store.batch import Batch
from hermes_otel.store.folder import pseudonym_key
from hermes_otel.store.settings import StoreSettings
from hermes_otel.store.store import Store
from tests.store.records import finding
from tests.support.command import records, run

CHAT = "-100555123"


@pytest.fixture
def state(tmp_path):
    chat = Pseudonyms(pseudonym_key(tmp_path, create=True)).of(CHAT)
    findings = [
        finding("job", kind="cron_failed", job_id="j1", job_name="backup"),
        finding("reply", kind="reply_undelivered", subject="telegram", chat=chat),
    ]
    with closing(Store(tmp_path, StoreSettings(), Health())) as store:
        store.commit(Batch(home="home", findings=findings))
    return ("--state-dir", tmp_path)


def states(state):
    return {one["kind"]: one["state"] for one in records("incidents", "--json", *state)}


def test_a_verdict_takes_the_start_of_an_id_and_all_ids_or_none(state):
    job = next(one for one in records("incidents", "--json", *state) if one["job_id"])
    assert "no incident 'zz'" in run("incidents", "ack", job["id"], "zz", *state, status=2).stderr
    assert set(states(state).values()) == {"open"}
    assert "false alarm" in run("incidents", "false-alarm", job["id"][:6], *state).stdout
    assert states(state) == {"cron_failed": "false_alarm", "reply_undelivered": "open"}


def test_a_chat_is_ignored_by_its_pseudonym_until_the_rule_is_lifted(state):
    assert run("ignore", f"--chat={CHAT}", "--reason", "blocked the bot", *state).stderr == ""
    assert states(state) == {"cron_failed": "open", "reply_undelivered": "ignored"}
    assert "blocked the bot" in run("ignore", "--list", *state).stdout
    assert CHAT not in (state[1] / "ignores.json").read_text()
    run("ignore", "--lift", "1", *state)
    assert set(states(state).values()) == {"open"}


@pytest.mark.parametrize("command", [["ignore"], ["mute", "--for", "1h"]])
def test_a_rule_that_matches_nothing_known_gets_a_warning(state, command):
    assert "Did you mean 'backup'?" in run(*command, "--job", "bakcup", *state).stderr


def test_a_rule_must_be_about_something(state):
    assert "give what to ignore" in run("ignore", "--reason", "noise", *state, status=2).stderr
