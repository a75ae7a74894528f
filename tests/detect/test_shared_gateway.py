"""A gateway that serves several profiles: one fault is one incident, whichever profile sees it."""

import pytest

from tests.support.homes import HOUR, MINUTE, TELEGRAM, Home, iso


@pytest.fixture
def homes(tmp_path):
    root = Home(tmp_path, release="0.22")
    root.start_gateway()
    return root, Home(tmp_path / "profiles/garden", release="0.22", start=root.now)


def causes(findings):
    """Each finding, and the one that it follows from."""
    names = {one.id: f"{one.profile} {one.kind}" for one in findings}
    return {names[one.id]: names.get(one.cause_id) for one in findings}


@pytest.mark.parametrize("served", [True, False])
def test_work_that_the_gateway_s_death_cut_off_follows_from_it(homes, served):
    root, garden = homes
    garden.receive()
    garden.begin_turn("telegram")
    garden.call()
    root.wait(20)
    root.gateway_state(served_profiles=["default", "garden"][: 1 + served])
    root.heartbeat()
    found = causes(root.findings(7 * HOUR))
    assert found.pop("default gateway_down") is None
    assert {"garden reply_undelivered", "garden turn_abandoned"} <= found.keys()
    assert (set(found.values()) == {"default gateway_down"}) == served
    assert ("default gateway_down" in found.values()) == served


def test_a_loss_long_before_an_outage_does_not_follow_from_it(homes):
    root, garden = homes
    garden.chat()
    garden.error("[Telegram] Failed to deliver response after 2 retries: Forbidden")
    root.wait(HOUR)
    root.gateway_state(served_profiles=["default", "garden"])
    root.heartbeat()
    assert causes(root.findings()) == {
        "default gateway_down": None,
        "garden reply_undelivered": None,
    }


@pytest.mark.parametrize(("failed", "cause"), [("garden", "default platform_down"), ("shop", None)])
def test_a_bot_that_both_profiles_see_fail_is_one_incident(homes, failed, cause):
    root, garden = homes
    root.error(f"✗ telegram error (profile: {failed}): telegram connect timed out after 45s")
    garden.warn("[Telegram] Telegram network error (attempt 1/10), reconnecting in 5s.", TELEGRAM)
    entry = {"state": "retrying", "retrying_since": iso(root.now)}
    root.gateway_state(platforms={"garden:telegram": entry})
    assert causes(root.findings(20 * MINUTE)) == {
        "default platform_down": None,
        "garden platform_down": cause,
    }


def test_a_profile_that_is_not_served_is_down_until_one_of_its_bots_connects(homes):
    root, _ = homes
    root.error("[MULTIPLEX] Profile 'garden' not served: bad port")
    root.info("✓ telegram connected (profile: shop)", after=MINUTE)
    assert root.kinds() == ["platform_down"]
    root.info("✓ telegram connected (profile: garden)", after=MINUTE)
    assert root.kinds() == ["platform_down resolved"]
