import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import outside
from tests.web.chromium import FLAGS
from tests.web.served import serving

expect.set_options(timeout=60_000)  # a limit for a hang; it measures nothing


@pytest.fixture
def served(tmp_path):
    with serving(tmp_path / "state") as running:
        yield running


@pytest.fixture
def served_with_content(tmp_path):
    with serving(tmp_path / "state", capture="content") as running:
        yield running


# Playwright keeps an event loop running in its thread, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    path = outside.program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser, request):
    """Fails its test on a console error, a dialog, or a request to another host.

    A test that causes an error on purpose takes it out of `page.faults`.
    """
    # Set up first, a server is stopped last: a page that outlived it would log failed requests.
    for server in {"served", "served_with_content"} & set(request.fixturenames):
        request.getfixturevalue(server)
    page = browser.new_page(viewport={"width": 1360, "height": 860}, locale="en-GB")
    page.set_default_timeout(60_000)
    page.faults, requested = [], []
    page.on("console", lambda note: note.type == "error" and page.faults.append(note.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("dialog", lambda dialog: (page.faults.append("a dialog"), dialog.dismiss()))
    page.on("request", lambda sent: requested.append(sent.url))
    yield page
    page.close()
    assert page.faults == []
    assert [url for url in requested if not url.startswith("http://127.0.0.1:")] == []
