import time
from contextlib import closing

from tests.notify.alertmanager import Alertmanager
from tests.notify.rig import Hook
from tests.support.command import eventually, run, running
from tests.support.hermes import say, scripted_hermes
from tests.support.homes import Home

CLAIM = "I ran the test suite and all 42 tests passed."


def test_a_false_claim_by_real_hermes_reaches_a_webhook_and_alertmanager_once(tmp_path, port, hook):
    home, state = tmp_path / "home", tmp_path / "state"
    with (
        closing(Hook()) as pager,
        Alertmanager(tmp_path, port, pager.url).running() as manager,
        scripted_hermes(home, lambda _: say(CLAIM)) as ask,
    ):
        flags = ("--home", home, "--state-dir", state, "--instance", "acme")
        flags += ("--notify", hook.url, "--notify", manager.url)
        with running("run", *flags, "--listen", "127.0.0.1:0") as sidecar:
            assert sidecar.url
            assert CLAIM in ask("Run the tests.")
            eventually(lambda: hook.bodies and pager.bodies)
            sidecar.process.terminate()
            assert sidecar.process.wait() == 0
        (sent,) = manager.alerts
        run("run", "--once", *flags)
        (state / "sidecar.db").write_bytes(b"damaged" * 100)
        run("run", "--once", *flags)
        assert manager.alerts == [sent]

    (message,) = hook.bodies
    (finding,) = message["findings"]
    assert message["title"] == "Alert on acme: unverified claim"
    assert message["link"] is None  # a loopback address would lead nowhere
    assert "42 tests" not in str(message)
    (alert,) = (alert for body in pager.bodies for alert in body["alerts"])
    assert alert["labels"]["finding_id"] == finding["id"]


def test_the_owner_hears_of_a_killed_gateway_and_then_of_the_message_that_it_lost(tmp_path, hook):
    home = Home(tmp_path / "home", release="0.22", start=time.time() - 240)
    home.start_gateway()
    home.receive("Where is my refund?")
    home.begin_turn("telegram")
    home.call()
    home.heartbeat()  # its last
    flags = ("--home", home.path, "--state-dir", tmp_path / "state", "--tz", "UTC", "--no-web")
    with running("run", *flags, "--instance", "acme", "--notify", hook.url):
        eventually(lambda: hook.bodies)
        home.now = time.time() - 2
        home.start_gateway()
        home.heartbeat()
        eventually(lambda: hook.bodies[1:])
    down, resolved = hook.bodies
    assert down["title"] == "Alert on acme: gateway down"
    assert resolved["title"] == "Resolved on acme: gateway down"
    assert "A message on telegram was never answered." in resolved["text"].partition("undone:")[2]
    assert "refund" not in str(hook.bodies)
