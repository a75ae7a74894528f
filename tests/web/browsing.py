"""What the browser tests do again and again."""

import re

from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}


def open_view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(name)


def follow(page, path):
    """As a link within the page would, which costs a tenth of loading the page again."""
    page.evaluate(
        """async (path) => {
            const { go } = await import("/static/js/url.js");
            go(path);
            await new Promise((done) => addEventListener("drawn", done, { once: true }));
        }""",
        path,
    )


def tile(page, label):
    return page.locator(".tile", has=page.get_by_text(label, exact=True)).locator(".value")


def leave(page, expected_faults):
    """Ends a visit in which the test made requests fail, as the pattern says."""
    page.goto("about:blank")
    page.faults[:] = [fault for fault in page.faults if not re.search(expected_faults, fault)]
